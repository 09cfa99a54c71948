"""A Kaggle ConnectX agent, exported by Plyground. It needs only NumPy."""

import base64
import functools
import io
from typing import Any

import numpy as np

WEIGHTS = ""  # an .npz archive in base64, filled in by the export

# The export fills these in too.
ROWS = 6
COLUMNS = 7
K = 4

# A board is two 64-bit words, of the side to move and the other, with bit 8 * row + column and the top row first.
WORD = np.uint64
BOARD = WORD(sum(1 << 8 * row + column for row in range(ROWS) for column in range(COLUMNS)))
COLUMN_BITS = WORD(0x0101010101010101) << np.arange(COLUMNS, dtype=WORD)
NOT_A = WORD(0xFEFEFEFEFEFEFEFE)
NOT_H = WORD(0x7F7F7F7F7F7F7F7F)
ALL = ~WORD(0)
# For each direction: its step, and the squares that a step back or forth can land on without wrapping round.
STEPS = np.array([[1], [8], [7], [9]], WORD)
BACK = np.array([[NOT_H], [ALL], [NOT_A], [NOT_H]])
FORTH = np.array([[NOT_A], [ALL], [NOT_H], [NOT_A]])
BITS = np.arange(256)[:, None] >> np.arange(8) & 1


@functools.lru_cache(maxsize=1)
def weights() -> Any:
    w = dict(np.load(io.BytesIO(base64.b64decode(WEIGHTS))))
    if "table" not in w:
        return w
    # What each byte of each plane adds to every pattern's index.
    by_row = w["pattern_weights"].reshape(-1, 8, 8, 8).transpose(1, 2, 3, 0).astype(np.int64)
    w["bytes"] = [
        (p, r, (BITS @ by_row[p, r]).astype(np.uint16)) for p in range(8) for r in range(8) if by_row[p, r].any()
    ]
    w["stored"] = np.where(w["table_used"], np.cumsum(w["table_used"]), 0)
    w["table"] = np.pad(w["table"], ((1, 0), (0, 0)))
    w["floor"] = np.where(np.arange(w["table"].shape[1]) % 32 < 24, 0, -(2**31)).astype(np.int32)  # of a region's sum
    return w


def relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)


def playable(discs: np.ndarray) -> np.ndarray:
    empty = BOARD & ~discs
    return empty & ~(empty >> WORD(8))


def threats(own: np.ndarray, discs: np.ndarray) -> np.ndarray:
    """The empty cells that would complete a line of `own`."""
    before = [np.full((4, len(own)), ALL)]
    after = [np.full((4, len(own)), ALL)]
    for _ in range(K - 1):
        before.append((before[-1] & own) << STEPS & FORTH)
        after.append((after[-1] & own) >> STEPS & BACK)
    cells = functools.reduce(np.bitwise_or, (before[k] & after[K - 1 - k] for k in range(K)))
    return np.bitwise_or.reduce(cells) & BOARD & ~discs


def forcing_and_winning(own: np.ndarray, discs: np.ndarray, their_threats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(COLUMNS, boards): whether a safe disc leaves a threat to block at once, and whether one block is too few."""
    dropped = playable(discs) & COLUMN_BITS[:, None]
    then_open = playable(discs | dropped)
    is_safe = (dropped != 0) & (their_threats & then_open == 0)
    made = threats((own | dropped).ravel(), (discs | dropped).ravel()).reshape(dropped.shape)
    urgent = made & then_open
    return is_safe & (urgent != 0), is_safe & ((urgent & urgent - WORD(1)) | (urgent >> WORD(8) & made) != 0)


def tactics(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(boards, 8): the last plane of the 6x7 board. Each row is a fact about what a disc would do in each column."""

    def columns(cells: np.ndarray) -> np.ndarray:
        return cells & playable(both) & COLUMN_BITS[:, None] != 0

    both = own | other
    own_threats = threats(own, both)
    other_threats = threats(other, both)
    ready = [columns(threats(side | playable(both), both)) for side in (own, other)]
    forcing, winning = forcing_and_winning(own, both, other_threats)
    their_forcing, _ = forcing_and_winning(other, both, own_threats)
    facts = [*ready, forcing, their_forcing, winning | columns(own_threats), columns(other_threats)]
    return np.pad(np.packbits(facts, axis=1, bitorder="little")[:, 0].T, ((0, 0), (0, 2)))


def planes(own: np.ndarray, other: np.ndarray, discs: int) -> np.ndarray:
    """(7, boards, 8): a byte for each row of each plane, for boards that have this many discs."""
    both = own | other
    words = [own, other, playable(both), BOARD & ~both, threats(own, both), threats(other, both)]
    return np.array([*words, np.full_like(own, discs % 2)], "<u8").view(np.uint8).reshape(7, -1, 8)


def pattern_logits(own: np.ndarray, other: np.ndarray, discs: int) -> np.ndarray:
    """The pattern network's view of boards, for the side to move."""
    w = weights()
    cells = planes(own, other, discs)
    if w["bytes"][-1][0] == len(cells):
        cells = np.concatenate([cells, [tactics(own, other)]])
    indices = sum(added[cells[plane, :, row]] for plane, row, added in w["bytes"])
    rows = w["stored"][w["pattern_starts"] + np.minimum(indices, w["pattern_sizes"] - 1)]
    *regions, rest = (w["table"][part].sum(axis=0, dtype=np.int32) for part in np.split(rows.T, w["region_ends"]))
    total = rest + sum(np.maximum(region, w["floor"]) for region in regions)
    sums = total.astype(np.float32) / 512
    stage = w["stages"][discs]
    hidden = relu(np.einsum("nw,wh->nh", relu(sums), w["hidden_weight"][stage]) + w["hidden_bias"][stage])
    return (hidden * w["output_weight"][stage]).sum(axis=1) + (sums * w["skip_weight"][stage]).sum(axis=1)


def module_inputs(own: np.ndarray, other: np.ndarray, discs: int) -> np.ndarray:
    """(boards, ROWS, COLUMNS, 6): what a torch network reads."""
    inputs = BITS[planes(own, other, discs)][[0, 1, 2, 4, 5, 6], :, :ROWS, :COLUMNS].astype(np.float32)
    inputs[-1] = discs % 2
    return np.moveaxis(inputs, 0, -1)


def linear(name: str, inputs: np.ndarray) -> np.ndarray:
    return weights()[f"{name}.weight"] @ inputs.ravel() + weights()[f"{name}.bias"]


def module_logit(inputs: np.ndarray) -> float:
    """The view of value-mlp or value-conv, for the side to move."""
    w = weights()
    if "window.weight" in w:
        patches = np.lib.stride_tricks.sliding_window_view(inputs, w["window.weight"].shape[2:], axis=(0, 1))
        hidden = linear("hidden", relu(np.einsum("oikl,rcikl->rco", w["window.weight"], patches) + w["window.bias"]))
    else:
        hidden = linear("second", relu(linear("first", inputs)))
    return float(linear("output", relu(hidden))[0])


def convolution(name: str, inputs: np.ndarray) -> np.ndarray:
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(inputs, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2))
    return np.einsum("oikl,irckl->orc", weights()[f"{name}.weight"], patches) + weights()[f"{name}.bias"][:, None, None]


