"""A Kaggle ConnectX agent, exported by Plyground. It needs only NumPy, and plays its network's best move."""

import base64
import functools
import io
from typing import Any

import numpy as np

WEIGHTS = ""  # an .npz archive in base64, filled in by the export

ROWS, COLUMNS, K = 6, 7, 4  # filled in too

# A board is (ROWS, 8), top row first, with spare columns, so that its cells are numbered as the patterns expect.
CELLS = np.tile(np.arange(8) < COLUMNS, (ROWS, 1))
LINES = np.array(
    [
        [8 * (row + down * k) + column + right * k for k in range(K)]
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        for row in range(ROWS - (K - 1) * down)
        for column in range(COLUMNS)
        if 0 <= column + (K - 1) * right < COLUMNS
    ]
)


@functools.lru_cache(maxsize=1)
def weights() -> Any:
    return dict(np.load(io.BytesIO(base64.b64decode(WEIGHTS))))


def relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)


def playable(discs: np.ndarray) -> np.ndarray:
    return np.vstack([discs[1:], CELLS[:1]]) & ~discs


def threats(own: np.ndarray, empty: np.ndarray) -> np.ndarray:
    cells = np.zeros(8 * ROWS, bool)
    cells[LINES[own.ravel()[LINES].sum(axis=1) == K - 1]] = True
    return cells.reshape(ROWS, 8) & empty


def pattern_value(own: np.ndarray, other: np.ndarray) -> float:
    """The pattern network's value for the side to move."""
    w, empty, discs = weights(), CELLS & ~own & ~other, int((own | other).sum())
    planes = np.zeros((8, 8, 8), np.int64)
    planes[:6, :ROWS] = own, other, playable(own | other), empty, threats(own, empty), threats(other, empty)
    planes[6, 0, 0] = discs % 2
    indices = w["pattern_weights"].reshape(len(w["pattern_sizes"]), -1) @ planes.ravel()
    rows = w["pattern_starts"] + np.minimum(indices, w["pattern_sizes"] - 1)
    chosen = w["table"][np.cumsum(w["table_used"])[rows] - 1] * w["table_used"][rows, None]
    *regions, rest = (part.sum(axis=0) / 512 for part in np.split(chosen, w["region_ends"]))
    bent = np.arange(len(rest)) % 32 < 24
    sums, stage = rest + sum(np.where(bent, relu(region), region) for region in regions), w["stages"][discs]
    hidden = relu(relu(sums) @ w["hidden_weight"][stage] + w["hidden_bias"][stage])
    return float(np.tanh(hidden @ w["output_weight"][stage] + sums @ w["skip_weight"][stage]))


def afterstate_value(own: np.ndarray, other: np.ndarray, column: int) -> float:
    own = own | (playable(own | other) & (np.arange(8) == column))
    if own.ravel()[LINES].all(axis=1).any():
        return 2.0
    return (
        0.0
        if (own | other).sum() == ROWS * COLUMNS
        else -(pattern_value if "table" in weights() else module_value)(other, own)
    )


def linear(name: str, inputs: np.ndarray) -> np.ndarray:
    return weights()[f"{name}.weight"] @ inputs.ravel() + weights()[f"{name}.bias"]


def module_value(own: np.ndarray, other: np.ndarray) -> float:
    """The value of value-mlp or value-conv, for the side to move."""
    w, discs, empty = weights(), own | other, CELLS & ~own & ~other
    planes = [own, other, playable(discs), threats(own, empty), threats(other, empty), CELLS * (discs.sum() % 2)]
    inputs = np.stack(planes, axis=-1)[:, :COLUMNS].astype(np.float32)
    if "window.weight" in w:
        patches = np.lib.stride_tricks.sliding_window_view(inputs, w["window.weight"].shape[2:], axis=(0, 1))
        hidden = linear("hidden", relu(np.einsum("oikl,rcikl->rco", w["window.weight"], patches) + w["window.bias"]))
    else:
        hidden = linear("second", relu(linear("first", inputs)))
    return float(np.tanh(linear("output", relu(hidden))[0]))


def convolution(name: str, planes: np.ndarray) -> np.ndarray:
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(planes, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2))
    return np.einsum("oikl,irckl->orc", weights()[f"{name}.weight"], patches) + weights()[f"{name}.bias"][:, None, None]


def action_values(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    if "table" in weights() or "output.weight" in weights():
        return np.array([afterstate_value(own, other, column) for column in range(COLUMNS)])
    planes = np.stack([own, other])[..., :COLUMNS].astype(np.float32)
    if "layers.1.weight" in weights():
        return linear("layers.5", relu(linear("layers.3", relu(linear("layers.1", planes.transpose(1, 2, 0))))))
    planes = relu(convolution("stem", planes))
    for block in range(2):
        planes = relu(planes + convolution(f"blocks.{block}.2", relu(convolution(f"blocks.{block}.0", planes))))
    return linear("advantage", relu(linear("neck.1", planes)))  # The dueling value is the same for every action.


def agent(observation: Any, configuration: Any) -> int:
    """Kaggle calls the last function in the file."""
    if (configuration["rows"], configuration["columns"], configuration["inarow"]) != (ROWS, COLUMNS, K):
        raise ValueError(f"this agent plays {K} in a row on {ROWS} rows and {COLUMNS} columns")
    board = np.pad(np.reshape(observation["board"], (ROWS, COLUMNS)), ((0, 0), (0, 8 - COLUMNS)))
    values = action_values(board == observation["mark"], board == 3 - observation["mark"])
    return int(np.where(board[0, :COLUMNS] == 0, values, -np.inf).argmax())
