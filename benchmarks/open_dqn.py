"""The DQN that users take apart: the textbook preset beside Stable-Baselines3's, and examples/dqn.py beside `train`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import command, main, scored, use_one_core

import plyground

sys.path.insert(0, str(Path(__file__).parent.parent))
from examples import dqn as example

GAMES_A_MATCH = 2000
SEEDS = (1, 2, 3)


def stable_baselines_speed(threads, seconds=10):
    """Plies a second, with the preset's network, buffer, batches and updates for each ply, on as many boards.

    It plays both sides on our compiled vector environment, and its illegal moves are replaced, so that games are as
    long as ours. It neither masks nor negates its targets, so it does a little less than our DQN does.
    """
    import torch
    from stable_baselines3 import DQN

    from examples.ppo import FastVecEnv

    class Legal(FastVecEnv):
        def step_async(self, actions):
            scores = self.envs.unwrapped.action_masks() + np.random.random((self.num_envs, 7)) / 4
            scores[np.arange(self.num_envs), actions] += 0.5
            self.actions = scores.argmax(axis=1)

    torch.set_num_threads(threads)
    envs = Legal("plyground/Connect4-v1", 256, opponent=None)
    options = {"buffer_size": 1_000_000, "batch_size": 256, "train_freq": 8, "gradient_steps": 32}
    options |= {"learning_starts": 0, "target_update_interval": 8192, "policy_kwargs": {"net_arch": [128, 128]}}
    model = DQN("MlpPolicy", envs, learning_rate=0.001, device="cpu", seed=0, **options)
    model.learn(4096)
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        model.learn(20_480, reset_num_timesteps=False)
    return (model.num_timesteps - 4096) / (time.perf_counter() - started)


def textbook():
    speeds = []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            run = command("train", "connect4", "--set", "preset=textbook", "--seed", seed, "--out", folder).output
            speeds.append(run["steps"] / run["seconds"])
            score = scored(plyground.match("connect4", folder, "alphabeta:depth=1", GAMES_A_MATCH))
        print(f"textbook, seed {seed}: {speeds[-1]:,.0f} plies a second; against alphabeta:depth=1 {score}")
    peer = max(map(stable_baselines_speed, (1, 2)))
    print(
        f"Stable-Baselines3's DQN: {peer:,.0f} plies a second; our slowest seed is {min(speeds) / peer:.2f} times that"
    )


def memory():
    """The run is long enough to fill the buffer, and to save it when it is full."""
    for network in ("mlp", "pattern"):
        settings = ["preset=textbook", "priority=0.6", "buffer=1000000", "reuse=0.5", f"network={network}"]
        with tempfile.TemporaryDirectory() as folder:
            flags = [word for setting in settings for word in ("--set", setting)]
            run = command("train", "connect4", *flags, "--steps", 1_400_000, "--out", folder)
        print(f"{network}, with a prioritised buffer of a million plies: {run.megabytes:.0f} MB")


def run_example(game, seed, seconds):
    """Returns its player, and its plies a second."""
    next(example.learn(game, seed, lambda: 0))  # It compiles.
    started = time.perf_counter()

    def progress():
        return (time.perf_counter() - started) / seconds

    steps, player = next(found for found in example.learn(game, seed, progress) if progress() >= 1)
    return player, steps / (time.perf_counter() - started)


def example_strength():
    for game in map(plyground.make_game, ("connect4", "othello")):
        for seed in SEEDS:
            player, speed = run_example(game, seed, 120)
            score = scored(plyground.match(game, player, "alphabeta:depth=4", GAMES_A_MATCH))
            print(f"{game.name}, seed {seed}: {speed:,.0f} plies a second; against alphabeta:depth=4 {score}")


def example_speed():
    """The two take turns on one core."""
    use_one_core()
    for game in map(plyground.make_game, ("connect4", "othello")):
        ratios = []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as folder:
                # With one milestone and a full number of games, it is as quick as in a run of two minutes.
                options = {"minutes": 0.15, "envs": 2048, "milestones": 1, "threads": 1}
                run = plyground.train(game, seed=seed, out=folder, **options)
            ratios.append(run_example(game, seed, 9)[1] / (run.steps / run.seconds))
        shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"{game.name}: the example has {statistics.median(ratios):.2f} of train's speed ({shown})")


main(textbook, memory, example_strength, example_speed)
