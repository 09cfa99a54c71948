"""The games, by spec. Importing this compiles nothing."""

import contextlib
import functools
import re
import threading
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import PlygroundError, quote, unknown
from ..core.options import parse_options
from ..core.user_code import import_named, names_code
from .geometry import DEFINED_NAME

if TYPE_CHECKING:
    from .game import Game


class Option(NamedTuple):
    default: int
    lowest: int
    highest: int


# The standard games, which have a shipped network, each with its name in environment ids.
GAMES = {
    "othello": "Othello",
    "connect4": "Connect4",
    "tictactoe": "TicTacToe",
    "fourline": "FourLine",
}
OPTIONS = {
    "connect4": {"rows": Option(6, 1, 19), "columns": Option(7, 1, 19), "k": Option(4, 2, 19)},
    "othello": {"size": Option(8, 4, 19)},
    "mnk": {"rows": Option(8, 1, 19), "columns": Option(8, 1, 19), "k": Option(5, 2, 19)},
    "hex": {"size": Option(11, 2, 19)},
    "go": {"size": Option(9, 2, 19)},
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
    given = parse_options(family, rest, {key: (option.lowest, option.highest) for key, option in options.items()})
    numbers = [given.get(key, option.default) for key, option in options.items()]
    with _making:
        return _built_in(*_NAMED_VARIANTS.get(family, (family, *numbers)))


@functools.cache
def _built_in(family: str, *numbers: int) -> "Game":
    """`numbers` are the values of the family's options. A game's files are imported only once it is asked for."""
    options = OPTIONS.get(family, {})
    is_usual = family != "mnk" and list(numbers) == [option.default for option in options.values()]
    spec = family if is_usual else f"{family}:" + ",".join(map("{}={}".format, options, numbers))
    name = next((name for name, meaning in _NAMED_VARIANTS.items() if meaning == (family, *numbers)), spec)
    if name in GAMES:
        return _standard_game(name)
    if family == "othello":
        return _othello_variant(name, *numbers)
    if family in _LIBRARY:
        title = family.title() if is_usual else f"{family.title()} {numbers[0]}x{numbers[0]}"
        return _library_game(family, name, title, numbers)
    rows, columns, k = numbers
    return _k_in_a_row(name, rows, columns, k, drops=family == "connect4")


def _standard_game(name: str) -> "Game":
    if name == "othello":
        from .othello.game import GAME
    elif name == "connect4":
        from .connect4.game import GAME
    elif name == "tictactoe":
        from .lines.tictactoe import GAME
    else:
        from .lines.fourline import GAME
    return GAME


def _othello_variant(name: str, size: int) -> "Game":
    if size <= 8:
        from .othello.small import variant
    else:
        from .othello.large import variant
    return variant(name, size)


def _k_in_a_row(name: str, rows: int, columns: int, k: int, drops: bool) -> "Game":
    if max(rows, columns) <= 8:
        from .lines.small import variant
    else:
        from .lines.large import variant
    return variant(name, rows, columns, k, drops)


def _library_game(family: str, name: str, title: str, numbers: tuple[int, ...]) -> "Game":
    from .defined.definition import built_in
    from .library import breakthrough, checkers, go, hex, kalah

    modules = {"hex": hex, "breakthrough": breakthrough, "checkers": checkers, "kalah": kalah, "go": go}
    with built_in(name, title=title):
        game: Game = modules[family].make(*numbers)
    return game


def built_in_named(text: object) -> "Game | None":
    """The built-in game that a stored file or a web request names. It imports no user's code."""
    with contextlib.suppress(PlygroundError):
        return make_game(text) if isinstance(text, str) and not names_code(text) else None
    return None


def is_named(game: "Game", text: object) -> bool:
    """Whether a stored file's text means this game. It imports no user's code."""
    return text == game.name or text in game.specs or built_in_named(text) is game
