"""Showing a position in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from ..position import Position, scene_of, squares_of
from .scene import Cell, Scene
from .text import diagram

# By style: the board's colour, then each player's. Their symbols differ too, so colour is never the only cue.
_COLOURS = {
    "discs": ("on dark_green", "bold bright_white on grey3", "bold grey3 on grey93"),
    "drop": ("on dark_blue", "bold bright_white on red3", "bold grey3 on gold1"),
    "marks": ("on grey15", "bold sky_blue1", "bold light_coral"),
    "stones": ("on orange4", "bold bright_white on grey3", "bold grey3 on grey93"),
    "seeds": ("on grey15", "bold sky_blue1", "bold light_coral"),
}


def _coloured(scene: Scene, playable: Sequence[Cell | None]) -> Text:
    """The last move is in brackets, a winning line in stars, and each playable cell is a +."""
    look = scene.look
    symbols = scene.symbols()
    background, *players = _COLOURS[look.style]
    if look.style == "stones" and not look.is_dark_first:
        players.reverse()
    across, down = look.axes or ([], [""] * len(symbols))
    width = len(symbols[0][0])
    margin = max(1, *map(len, down))
    gap = " " if look.grid == "hexagons" else ""
    text = Text(" " * (margin + 2) + f"  {gap}".join(name.rjust(width) for name in across) + "\n" if across else "")
    for row, (cells, key) in enumerate(zip(symbols, scene.keys(), strict=True)):
        line = Text(style=background)
        for column, symbol in enumerate(cells):
            owner = scene.board[row, column]
            left, right = "[]" if (row, column) == scene.last else "**" if (row, column) in scene.winning else "  "
            symbol = symbol.replace(".", "+") if (row, column) in playable else symbol
            colour = players[int(owner < 0)] if owner and not look.is_neutral(owner) else "grey70"
            line.append(f"{left}{symbol}{right}", colour)
            line.append(gap)
        text += Text(f"{2 * row * gap}{down[row]:>{margin}} ") + line + key + "\n"
    return text + "\n".join(filter(None, [look.legend, scene.caption]))


def show(position: Position, console: Console | None = None) -> None:
    """Print the board: in colour on a terminal, and plain when piped."""
    console = console or Console()
    scene = scene_of(position)
    playable = [squares_of(position, action)[1] for action in position.legal_actions()]
    console.print(_coloured(scene, playable) if console.is_terminal else Text(diagram(scene)), end="\n\n")
