"""Quick scores during training: paired games, all played at once."""

import numpy as np

from ...agents.player import Bot
from ...envs.vector import BoardVectorEnv, batch_of
from ...games.rules import ONGOING, play_all


def pair_scores(player: Bot, opponent: Bot, pairs: int, opening_plies: int, seed: int, threads: int = 1) -> np.ndarray:
    """The player's mean score on each random opening, played once from each seat."""
    env = BoardVectorEnv(player.game, pairs, opponent=None, opening_plies=opening_plies)
    env.reset(seed=seed % 2**63)
    generator = np.random.default_rng(seed % 2**63)
    scores = np.zeros(pairs)
    for first_mover in (0, 1):
        boards, playing, mover = batch_of(env).boards.copy(), np.arange(pairs), first_mover
        while len(playing):
            seeds = generator.integers(-(2**63), 2**63, size=len(boards))
            actions = (player, opponent)[mover].act_on_boards(boards, seeds, min(threads, 1 + len(boards) // 32))
            results = np.empty(len(boards), np.int64)
            play_all(player.game.rules, boards, actions, results)
            mover, over = 1 - mover, results != ONGOING
            scores[playing[over]] += (1 + (-results[over] if mover else results[over])) / 4
            boards, playing = boards[~over], playing[~over]
    return scores
