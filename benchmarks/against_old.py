"""This checkout against the one that --old names. The two take turns on the same machine, and use public names only."""

import contextlib
import hashlib
import itertools
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from common import PLYGROUND, command, ffo_problems, main, midgames, pons_problems, scored
from mistakes import mistake_rates

import plyground

HERE = Path(__file__).resolve().parent.parent
SECONDS_A_MEASURE = 22  # Single turns differ by a third on a shared machine, so each measure has many.


@contextlib.contextmanager
def importing_from(checkout):
    """The environment in which Python imports Plyground, and its examples, from that checkout."""
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "plyground")
        package.symlink_to(checkout)
        yield {**os.environ, "PYTHONPATH": os.pathsep.join([folder, str(package)])}


def duel(game, ours, theirs):
    return scored(plyground.match(game, ours, theirs, 4000, opening_plies=6, seed=0, jobs=0))


def two_minutes(game, old, also=lambda ours, theirs: None):
    """`also` gets the two checkpoints of each seed."""
    with importing_from(old) as old_env, tempfile.TemporaryDirectory() as folder:
        for seed in (1, 2, 3):
            theirs = command("train", game, "--seed", seed, "--out", Path(folder, f"old{seed}"), env=old_env).output
            ours = command("train", game, "--seed", seed, "--out", Path(folder, f"new{seed}")).output
            score = duel(game, ours["checkpoint"], theirs["checkpoint"])
            print(f"{game}, seed {seed}: {score}, from {ours['steps']:,} plies against {theirs['steps']:,}")
            also(ours["checkpoint"], theirs["checkpoint"])


def othello(old):
    two_minutes("othello", old)


def connect4(old, data):
    rates = []
    two_minutes("connect4", old, lambda *both: rates.append([mistake_rates(one, data) for one in both]))
    for title, ours, theirs in zip(("Pons's positions", "noisy positions"), *np.mean(rates, axis=0), strict=True):
        print(f"connect4, mistakes in {title}: {ours:.2%} against {theirs:.2%}, or {ours / theirs:.2f} of them")


def variants(old):
    for game in ("othello:size=6", "connect4:rows=7,columns=8", "mnk"):
        two_minutes(game, old)


def shipped(old):
    for game in ("othello", "connect4"):
        print(f"{game}, the shipped networks:", duel(game, "dqn", old / f"checkpoints/{game}.safetensors"))


def engine(old):
    with importing_from(old) as env:
        program = shlex.join(["env", f"PYTHONPATH={env['PYTHONPATH']}", *PLYGROUND, "gtp", "engine:time=0.05"])
        result = plyground.match("othello", "engine:time=0.05", f"gtp:{program}", 400, opening_plies=6, seed=0, jobs=2)
    print("othello, engine:time=0.05:", scored(result))


class Worker:
    """One checkout's side of `speed`. Each job returns the seconds that it took, and what it found."""

    def __init__(self):
        self._players = {}

    def train(self, game, steps):
        with tempfile.TemporaryDirectory() as folder:
            run = plyground.train(game, steps=steps, seed=1, envs=1024, out=folder)
            content = Path(run.checkpoint).read_bytes()
        header_size = 8 + int.from_bytes(content[:8], "little")
        return run.seconds, content[header_size:]

    def search(self, name, spec, lines):
        game = plyground.make_game(name)
        if (name, spec) not in self._players:
            self._players[name, spec] = plyground.load_player(spec, game, seed=0)
        player = self._players[name, spec]
        positions = [game.parse(line) for line in lines]
        started = time.perf_counter()
        actions = [player.act(position) for position in positions]
        return time.perf_counter() - started, actions

    def step(self, env_id, boards, steps):
        """With no boards it is the single environment."""
        env = gymnasium.make_vec(env_id, boards, opponent=None) if boards else gymnasium.make(env_id, opponent=None)
        generator = np.random.default_rng(0)
        _, info = env.reset(seed=0)
        seconds = 0.0
        for _ in range(steps):
            masks = info["action_mask"]
            actions = (generator.random(masks.shape) + masks).argmax(axis=-1)
            if not boards:
                actions = int(actions)
            started = time.perf_counter()
            _, _, ended, _, info = env.step(actions)
            seconds += time.perf_counter() - started
            if not boards and ended:
                _, info = env.reset()
        return seconds, info["action_mask"].tolist()


