"""A user's functions in plain Python beside their compiled copies: where the two differ, and why one failed."""

import functools
import math
import sys
import types
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ...core.errors import RulesError, one_line, quote
from ..position import Position, state_of
from .cells import Parts, Shape, parts_of
from .compiler.bridge import NOT_A_MASK, CompiledRules, Functions
from .compiler.edits import MAX_DEPTH, EndlessError, located, place

_MAX_LINES = 10_000_000  # of one call in plain Python
_CAUSES = "Compiled rules wrap integers at 64 bits and freeze globals, and no rule may draw random numbers"


def _board_text(board: np.ndarray) -> str:
    return "/".join("".join(".XO"[cell] if cell in (0, 1, -1) else f"({cell})" for cell in row) for row in board)


def where(parts: Parts, action: int | None = None) -> str:
    """A state in words, for the end of a message."""
    text = f"on the board {_board_text(parts.board)} with {'.XO'[parts.player]} to move"
    if len(parts.memory):
        text += f" and the memory {parts.memory.tolist()}"
    return text if action is None else f"{text}, for action {action}"


class _LineCounter:
    """Runs plain functions, counts the lines that they run in the user's files, and stops one that does not end."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self.lines = 0

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        lines = depth = 0

        def on_call(frame: types.FrameType, event: str, argument: Any) -> Any:
            nonlocal depth
            if frame.f_code.co_filename not in self._files:
                return None
            depth += 1
            return on_line(frame, event, argument)

        def on_line(frame: types.FrameType, event: str, argument: Any) -> Any:
            nonlocal lines, depth
            lines += 1
            if event == "return":
                depth -= 1
            # Python's own RecursionError would end the process, since we may be inside an exception's constructor.
            if lines > _MAX_LINES or depth > MAX_DEPTH:
                code = frame.f_code
                raise EndlessError(f"{place(code.co_filename, frame.f_lineno)}: {code.co_name} does not end")
            return on_line

        tracer = sys.gettrace()
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + 2 * MAX_DEPTH)
        sys.settrace(on_call)
        try:
            with warnings.catch_warnings(action="ignore"):
                return function(*arguments)
        finally:
            sys.settrace(tracer)
            sys.setrecursionlimit(limit)
            self.lines += lines


class Comparison:
    """Asks a game's plain functions and their compiled copies the same questions."""

    def __init__(self, plain: Functions, compiled: CompiledRules, shape: Shape, plays_pass: bool) -> None:
        self._files = compiled.files
        self._counter = _LineCounter(compiled.files)
        self._shape = shape
        self._plays_pass = plays_pass
        self._plain = _called_through(plain, lambda function, *given: self._counter.run(_python(function), *given))
        self._compiled = _called_through(compiled.functions, lambda function, *given: function(*given))

    @property
    def lines(self) -> int:
        """How many lines of plain Python have run, which is a measure of time that is the same in every run."""
        return self._counter.lines

    def refuse_mask(self, count: int, board: np.ndarray) -> None:
        """Only at the start are `count` zeros and ones sure to be a mask, and not two actions given many times."""
        start = Parts(board.copy(), 1, np.zeros(self._shape.memory, np.int64))
        try:
            given = list(self._compiled.legal_actions(*start.arguments()))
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
            return located(error, self._files.__contains__)
        return f"the rules failed when compiled{compiled} but not in plain Python"

    def _parts(self, position: Position) -> Parts:
        return parts_of(self._shape, state_of(position)[0])

    def compare(self, position: Position) -> None:
        """Raises `RulesError` if plain Python says anything else of this position."""
        plain = self._plain
        compiled = self._compiled
        parts = self._parts(position)
        winner = None
        if position.is_over:
            winner = 0 if position.winner is None else 1 - 2 * position.winner
        self._expect("winner", plain.winner, parts, winner, lambda got, _: None if got is None else int(got))
        if position.is_over:
            if plain.margin and compiled.margin:
                self._expect_number("margin", plain.margin, compiled.margin, parts)
            return

        def actions(got: Any, _: Any = None) -> list[int]:
            return sorted({int(action) for action in got} - {position.game.pass_action or -1})

        self._expect("legal_actions", plain.legal_actions, parts, actions(position.legal_actions()), actions)
        if plain.evaluate and compiled.evaluate:
            self._expect_number("evaluate", plain.evaluate, compiled.evaluate, parts)
        for number, (plane, copy, count) in enumerate(
            zip(plain.planes, compiled.planes, plain.classes, strict=True), 1
        ):
            read = functools.partial(_marks, count)
            self._expect(f"plane {number}", plane, parts, read(copy(*parts.copied().arguments())), read)

    def _expect_number(self, role: str, plain: Any, compiled: Any, parts: Parts) -> None:
        value = float(compiled(*parts.copied().arguments()))

        def rounded(got: Any, _: Any) -> float:
            return value if math.isclose(got, value, rel_tol=1e-4, abs_tol=1e-4) else float(got)

        self._expect(role, plain, parts, value, rounded)

    def compare_move(self, before: Position, after: Position) -> None:
        """Raises `RulesError` if plain Python plays the last move of `after` in another way."""

        def result(got: Any, given: Parts) -> str:
            board = _board_text(np.asarray(given.board if got is None else got).astype(int))
            return f"{board}, memory {given.memory.tolist()}" if self._shape.memory else board

        if (action := after.moves[-1]) != before.game.pass_action or self._plays_pass:
            first = self._parts(before)
            then = self._parts(after)
            self._expect("play", self._plain.play, first, result(None, then), result, action)
            if self._plain.goes_again:
                for_mover = then._replace(player=first.player)
                stays = first.player == then.player
                self._expect("goes_again", self._plain.goes_again, for_mover, stays, lambda got, _: bool(got))

    def _expect(
        self, role: str, function: Any, parts: Parts, wanted: Any, read: Any, action: int | None = None
    ) -> None:
        """Raises `RulesError` unless `read(what the function returns, the parts as it left them)` is `wanted`.

        Compiled code widens a cell before it reckons with it, where Python's int8 would overflow. That is what the
        author meant, so an answer stands if Python gives it on a board of wide integers.
        """
        outcomes = []
        for dtype, overflow in ((None, "ignore"), (np.int64, "raise")):
            given = parts.copied(dtype)
            try:
                with np.errstate(over=overflow):  # type: ignore[arg-type]
                    got = read(function(*given.arguments(action)), given)
            except EndlessError as error:
                raise RulesError(f"in plain Python, {error}, {where(parts, action)}") from None
            except Exception as error:
                outcomes.append(f"fails ({located(error, self._files.__contains__)})")
            else:
                if got == wanted:
                    return
                outcomes.append(f"gives {quote(got)}")
        raise RulesError(
            f"{role} gives {quote(wanted)} when compiled, but in plain Python it {outcomes[0]}, "
            f"{where(parts, action)}. {_CAUSES}"
        )


def _python(function: Any) -> Any:
    return getattr(function, "py_func", function)


def _marks(classes: int, plane: Any, _: Any = None) -> str:
    return _board_text((np.asarray(plane) if classes else np.asarray(plane) != 0).astype(int))


def _called_through(functions: Functions, run: Callable[..., Any]) -> Functions:
    """The same functions, called through `run`. One that does not end says which role was asked."""

    def call(role: str, function: Any, *arguments: Any) -> Any:
        try:
            return run(function, *arguments)
        except EndlessError as error:
            raise EndlessError(f"{role} never returns: {error}") from None

    return functions.each(lambda role, function: functools.partial(call, role, function))
