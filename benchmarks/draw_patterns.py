"""Draws docs/images/patterns.png from the patterns that the Connect4 and Othello networks read."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import plyground
from plyground.games.lines.knowledge import EMPTY
from plyground.games.patterns.patterns import OTHER, OWN

PICTURE = Path(__file__).resolve().parent.parent / "docs/images/patterns.png"
COLUMNS = 10
COLOURS = ListedColormap(["#e9e7e1", "#1f5fbf", "#e08a1e"])  # unread; read for its disc; read for more than that
CELL_PLANES = {"connect4": {OWN, EMPTY}, "othello": {OWN}}  # A table of cells reads one of these.
TITLES = {"connect4": "Connect4: the left half", "othello": "Othello: one quadrant and one side"}


def boards_of(game):
    """A board for each table that reads a group of cells. Counts, and the tactics of columns, are left out."""
    flags = game.knowledge.flag_planes
    boards = {}
    for pattern in game.knowledge.patterns():
        terms = [(plane, square) for plane, square, _ in pattern.terms if plane not in flags]
        read = np.isin(game.squares, [square for _, square in terms]).reshape(game.rows, game.columns)
        if read.sum() <= 10 and {plane for plane, _ in terms} & CELL_PLANES[game.name]:
            reads_only_discs = {plane for plane, _ in terms} <= {OWN, OTHER}
            boards.setdefault(pattern.table, read * (1 if reads_only_discs else 2))
    return list(boards.values())


def draw(panel, boards):
    grid = panel.subplots(-(-len(boards) // COLUMNS), COLUMNS).ravel()
    for axes in grid:
        axes.set_axis_off()
    for axes, board in zip(grid, boards, strict=False):
        axes.pcolormesh(board[::-1], cmap=COLOURS, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
        axes.set_aspect("equal")


figure = Figure(figsize=(10, 5.6), layout="constrained")
for panel, (name, title) in zip(figure.subfigures(2, height_ratios=(3, 2.4)), TITLES.items(), strict=True):
    panel.suptitle(title)
    draw(panel, boards_of(plyground.make_game(name)))
figure.savefig(PICTURE, dpi=100)
