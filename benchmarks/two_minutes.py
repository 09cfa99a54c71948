"""Strength, speed and memory of `plyground train` with its defaults."""

import tempfile

from common import command, main, openspiel_dqn_speed, scored

import plyground

GAMES_A_MATCH = 2000


def train_and_score(game, seed):
    """Returns the plies a second."""
    with tempfile.TemporaryDirectory() as folder:
        run = command("train", game, "--seed", seed, "--out", folder)
        speed = run.output["steps"] / run.output["seconds"]
        print(f"{game}, seed {seed}: {speed:,.0f} plies a second, {run.megabytes:.0f} MB")
        for opponent in ("alphabeta:depth=4", "dqn"):
            print(f"  {opponent}", scored(plyground.match(game, folder, opponent, GAMES_A_MATCH)))
    return speed


def against_the_peer(game):
    slowest = min(train_and_score(game, seed) for seed in (1, 2, 3))
    peer = openspiel_dqn_speed(game)
    print(f"{game}: OpenSpiel's DQN {peer:,.0f}/s; our slowest seed is {slowest / peer:.0f} times that")


def connect4():
    against_the_peer("connect4")


def othello():
    against_the_peer("othello")


main(connect4, othello)
