"""What a game's rules give to kernels.

A board is two bitboards: `own`, the discs of the side to move, and `other`. Every game uses one layout, with square
`8 * row + column` and the top row first:

     0  1  2  3  4  5  6  7
     8  9 10 11 12 13 14 15
    ..                   63

`rules` is a NamedTuple whose class selects the game at compile time. A variant's holds its sizes, so one compile serves
them all.

A user's rules also need to know whose turn it is. Their boards set a square in both words while the second player is to
move: see `with_turn`. So count a board's discs as `own ^ other`, and read them through `without_turn`.
"""

from typing import Any

import numpy as np

from ..core.bits import draw, lowest, popcount, random_square, without_lowest
from ..core.errors import RulesError
from ..core.jit import generic, implements, inline, kernel
from ..core.lanes import load, store

Rules = Any

ONGOING = 2  # a result; the others are +1, 0 and -1, for the side to move
PASS = 64  # `lowest` of no bits, so a loop over the legal actions meets the pass with no special case
MAX_PLIES = 250  # of any game
_ENDLESS = f"a game did not end within {MAX_PLIES} plies: plyground check looks for one that shows it"


@generic
def status(rules: Rules, own: int, other: int) -> tuple[int, int]:
    """(legal, result). Bit `a` of `legal` is set if action `a` is legal. A pass that is action 64 has no bit."""
    raise NotImplementedError


@generic
def result_of(rules: Rules, own: int, other: int) -> int:
    """The result alone. Rules whose legal actions are costly implement it for themselves."""
    raise NotImplementedError


@implements(result_of, object)
def _result_of(rules: Rules, own: int, other: int) -> int:
    return status(rules, own, other)[1]


@generic
def play(rules: Rules, own: int, other: int, action: int) -> tuple[int, int]:
    """The board after a legal action, seen from the side then to move."""
    raise NotImplementedError


@inline
def check_length(plies: int) -> None:
    if plies > MAX_PLIES:
        raise RulesError(_ENDLESS)


@inline
def _lowest_two(bits: int) -> int:
    return bits ^ without_lowest(without_lowest(bits))


@inline
def with_turn(own: int, other: int, second_to_move: bool) -> tuple[int, int]:
    """The mark is one empty square. On a full 8x8 board it is two of `own`, or else three of `other`."""
    mark, empty = 0, ~(own | other)
    if second_to_move and empty:
        mark = empty ^ without_lowest(empty)
    elif second_to_move:
        mark = _lowest_two(own) if without_lowest(own) else _lowest_two(other) | _lowest_two(without_lowest(other))
    return own | mark, other | mark


@inline
def without_turn(own: int, other: int) -> tuple[int, int]:
    """The discs alone. It leaves a built-in game's board as it is."""
    mark = own & other
    if mark == 0:
        return own, other
    return own if popcount(mark) == 2 else own ^ mark, other if popcount(mark) == 3 else other ^ mark


@kernel
def discs_of(own: int, other: int) -> tuple[int, int]:
    return without_turn(own, other)


@inline
def is_legal(legal: int, action: int) -> bool:
    """Whether an ongoing game with these legal bits allows the action."""
    if legal == 0:
        return action == PASS
    return 0 <= action < PASS and (legal >> action) & 1 == 1


@inline
def without_action(legal: int, action: int) -> int:
    """The legal bits less one action. The pass has no bit, and is legal only where there is none."""
    return legal & ~(1 << (action & 63))


@kernel
def status_of(rules: Rules, own: int, other: int) -> tuple[int, int]:
    return status(rules, own, other)


@kernel
def successor(rules: Rules, own: int, other: int, action: int) -> tuple[int, int, int, int]:
    """(own, other, legal, result) after a legal action."""
    own, other = play(rules, own, other, action)
    legal, result = status(rules, own, other)
    return own, other, legal, result


@kernel
def random_action(legal: int, seed: int) -> int:
    return random_square(legal, seed)


