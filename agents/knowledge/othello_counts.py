"""What Othello's solver can count without playing a move: the discs that the last square flips, and the stable ones."""

import numpy as np

from ...core.bits import bitboard, int64, popcount, shr, wrapping_mul
from ...core.jit import inline
from ...core.lanes import fold, load, splat

_FIRST_COLUMN = 0x0101010101010101
_STEPS = np.array([1, 8, 7, 9])
# For jumps of 1, 2 and 4 steps, up and then down each of the four lines: the squares that one can land on.
_LANDINGS = np.array(
    [
        bitboard(
            square for square in range(64) if 0 <= square // 8 - jump * down < 8 and 0 <= square % 8 - jump * right < 8
        )
        for jump in (1, -1, 2, -2, 4, -4)
        for down, right in ((0, 1), (1, 0), (1, -1), (1, 1))
    ]
)
_DIAGONALS = np.array(
    [
        bitboard(other for other in range(64) if other % 8 - square % 8 == way * (other // 8 - square // 8))
        for square in range(64)
        for way in (1, -1)
    ]
)


def _line_flips(place: int, own: int) -> int:
    """In a line of eight, where every cell that is not ours is the other side's."""
    cells = f"{own:08b}"[::-1]
    return sum(max(0, side.find("1")) for side in (cells[:place][::-1], cells[place + 1 :]))


_LINE_FLIPS = np.array([_line_flips(place, own) for place in range(8) for own in range(256)], np.uint8)


@inline
def _in_line(place: int, line: int) -> int:
    return int64(_LINE_FLIPS[np.uint64(256 * place + line)])


@inline
def last_flips(own: int, square: int) -> int:
    """How many discs a move on the only empty square flips. A product gathers a column or a diagonal into a byte."""
    row, column = square >> 3, square & 7
    falling, rising = own & _DIAGONALS[np.uint64(2 * square)], own & _DIAGONALS[np.uint64(2 * square + 1)]
    return (
        _in_line(column, shr(own, 8 * row) & 255)
        + _in_line(row, shr(wrapping_mul(shr(own, column) & _FIRST_COLUMN, 0x0102040810204080), 56))
        + _in_line(column, shr(wrapping_mul(falling, _FIRST_COLUMN), 56))
        + _in_line(column, shr(wrapping_mul(rising, _FIRST_COLUMN), 56))
    )


@inline
def stable_discs(discs: int, all_discs: int) -> int:
    """Some that no move can flip: each of a disc's lines is full, or it leans on an edge or a stable disc there."""
    step = load(_STEPS, 0, 4)
    jump, gaps = step, splat(~all_discs, step)
    for at in (0, 8, 16):
        gaps = gaps | (gaps << jump & load(_LANDINGS, at, 4)) | (gaps >> jump & load(_LANDINGS, at + 4, 4))
        jump = jump + jump
    gaps = gaps & load(_LANDINGS, 0, 4) & load(_LANDINGS, 4, 4)
    stable, before = discs & ~fold(gaps), 0
    while stable != before:
        before, loose = stable, splat(~stable, step)
        stable = discs & ~fold(gaps & loose << step & loose >> step)
    return stable


@inline
def most_score(own: int, other: int, beta: int, slack: int) -> int:
    """An upper bound from the other side's stable discs. They are counted only if it has `slack` discs to spare."""
    is_likely = beta > max(64 - 2 * (popcount(other) - slack), 2 * popcount(~(own | other)) - 14)
    return 64 - 2 * popcount(stable_discs(other, own | other)) if is_likely else 64
