"""Showing a position in the terminal."""

from rich.console import Console
from rich.text import Text

from ..position import Position, scene_of, squares_of
from .text import coloured, diagram


def show(position: Position, console: Console | None = None) -> None:
    """Print the board: in colour on a terminal, and plain when piped."""
    console = console or Console()
    scene = scene_of(position)
    playable = [squares_of(position, action)[1] for action in position.legal_actions()]
    console.print(coloured(scene, playable) if console.is_terminal else Text(diagram(scene)), end="\n\n")
