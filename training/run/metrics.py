"""A row of metrics.csv, which is also what a callback gets. docs/formats.md describes the columns."""

from ..algorithm import RoundReport
from .rating import Rating

Metrics = dict[str, float | None]

COLUMNS = ("steps", "seconds", "loss", "explored", "game_length", "elo", "elo_low", "elo_high")


def score_column(spec: str) -> str:
    return f"score_{spec}"


def metrics_row(steps: int, seconds: float, report: RoundReport, rating: Rating, scores: dict[str, float]) -> Metrics:
    lengths = report.game_lengths
    values = (steps, seconds, report.loss, report.explored, float(lengths.mean()) if len(lengths) else None, *rating)
    row = dict(zip(COLUMNS, values, strict=True)) | {score_column(spec): score for spec, score in scores.items()}
    return {name: None if value is None else round(value, 5) for name, value in row.items()}
