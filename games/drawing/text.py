"""Showing a position in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from .scene import Cell, Scene

# --- A board as plain text.


def diagram(scene: Scene) -> str:
    """X is the first player and O the second. The last move is in brackets."""
    symbols = scene.symbols()
    is_slanted = scene.look.grid == "hexagons"
    across, down = scene.look.axes or ([], [""] * len(symbols))
    width = len(symbols[0][0])
    margin = max(1, *map(len, down))
    lines = [" " * (margin + 2) + " ".join(name.rjust(width) for name in across)] if across else []
    for row, (cells, key) in enumerate(zip(symbols, scene.keys(), strict=True)):
        text = [part for cell in cells for part in (" ", cell)] + [" "]
        if scene.last is not None and scene.last[0] == row:
            text[2 * scene.last[1]] = "["
            text[2 * scene.last[1] + 2] = "]"
        indent = " " * (is_slanted * row * (width + 1) // 2)
        lines.append(f"{indent}{down[row]:>{margin}} {''.join(text)}{key}".rstrip())
    return "\n".join([*lines, *filter(None, [scene.look.legend]), scene.caption])


# --- A board in colour, for a terminal.

# By style: the board's colour, then each player's. Their symbols differ too, so colour is never the only cue.
_LOOKS = {
    "discs": ("on dark_green", "bold bright_white on grey3", "bold grey3 on grey93"),
    "drop": ("on dark_blue", "bold bright_white on red3", "bold grey3 on gold1"),
    "marks": ("on grey15", "bold sky_blue1", "bold light_coral"),
    "stones": ("on orange4", "bold bright_white on grey3", "bold grey3 on grey93"),
    "seeds": ("on grey15", "bold sky_blue1", "bold light_coral"),
}


def coloured(scene: Scene, playable: Sequence[Cell | None]) -> Text:
    """The last move is in brackets, a winning line in stars, and each playable cell is a +."""
    look = scene.look
    symbols = scene.symbols()
    background, *players = _LOOKS[look.style]
    players = players if look.is_dark_first or look.style != "stones" else players[::-1]
    across, down = look.axes or ([], [""] * len(symbols))
    width = len(symbols[0][0])
    margin = max(1, *map(len, down))
    gap = " " * (look.grid == "hexagons")
    text = Text(" " * (margin + 2) + f"  {gap}".join(name.rjust(width) for name in across) + "\n" if across else "")
    for row, (cells, key) in enumerate(zip(symbols, scene.keys(), strict=True)):
        line = Text(style=background)
        for column, symbol in enumerate(cells):
            owner = scene.board[row, column]
            left, right = "[]" if (row, column) == scene.last else "**" if (row, column) in scene.winning else "  "
            symbol = symbol.replace(".", "+") if (row, column) in playable else symbol
            line.append(
                f"{left}{symbol}{right}", players[int(owner < 0)] if owner and not look.is_neutral(owner) else "grey70"
            ).append(gap)
        text += Text(f"{2 * row * gap}{down[row]:>{margin}} ") + line + key + "\n"
    return text + "\n".join(filter(None, [look.legend, scene.caption]))
