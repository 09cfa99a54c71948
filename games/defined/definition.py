"""`define_game`: a user's functions and facts, checked, compiled and made into a `Game`."""

import contextlib
import contextvars
import ctypes
import pickle
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ...core.digests import content_of, digest
from ...core.errors import RulesError, one_line, quote
from ...core.options import truth
from ..game import Game
from ..position import Position, state_of
from ..state import MAX_LEGAL
from .cells import parts_of
from .comparing import Comparison, where
from .compiler.bridge import (
    ALWAYS,
    EVALUATION_STEPS,
    Functions,
    compile_built_in_rules,
    compile_users_rules,
    reply_in_python,
)
from .facts import cell_groups, checked_facts
from .interpreted import Interpreter
from .rules import EVALUATE, MARGIN, PLANES, PLAY, Cells, DefinedRules, ask_of_each, failure_hook, owners

_MAX_PLANES = 4
_MAX_PATTERN_CELLS = 10
Rule = Callable[..., Any]
Groups = Sequence[Sequence[tuple[int, int]]]


def define_game(
    name: str,
    rows: int,
    columns: int,
    legal_actions: Rule,
    play: Rule,
    winner: Rule,
    *,
    start: Any = None,
    actions: str | Sequence[str] = "squares",
    can_pass: bool | str = False,
    pieces: Sequence[str] | Mapping[str, str] | None = None,
    counts: int | None = None,
    memory: int = 0,
    goes_again: Rule | None = None,
    seats: Sequence[str] = ("X", "O"),
    about: str = "",
    grid: str = "squares",
    edges: bool = False,
    squares: Any = None,
    symmetries: Sequence[Rule] = (),
    evaluate: Rule | None = None,
    margin: Rule | None = None,
    planes: Mapping[Any, Rule] | None = None,
    lines: Groups = (),
    patterns: Groups = (),
    impossible: Rule | None = None,
    forbidden: Rule | None = None,
    ending: Rule | None = None,
    compiled: bool = True,
) -> Game:
    """A game from three plain functions on a NumPy board, which are compiled now. See docs/adding-a-game.md.

    With `compiled=False` they run as they are, slowly, and so may use classes and any library.
    """
    return Definition(dict(locals())).game


class _BuiltIn(NamedTuple):
    winner_after: Rule | None
    facts: dict[str, Any]


_built_in = contextvars.ContextVar[_BuiltIn | None]("built_in", default=None)


@contextlib.contextmanager
def built_in(name: str, winner_after: Rule | None = None, **facts: Any) -> Iterator[None]:
    """A game that is defined in this block is Plyground's own, and `facts` go to its `Game`.

    `winner_after`, if there is one, is a quicker `winner` that is told the last action.
    """
    token = _built_in.set(_BuiltIn(winner_after, {"name": name, **facts}))
    try:
        yield
    finally:
        _built_in.reset(token)


