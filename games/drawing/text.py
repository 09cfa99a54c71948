"""A board as plain text."""

from .scene import Scene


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
        indent = " " * (row * (width + 1) // 2) if is_slanted else ""
        lines.append(f"{indent}{down[row]:>{margin}} {''.join(text)}{key}".rstrip())
    return "\n".join([*lines, *filter(None, [scene.look.legend]), scene.caption])
