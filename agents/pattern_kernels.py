"""The pattern network's forward pass, compiled. `PatternModule` is the same function in torch.

    rows   = one table row for each pattern
    sums   = the sum of those rows                                  (width,)
    hidden = relu(relu(sums) @ hidden_weight + hidden_bias)         (32,)
    logit  = hidden @ output_weight + sums @ skip_weight
    value  = tanh(logit), for the side to move

The weights after the table depend on the stage: the phase of the game, and whether the number of discs is odd.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..games.bits import lowest, popcount, without_lowest
from ..games.jit import implements, inline, kernel, subroutine
from ..games.lanes import Vector, byte_at, fold, load, multiply_add, scratch, splat, store, where_set
from ..games.rules import ONGOING, Rules, play, status
from .knowledge import evaluate, write_planes
from .patterns import MAX_PLANES

LANES = 32  # the hidden layer's size; the width is a multiple of it
BLOCK = 16  # patterns whose indices are added up together
MAX_PATTERNS = 256
MAX_WIDTH = 512
MAX_TERMS = MAX_PATTERNS // BLOCK * MAX_PLANES * 8
SEARCH_SCALE = 4096  # search sees a logit as an integer, times this
UNPROVEN = 1 - 2.0**-20  # keeps an estimate below the value of a finished game

# An index is a sum over the bytes of the planes. A term is one byte's share of a block's indices: a lookup by the
# byte's value in `terms`, which is (terms, 256, BLOCK).
PLAN = np.dtype(
    [
        ("patterns", np.int64),
        ("width", np.int64),
        ("first_term", np.uint32, (MAX_PATTERNS // BLOCK + 1,)),  # by block
        ("term_byte", np.uint8, (MAX_TERMS,)),
        ("first_row", np.uint32, (MAX_PATTERNS,)),
        ("last_index", np.uint16, (MAX_PATTERNS,)),
        ("body_start", np.uint32, (65,)),  # by the number of discs
    ],
    align=True,
)


class PatternArrays(NamedTuple):
    """All flat. `body` holds, for each stage: hidden_weight (width, 32), hidden_bias, output_weight, skip_weight."""

    rules: Rules
    plan: Any
    terms: np.ndarray
    table: np.ndarray
    body: np.ndarray


@inline
def find_rows(net: PatternArrays, own: int, other: int, rows: np.ndarray) -> None:
    plan = net.plan
    planes, indices = scratch(np.int64, MAX_PLANES), scratch(np.uint16, MAX_PATTERNS)
    store(planes, 0, splat(0, load(planes, 0, MAX_PLANES)))
    write_planes(net.rules, own, other, planes)
    for block in range((plan.patterns + BLOCK - 1) // BLOCK):
        total = splat(0, load(net.terms, 0, BLOCK))
        for term in range(plan.first_term[block], plan.first_term[block + 1]):
            total = total + load(net.terms, (np.int64(term) * 256 + byte_at(planes, plan.term_byte[term])) * BLOCK, BLOCK)
        store(indices, block * BLOCK, total)
    for pattern in range(plan.patterns):  # The clamp keeps even a hostile checkpoint inside its table.
        rows[pattern] = plan.first_row[pattern] + min(indices[pattern], plan.last_index[pattern])


@inline
def sum_rows(net: PatternArrays, rows: np.ndarray, sums: np.ndarray) -> None:
    width = net.plan.width
    for start in range(0, width, LANES):
        total = load(net.table, rows[0] * width + start, LANES)
        for pattern in range(1, net.plan.patterns):
            total = total + load(net.table, rows[pattern] * width + start, LANES)
        store(sums, start, total)


@inline
def run_body(net: PatternArrays, at: int, sums: np.ndarray, active: np.ndarray) -> tuple[Vector, float]:
    """(hidden, logit), with the stage's weights from `at` in the body. `active` gets relu(sums)."""
    width = net.plan.width
    bias_at = at + width * LANES
    hidden = load(net.body, bias_at, LANES)
    output = more = splat(0, hidden)
    for start in range(0, width, LANES):
        chunk = load(sums, start, LANES)
        store(active, start, where_set(chunk, chunk))
        output = multiply_add(chunk, load(net.body, bias_at + 2 * LANES + start, LANES), output)
    for pair in range(width // 2):  # Two chains of additions, so that neither waits for the other.
        weights_at = at + 2 * pair * LANES
        hidden = multiply_add(splat(active[2 * pair], hidden), load(net.body, weights_at, LANES), hidden)
        more = multiply_add(splat(active[2 * pair + 1], more), load(net.body, weights_at + LANES, LANES), more)
    hidden = where_set(hidden + more, hidden + more)
    return hidden, fold(multiply_add(hidden, load(net.body, bias_at + LANES, LANES), output))


@subroutine
def logit_of(net: PatternArrays, own: int, other: int) -> float:
    rows, sums, active = scratch(np.uint32, MAX_PATTERNS), scratch(np.float32, MAX_WIDTH), scratch(np.float32, MAX_WIDTH)
    find_rows(net, own, other, rows)
    sum_rows(net, rows, sums)
    return run_body(net, np.int64(net.plan.body_start[popcount(own | other)]), sums, active)[1]


@inline
def tanh(logit: float) -> float:
    """Several times quicker than the C library's."""
    return np.float32(1) - np.float32(2) / (math.exp(np.float32(2) * np.float32(logit)) + np.float32(1))


@implements(evaluate, PatternArrays)
def _evaluate(evaluator: PatternArrays, own: int, other: int) -> int:
    logit = logit_of(evaluator, own, other)
    return np.int64(SEARCH_SCALE * (logit if abs(logit) < 1000 else 1000.0 if logit > 0 else -1000.0))


@kernel
def write_action_values(net: PatternArrays, boards: np.ndarray, values: np.ndarray) -> None:
    """Q(s, a) = -V(the board after a), or the true result if that ends the game. Illegal actions are left alone."""
    for i in range(len(boards)):
        moves, result = status(net.rules, boards[i, 0], boards[i, 1])
        for _ in range(max(1, popcount(moves)) if result == ONGOING else 0):
            action = lowest(moves)
            moves = without_lowest(moves)
            own, other = play(net.rules, boards[i, 0], boards[i, 1], action)
            after = status(net.rules, own, other)[1]
            values[i, action] = -UNPROVEN * tanh(logit_of(net, own, other)) if after == ONGOING else -after


@kernel
def write_rows(net: PatternArrays, boards: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(boards)):
        find_rows(net, boards[i, 0], boards[i, 1], rows[i])