class Definition:
    """What a defined game keeps of its arguments. `token` tells it from games with the same digest, when unpickled."""

    def __init__(self, arguments: dict[str, Any], token: str | None = None) -> None:
        self._arguments = arguments
        self._token = token or secrets.token_hex(8)
        known = _built_in.get()
        planes = arguments["planes"] or {}
        self.plane_names = _plane_names(planes)
        for role in ("impossible", "forbidden", "ending"):
            if arguments.get(role) is not None and not callable(arguments[role]):
                raise RulesError(f"{role} must be a function of the board and the player, not {quote(arguments[role])}")
        facts, self.shape, self._actions = checked_facts(arguments)
        facts |= known.facts if known else {}
        by_role: dict[str, Any] = {role: arguments.get(role) for role in Functions._fields}
        by_role["planes"] = list(planes.values())
        by_role["classes"] = self.plane_classes = [len(key) if isinstance(key, tuple) else 0 for key in planes]
        functions = Functions(**by_role)
        self.has_margin = functions.margin is not None
        self.has_evaluation = arguments["evaluate"] is not None
        self.patterns = cell_groups(
            "patterns", arguments["patterns"], self.shape.rows, self.shape.columns, _MAX_PATTERN_CELLS
        )
        self.is_built_in = known is not None
        self.digest = _digest_of(arguments)
        self.is_compiled = truth("compiled", arguments.get("compiled", True))
        self._interpreter = None if self.is_compiled else Interpreter(functions, self.shape, self._actions)
        if self._interpreter:
            compiled = self._interpreter.rules
        elif known:
            compiled = compile_built_in_rules(facts["name"], functions, self.shape, self._actions, known.winner_after)
        else:
            compiled = compile_users_rules(functions, self.shape, self._actions)
        self.twins = Comparison(functions, compiled, self.shape, self.passes_by_choice)
        if not known:
            self.twins.refuse_mask(self._actions.listed, facts["start_board"])
        self._entry = compiled.entry
        self._hook = failure_hook(self.shape, self._explain)
        on_failure = ctypes.cast(self._hook, ctypes.c_void_p).value or 0
        by_margin = int("counts_discs" in facts)
        rules = DefinedRules(self._entry.address, on_failure, len(self.plane_names), self.shape, by_margin)
        self.encoding = Cells(rules, len(facts["action_names"]))
        self.game = Game(rules=rules, encoding=self.encoding, definition=self, **facts)
        self._pickled: bytes | None = None  # Taken now, since compiled code holds the values that globals have now.
        with contextlib.suppress(Exception):  # A game that cannot be pickled still plays in this process.
            self._pickled = cloudpickle.dumps(arguments)
        owners[on_failure] = self

    @property
    def passes_by_choice(self) -> bool:
        return self._actions.passing == ALWAYS

    def _explain(self, question: int, state: np.ndarray, action: int) -> str:
        """Why the rules failed in this state."""
        answer = np.zeros(MAX_LEGAL, np.int64)

        def again(functions: Functions) -> None:
            reply_in_python(functions, self.shape, self._actions, question, state, action, answer)

        why = self._interpreter.last_failure() if self._interpreter else self.twins.explain(again)
        return f"{why}, {where(parts_of(self.shape, state), action if question == PLAY else None)}"

    def _said_by(self, role: str, *arguments: Any) -> Any:
        """What one of the functions that explain the game to people says, if there is one. It runs as plain Python."""
        function = self._arguments.get(role)
        try:
            return function and function(*arguments)
        except Exception as error:
            raise RulesError(f"{role} failed on a board: {one_line(error)}") from error

    def impossible(self, board: np.ndarray, player: int) -> str:
        """Why no game leads to this board with `player` to move, if the definition knows."""
        reason = self._said_by("impossible", board.copy(), player)
        if isinstance(reason, str):
            return " ".join(reason.split())
        return "its rules say so" if reason else ""

    def forbidden(self, position: Position, action: int) -> str:
        """Why an illegal action is illegal, if the definition knows."""
        reason = self._said_by("forbidden", *parts_of(self.shape, state_of(position)[0]).arguments(action))
        return " ".join(str(reason or "").split())

    def ending(self, position: Position) -> tuple[str, np.ndarray]:
        """Why a finished game has ended, and the squares that show it, each with its player's 1 or -1."""
        said = self._said_by("ending", *parts_of(self.shape, state_of(position)[0]).arguments())
        size = (self.shape.rows, self.shape.columns)
        words, marks = said if isinstance(said, tuple) and len(said) == 2 else (said or "", np.zeros(size))
        if not isinstance(words, str) or np.shape(marks) != size:
            raise RulesError(f"ending must return words, or words and an array of the board's shape, not {quote(said)}")
        return " ".join(words.split()), np.sign(np.asarray(marks, float)).astype(np.int8)

    def margins(self, states: np.ndarray) -> np.ndarray:
        """The lead of each state's side to move."""
        return np.asarray(ask_of_each(self.game.rules, MARGIN, np.ascontiguousarray(states)) / EVALUATION_STEPS)

    def try_extras(self, position: Position) -> None:
        """Call the optional functions, which playing alone never does."""
        if not position.is_over:
            for question in (EVALUATE, PLANES):
                ask_of_each(self.game.rules, question, state_of(position))
            return
        self.ending(position)
        result = 0 if position.winner is None else 1 if position.winner == position.to_move else -1
        if self.has_margin and np.sign(lead := self.margins(state_of(position))[0]) != result:
            outcome = ("draws", "wins", "loses")[result]
            raise RulesError(f"margin gives {lead:g} for a player who {outcome}: its sign must agree with winner")

    def reduced(self) -> tuple[Any, ...]:
        """The arguments are pickled afresh, since a cluster needs as code what other processes can import."""
        arguments = self._arguments if self._pickled is None else pickle.loads(self._pickled)
        return _unpickled, (self._token, self.digest, cloudpickle.dumps(arguments))


def _plane_names(planes: Any) -> list[str]:
    """A function that sorts the pieces into several planes has a tuple of their names as its key."""
    keys = planes if isinstance(planes, Mapping) else [()]
    names = [str(name) for key in keys for name in (key if isinstance(key, tuple) else [key])]
    if () in keys or len(names) > _MAX_PLANES:
        raise RulesError(f"planes must map at most {_MAX_PLANES} names to functions, not {quote(planes)}")
    return names


def _digest_of(arguments: dict[str, Any]) -> str:
    """Without those left at their defaults, so that a stored digest outlasts a new keyword of `define_game`."""
    defaults = {key: digest(value) for key, value in (define_game.__kwdefaults__ or {}).items()}
    given = {key: digest(arguments[key]) for key in sorted(arguments)}
    return digest({key: one for key, one in given.items() if one != defaults.get(key)})


def _unpickled(token: str, wanted: str, data: bytes) -> Game:
    """A process has one copy of each game, even if loading its functions imports the module that defines it."""

    def known() -> Definition | None:
        same = [one for one in owners.values() if one.digest == wanted and not one.is_built_in]
        return max(same, key=lambda one: one._token == token, default=None)

    if (found := known()) is None:
        arguments = pickle.loads(data)
        if (found := known()) is None and _digest_of(arguments) != wanted:
            raise RulesError(
                f"the game {quote(arguments['name'])} would have other rules in another process, since its code or a "
                "global that it uses was changed after the import: set such values in their module, or use jobs=1"
            )
    game: Game = (found or Definition(arguments, token)).game
    return game


content_of.register(Game, lambda game: game.definition.digest if game.is_users else game.name)
