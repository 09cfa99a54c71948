"""Four-in-a-line: its rules, its evaluation function and its patterns.

The board is 8x8, an action is any empty square, and four in a row or a column wins.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bit_list, shr, wrapping_mul
from ...core.kernels.jit import implements, inline
from ..bitboards import Bitboards, Discs, on_bitboards
from ..game import Game
from ..geometry import board_symmetries, square_names, straight_lines
from ..knowledge import Heuristic, Knowledge, evaluate, write_planes
from ..patterns.patterns import OTHER, OWN, Pattern, count, digits, product
from ..solving import tree_solver
from ..state import ONGOING, Legal, Rules, legal_actions, play, result_of
from .knowledge import line_threats

# The planes after OWN and OTHER: where a side can force a reply along a row, down a column, and both ways.
_OWN_ACROSS, _OTHER_ACROSS, _OWN_DOWN, _OTHER_DOWN, _OWN_FORKS, _OTHER_FORKS = range(2, 8)
# Where four in a row, or in a column, can begin without leaving the board.
_ROW_STARTS = 0x1F1F1F1F1F1F1F1F
_COLUMN_STARTS = 0xFFFFFFFFFF


# What a row or a column scores for each shape in it. O is the side's own piece, and - is an empty square.
_LINE_SCORES = {
    5000: "OOOO",
    100: "-OOO- OOO- -OOO",
    75: "OO-O O-OO O-OO- -OO-O -O-OO OO-O- -OO- -O-O-",
    50: "-OO OO-",
    25: "O-O- -O-O",
    1: "O-O OO -O-",
}


@on_bitboards
class FourLine(NamedTuple):
    pass


@inline
def _has_four(pieces: int) -> bool:
    across = pieces & shr(pieces, 1)
    down = pieces & shr(pieces, 8)
    return (across & shr(across, 2) & _ROW_STARTS) | (down & shr(down, 16)) != 0


@implements(result_of, FourLine)
def _result_of(rules: FourLine, state: Discs) -> int:
    own, other = state
    return -1 if _has_four(other) else ONGOING if ~(own | other) else 0


@implements(legal_actions, FourLine)
def _legal_actions(rules: FourLine, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    return bit_list(0 if _has_four(other) else ~(own | other), 0)


@implements(play, FourLine)
def _play(rules: FourLine, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    return (other, own | (1 << action)), -1


class Lines(NamedTuple):
    scores: np.ndarray  # by 256 * own byte + other byte: the line's score for own, less its score for other


@functools.cache
def _lines() -> Lines:
    shapes = [(shape, score) for score, text in _LINE_SCORES.items() for shape in text.split()]
    scores = np.zeros((256, 256), np.int16)
    for cells in itertools.product("-OX", repeat=8):
        line = "".join(cells)
        own, other = (sum(1 << k for k, cell in enumerate(line) if cell == mark) for mark in "OX")
        scores[own, other] = sum(score for shape, score in shapes if shape in line)
    return Lines((scores - scores.T).ravel())


@inline
def _column(pieces: int, column: int) -> int:
    """A column as a byte: the product moves each row's bit into the top byte, with no carries."""
    return shr(wrapping_mul(shr(pieces, column) & 0x0101010101010101, 0x0102040810204080), 56)


@implements(evaluate, Lines)
def _evaluate_lines(evaluator: Lines, rules: Rules, state: Discs) -> int:
    own, other = state
    total = 0
    for k in range(8):
        total += evaluator.scores[((own >> 8 * k) & 255) * 256 + ((other >> 8 * k) & 255)]
        total += evaluator.scores[_column(own, k) * 256 + _column(other, k)]
    return total


@inline
def _forcing(mine: int, theirs: int, step: int, starts: int) -> int:
    """The empty squares of every unblocked window that holds two or more pieces. A move there forces a reply."""
    blocked = theirs | shr(theirs, step)
    one = mine | shr(mine, step)
    two = mine & shr(mine, step)
    windows = starts & ~(blocked | shr(blocked, 2 * step)) & (two | shr(two, 2 * step) | (one & shr(one, 2 * step)))
    windows |= windows << step
    return (windows | windows << 2 * step) & ~mine


@implements(write_planes, FourLine)
def _write_planes(rules: FourLine, state: Discs, planes: np.ndarray) -> None:
    own, other = state
    planes[OWN] = own
    planes[OTHER] = other
    planes[_OWN_ACROSS] = _forcing(own, other, 1, _ROW_STARTS)
    planes[_OTHER_ACROSS] = _forcing(other, own, 1, _ROW_STARTS)
    planes[_OWN_DOWN] = _forcing(own, other, 8, _COLUMN_STARTS)
    planes[_OTHER_DOWN] = _forcing(other, own, 8, _COLUMN_STARTS)
    planes[_OWN_FORKS] = planes[_OWN_ACROSS] & planes[_OWN_DOWN]
    planes[_OTHER_FORKS] = planes[_OTHER_ACROSS] & planes[_OTHER_DOWN]


def _patterns() -> list[Pattern]:
    board = range(64)
    patterns = []
    for k in range(8):
        row = (range(8 * k, 8 * k + 8), _OWN_DOWN, _OTHER_DOWN)
        column = (range(k, 64, 8), _OWN_ACROSS, _OTHER_ACROSS)
        for line, own, other in (row, column):
            patterns.append(digits(("line", min(k, 7 - k)), line))
            # Here an empty square also says who can force a reply in the line that crosses it.
            crossed = {own: 1, other: 2, OWN: 4, OTHER: 5}
            patterns += [digits("crossed", end, crossed, base=6) for end in (line[:6], line[::-1][:6])]
    forks = product(count("forks", board, [_OWN_FORKS], 31), count("", board, [_OTHER_FORKS], 31))
    return [*patterns, forks, count("pieces", board, [OWN, OTHER], 64)]


def make_knowledge(game: Game) -> Knowledge:
    return Knowledge(
        heuristics={"lines": Heuristic(_lines, large_lead=500), "threats": line_threats(game)},
        patterns=_patterns,
        branching_factor=64,
        solvable=tree_solver(FourLine(), max_empty=25),
        max_minimax_depth=5,
        max_alphabeta_depth=9,
    )


GAME = Game(
    name="fourline",
    title="Four-in-a-line",
    about="Four in a row or a column wins. Diagonals do not count.",
    rules=FourLine(),
    encoding=Bitboards(8, 8),
    make_knowledge=make_knowledge,
    rows=8,
    columns=8,
    action_names=square_names(8, 8),
    seat_names=("X", "O"),
    max_plies=64,
    symmetries=board_symmetries(8, 8),
    lines=straight_lines(8, 8, 4, diagonals=False),
)
