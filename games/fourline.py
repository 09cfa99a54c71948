"""Four-in-a-line: 8x8, any empty square, and four in a row or a column wins. An action is a square."""

from typing import NamedTuple

from ..core.bits import shr
from ..core.jit import implements, inline
from .game import Game
from .geometry import square_names, square_symmetries, straight_lines
from .rules import ONGOING, play, status


class FourLine(NamedTuple):
    pass


ROW_STARTS = 0x1F1F1F1F1F1F1F1F  # where four in a row can begin without wrapping round


@inline
def _four(pieces: int, step: int) -> int:
    pairs = pieces & shr(pieces, step)
    return pairs & shr(pairs, 2 * step)


@implements(status, FourLine)
def _status(rules: FourLine, own: int, other: int) -> tuple[int, int]:
    if (_four(other, 1) & ROW_STARTS) | _four(other, 8):
        return 0, -1
    legal = ~(own | other)
    return legal, ONGOING if legal else 0


@implements(play, FourLine)
def _play(rules: FourLine, own: int, other: int, action: int) -> tuple[int, int]:
    return other, own | (1 << action)


GAME = Game(
    name="fourline",
    title="Four-in-a-line",
    about="Four in a row or a column wins. Diagonals do not count.",
    rules=FourLine(),
    rows=8,
    columns=8,
    action_names=square_names(8, 8),
    seat_names=("X", "O"),
    max_plies=64,
    symmetries=square_symmetries(8),
    lines=straight_lines(8, 8, 4, diagonals=False),
)
