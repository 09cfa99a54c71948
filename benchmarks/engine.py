"""The engine, the Othello solver and the Kaggle agent."""

import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loky
import numpy as np
from common import main, midgames, scored, seconds_for, use_one_core
from scipy.stats import binomtest

import plyground
from plyground.agents.engine.player import Limits
from plyground.agents.networks.checkpoint import SHIPPED
from plyground.games.openings import random_opening


def network(old, game):
    """The shipped network of this checkout, or of the one that --old names."""
    return (old / "checkpoints" if old else SHIPPED) / f"{game}.safetensors"


def against_plain_search():
    result = plyground.match("othello", "engine:time=0.05", "dqn:time=0.05,solve=16", 400, jobs=2)
    print("othello, engine:time=0.05 against dqn:time=0.05,solve=16:", scored(result))


def mistakes(data, old=None):
    result = plyground.suite(
        "connect4", f"engine:time=0.05,path={network(old, 'connect4')}", data / "connect4/move-scores.tsv"
    )
    low, high = binomtest(result.mistakes, result.positions).proportion_ci(method="wilson")
    print(f"connect4, engine:time=0.05: {result.mistakes} mistakes, {result.rate:.2%} ({low:.2%}-{high:.2%})")


def solver(data):
    game, player, seconds = plyground.make_game("othello"), plyground.load_player("solver", "othello"), 0.0
    for line in (data / "othello/fforum-40-59.obf").read_text().splitlines()[:5]:
        started = time.perf_counter()
        assert player.score(game.parse(line)) == int(line.split(";")[1].split(":")[1])
        seconds += time.perf_counter() - started
    print(f"FFO 40 to 44: {seconds:.1f} s")


def threads():
    for game, plies, depth in (("othello", 20, 24), ("connect4", 6, 20)):
        engines = [plyground.load_player(f"engine:threads={count}", game) for count in (1, 2)]
        times = np.array(
            [
                [seconds_for(engine._think, position, 0, False, Limits(depth=depth)) for engine in engines]
                for position in midgames(game, plies, 30)
            ]
        )
        drawn = times[np.random.default_rng(0).integers(len(times), size=(2000, len(times)))].sum(axis=1)
        low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
        one, two = times.sum(axis=0)
        print(f"{game}, depth {depth}: {one:.1f} s on one thread; two give {one / two:.2f} ({low:.2f}-{high:.2f})")


def timed_games(game):
    engine, opponent, spent = plyground.load_player("engine:clock=2", game), plyground.load_player("dqn", game), []
    for number in range(100):
        position, seconds = random_opening(plyground.make_game(game).start(), 4, number), 0.0
        engine.reset(number)
        while not position.is_over:
            started, player = time.perf_counter(), engine if position.to_move == number % 2 else opponent
            position = position.play(player.act(position))
            seconds += (time.perf_counter() - started) * (player is engine)
        spent.append(seconds)
    return f"{game}: {sum(s > 2 for s in spent)} of 100 past 2 s; most {max(spent):.2f} s, mean {np.mean(spent):.2f} s"


def clock():
    with loky.ProcessPoolExecutor(2) as pool:
        print(*pool.map(timed_games, ("othello", "connect4")), sep="\n")


class KaggleAgent:
    def __init__(self, path, seconds):
        self._path, self._seconds, self._agent, self.longest = path, seconds, None, 0.0

    def act(self, position):
        started = time.perf_counter()
        self._agent = self._agent or runpy.run_path(self._path)["agent"]
        seen = {"board": (position.board().ravel() % 3).tolist(), "mark": position.to_move + 1}
        action = self._agent(seen, {"rows": 6, "columns": 7, "inarow": 4, "actTimeout": self._seconds})
        self.longest = max(self.longest, time.perf_counter() - started)
        return action


def kaggle(old=None):
    """With a tenth of Kaggle's time, so that the match takes minutes."""
    with tempfile.TemporaryDirectory() as folder:
        plyground.export(network(old, "connect4"), path := Path(folder, "main.py"), search=True)
        result = plyground.match("connect4", KaggleAgent(path, 0.2), network(old, "connect4"), 400, jobs=2)
    print("the Kaggle agent with 0.2 s a move, against its network:", scored(result))


def kaggle_on_a_slow_machine(old=None):
    """Two busy processes share its core."""
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        plyground.export(network(old, "connect4"), path := Path(folder, "main.py"), search=True)
        agent, game = KaggleAgent(path, 2), plyground.make_game("connect4")
        others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
        try:
            agent.act(game.start())
            first, agent.longest = agent.longest, 0.0
            for position in midgames("connect4", 8, 15):
                agent.act(position)
        finally:
            for process in others:
                process.kill()
    print(f"on a third of a core: {first:.2f} s for the first move, then at most {agent.longest:.2f} s")


main(against_plain_search, mistakes, solver, threads, clock, kaggle, kaggle_on_a_slow_machine)
