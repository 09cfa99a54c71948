"""How a search's found wins appear among its values."""

WIN_VALUE = 1_000_000  # a found win is worth this, less the plies until it


def plies_to_end(value: float) -> int | None:
    """How far off the win or loss is that a search has found; None for any other value."""
    return round(WIN_VALUE - abs(value)) if WIN_VALUE - 1000 < abs(value) <= WIN_VALUE else None


def value_text(value: float, digits: int = 3) -> str:
    plies = plies_to_end(value)
    if plies is not None:
        return f"{'win' if value > 0 else 'loss'} in {plies}"
    return f"{round(value, digits):+g}" if round(value, digits) else "0"
