"""A report's pictures of what a network has learned."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image
from scipy import stats

from ..core.documents import Picture
from ..core.text import printable
from ..evaluation.portrait import Phase, Preferences
from ..games.drawing.picture import picture
from ..games.drawing.scene import Scene
from ..games.game import Game
from ..games.position import look_of

_BLUE = "#1f5fbf"
_MOST_LABELLED = 11  # columns whose cells still have room for a number
_MOST_NAMED = 24  # actions in a strip
_SHEET_COLUMNS = 3
_SHEET_GAP = 12  # pixels


def heat_map(game: Game, liked: Preferences) -> Picture:
    """The board, where moves have squares. Where actions are columns or have names, a strip of those stands above."""
    grids = []
    if game.action_kind in ("columns", "names"):
        met = np.flatnonzero(np.isfinite(liked.by_action))[:_MOST_NAMED]
        title = "By column" if game.action_kind == "columns" else "By move"
        grids.append((title, liked.by_action[None, met], [game.action_names[action] for action in met], [""]))
    if np.isfinite(liked.by_square).any():
        across, down = look_of(game).axes or ([""] * game.columns, [""] * game.rows)
        grids.append(("By the square where the move ends", liked.by_square, across, down))
    cell = min(0.62, 6 / max(grid.shape[1] for _, grid, _, _ in grids))
    heights = [len(grid) for _, grid, _, _ in grids]
    figure = Figure(figsize=(7, max(2.5, cell * sum(heights) + 0.7 * len(grids))), dpi=120, layout="constrained")
    panels = figure.subplots(len(grids), squeeze=False, height_ratios=heights)[:, 0]
    reach = max(1e-3, *(np.nanmax(np.abs(grid)) for _, grid, _, _ in grids))
    for axes, (title, grid, across, down) in zip(panels, grids, strict=True):
        image = _draw_grid(axes, grid, across, down, reach)
        axes.set_title(title, fontsize=10)
    figure.colorbar(image, ax=panels, shrink=0.8, label="Value above the mean legal move")
    return Picture.of_figure("squares.png", figure, "A heat map of how much the network likes a move to each square")


def _draw_grid(axes: Any, grid: np.ndarray, across: Sequence[str], down: Sequence[str], reach: float) -> Any:
    image = axes.imshow(grid, cmap="RdBu", vmin=-reach, vmax=reach)
    axes.set_facecolor("#d9d9d9")  # where no move was met
    axes.set_xticks(range(len(across)), [printable(name)[:8] for name in across], parse_math=False)
    axes.set_yticks(range(len(down)), down, parse_math=False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if grid.shape[1] <= _MOST_LABELLED:
        for row, column in np.argwhere(np.isfinite(grid)):
            value = grid[row, column]
            colour = "white" if abs(value) > 0.6 * reach else "black"
            axes.text(column, row, f"{value:+.2f}", ha="center", va="center", fontsize=8, color=colour)
    return image


def mistake_interval(phase: Phase) -> tuple[float, float]:
    """Wilson's, at 95%."""
    low, high = stats.binomtest(phase.mistakes, phase.positions).proportion_ci(method="wilson")
    return float(low), float(high)


def mistakes_chart(phases: Sequence[Phase]) -> Picture:
    rates = np.array([phase.mistakes / phase.positions for phase in phases])
    bounds = np.transpose([mistake_interval(phase) for phase in phases])
    figure = Figure(figsize=(7, 3), dpi=120, layout="constrained")
    axes = figure.subplots()
    names = [f"{phase.first_ply}-{phase.last_ply}" for phase in phases]
    axes.errorbar(names, rates, abs(bounds - rates), fmt="o", color=_BLUE, capsize=4, clip_on=False)
    axes.set(xlabel="Ply of the game", ylabel="Mistakes, with 95% interval", xlim=(-0.5, len(names) - 0.5))
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25, axis="y")
    axes.spines[["top", "right"]].set_visible(False)
    return Picture.of_figure("mistakes.png", figure, "The share of mistakes in each phase of the game")


def game_sheet(scenes: Sequence[Scene]) -> Picture:
    frames = [picture(scene) for scene in scenes]
    width = max(frame.width for frame in frames) + _SHEET_GAP
    height = max(frame.height for frame in frames) + _SHEET_GAP
    rows = -(-len(frames) // _SHEET_COLUMNS)
    sheet = Image.new("RGB", (_SHEET_COLUMNS * width - _SHEET_GAP, rows * height - _SHEET_GAP), "white")
    for number, frame in enumerate(frames):
        row, column = divmod(number, _SHEET_COLUMNS)
        sheet.paste(frame, (column * width, row * height))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return Picture("game.png", file.getvalue(), "Positions from one game, with the network's value for each move")
