"""A board in colour, for a terminal."""

from collections.abc import Sequence

from rich.text import Text

from .scene import Cell, Scene

# By style: the board, then each player's symbol and colour. The symbols differ too, so colour is never the only cue.
_LOOKS = {
    "discs": ("on dark_green", ("X", "bold bright_white on grey3"), ("O", "bold grey3 on grey93")),
    "drop": ("on dark_blue", ("X", "bold bright_white on red3"), ("O", "bold grey3 on gold1")),
    "marks": ("on grey15", ("X", "bold sky_blue1"), ("O", "bold light_coral")),
}


def coloured(scene: Scene, playable: Sequence[Cell | None]) -> Text:
    """The last move is in brackets, a winning line in stars, and each playable cell is a +."""
    background, *players = _LOOKS[scene.style]
    text = Text("   " + "  ".join(scene.column_names) + "\n")
    for row, cells in enumerate(scene.board):
        line = Text(style=background)
        for column, owner in enumerate(cells):
            symbol, style = players[int(owner < 0)] if owner else ("+" if (row, column) in playable else ".", "grey70")
            left, right = "[]" if (row, column) == scene.last else "**" if (row, column) in scene.winning else "  "
            line.append(f"{left}{symbol}{right}", style)
        text += Text(f"{scene.row_names[row]:1} ") + line + "\n"
    return text + scene.caption