@kernel
def simple_actions(rules: Rules, boards: np.ndarray, seeds: np.ndarray, at_random: bool, actions: np.ndarray) -> None:
    """For each board, a random legal action or the lowest one."""
    for i in range(len(boards)):
        legal, _ = status(rules, boards[i, 0], boards[i, 1])
        actions[i] = random_square(legal, seeds[i]) if at_random else lowest(legal)


@kernel
def play_all(rules: Rules, boards: np.ndarray, actions: np.ndarray, results: np.ndarray) -> None:
    """Play a legal action on each board, in place, and give the result for the side then to move."""
    for i in range(len(boards)):
        own, other = play(rules, boards[i, 0], boards[i, 1], actions[i])
        boards[i, 0], boards[i, 1] = own, other
        results[i] = result_of(rules, own, other)


# A byte as eight cells: alone, and interleaved as plane 0 or plane 1.
_CELLS = ((np.arange(256)[:, None] >> np.arange(8)) & 1).astype(np.int8)
_PLANE_0 = np.stack([_CELLS, 0 * _CELLS], axis=2)
_PLANE_1 = np.stack([0 * _CELLS, _CELLS], axis=2)


@inline
def write_observation(own: int, other: int, rows: int, columns: int, out: np.ndarray, index: int) -> None:
    """Fill the `index`th (rows, columns, 2) block of `out`. It spills into the next block, so fill them in order."""
    for row in range(rows):
        at = (index * rows + row) * columns * 2
        mine, theirs = (own >> 8 * row) & 255, (other >> 8 * row) & 255
        if at + 16 <= out.size:
            store(out, at, load(_PLANE_0, mine * 16, 16) | load(_PLANE_1, theirs * 16, 16))
        else:
            for column in range(columns):
                store(out, at + 2 * column, load(_PLANE_0, (mine * 8 + column) * 2, 2))
                store(out, at + 2 * column + 1, load(_CELLS, theirs * 8 + column, 1))


@inline
def write_mask(legal: int, result: int, num_actions: int, out: np.ndarray, index: int) -> None:
    """Fill the `index`th action mask of `out`. It spills into the next one, so fill them in order."""
    start = index * num_actions
    for first in range(0, min(num_actions, PASS), 8):
        byte = (legal >> first) & 255
        if start + first + 8 <= out.size:
            store(out, start + first, load(_CELLS, byte * 8, 8))
        else:
            for bit in range(num_actions - first):
                store(out, start + first + bit, load(_CELLS, byte * 8 + bit, 1))
    if num_actions > PASS:
        store(out, start + PASS, load(_CELLS, 8 * (legal == 0 and result == ONGOING), 1))


@kernel
def observe(own: int, other: int, legal: int, result: int, observation: np.ndarray, mask: np.ndarray) -> None:
    own, other = without_turn(own, other)
    write_observation(own, other, observation.shape[0], observation.shape[1], observation, 0)
    write_mask(legal, result, mask.size, mask, 0)


@kernel
def observe_all(rules: Rules, boards: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    for i in range(len(boards)):
        legal, result = status(rules, boards[i, 0], boards[i, 1])
        own, other = without_turn(boards[i, 0], boards[i, 1])
        write_observation(own, other, observations.shape[1], observations.shape[2], observations, i)
        write_mask(legal, result, masks.shape[1], masks, i)


@inline
def opening_action(rules: Rules, own: int, other: int, seed: int) -> int:
    """A random action that does not end the game, or -1 if there is none."""
    legal, _ = status(rules, own, other)
    for attempt in range(max(1, popcount(legal))):
        action = random_square(legal, draw(seed, attempt))
        next_own, next_other = play(rules, own, other, action)
        if result_of(rules, next_own, next_other) == ONGOING:
            return action
        legal = without_action(legal, action)
    return -1


@kernel
def opening_action_of(rules: Rules, own: int, other: int, seed: int) -> int:
    return opening_action(rules, own, other, seed)
