"""Connect4's evaluation function and patterns."""

from typing import NamedTuple

import numpy as np

from ..games.bits import bitboard, popcount
from ..games.connect4 import BOARD, GAME, Connect4, playable, threats
from ..games.jit import implements, inline
from .connect4_solver import TABLE_WORDS, Connect4Solver
from .knowledge import Heuristic, Knowledge, Solvable, evaluate, write_planes
from .patterns import OTHER, OWN, Pattern, count, digits, product


class Windows(NamedTuple):
    pass


# The first square of each window, by the step to its next square.
_STARTS_1, _STARTS_7, _STARTS_8, _STARTS_9 = (
    bitboard(line[0] for line in GAME.lines if line[1] - line[0] == step) for step in (1, 7, 8, 9)
)


@inline
def _in_open_windows(own: int, other: int, step: int, starts: int) -> int:
    blocked = other | (other >> step)
    free = starts & ~(blocked | (blocked >> 2 * step))
    near = popcount(free & own) + popcount(free & (own >> step))
    return near + popcount(free & (own >> 2 * step)) + popcount(free & (own >> 3 * step))


@inline
def _window_discs(own: int, other: int) -> int:
    straight = _in_open_windows(own, other, 1, _STARTS_1) + _in_open_windows(own, other, 8, _STARTS_8)
    return straight + _in_open_windows(own, other, 7, _STARTS_7) + _in_open_windows(own, other, 9, _STARTS_9)


@implements(evaluate, Windows)
def _windows(evaluator: Windows, own: int, other: int) -> int:
    return _window_discs(own, other) - _window_discs(other, own)


_PLAYABLE, _EMPTY, _OWN_THREATS, _OTHER_THREATS, _SECOND_TO_MOVE = 2, 3, 4, 5, 6


@implements(write_planes, Connect4)
def _write_planes(rules: Connect4, own: int, other: int, planes: np.ndarray) -> None:
    discs = own | other
    planes[OWN], planes[OTHER], planes[_PLAYABLE], planes[_EMPTY] = own, other, playable(discs), BOARD & ~discs
    planes[_OWN_THREATS], planes[_OTHER_THREATS] = threats(own, other), threats(other, own)
    planes[_SECOND_TO_MOVE] = popcount(discs) & 1
    above = planes[_OTHER_THREATS] | planes[_OWN_THREATS]
    above = (above >> 8) | (above >> 16)
    planes[7] = above | (above >> 16) | (above >> 32)


def _mirror(square: int) -> int:
    return square + 6 - 2 * (square % 8)


def _mirrored(shapes, make):
    found = {}
    for squares in shapes:
        if frozenset(squares) not in found:
            key = tuple(squares)
            found[frozenset(squares)] = make(key, key)
            found.setdefault(frozenset(map(_mirror, key)), make(key, tuple(map(_mirror, key))))
    return list(found.values())


def _patterns() -> list[Pattern]:
    import os
    v = os.environ.get("PAT", "")
    side = count("", [0], [_SECOND_TO_MOVE], 1)
    cells = {OWN: 1, OTHER: 2, _PLAYABLE: 3}
    def sized(p, n): return Pattern(p.table, n, p.terms)
    marks = {_EMPTY: 1, _OWN_THREATS: 1, _OTHER_THREATS: 2}
    patterns = _mirrored(GAME.lines, lambda k, s: digits(k, s, cells, 4))
    if "T" in v:
        patterns = _mirrored(GAME.lines, lambda k, s: sized(digits(k, s, {OWN: 1, OTHER: 2, _PLAYABLE: 3, 7: 4}, 5), 625))
    if "N" in v:
        patterns = _mirrored([l for l in GAME.lines if l[1]-l[0] != 8], lambda k, s: digits(k, s, cells, 4))
    if "L" in v:  # whole lines
        lines = [range(8*r, 8*r+7) for r in range(6)] + [range(c, 48, 8) for c in range(7)]
        for d in (1, -1):
            for c0 in range(-6, 13):
                l = [8*r + c0 + d*r for r in range(6) if 0 <= c0 + d*r < 7]
                if len(l) >= 4: lines.append(l)
        patterns = _mirrored(lines, lambda k, s: digits(k, s, cells, 4))
    if "B" in v:
        blocks = [[8*(r+i)+c+j for i in range(2) for j in range(3)] for r in range(5) for c in range(5)]
        patterns += _mirrored(blocks, lambda k, s: digits(("b",k), s, cells, 4))
    patterns += _mirrored([range(c, 48, 8) for c in range(7)], lambda k, s: sized(digits(("t", k), s, marks, 4), 5461))
    if "N" in v:
        patterns += _mirrored([range(c, 48, 8) for c in range(7)], lambda k, s: digits(("c", k), s, cells, 4))
    out = [product(pattern, side) for pattern in patterns]
    if "G" in v:
        odd = [s for s in range(48) if s // 8 % 2 == 1 and s % 8 < 7]; even = [s for s in range(48) if s // 8 % 2 == 0 and s % 8 < 7]
        g = count("g", odd, [_OWN_THREATS], 5)
        for p in (count("", even, [_OWN_THREATS], 5), count("", odd, [_OTHER_THREATS], 5), count("", even, [_OTHER_THREATS], 5), count("", odd, [_PLAYABLE], 7), side):
            g = product(g, p)
        out.append(g)
    return out + [count("discs", range(48), [OWN, OTHER], 42)]


KNOWLEDGE = Knowledge(
    heuristics={"windows": Heuristic(Windows, unit=0.25)},
    patterns=_patterns,
    wide=7,
    max_minimax_depth=12,
    max_alphabeta_depth=24,
    solvable=Solvable(Connect4Solver(), max_score=21, max_empty=42, table_words=TABLE_WORDS),
)
