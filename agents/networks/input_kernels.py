"""What a torch network reads, made by kernels: the boards after each move, and boards as float planes."""

import numpy as np

from ...core.bits import lowest, popcount, without_lowest
from ...core.jit import kernel
from ...core.lanes import scratch
from ...games.rules import ONGOING, Rules, play, result_of, status
from ..knowledge.contract import write_planes
from ..knowledge.patterns import MAX_PLANES


@kernel
def write_afterstates(
    rules: Rules, boards: np.ndarray, results: np.ndarray, after: np.ndarray, places: np.ndarray
) -> int:
    """For each legal action, write its mover's result. List the boards that go on, and return their number."""
    count = 0
    for i in range(len(boards)):
        legal, result = status(rules, boards[i, 0], boards[i, 1])
        for _ in range(max(1, popcount(legal)) if result == ONGOING else 0):
            action = lowest(legal)
            legal = without_lowest(legal)
            own, other = play(rules, boards[i, 0], boards[i, 1], action)
            result = result_of(rules, own, other)
            if result == ONGOING:
                after[count, 0], after[count, 1], places[count] = own, other, i * results.shape[1] + action
                count += 1
            else:
                results[i, action] = -result
    return count


@kernel
def write_inputs(rules: Rules, boards: np.ndarray, chosen: np.ndarray, flags: int, inputs: np.ndarray) -> None:
    """Set the ones of the `chosen` planes in (n, rows, columns, planes) of zeros. `flags` has a bit for each flag."""
    planes = scratch(np.int64, MAX_PLANES)
    for i in range(len(boards)):
        write_planes(rules, boards[i, 0], boards[i, 1], planes)
        for channel in range(len(chosen)):
            bits = planes[chosen[channel]]
            if bits and flags >> chosen[channel] & 1:
                inputs[i, :, :, channel] = 1
            else:
                while bits:
                    square = np.uint64(lowest(bits))
                    inputs[i, square >> np.uint64(3), square & np.uint64(7), channel] = 1
                    bits = without_lowest(bits)
