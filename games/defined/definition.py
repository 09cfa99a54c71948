"""`define_game`: a user's functions and facts, checked, compiled and made into a `Game`."""

import contextlib
import contextvars
import ctypes
import hashlib
import inspect
import pickle
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numba import types

from ...core.digests import digest, essence
from ...core.errors import RulesError, one_line, quote
from ..game import Game
from ..position import Position, state_of
from .cells import parts_of
from .comparing import NOT_A_MASK, Twins, where
from .compiler.bridge import ALWAYS, BOARD, MEMORY, Functions, bridge, replay_in_python
from .compiler.compiling import Compiler
from .compiler.edits import place
from .facts import cell_groups, checked_facts
from .rules import EVALUATE, PLANES, PLAY, Cells, DefinedRules, ask_of_each, failure_hook, owners

_MAX_PLANES = 4
_MAX_PATTERN_CELLS = 10
Rule = Callable[..., Any]
Groups = Sequence[Sequence[tuple[int, int]]]

# What each function must return, in words and as a test of its compiled type.
_RETURNS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "legal_actions": (
        "a list or a flat array of action numbers",
        lambda kind: isinstance(getattr(kind, "dtype", None), types.Integer) and getattr(kind, "ndim", 1) == 1,
    ),
    "play": ("nothing, or the new board", lambda kind: kind is types.none or getattr(kind, "ndim", 0) == 2),
    "winner": (
        "1, -1, 0 or None",
        lambda kind: kind is types.none or isinstance(getattr(kind, "type", kind), types.Number),
    ),
    "goes_again": ("True or False", lambda kind: isinstance(kind, types.Boolean | types.Integer)),
    "evaluate": ("a number", lambda kind: isinstance(kind, types.Number)),
    "a plane": ("an array of the board's shape", lambda kind: getattr(kind, "ndim", 0) == 2),
}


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
    planes: Mapping[str, Rule] | None = None,
    lines: Groups = (),
    patterns: Groups = (),
    impossible: Rule | None = None,
) -> Game:
    """A game from three plain functions on a NumPy board, which are compiled now. See docs/adding-a-game.md."""
    return Definition(dict(locals())).game


class _BuiltIn(NamedTuple):
    winner_after: Rule | None
    facts: dict[str, Any]


_built_in = contextvars.ContextVar[_BuiltIn | None]("built_in", default=None)


@contextlib.contextmanager
def built_in(name: str, winner_after: Rule | None = None, **facts: Any) -> Iterator[None]:
    """A game that is defined in this block is Plyground's own, so its code is cached. `facts` go to its `Game`."""
    token = _built_in.set(_BuiltIn(winner_after, {"name": name, **facts}))
    try:
        yield
    finally:
        _built_in.reset(token)