def advantages(inputs: np.ndarray) -> np.ndarray:
    """Of mlp or conv, for each column. The dueling value is the same for every one, so it is left out."""
    if "layers.1.weight" in weights():
        return linear("layers.5", relu(linear("layers.3", relu(linear("layers.1", inputs)))))
    hidden = relu(convolution("stem", np.moveaxis(inputs, -1, 0)))
    for block in range(2):
        hidden = relu(hidden + convolution(f"blocks.{block}.2", relu(convolution(f"blocks.{block}.0", hidden))))
    return linear("advantage", relu(linear("neck.1", hidden)))


def policy_logits(inputs: np.ndarray) -> np.ndarray:
    """Of policy-mlp or resnet, for each column, less what is the same for every one."""
    w = weights()
    if "policy.weight" in w:
        return linear("policy", relu(linear("second", relu(linear("first", inputs)))))
    places = np.moveaxis(w["places"].reshape(ROWS, COLUMNS, -1), -1, 0)
    hidden = relu(convolution("stem", np.moveaxis(inputs, -1, 0)) + places)
    for block in (f"blocks.{k}" for k in range(sum(".whole." in name for name in w))):
        whole = w[f"{block}.whole.weight"] @ hidden.mean(axis=(1, 2))
        inner = relu(convolution(f"{block}.first", hidden) + whole[:, None, None])
        hidden = relu(convolution(f"{block}.second", inner) + hidden)
    return np.einsum("o,orc->c", w["squares.weight"][0], hidden)


def read_board(observation: Any, configuration: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """The mover's discs and the other side's, each as an array of one word, and how many there are."""
    if (configuration["rows"], configuration["columns"], configuration["inarow"]) != (ROWS, COLUMNS, K):
        raise ValueError(f"this agent plays {K} in a row on {ROWS} rows and {COLUMNS} columns")
    board = observation["board"]
    mark = observation["mark"]
    squares = [8 * (cell // COLUMNS) + cell % COLUMNS for cell in range(len(board))]
    own, other = (
        np.array([sum(1 << s for k, s in enumerate(squares) if board[k] == m)], WORD) for m in (mark, 3 - mark)
    )
    return own, other, len(board) - list(board).count(0)


def agent(observation: Any, configuration: Any) -> int:
    """The network's best move. Kaggle calls the last function in the file."""
    own, other, discs = read_board(observation, configuration)
    cells = playable(own | other) & COLUMN_BITS
    if "table" in weights() or "output.weight" in weights():
        after = np.repeat(other, COLUMNS), own | cells, discs + 1
        logits = pattern_logits(*after) if "table" in weights() else list(map(module_logit, module_inputs(*after)))
        values = np.where(cells & threats(own, own | other), np.inf, np.negative(logits))
    elif "policy.weight" in weights() or "places" in weights():
        values = policy_logits(module_inputs(own, other, discs)[0])
    else:
        values = advantages(module_inputs(own, other, discs)[0, ..., :2])
    return int(np.where(cells, values, -np.inf).argmax())
