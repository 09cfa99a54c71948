"""A position in colour, for a terminal."""

from rich.console import Console
from rich.text import Text

from .diagram import Cell, caption, changes, diagram, labels, last_move, winning_cells
from .position import Position

# By style: the board, then each player's symbol and colour. The symbols differ too, so colour is never the only cue.
_LOOKS = {
    "discs": ("on dark_green", ("X", "bold bright_white on grey3"), ("O", "bold grey3 on grey93")),
    "drop": ("on dark_blue", ("X", "bold bright_white on red3"), ("O", "bold grey3 on gold1")),
    "marks": ("on grey15", ("X", "bold sky_blue1"), ("O", "bold light_coral")),
}


def _playable_cells(position: Position) -> list[Cell | None]:
    return [changes(position, position.play(action))[0] for action in position.legal_actions()]


def coloured(position: Position) -> Text:
    """The last move is in brackets, a winning line in stars, and each legal move is a +."""
    background, *players = _LOOKS[position.game.style]
    columns, rows = labels(position)
    last, winning, playable = last_move(position)[0], winning_cells(position), _playable_cells(position)
    text = Text("   " + "  ".join(columns) + "\n")
    for row, cells in enumerate(position.board()):
        line = Text(style=background)
        for column, owner in enumerate(cells):
            symbol, style = players[int(owner < 0)] if owner else ("+" if (row, column) in playable else ".", "grey70")
            left, right = "[]" if (row, column) == last else "**" if (row, column) in winning else "  "
            line.append(f"{left}{symbol}{right}", style)
        text += Text(f"{rows[row]:1} ") + line + "\n"
    return text + caption(position)


def show(position: Position, console: Console | None = None) -> None:
    """Print the board: in colour on a terminal, and plain when piped."""
    console = console or Console()
    console.print(coloured(position) if console.is_terminal else Text(diagram(position)), end="\n\n")
