"""Mistakes at Connect4, on two kinds of position. A mistake is a move whose exact result is worse than the best one."""

import functools
import random

import numpy as np

import plyground

GAME = plyground.make_game("connect4")
NOISE = 0.15  # the share of random moves
SOLVED_FROM = 12  # plies. Before that, the shipped network stands in for perfect play, which would take too long.


@functools.cache
def noisy_positions(count=4000):
    """Positions from noisy perfect play in which the column changes the result, and each one's best columns."""
    network = plyground.load_player("dqn", GAME, seed=0)
    solver = plyground.load_player("solver", GAME)
    generator = random.Random(0)
    found = {}
    while len(found) < count:
        position = GAME.start()
        while not position.is_over:
            if len(position.moves) < SOLVED_FROM:
                best = [network.act(position)]
            else:
                results = {action: -solver.outcome(position.play(action)) for action in position.legal_actions()}
                best = [action for action, result in results.items() if result == max(results.values())]
                if len(best) < len(results):
                    found[position] = best
            position = position.play(generator.choice(position.legal_actions() if generator.random() < NOISE else best))
    return found


def mistake_rates(player, data):
    """In Pons's 6,000, and in the noisy positions."""
    positions = noisy_positions()
    actions = plyground.act(GAME, player, list(positions))
    noisy = np.mean([action not in best for action, best in zip(actions, positions.values(), strict=True)])
    return np.array([plyground.suite(GAME, player, [data / "connect4/move-scores.tsv"]).rate, noisy])
