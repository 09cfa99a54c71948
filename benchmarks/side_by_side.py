"""This checkout beside another, such as a clone at an earlier commit: the same work through the public API, in turns.

Usage: python benchmarks/side_by_side.py OTHER_CHECKOUT [WORD], where WORD picks the measures whose titles hold it.
"""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from common import midgames

import plyground

TURNS = 15  # Single turns differ by a third on a shared machine.


def training(game, steps):
    with tempfile.TemporaryDirectory() as folder:
        run = plyground.train(game, steps=steps, seed=1, envs=1024, out=folder)
        tensors = Path(run.checkpoint).read_bytes()
        return run.seconds, tensors[8 + int.from_bytes(tensors[:8], "little") :]  # without safetensors' header


def search(game, spec, plies, count):
    player, positions = plyground.load_player(spec, game, seed=0), midgames(game, plies, count)
    started = time.perf_counter()
    actions = [player.act(position) for position in positions]
    return time.perf_counter() - started, actions


def environment(title, boards, steps):
    name, generator, seconds = f"plyground/{title}-v1", np.random.default_rng(0), 0
    env = gymnasium.make_vec(name, boards, opponent=None) if boards else gymnasium.make(name, opponent=None)
    info = env.reset(seed=0)[1]
    for _ in range(steps):
        actions = (generator.random(info["action_mask"].shape) + info["action_mask"]).argmax(axis=-1)
        actions = actions if boards else int(actions)
        started = time.perf_counter()
        *_, ended, _, info = env.step(actions)
        seconds += time.perf_counter() - started
        info = env.reset()[1] if ended is True else info
    return seconds, info["action_mask"].tolist()


MEASURES = {
    "training, connect4": partial(training, "connect4", 600_000),
    "training, othello": partial(training, "othello", 200_000),
    "training, a user's Hex": partial(training, "py:examples.hex:GAME", 200_000),
    "search, connect4 alphabeta": partial(search, "connect4", "alphabeta:depth=11", 12, 20),
    "search, othello alphabeta": partial(search, "othello", "alphabeta:depth=8", 24, 15),
    "search, othello mcts": partial(search, "othello", "mcts:sims=20000", 24, 5),
    "search, othello engine": partial(search, "othello", "engine:nodes=200000", 24, 8),
    "search, connect4 solver": partial(search, "connect4", "solver", 14, 20),
    "search, othello solver": partial(search, "othello", "solver", 44, 10),
    "environment, vector": partial(environment, "Othello", 1024, 300),
    "environment, single": partial(environment, "Connect4", 0, 20_000),
}


def serve():
    for title in sys.stdin:
        seconds, result = MEASURES[title.strip()]()
        print(seconds, hashlib.sha256(repr(result).encode()).hexdigest(), flush=True)


def start(checkout, folder):
    folder.mkdir()
    (folder / "plyground").symlink_to(Path(checkout).resolve())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    path = os.pathsep.join([str(folder), str(folder / "plyground")])  # The second is for examples/.
    return subprocess.Popen([sys.executable, __file__], env={**os.environ, "PYTHONPATH": path}, **pipes)


def ask(worker, title):
    print(title, file=worker.stdin)
    seconds, digest = worker.stdout.readline().split()
    return float(seconds), digest


def compare(other, word=""):
    with (
        tempfile.TemporaryDirectory() as folder,
        start(Path(__file__).parent.parent, Path(folder, "ours")) as ours,
        start(other, Path(folder, "theirs")) as theirs,
    ):
        for title in (title for title in MEASURES if word in title):
            same = ask(ours, title)[1] == ask(theirs, title)[1]  # This turn compiles.
            ratios = [ask(theirs, title)[0] / ask(ours, title)[0] for _ in range(TURNS)]
            print(
                f"{title}: {statistics.median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f}), "
                f"with {'the same' if same else 'another'} result",
                flush=True,
            )


compare(*sys.argv[1:]) if sys.argv[1:] else serve()
