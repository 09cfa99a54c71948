"""What `export --search` puts in place of the plain agent function: a search with a pattern network.

NumPy is quick only on many boards at once. So the tree grows a whole ply at a time, and goes on only from the boards
that the best-looking lines lead to. It is grown again, wider each time, until the time is up.
"""

import time
from typing import Any

import numpy as np

from .kaggle_agent import COLUMN_BITS, COLUMNS, ROWS, WORD, pattern_logits, playable, read_board, threats

SHARE = 0.6  # of Kaggle's time for a move. The clock is read after every batch, so a slow machine only searches less.
BATCH = 512
WIN = 1000.0


def expand(own: np.ndarray, other: np.ndarray, discs: int, deadline: float) -> tuple[Any, Any, Any]:
    """(boards, columns): each move's value, the mover's discs after it, and whether the game is then still open."""
    both = own | other
    cells = playable(both)[:, None] & COLUMN_BITS
    after = own[:, None] | cells
    wins = cells & threats(own, both)[:, None] != 0
    danger = threats(other, both)[:, None] & playable((both[:, None] | cells).ravel()).reshape(cells.shape) != 0
    values = np.where(cells == 0, -np.inf, np.where(wins, WIN - discs, np.where(danger, discs + 1 - WIN, 0)))
    is_open = (values == 0) & ~wins.any(axis=1, keepdims=True) & (discs + 1 < ROWS * COLUMNS)
    boards, columns = np.nonzero(is_open)
    for start in range(0, len(boards), BATCH):
        if time.perf_counter() > deadline:
            raise TimeoutError
        chosen = boards[start : start + BATCH], columns[start : start + BATCH]
        values[chosen] = -pattern_logits(other[chosen[0]], after[chosen], discs + 1)
    return values, after, is_open


def search(own: np.ndarray, other: np.ndarray, discs: int, width: int, deadline: float) -> tuple[np.ndarray, bool]:
    """Each column's value, from a tree of at most `width` boards a ply, and whether that was the whole tree."""
    plies = []
    regrets = np.zeros(1)
    is_whole = True
    for ply in range(min(ROWS * COLUMNS - discs, 3 + width.bit_length())):
        values, after, is_open = expand(own, other, discs + ply, deadline if width else np.inf)
        # A line's regret is how much its moves seem to give away, by either side.
        scores = np.tanh(values / 2)
        lost = regrets[:, None] + scores.max(axis=1, keepdims=True) - scores
        boards, columns = np.nonzero(is_open)
        order = np.argsort(lost[boards, columns], kind="stable")
        boards = boards[order]
        columns = columns[order]
        keys = other[boards] * WORD(0x9E3779B97F4A7C15) ^ after[boards, columns]
        _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
        kept = np.sort(firsts)[:width]
        places = np.argsort(np.argsort(firsts))[same]
        followed = places < width
        is_whole = is_whole and len(firsts) <= width
        plies.append((values, boards[followed], columns[followed], places[followed]))
        chosen = boards[kept], columns[kept]
        own = other[chosen[0]]
        other = after[chosen]
        regrets = lost[chosen]
        if not len(kept):
            break
    below = plies.pop()[0]
    for values, boards, columns, places in reversed(plies):
        values[boards, columns] = -below.max(axis=1)[places]
        below = values
    return below[0], is_whole and not len(own)


def agent(observation: Any, configuration: Any) -> int:
    """Kaggle calls the last function in the file."""
    deadline = time.perf_counter() + SHARE * configuration.get("actTimeout", 2)
    own, other, discs = read_board(observation, configuration)
    values, is_whole = search(own, other, discs, 0, deadline)
    width = 16
    try:
        while not is_whole and abs(values.max()) < WIN / 2 and (values > -WIN / 2).sum() > 1:
            values, is_whole = search(own, other, discs, width, deadline)
            width = 3 * width
    except TimeoutError:
        pass
    return int(values.argmax())