class Definition:
    def __init__(self, arguments: dict[str, Any], token: str | None = None) -> None:
        self._arguments = arguments
        self._token = token or secrets.token_hex(8)
        self._compiler = Compiler()
        known = _built_in.get()
        planes = arguments["planes"] or {}
        if not isinstance(planes, Mapping) or len(planes) > _MAX_PLANES:
            raise RulesError(f"planes must map at most {_MAX_PLANES} names to functions, not {quote(planes)}")
        if arguments.get("impossible") is not None and not callable(arguments["impossible"]):
            raise RulesError(f"impossible must be a function of (board, player), not {quote(arguments['impossible'])}")
        facts, self.shape, self._actions = checked_facts(arguments)
        facts |= known.facts if known else {}
        self._functions = Functions._make([*map(arguments.get, Functions._fields[:-1]), list(planes.values())])
        self.plane_names = list(map(str, planes))
        self.has_evaluation = arguments["evaluate"] is not None
        self.patterns = cell_groups("patterns", arguments["patterns"], *self.shape[:2], _MAX_PATTERN_CELLS)
        self.is_built_in = known is not None
        self.digest = _digest_of(arguments)
        compiled = self._compiled()
        self.twins = Twins(self._functions, compiled, self._compiler.files, self.shape, self.passes_by_choice)
        winner_after = known and known.winner_after and self._compiler.helper(known.winner_after)
        if not known:
            self.twins.refuse_mask(self._actions.listed, facts["start_board"])
        cache = define_game, self._label(facts["name"]) if known else None
        self._entry = bridge(compiled, self.shape, self._actions, winner_after, cache)
        self._hook = failure_hook(self.shape, self._explain)
        on_failure = ctypes.cast(self._hook, ctypes.c_void_p).value or 0
        rules = DefinedRules(self._entry.address, on_failure, len(planes), self.shape, int("counts_discs" in facts))
        self.encoding = Cells(rules, len(facts["action_names"]))
        self.game = Game(rules=rules, encoding=self.encoding, definition=self, **facts)
        self._pickled: bytes | None = None  # Taken now, since compiled code holds the values that globals have now.
        with contextlib.suppress(Exception):  # A game that cannot be pickled still plays in this process.
            self._pickled = cloudpickle.dumps(arguments)
        owners[self._entry.address] = self

    @property
    def passes_by_choice(self) -> bool:
        return self._actions.passing == ALWAYS

    def _label(self, name: str) -> str:
        """What a built-in game's compiled code follows from."""
        source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in sorted(self._compiler.files)))
        return f"{name} {self.shape} {self._actions} {source.hexdigest()}"

    def _compiled(self) -> Functions:
        def one(role: str, function: Any) -> Any:
            if self.is_built_in:  # It compiles only if the cache lacks the game.
                return self._compiler.helper(function)
            takes = {"board": BOARD, "player": types.int64} | ({"action": types.int64} if role == "play" else {})
            takes |= {"memory": MEMORY} if self.shape.memory else {}
            wanted = tuple(takes.values())
            try:
                inspect.signature(getattr(function, "py_func", function).__code__ and function).bind(*wanted)
            except (AttributeError, TypeError):
                raise RulesError(
                    f"{role} must be a plain function of ({', '.join(takes)}), not {quote(function)}"
                ) from None
            compiled = self._compiler.compiled(function, *wanted)
            words, fits = _RETURNS[role]
            if not fits(returned := compiled.overloads[wanted].signature.return_type):
                code = compiled.py_func.__code__
                raise RulesError(
                    f"{place(code.co_filename, code.co_firstlineno)}: {role} must return {words}, not {returned}"
                    + f". {NOT_A_MASK}" * (role == "legal_actions" and hasattr(returned, "dtype"))
                )
            return compiled

        *named, planes = self._functions
        roles = zip(Functions._fields, named, strict=False)
        compiled = [
            None if role in ("goes_again", "evaluate") and rule is None else one(role, rule) for role, rule in roles
        ]
        return Functions._make([*compiled, [one("a plane", plane) for plane in planes]])

    def _explain(self, question: int, state: np.ndarray, action: int) -> str:
        """Why the compiled rules failed in this state."""
        parts = parts_of(self.shape, state)
        why = self.twins.explain(
            lambda functions: replay_in_python(functions, self.shape, self._actions, question, parts, action)
        )
        return f"{why}, {where((*parts[:2], *[parts[2]][: self.shape.memory]), action if question == PLAY else None)}"

    def impossible(self, board: np.ndarray, player: int) -> str:
        """Why no game leads to this board with `player` to move, if the definition knows. It runs as plain Python."""
        try:
            reason = (self._arguments.get("impossible") or (lambda *_: None))(board.copy(), player)
        except Exception as error:
            raise RulesError(f"impossible failed on a board: {one_line(error)}") from error
        return " ".join(reason.split()) if isinstance(reason, str) else "its rules say so" if reason else ""

    def try_extras(self, position: Position) -> None:
        """Call the optional functions, which playing alone never does."""
        for question in (EVALUATE, PLANES):
            ask_of_each(self.game.rules, question, state_of(position))

    def reduced(self) -> tuple[Any, ...]:
        """The arguments are pickled afresh, since a cluster needs as code what other processes can import."""
        arguments = self._arguments if self._pickled is None else pickle.loads(self._pickled)
        return _unpickled, (self._token, self.digest, cloudpickle.dumps(arguments))


def _digest_of(arguments: dict[str, Any]) -> str:
    """Without those left at their defaults, so that a stored digest outlasts a new keyword of `define_game`."""
    defaults = {key: digest(value) for key, value in (define_game.__kwdefaults__ or {}).items()}
    return digest({key: one for key in sorted(arguments) if (one := digest(arguments[key])) != defaults.get(key)})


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


essence.register(Game, lambda game: game.definition.digest if game.is_users else game.name)
