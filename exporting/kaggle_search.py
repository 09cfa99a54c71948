"""A ConnectX agent that searches with a pattern network. It needs only NumPy. `plyground export` fills it in.

NumPy is quick only on many boards at once. So the tree grows a whole ply at a time, and goes on only from the boards
that the best-looking lines lead to. It is grown again, wider each time, until the time is up.
"""

import base64
import functools
import io
import time
from typing import Any

import numpy as np

WEIGHTS = ""  # an .npz archive in base64, filled in by the export
ROWS, COLUMNS, K = 6, 7, 4  # filled in too

SHARE = 0.6  # of Kaggle's time for a move. The clock is read after every batch, so a slow machine only searches less.
BATCH = 512
WIN = 1000.0

# A board is two 64-bit words, of the side to move and the other, with bit 8 * row + column and the top row first.
WORD = np.uint64
BOARD = WORD(sum(1 << 8 * row + column for row in range(ROWS) for column in range(COLUMNS)))
COLUMN_BITS = WORD(0x0101010101010101) << np.arange(COLUMNS, dtype=WORD)
NOT_A, NOT_H, ALL = WORD(0xFEFEFEFEFEFEFEFE), WORD(0x7F7F7F7F7F7F7F7F), ~WORD(0)
# For each direction: its step, and the squares that a step back or forth can land on without wrapping round.
STEPS = np.array([[1], [8], [7], [9]], WORD)
BACK, FORTH = np.array([[NOT_H], [ALL], [NOT_A], [NOT_H]]), np.array([[NOT_A], [ALL], [NOT_H], [NOT_A]])
BITS = np.arange(256)[:, None] >> np.arange(8) & 1


@functools.lru_cache(maxsize=1)
def weights() -> Any:
    w = dict(np.load(io.BytesIO(base64.b64decode(WEIGHTS))))
    # What each byte of each plane adds to every pattern's index.
    by_row = w["pattern_weights"].reshape(-1, 8, 8, 8).transpose(1, 2, 3, 0).astype(np.int64)
    w["bytes"] = [
        (p, r, (BITS @ by_row[p, r]).astype(np.uint16)) for p in range(7) for r in range(8) if by_row[p, r].any()
    ]
    w["stored"] = np.where(w["table_used"], np.cumsum(w["table_used"]), 0)
    w["table"] = np.pad(w["table"], ((1, 0), (0, 0)))
    w["floor"] = np.where(np.arange(w["table"].shape[1]) % 32 < 24, 0, -(2**31)).astype(np.int32)  # of a region's sum
    return w


def playable(discs: np.ndarray) -> np.ndarray:
    empty = BOARD & ~discs
    return empty & ~(empty >> WORD(8))


def threats(own: np.ndarray, discs: np.ndarray) -> np.ndarray:
    """The empty cells that would complete a line of `own`."""
    before, after = [np.full((4, len(own)), ALL)], [np.full((4, len(own)), ALL)]
    for _ in range(K - 1):
        before.append((before[-1] & own) << STEPS & FORTH)
        after.append((after[-1] & own) >> STEPS & BACK)
    cells = functools.reduce(np.bitwise_or, (before[k] & after[K - 1 - k] for k in range(K)))
    return np.bitwise_or.reduce(cells) & BOARD & ~discs


def logits(own: np.ndarray, other: np.ndarray, discs: int) -> np.ndarray:
    """The network's view of boards that have this many discs, for the side to move."""
    w, both = weights(), own | other
    planes = [
        own,
        other,
        playable(both),
        BOARD & ~both,
        threats(own, both),
        threats(other, both),
        np.full_like(own, discs % 2),
    ]
    cells = np.array(planes, "<u8").view(np.uint8).reshape(7, -1, 8)
    indices = sum(added[cells[plane, :, row]] for plane, row, added in w["bytes"])
    rows = w["stored"][w["pattern_starts"] + np.minimum(indices, w["pattern_sizes"] - 1)]
    *regions, rest = (w["table"][part].sum(axis=0, dtype=np.int32) for part in np.split(rows.T, w["region_ends"]))
    total = rest + sum(np.maximum(region, w["floor"]) for region in regions)
    sums, stage = total.astype(np.float32) / 512, w["stages"][discs]
    hidden = np.maximum(
        np.einsum("nw,wh->nh", np.maximum(sums, 0), w["hidden_weight"][stage]) + w["hidden_bias"][stage], 0
    )
    return (hidden * w["output_weight"][stage]).sum(axis=1) + (sums * w["skip_weight"][stage]).sum(axis=1)


