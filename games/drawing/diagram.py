"""A board as plain text."""

from .scene import Scene


def diagram(scene: Scene) -> str:
    """X is the first player and O the second. The last move is in brackets."""
    lines = ["   " + " ".join(scene.column_names)]
    for row, cells in enumerate(scene.board):
        text = [" ", *" ".join(".XO"[cell] for cell in cells), " "]
        if scene.last is not None and scene.last[0] == row:
            text[2 * scene.last[1]], text[2 * scene.last[1] + 2] = "[", "]"
        lines.append(f"{scene.row_names[row]:1} {''.join(text)}".rstrip())
    return "\n".join([*lines, scene.caption])
