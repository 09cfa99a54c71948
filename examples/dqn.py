"""Plyground's method in one file, on public names only. Copy it, and change it. docs/learner.md explains it.

python examples/dqn.py connect4
plyground experiment connect4 --vary algorithm=dqn,py:examples.dqn:learn
"""

import collections
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np

import plyground

ENVS = 2048  # games that are played side by side
ROUND_LENGTH = 16  # plies of each game in a round
REPLAY_ROUNDS = 3
OPENING_PLIES = 12  # the most random plies that start a game
EPSILON = 0.03
TEMPERATURE = 0.04
TRACE = 0.8  # the lambda of the returns
NEAR_GREEDY = 0.05  # A move within this of the best keeps the trace going.

# One ply in every game. Values are for the side that moves, and `signs` is -1 where the turn then changes.
# `best` is the highest Q, and `chosen` that of the move played. A finished game spends a step on its reset: not live.
Ply = collections.namedtuple("Ply", "observations to_move is_live best chosen rewards ended signs")


def explore(q, generator):
    """A softmax of Q, drawn by adding Gumbel noise. With the chance EPSILON, the noise drowns Q."""
    noise = -np.log(generator.standard_exponential(q.shape, np.float32) + 1e-30)
    temperatures = np.where(generator.random((len(q), 1)) < EPSILON, np.float32(1000), np.float32(TEMPERATURE))
    return (q + temperatures * noise).argmax(axis=1)  # An illegal action's Q is -inf.


def lambda_returns(plies):
    """Watkins's Q(lambda), backwards through a round: each position's target, by the formula in docs/method.md."""
    targets = []
    for ply in reversed(plies):
        following = ply.signs * targets[-1] if targets else ply.chosen  # At the last ply, the estimate stands.
        outcome = np.where(ply.ended, ply.rewards, following)
        surprise = np.where(ply.best - ply.chosen <= NEAR_GREEDY, outcome - ply.chosen, 0)
        targets.append(np.clip(ply.best + TRACE * surprise, -1, 1))
    return targets[::-1]


def learn(game, seed, progress):
    """Yields the plies so far and a player, after each round. `progress()` gives the budget's share that is spent."""
    generator = np.random.default_rng(seed)
    learner = plyground.Learner(game, seed=seed)
    # With no opponent, the agent plays both sides.
    opening_plies = (0, min(OPENING_PLIES, game.rows * game.columns // 3))
    envs = gymnasium.make_vec("plyground/Game-v1", ENVS, game=game, opponent=None, opening_plies=opening_plies)
    observations, info = envs.reset(seed=seed * ENVS)
    replay = collections.deque(maxlen=REPLAY_ROUNDS)
    frozen = learner.player()
    steps = 0
    while True:
        # Act. An action's Q is the value of the position after it, which the frozen network gives.
        plies = []
        for _ in range(ROUND_LENGTH):
            to_move = info["to_move"]
            q = plyground.action_values(game, frozen, observations, to_move=to_move)
            actions = explore(q, generator)
            is_live = info["action_mask"].any(axis=1)
            best = np.where(is_live, q.max(axis=1), 0)
            chosen = np.where(is_live, q[np.arange(ENVS), actions], 0)
            next_observations, rewards, ended, _, info = envs.step(actions)
            signs = np.where(info["to_move"] == to_move, 1, -1)
            plies.append(Ply(observations, to_move, is_live, best, chosen, rewards, ended, signs))
            observations = next_observations

        # Store each position with its target, which is never computed again.
        kept = np.concatenate([ply.is_live for ply in plies])
        parts = ([ply.observations for ply in plies], [ply.to_move for ply in plies], lambda_returns(plies))
        replay.append([np.concatenate(part)[kept] for part in parts])
        steps += int(kept.sum())

        # Update, on as many samples as there are new plies, at rates that fall to zero.
        stored, seats, targets = map(np.concatenate, zip(*replay, strict=True))
        drawn = generator.choice(len(targets), kept.sum(), replace=False)
        learner.learn(stored[drawn], targets[drawn], to_move=seats[drawn], schedule=max(0, 1 - progress()))
        frozen = learner.player()
        yield steps, frozen


def main(name="connect4", minutes=2):
    game = plyground.make_game(name)
    print("Compiling, if this is the first time, and then training.")
    next(learn(game, 0, lambda: 0))  # One round compiles everything, before the clock starts.
    started = time.perf_counter()

    def progress():
        return (time.perf_counter() - started) / 60 / float(minutes)

    rounds = learn(game, 0, progress)
    steps, player = next(rounds)
    while progress() < 1:
        steps, player = next(rounds)
    path = Path("runs", time.strftime("example-%Y%m%d-%H%M%S.safetensors"))
    path.parent.mkdir(exist_ok=True)
    player.save(path)
    score = plyground.match(game, path, "alphabeta:depth=4").score
    print(f"After {steps:,} plies, {path} scores {score:.3f} against alpha-beta at depth 4.")


if __name__ == "__main__":
    main(*sys.argv[1:])
