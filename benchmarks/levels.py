"""Each level against the one below it, and level 1 against random play."""

import itertools

from common import main

import plyground
from plyground.games.registry import GAMES
from plyground.training.run.judging import pair_scores


def ladders():
    for game in map(plyground.make_game, GAMES):
        players = [plyground.load_player(spec, game) for spec in ("random", *(f"dqn:level={k}" for k in range(1, 11)))]
        pairs = 10_000 if game.rows == 3 else 1000
        scores = [
            pair_scores(upper, lower, pairs, game.opening_plies, 1).mean()
            for lower, upper in itertools.pairwise(players)
        ]
        print(f"{game.name}, {2 * pairs:,} games each:", *(f"{score:.3f}" for score in scores))


main(ladders)
