"""Four-in-a-line's evaluation function and patterns."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ...core.bits import shr, wrapping_mul
from ...core.jit import implements, inline
from ...games.fourline import FourLine
from .contract import Heuristic, Knowledge, evaluate, write_planes
from .patterns import OTHER, OWN, Pattern, count, digits
from .tree_solver import tree_solver

_LINE_SCORES = {
    5000: "OOOO",
    100: "-OOO- OOO- -OOO",
    75: "OO-O O-OO O-OO- -OO-O -O-OO OO-O- -OO- -O-O-",
    50: "-OO OO-",
    25: "O-O- -O-O",
    1: "O-O OO -O-",
}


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
def _evaluate_lines(evaluator: Lines, own: int, other: int) -> int:
    total = 0
    for k in range(8):
        total += evaluator.scores[((own >> 8 * k) & 255) * 256 + ((other >> 8 * k) & 255)]
        total += evaluator.scores[_column(own, k) * 256 + _column(other, k)]
    return total


@implements(write_planes, FourLine)
def _write_planes(rules: FourLine, own: int, other: int, planes: np.ndarray) -> None:
    planes[OWN], planes[OTHER] = own, other


def _patterns() -> list[Pattern]:
    lines = [digits(("line", min(k, 7 - k)), range(8 * k, 8 * k + 8)) for k in range(8)]
    lines += [digits(("line", min(k, 7 - k)), range(k, 64, 8)) for k in range(8)]
    return [*lines, count("pieces", range(64), [OWN, OTHER], 64)]


KNOWLEDGE = Knowledge(
    heuristics={"lines": Heuristic(_lines, large_lead=500)},
    patterns=_patterns,
    wide=64,
    solvable=tree_solver(FourLine(), max_empty=25),
    max_minimax_depth=5,
    max_alphabeta_depth=9,
)
