"""What the benchmarks share."""

import argparse
import inspect
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import plyground

PLYGROUND = [sys.executable, "-m", "plyground"]
GRHINO = shutil.which("gtp-rhino", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
OPENSPIEL_NAMES = {"connect4": "connect_four", "othello": "othello"}


def main(*parts):
    """Run the parts named on the command line, or all. Each parameter of a part is a flag that names a folder."""
    needs = {part: list(inspect.signature(part).parameters) for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in parts))
    for flag in {"data"}.union(*needs.values()):
        parser.add_argument(f"--{flag}", type=lambda text: Path(text).resolve())
    options = parser.parse_args()
    if set(options.parts) - {part.__name__ for part in parts}:
        parser.error("no such part")
    sys.stdout.reconfigure(line_buffering=True)
    for part in parts:
        if options.parts and part.__name__ not in options.parts:
            continue
        folders = {flag: getattr(options, flag) for flag in needs[part]}
        if None in folders.values():
            print(f"{part.__name__}: skipped, as it needs --{' and --'.join(folders)}")
        else:
            part(**folders)


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds_for(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


class Finished(NamedTuple):
    output: dict  # the command's JSON
    megabytes: float  # its peak memory


def command(*arguments, env=None):
    words = [*PLYGROUND, *map(str, arguments), "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return Finished(json.loads(output), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


class Problem(NamedTuple):
    position: str
    score: int


def pons_problems(path):
    return [Problem(moves, int(score)) for moves, score in map(str.split, path.read_text().splitlines())]


def ffo_problems(path):
    """A line has a board, and then the moves with their scores, the best first."""
    lines = [line.split(";") for line in path.read_text().splitlines() if line.strip()]
    return [Problem(board, int(best.partition(":")[2])) for board, best, *_ in lines]


def scored(result):
    low, high = result.interval
    return f"{result.score:.4f} ({low:.3f}-{high:.3f}; +{result.wins} ={result.draws} -{result.losses})"


def midgames(name, plies, count):
    """Positions from games between weak searches after a random opening, with no win within eight plies."""
    game = plyground.make_game(name)
    random = plyground.load_player("random", game, seed=0)
    weak = plyground.load_player("alphabeta:depth=2", game, seed=0)
    judge = plyground.load_player("alphabeta:depth=8", game, seed=0)
    found = []
    while len(found) < count:
        position = game.start()
        while len(position.moves) < plies and not position.is_over:
            position = position.play((random if len(position.moves) < 6 else weak).act(position))
        if len(position.legal_actions()) > 1 and position not in found and not judge.analyze(position).exact:
            found.append(position)
    return found


def openspiel_dqn_speed(name, seconds=10):
    """Plies a second for OpenSpiel's PyTorch DQN in self-play, with its own defaults, once it has begun to learn."""
    import torch
    from open_spiel.python import rl_environment
    from open_spiel.python.pytorch import dqn

    env = rl_environment.Environment(OPENSPIEL_NAMES[name])
    size = env.observation_spec()["info_state"][0]
    actions = env.action_spec()["num_actions"]
    agents = [dqn.DQN(seat, size, actions) for seat in (0, 1)]

    def episode():
        step = env.reset()
        plies = 0
        while not step.last():
            mover = agents[step.observations["current_player"]]
            step = env.step([mover.step(step).action])
            plies += 1
        for agent in agents:
            agent.step(step)
        return plies

    while any(agent.loss is None for agent in agents):
        episode()
    speeds = []
    for threads in (1, 2):  # It gets the better of the two.
        torch.set_num_threads(threads)
        started = time.perf_counter()
        plies = 0
        while time.perf_counter() - started < seconds / 2:
            plies += episode()
        speeds.append(plies / (time.perf_counter() - started))
    return max(speeds)
