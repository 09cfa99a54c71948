"""Torch networks after the default two minutes: 1,000 games against alpha-beta at depth 4, with no search."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import command, main, scored
from torch import nn

import plyground

PLAIN = "py:torch_networks:plain"


def plain(game):
    """What a user might write first."""
    cells = game.rows * game.columns * 2
    return nn.Sequential(
        nn.Flatten(), nn.Linear(cells, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 1)
    )


def train_and_score(network):
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    for game in ("connect4", "othello"):
        for seed in (1, 2, 3):
            with tempfile.TemporaryDirectory() as folder:
                run, _, megabytes = command("train", game, "--network", network, "--seed", seed, "--out", folder)
                result = plyground.match(game, folder, "alphabeta:depth=4", 1000, network=plain)
            print(
                f"{network}, {game}, seed {seed}: {scored(result)}, "
                f"{run['steps'] / run['seconds']:,.0f} plies/s, {megabytes:.0f} MB"
            )


def value_mlp():
    train_and_score("value-mlp")


def value_conv():
    train_and_score("value-conv")


def users_mlp():
    train_and_score(PLAIN)


def mlp():
    train_and_score("mlp")


def sharing():
    """One run on one core and on two, and then three runs at once."""

    def speed(*flags):
        with tempfile.TemporaryDirectory() as folder:
            run = command(
                "train",
                "connect4",
                "--network",
                "value-conv",
                "--steps",
                200_000,
                "--set",
                "envs=256",
                "--out",
                folder,
                *flags,
            )[0]
        return run["steps"] / run["seconds"]

    one, two = speed("--threads", 1), speed()
    with ThreadPoolExecutor(3) as pool:
        together = sum(pool.map(lambda _: speed(), range(3)))
    print(
        f"value-conv: two cores are {two / one:.2f} times as fast as one; "
        f"three runs at once total {together / two:.2f} times one alone"
    )


if __name__ == "__main__":
    main(value_mlp, value_conv, users_mlp, mlp, sharing)