def serve(checkout):
    assert Path(plyground.__file__).resolve().parent == Path(checkout), plyground.__file__
    worker = Worker()
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        seconds, found = getattr(worker, job)(*arguments)
        print(seconds, hashlib.sha256(repr(found).encode()).hexdigest(), flush=True)


@contextlib.contextmanager
def worker_in(checkout):
    """Gives a function that runs a job in that checkout, and returns its seconds and a digest of what it found."""
    program = [sys.executable, __file__, "--serve", checkout]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with importing_from(checkout) as env, subprocess.Popen(program, env=env, **pipes) as process:

        def ask(job):
            print(json.dumps(job), file=process.stdin)
            seconds, digest = process.stdout.readline().split()
            return float(seconds), digest

        yield ask


def search_jobs(name, spec, lines, size):
    """Each turn has new positions, so that no table knows them."""
    for start in range(0, len(lines), size):
        yield ["search", name, spec, lines[start : start + size]]


def midgame_jobs(name, spec, plies, size):
    positions = midgames(name, plies, 40 * size)
    lines = [" ".join(map(position.game.action_name, position.moves)) for position in positions]
    yield from search_jobs(name, spec, lines, size)


def measures(data):
    pons = [problem.position for problem in pons_problems(data / "connect4/Test_L1_R2")]
    ffo = [problem.position for problem in ffo_problems(data / "othello/fforum-20-39.obf")]
    return {
        "training, connect4": itertools.repeat(["train", "connect4", 400_000]),
        "training, othello": itertools.repeat(["train", "othello", 200_000]),
        "training, a user's Hex": itertools.repeat(["train", "py:examples.hex:GAME", 100_000]),
        "alpha-beta, connect4": midgame_jobs("connect4", "alphabeta:depth=13", 12, 10),
        "alpha-beta, othello": midgame_jobs("othello", "alphabeta:depth=9", 24, 8),
        "MCTS, othello": midgame_jobs("othello", "mcts:sims=20000", 24, 4),
        "the engine, othello": midgame_jobs("othello", "engine:nodes=200000", 24, 4),
        "the solver, connect4": search_jobs("connect4", "solver", pons, 5),
        "the solver, othello": search_jobs("othello", "solver", ffo, 1),
        "the single environment": itertools.repeat(["step", "plyground/Connect4-v1", 0, 20_000]),
        "the vector environment": itertools.repeat(["step", "plyground/Othello-v1", 1024, 500]),
    }


def in_turns(title, jobs, ours, theirs):
    warm_up = next(jobs)  # It compiles.
    is_same = ours(warm_up)[1] == theirs(warm_up)[1]
    deadline = time.perf_counter() + SECONDS_A_MEASURE
    ratios = []
    for turn, job in enumerate(jobs):
        seconds = {}
        digests = set()
        for side in (ours, theirs) if turn % 2 else (theirs, ours):
            seconds[side], digest = side(job)
            digests.add(digest)
        ratios.append(seconds[theirs] / seconds[ours])
        is_same &= len(digests) == 1
        if len(ratios) >= 3 and time.perf_counter() > deadline:
            break
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    outcome = "the same results" if is_same else "OTHER results"
    print(f"{title}: {median:.2f} times as fast (quartiles {low:.2f}-{high:.2f}, {len(ratios)} turns), with {outcome}")


def speed(old, data):
    """About five minutes, once both checkouts have compiled."""
    with worker_in(HERE) as ours, worker_in(old) as theirs:
        for title, jobs in measures(data).items():
            in_turns(title, jobs, ours, theirs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
    else:
        main(speed, othello, connect4, variants, shipped, engine)
