"""Our Othello engine against an outside one, at equal CPU time.

    python benchmarks/outside_engine.py "nboard:depth=12,env -C ntest ./ntest x" --games 600

The outside engine's spec sets its strength. Two short matches first find the clock that gives ours as much CPU in a
game. Starting up is charged to neither.
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

import psutil
from common import scored

import plyground

GAME = plyground.make_game("othello")
TRIAL_GAMES = 20


class Timed:
    """A player that adds the CPU seconds of each move to a file, since it plays in other processes."""

    def __init__(self, spec, log):
        self.name = spec
        self._log = log
        self._player = None

    def reset(self, seed):
        self._player = self._player or plyground.load_player(self.name, GAME)
        self._player.reset(seed)

    def _cpu_seconds(self):
        if not hasattr(self._player, "process"):
            return time.process_time()
        process = psutil.Process(self._player.process.pid)
        return sum(sum(one.cpu_times()[:2]) for one in [process, *process.children(recursive=True)])

    def act(self, position):
        before = self._cpu_seconds()
        action = self._player.act(position)
        with self._log.open("a") as file:
            print(self._cpu_seconds() - before, file=file)
        return action


def play(ours, theirs, games, seed):
    """The match, and each side's CPU seconds a game."""
    with contextlib.ExitStack() as stack:
        logs = [Path(stack.enter_context(tempfile.TemporaryDirectory()), "seconds") for _ in range(2)]
        players = map(Timed, (ours, theirs), logs)
        result = plyground.match(GAME, *players, games, opening_plies=6, seed=seed, jobs=psutil.cpu_count(False))
        return result, *(sum(map(float, log.read_text().split())) / result.games for log in logs)


def at_equal_time(theirs, games, seconds, seed):
    if seconds is None:
        seconds = 1.0
        for trial in (1, 2):
            _, ours_spent, theirs_spent = play(f"engine:clock={seconds:.3g}", theirs, TRIAL_GAMES, seed + trial)
            seconds *= theirs_spent / ours_spent
    ours = f"engine:clock={seconds:.3g}"
    result, ours_spent, theirs_spent = play(ours, theirs, games, seed)
    print(f"{ours}: {scored(result)}, with {ours_spent:.2f} CPU seconds a game against {theirs_spent:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", help="an nboard: or a gtp: spec")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--clock", type=float, help="our seconds a game, if an earlier match has found them")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    at_equal_time(options.engine, options.games, options.clock, options.seed)
