"""The games, by spec. Importing this compiles nothing."""

import contextlib
import functools
import re
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import PlygroundError, quote, unknown
from ..core.options import parse_options
from ..core.user_code import import_named, names_code
from .geometry import DEFINED_NAME

if TYPE_CHECKING:
    from .game import Game


class Option(NamedTuple):
    default: Any  # a whole number, a real one or a switch
    lowest: Any
    highest: Any
    is_size: bool = True  # A variant's name has all its sizes or none, and only those other options that are unusual.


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
    "hex": {"size": Option(11, 2, 19), "swap": Option(False, False, True, is_size=False)},
    "go": {"size": Option(9, 2, 19), "komi": Option(7.5, -361.0, 361.0, is_size=False)},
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
        raise _unknown_game(name)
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
        raise _unknown_game(head)
    options = OPTIONS.get(family, {})
    given = _given(family, rest)
    if given.get("komi", 0) % 0.5:
        raise PlygroundError(f"komi must be a multiple of 0.5, not {given['komi']:g}")
    numbers = [given.get(key, option.default) for key, option in options.items()]
    with _making:
        return _built_in(*_NAMED_VARIANTS.get(family, (family, *numbers)))


def _unknown_game(name: object) -> PlygroundError:
    return PlygroundError(
        f"{unknown('game', name, _FAMILIES)}, or give your own as py:MODULE:NAME: define_game makes one from three "
        "functions, and with compiled=False those may use any Python class"
    )


def option_values(game: "Game") -> dict[str, Any]:
    """Those of a built-in game, such as its komi."""
    options = OPTIONS.get(game.family, {})
    return {key: option.default for key, option in options.items()} | _given(game.family, game.name.partition(":")[2])


def _given(family: str, text: str) -> dict[str, Any]:
    limits = {key: (option.lowest, option.highest) for key, option in OPTIONS.get(family, {}).items()}
    return parse_options(family, text, limits)


@functools.cache
def _built_in(family: str, *numbers: Any) -> "Game":
    """`numbers` are the values of the family's options. A game's files are imported only once it is asked for."""
    options = OPTIONS.get(family, {})
    values = dict(zip(options, numbers, strict=True))
    unusual = [key for key, option in options.items() if values[key] != option.default]
    is_resized = family == "mnk" or any(options[key].is_size for key in unusual)
    named = [key for key, option in options.items() if key in unusual or (option.is_size and is_resized)]
    spec = f"{family}:" + ",".join(f"{key}={_written(values[key])}" for key in named) if named else family
    name = next((name for name, meaning in _NAMED_VARIANTS.items() if meaning == (family, *numbers)), spec)
    if name in GAMES:
        return _standard_game(name)
    if family == "othello":
        return _othello_variant(name, *numbers)
    if family in _LIBRARY:
        title = f"{family.title()} {numbers[0]}x{numbers[0]}" if is_resized else family.title()
        for key in (key for key in unusual if not options[key].is_size):
            title += f" with {key}" if values[key] is True else f" with {key} {_written(values[key])}"
        # A switch allows the move of its own name.
        variant_moves = {key: f"{name}{',' if named else ':'}{key}=true" for key in options if values[key] is False}
        return _library_game(family, name, numbers, title=title, variant_moves=variant_moves)
    rows, columns, k = numbers
    return _k_in_a_row(name, rows, columns, k, drops=family == "connect4")


def _written(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value + 0:g}"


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


def _library_game(family: str, name: str, numbers: tuple[Any, ...], **facts: Any) -> "Game":
    from .defined.definition import built_in
    from .library import breakthrough, checkers, go, hex, kalah

    modules = {"hex": hex, "breakthrough": breakthrough, "checkers": checkers, "kalah": kalah, "go": go}
    with built_in(name, **facts):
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
