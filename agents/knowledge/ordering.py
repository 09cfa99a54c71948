"""The solvers' move ordering. Most nodes cut off after a move or two, so the moves are picked out and never sorted."""

import numpy as np

from ...core.jit import inline

FIRST = 1 << 20  # a promise above any other, for the move that the table suggests


@inline
def ranked(promise: int, square: int) -> int:
    """One number that orders moves by their promise, and still holds the square."""
    return promise * 128 + square


@inline
def square_of(rank: int) -> int:
    return rank & 127


@inline
def take_best(ranks: np.ndarray, count: int) -> int:
    """The square of the highest of the first `count` ranks. The others are left in the first `count - 1` places."""
    top = 0
    for index in range(1, count):
        top = index if ranks[index] > ranks[top] else top
    square = square_of(ranks[top])
    ranks[top] = ranks[count - 1]
    return square
