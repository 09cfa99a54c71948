"""The picture of one run's learning curves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..core.documents import Picture
from ..core.text import printable

PLOT_FILE = "curves.png"  # in the folder of a run, and of an experiment
_PANELS_A_ROW = 3
_BLUE = "#1f5fbf"


class Point(NamedTuple):
    steps: float
    value: float
    low: float  # of its 95% interval, or NaN if that is not known
    high: float


class Curve(NamedTuple):
    title: str
    points: list[Point]
    is_score: bool  # and so runs from 0 to 1


def curves_picture(curves: Sequence[Curve]) -> Picture:
    """A panel for each. Its margins are fixed, since fitting them would take longer than many a short run."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    columns = min(len(curves), _PANELS_A_ROW)
    rows = math.ceil(len(curves) / columns)
    width = 0.2 + 3.6 * columns
    height = 3.3 * rows
    figure = Figure(figsize=(width, height), dpi=120)
    figure.subplots_adjust(0.6 / width, 0.55 / height, 1 - 0.2 / width, 1 - 0.4 / height, wspace=0.22, hspace=0.45)
    for place, curve in enumerate(curves, start=1):
        steps, values, lows, highs = zip(*curve.points, strict=True)
        axes = figure.add_subplot(rows, columns, place)
        axes.plot(steps, values, "o-", color=_BLUE, markersize=3, clip_on=False)
        axes.fill_between(steps, lows, highs, color=_BLUE, alpha=0.2, lw=0)
        axes.set_title(printable(curve.title)[:44], fontsize=10, y=1.02, parse_math=False)
        axes.set(xlabel="Plies of training", xlim=(0, None), ylim=(0, 1) if curve.is_score else None)
        axes.locator_params(nbins=5)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return Picture.of_figure(PLOT_FILE, figure, "Scores and rating over training, with 95% intervals as bands")