def expand(own: np.ndarray, other: np.ndarray, discs: int, deadline: float) -> tuple[Any, Any, Any]:
    """(boards, columns): each move's value, the mover's discs after it, and whether the game is then still open."""
    both = own | other
    cells = playable(both)[:, None] & COLUMN_BITS
    after, wins = own[:, None] | cells, cells & threats(own, both)[:, None] != 0
    danger = threats(other, both)[:, None] & playable((both[:, None] | cells).ravel()).reshape(cells.shape) != 0
    values = np.where(cells == 0, -np.inf, np.where(wins, WIN - discs, np.where(danger, discs + 1 - WIN, 0)))
    is_open = (values == 0) & ~wins.any(axis=1, keepdims=True) & (discs + 1 < ROWS * COLUMNS)
    boards, columns = np.nonzero(is_open)
    for start in range(0, len(boards), BATCH):
        if time.perf_counter() > deadline:
            raise TimeoutError
        chosen = boards[start : start + BATCH], columns[start : start + BATCH]
        values[chosen] = -logits(other[chosen[0]], after[chosen], discs + 1)
    return values, after, is_open


def search(own: np.ndarray, other: np.ndarray, discs: int, width: int, deadline: float) -> tuple[np.ndarray, bool]:
    """Each column's value, from a tree of at most `width` boards a ply, and whether that was the whole tree."""
    plies, regrets, is_whole = [], np.zeros(1), True
    for ply in range(min(ROWS * COLUMNS - discs, 3 + width.bit_length())):
        values, after, is_open = expand(own, other, discs + ply, deadline if width else np.inf)
        # A line's regret is how much its moves seem to give away, by either side.
        scores = np.tanh(values / 2)
        lost = regrets[:, None] + scores.max(axis=1, keepdims=True) - scores
        boards, columns = np.nonzero(is_open)
        order = np.argsort(lost[boards, columns], kind="stable")
        boards, columns = boards[order], columns[order]
        keys = other[boards] * WORD(0x9E3779B97F4A7C15) ^ after[boards, columns]
        _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
        kept, places = np.sort(firsts)[:width], np.argsort(np.argsort(firsts))[same]
        followed, is_whole = places < width, is_whole and len(firsts) <= width
        plies.append((values, boards[followed], columns[followed], places[followed]))
        chosen = boards[kept], columns[kept]
        own, other, regrets = other[chosen[0]], after[chosen], lost[chosen]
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
    if (configuration["rows"], configuration["columns"], configuration["inarow"]) != (ROWS, COLUMNS, K):
        raise ValueError(f"this agent plays {K} in a row on {ROWS} rows and {COLUMNS} columns")
    board, mark = observation["board"], observation["mark"]
    squares = [8 * (cell // COLUMNS) + cell % COLUMNS for cell in range(len(board))]
    own, other = (
        np.array([sum(1 << s for k, s in enumerate(squares) if board[k] == m)], WORD) for m in (mark, 3 - mark)
    )
    discs = len(board) - list(board).count(0)
    (values, is_whole), width = search(own, other, discs, 0, deadline), 16
    try:
        while not is_whole and abs(values.max()) < WIN / 2 and (values > -WIN / 2).sum() > 1:
            (values, is_whole), width = search(own, other, discs, width, deadline), 3 * width
    except TimeoutError:
        pass
    return int(values.argmax())
