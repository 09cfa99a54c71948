"""The games, by spec. Importing this compiles nothing."""

import contextlib
import functools
import importlib
import re
import threading
from typing import TYPE_CHECKING, Any

from ..core.errors import PlygroundError, quote, unknown
from ..core.options import parse_options
from ..core.user_code import import_named, names_code
from .geometry import DEFINED_NAME

if TYPE_CHECKING:
    from .game import Game

# The standard games: the module in bitboards/, and the name in environment ids.
GAMES = {
    "othello": "Othello",
    "connect4": "Connect4",
    "tictactoe": "TicTacToe",
    "fourline": "FourLine",
}
# The games that take options, with each one's (default, lowest, highest).
OPTIONS = {
    "connect4": {"rows": (6, 1, 19), "columns": (7, 1, 19), "k": (4, 2, 19)},
    "othello": {"size": (8, 4, 19)},
    "mnk": {"rows": (8, 1, 19), "columns": (8, 1, 19), "k": (5, 2, 19)},
    "hex": {"size": (11, 2, 19)},
    "go": {"size": (9, 2, 19)},
}
# The modules that make a family's variants: up to 8x8, and past it.
_VARIANTS = {
    "connect4": ("lines.small", "lines.large"),
    "othello": ("othello.small", "othello.large"),
    "mnk": ("lines.small", "lines.large"),
}
_NAMED_VARIANTS = {"gomoku": ("mnk", 15, 15, 5)}
_LIBRARY = ("hex", "breakthrough", "checkers", "kalah", "go")  # the modules in library/
FURTHER_GAMES = (*_NAMED_VARIANTS, *_LIBRARY)  # those with a name of their own, and no shipped network
_FAMILIES = (*GAMES, "mnk", *FURTHER_GAMES)
_MAX_SPEC = 4096
_making = threading.RLock()  # Games are compared by identity, so two threads must not both make one.


def make_game(name: "str | Game") -> "Game":
    """The game that a spec names, such as connect4, othello:size=6 or py:MODULE:NAME. A game is returned as it is."""
    from .game import Game

    if isinstance(name, Game):
        return name
    if not isinstance(name, str) or len(name) > _MAX_SPEC:
        raise unknown("game", name, GAMES)
    if names_code(name):
        game: Game = import_named(name, kind=Game)
        if game.is_users:
            game.specs.append(name.strip())
        return game
    head, _, rest = name.partition(":")
    family = re.sub(r"[\s_-]", "", head.lower())
    if DEFINED_NAME.fullmatch(name):
        raise PlygroundError(f"{quote(name)} is the name that files give to a game of your own: use py:MODULE:NAME")
    if family not in _FAMILIES:
        raise PlygroundError(f"{unknown('game', head, _FAMILIES)}, or give your own as py:MODULE:NAME")
    options = OPTIONS.get(family, {})
    given = parse_options(family, rest, {key: limits[1:] for key, limits in options.items()})
    with _making:
        return _built_in(
            *_NAMED_VARIANTS.get(family, (family, *(given.get(key, one[0]) for key, one in options.items())))
        )


@functools.cache
def _built_in(family: str, *numbers: int) -> "Game":
    def module(name: str) -> Any:
        return importlib.import_module(f".{name}", __package__)

    options = OPTIONS.get(family, {})
    is_usual = family != "mnk" and list(numbers) == [limits[0] for limits in options.values()]
    spec = family if is_usual else f"{family}:" + ",".join(map("{}={}".format, options, numbers))
    name = next((name for name, meaning in _NAMED_VARIANTS.items() if meaning == (family, *numbers)), spec)
    game: Game
    if name in GAMES:
        game = module(f"{name}.game" if name in ("othello", "connect4") else f"lines.{name}").GAME
    elif family in _VARIANTS:
        game = module(_VARIANTS[family][max(numbers[:2]) > 8]).variant(name, *numbers)
    else:
        title = family.title() + ("" if is_usual else f" {numbers[0]}x{numbers[0]}")
        with module("defined.definition").built_in(name, title=title):
            game = module(f"library.{family}").make(*numbers)
    return game


def built_in_named(text: object) -> "Game | None":
    """The built-in game that a stored file or a web request names. It imports no user's code."""
    with contextlib.suppress(PlygroundError):
        return make_game(text) if isinstance(text, str) and not names_code(text) else None
    return None


def is_named(game: "Game", text: object) -> bool:
    """Whether a stored file's text means this game. It imports no user's code."""
    return text == game.name or text in game.specs or built_in_named(text) is game
