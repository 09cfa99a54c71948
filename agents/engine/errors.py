"""How far a network's values move as a game goes on. The search's margins are multiples of that."""

import numpy as np

from ...games.rules import ONGOING, play_all
from ..networks.pattern_kernels import SEARCH_SCALE, UNPROVEN
from ..networks.pattern_network import PatternNetwork

_GAMES = 96
_OPEN = 1.5  # Past this logit a game is decided, and how far its value moves says nothing.
_BLUR = 4.0  # discs


def typical_errors(network: PatternNetwork) -> np.ndarray:
    """By the number of discs: the root mean square change of the best move's logit over two plies of self-play."""
    game, generator = network.game, np.random.default_rng(0)
    boards, earlier = np.array([game.start_board] * _GAMES), np.full((2, _GAMES), np.nan)
    squares, counts = np.zeros(65), np.zeros(65)
    for ply in range(game.max_plies):
        values, random = network.action_values(boards), ply < game.opening_plies + 2
        logits = np.arctanh(values.max(axis=1).clip(-UNPROVEN, UNPROVEN))
        is_open = abs(earlier[0]) < _OPEN
        discs = np.bitwise_count((boards[is_open, 0] ^ boards[is_open, 1]).view(np.uint64))
        np.add.at(squares, discs, (logits - earlier[0])[is_open].clip(-1, 1) ** 2)
        np.add.at(counts, discs, 1)
        results, earlier = np.empty(len(boards), np.int64), np.stack([earlier[1], logits + (np.nan if random else 0)])
        play_all(game.rules, boards, (values + 9 * random * generator.random(values.shape)).argmax(axis=1), results)
        boards, earlier = boards[results == ONGOING], earlier[:, results == ONGOING]
        if not len(boards):
            break
    nearness = np.exp(-abs(np.arange(65)[:, None] - np.arange(-2, 63)) / _BLUR)
    errors = np.sqrt((nearness @ squares + 1e-9) / (nearness @ counts + 1e-8))
    return np.asarray(SEARCH_SCALE * errors.clip(0.02, 1), np.int64)
