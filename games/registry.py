"""The games, by name. Importing this compiles nothing."""

import importlib
import re
from typing import TYPE_CHECKING

from ..core.errors import unknown

if TYPE_CHECKING:
    from .game import Game

# The module in this folder, and the name in environment ids.
GAMES = {
    "othello": "Othello",
    "connect4": "Connect4",
    "tictactoe": "TicTacToe",
    "fourline": "FourLine",
}


def make_game(name: "str | Game") -> "Game":
    """The game of that name, in any letter case and with or without hyphens. A game is returned as it is."""
    from .game import Game

    if isinstance(name, Game):
        return name
    key = re.sub(r"[\s_-]", "", name.lower()) if isinstance(name, str) else None
    if key not in GAMES:
        raise unknown("game", name, GAMES)
    game: Game = importlib.import_module(f".{key}", __package__).GAME
    return game
