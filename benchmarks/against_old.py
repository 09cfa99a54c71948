"""Strength and solving speed against the checkout that --old names. The two take turns on the same machine."""

import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import PLYGROUND, command, importing_from, main, scored, use_one_core

import plyground

SOLVE = """
import sys, time, plyground
game, method = plyground.make_game(sys.argv[1]), sys.argv[2]
solve = getattr(plyground.load_player("solver", game), method)
print("ready", flush=True)
for line in sys.stdin:
    position, started = game.parse(line.strip()), time.perf_counter()
    print(solve(position), time.perf_counter() - started, flush=True)
"""


def duel(game, ours, theirs):
    return plyground.match(game, ours, theirs, 4000, opening_plies=6, seed=0, jobs=0)


def two_minutes(game, old):
    scores = []
    with importing_from(old) as env, tempfile.TemporaryDirectory() as folder:
        sides = {"old": env, "new": None}
        for name, side in sides.items():  # These compile.
            command("train", game, "--steps", 5000, "--out", Path(folder, name), env=side)
        for seed in (1, 2, 3):
            runs = {
                name: command("train", game, "--seed", seed, "--out", Path(folder, f"{name}{seed}"), env=side)
                for name, side in sides.items()
            }
            result = duel(game, runs["new"][0]["checkpoint"], runs["old"][0]["checkpoint"])
            sizes = (f"{name} {run['steps']:,} plies in {memory:.0f} MB" for name, (run, _, memory) in runs.items())
            print(f"{game}, seed {seed}: {scored(result)};", ", ".join(sizes))
            scores.append(result.score)
    print(f"{game}: {statistics.fmean(scores):.3f}")


def othello(old):
    two_minutes("othello", old)


def connect4(old):
    two_minutes("connect4", old)


def small_othello(old):
    two_minutes("othello:size=6", old)


def large_connect4(old):
    two_minutes("connect4:rows=7,columns=8", old)


def mnk(old):
    two_minutes("mnk", old)


def shipped(old):
    for game in ("othello", "connect4"):
        print(f"{game}, the shipped networks:", scored(duel(game, "dqn", old / f"checkpoints/{game}.safetensors")))


def engine(old):
    with importing_from(old) as env:
        program = shlex.join(["env", f"PYTHONPATH={env['PYTHONPATH']}", *PLYGROUND, "gtp", "engine:time=0.05"])
        result = plyground.match("othello", "engine:time=0.05", f"gtp:{program}", 400, opening_plies=6, seed=0, jobs=2)
    print("othello, engine:time=0.05:", scored(result))


def solve_in_turns(title, old, game, method, problems):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    program, seconds = [sys.executable, "-c", SOLVE, game, method], [0.0, 0.0]
    with (
        importing_from(old) as env,
        subprocess.Popen(program, env=env, **pipes) as theirs,
        subprocess.Popen(program, **pipes) as ours,
    ):
        theirs.stdout.readline(), ours.stdout.readline()  # Both have loaded.
        for position, score in problems:
            for side, worker in enumerate((theirs, ours)):
                print(position, file=worker.stdin)
                found, spent = worker.stdout.readline().split()
                assert int(found) == score, (position, found, score)
                seconds[side] += float(spent)
    print(f"{title}: {seconds[1]:.1f} s against {seconds[0]:.1f} s, {seconds[0] / seconds[1]:.2f} times as fast")


def solvers(data, old):
    use_one_core()
    lines = (data / "connect4/Test_L1_R3").read_text().splitlines()[::100]
    scores = [(moves, int(score)) for moves, score in map(str.split, lines)]
    results = [(moves, (score > 0) - (score < 0)) for moves, score in scores]
    solve_in_turns("every 100th of Test_L1_R3, results", old, "connect4", "outcome", results)
    solve_in_turns("every 100th of Test_L1_R3, scores", old, "connect4", "score", scores)
    lines = (data / "othello/fforum-40-59.obf").read_text().splitlines()[:8]
    solve_in_turns(
        "FFO 40 to 47", old, "othello", "score", [(one, int(one.split(";")[1].split(":")[1])) for one in lines]
    )


main(othello, connect4, small_othello, large_connect4, mnk, shipped, engine, solvers)
