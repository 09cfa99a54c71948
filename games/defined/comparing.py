"""A user's functions in plain Python beside their compiled copies: where the two differ, and why one failed."""

import functools
import math
import traceback
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ...core.errors import RulesError, one_line, quote
from ..position import Position, state_of
from .cells import Shape, parts_of
from .compiler.edits import EndlessError, Watch, place

NOT_A_MASK = "Return the actions, not a mask: np.flatnonzero(mask) gives them"
_CAUSES = "Compiled rules wrap integers at 64 bits and freeze globals, and no rule may draw random numbers"


def board_text(board: np.ndarray) -> str:
    return "/".join("".join(".XO"[cell] if cell in (0, 1, -1) else f"({cell})" for cell in row) for row in board)


def where(arguments: tuple[Any, ...], action: int | None = None) -> str:
    """From a function's arguments without the action."""
    board, player, *memory = arguments
    text = f"on the board {board_text(board)} with {'.XO'[player]} to move"
    text += f" and the memory {memory[0].tolist()}" if memory else ""
    return text if action is None else f"{text}, for action {action}"


def _copies(arguments: tuple[Any, ...], kind: type | None = None) -> list[Any]:
    return [np.array(one, kind) if isinstance(one, np.ndarray) else one for one in arguments]


class Twins:
    """`plain` and `compiled` are named tuples of the same functions by their roles, with a list for `planes`."""

    def __init__(self, plain: Any, compiled: Any, files: Collection[str], shape: Shape, plays_pass: bool) -> None:
        self._files = files
        self._watch = Watch(files)
        self._shape = shape
        self._plays_pass = plays_pass
        self._plain = _each(plain, lambda function, *given: self._watch.run(_python(function), *given))
        self._compiled = _each(compiled, lambda function, *given: function(*given))

    @property
    def lines(self) -> int:
        """How many lines of plain Python have run, which is a measure of time that is the same in every run."""
        return self._watch.lines

    def refuse_mask(self, count: int, board: np.ndarray) -> None:
        """Only at the start are `count` zeros and ones sure to be a mask, and not two actions given many times."""
        try:
            given = list(
                self._compiled.legal_actions(
                    board.copy(), 1, *[np.zeros(self._shape.memory, np.int64)][: self._shape.memory]
                )
            )
        except Exception:
            return  # Playing reports it.
        if count > 2 and len(given) in (count, count + 1) and set(given) <= {0, 1}:
            raise RulesError(f"legal_actions gave {len(given)} zeros and ones. {NOT_A_MASK}")

    def explain(self, replay: Callable[[Any], None]) -> str:
        """Why compiled rules failed. `replay` asks the functions that it is given the same question again."""
        compiled = ""
        try:
            replay(self._compiled)
        except RulesError as error:
            if isinstance(error, EndlessError):
                return str(error)
        except Exception as error:
            compiled = f" ({one_line(error)})"
        try:
            replay(self._plain)
        except Exception as error:
            return self._located(error)
        return f"the rules failed when compiled{compiled} but not in plain Python"

    def _located(self, error: Exception) -> str:
        if isinstance(error, RulesError):
            return str(error)
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._files]
        return (f"{place(frames[-1].filename, frames[-1].lineno or 0)}: " if frames else "") + one_line(error)

    def _arguments(self, position: Position) -> tuple[Any, ...]:
        return parts_of(self._shape, state_of(position)[0])[: 3 if self._shape.memory else 2]

    def compare(self, position: Position) -> None:
        """Raises `RulesError` if plain Python says anything else of this position."""
        plain = self._plain
        compiled = self._compiled
        arguments = self._arguments(position)
        winner = None if not position.is_over else 0 if position.winner is None else 1 - 2 * position.winner
        self._expect("winner", plain.winner, arguments, winner, lambda got, _: None if got is None else int(got))
        if position.is_over:
            return

        def actions(got: Any, _: Any = None) -> list[int]:
            return sorted({int(action) for action in got} - {position.game.pass_action or -1})

        self._expect("legal_actions", plain.legal_actions, arguments, actions(position.legal_actions()), actions)
        if plain.evaluate:
            value = float(compiled.evaluate(*_copies(arguments)))

            def rounded(got: Any, _: Any) -> float:
                return value if math.isclose(got, value, rel_tol=1e-4, abs_tol=1e-4) else float(got)

            self._expect("evaluate", plain.evaluate, arguments, value, rounded)
        for number, (plane, twin) in enumerate(zip(plain.planes, compiled.planes, strict=True), start=1):
            self._expect(f"plane {number}", plane, arguments, _marks(twin(*_copies(arguments))), _marks)

    def compare_move(self, before: Position, after: Position) -> None:
        def result(got: Any, given: Any) -> str:
            board = board_text(np.asarray(given[0] if got is None else got).astype(int))
            return f"{board}, memory {given[2].tolist()}" if self._shape.memory else board

        if (action := after.moves[-1]) != before.game.pass_action or self._plays_pass:
            first = self._arguments(before)
            then = self._arguments(after)
            self._expect("play", self._plain.play, first, result(None, then), result, action)
            if self._plain.goes_again:
                arguments = (then[0], first[1], *then[2:])
                stays = first[1] == then[1]
                self._expect("goes_again", self._plain.goes_again, arguments, stays, lambda got, _: bool(got))

    def _expect(
        self, role: str, function: Any, arguments: tuple[Any, ...], wanted: Any, read: Any, action: int | None = None
    ) -> None:
        """Compiled code widens a cell before it reckons with it, where Python's int8 would overflow. That is what
        the author meant, so an answer stands if Python gives it on a board of wide integers."""
        outcomes = []
        for kind, overflow in ((None, "ignore"), (np.int64, "raise")):
            given = _copies(arguments, kind)
            try:
                with np.errstate(over=overflow):  # type: ignore[arg-type]
                    got = read(function(*given[:2], *[action][: action is not None], *given[2:]), given)
            except EndlessError as error:
                raise RulesError(f"in plain Python, {error}, {where(arguments, action)}") from None
            except Exception as error:
                outcomes.append(f"fails ({self._located(error)})")
            else:
                if got == wanted:
                    return
                outcomes.append(f"gives {quote(got)}")
        raise RulesError(
            f"{role} gives {quote(wanted)} when compiled, but in plain Python it {outcomes[0]}, "
            f"{where(arguments, action)}. {_CAUSES}"
        )


def _python(function: Any) -> Any:
    return getattr(function, "py_func", function)


def _marks(plane: Any, _: Any = None) -> str:
    return board_text((np.asarray(plane) != 0).astype(int))


def _each(functions: Any, run: Callable[..., Any]) -> Any:
    """The same functions, called through `run`. One that does not end says which role was asked."""

    def call(role: str, function: Any, *arguments: Any) -> Any:
        try:
            return run(function, *arguments)
        except EndlessError as error:
            raise EndlessError(f"{role} never returns: {error}") from None

    def wrapped(role: str, function: Any) -> Any:
        if isinstance(function, list):
            return [wrapped(f"plane {number}", one) for number, one in enumerate(function, start=1)]
        return function and functools.partial(call, role, function)

    return functions._make(map(wrapped, functions._fields, functions))
