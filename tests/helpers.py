import ctypes
import random
import shlex
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from plyground.agents.networks.inputs import planes_of
from plyground.agents.networks.network import Head
from plyground.agents.networks.pattern.network import PatternNetwork
from plyground.agents.networks.pattern.storage import is_sparse
from plyground.core.threads import ALONE
from plyground.experiments.runs import read_metrics
from plyground.games.position import state_of
from plyground.training.dqn import Actor
from plyground.training.hooks import Hooks
from plyground.training.loop import Loop
from plyground.training.opponents import Opponents
from plyground.training.request import resolve

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
PLYGROUND = [sys.executable, "-m", "plyground"]
WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
KILLED = 1 if WINDOWS else -signal.SIGKILL  # an exit status
MUST_PASS = "e6 f6 c4 e7 e8 d8 g7 f8"
LAST_CELL_WINS = "211131416572345677654327654322345677654321"


class Counting:
    name = "=HYPERLINK(1)"

    def __init__(self, fails_in=None):
        self.seeds, self.fails_in = [], fails_in

    def reset(self, seed):
        self.seeds.append(seed)

    def act(self, position):
        assert len(self.seeds) != self.fails_in
        return position.legal_actions()[self.seeds[-1] % len(position.legal_actions())]


def random_game(game, seed):
    """Every position of a random game, the last included."""
    generator, positions = random.Random(seed), [game.start()]
    while not positions[-1].is_over:
        positions.append(positions[-1].play(generator.choice(positions[-1].legal_actions())))
    return positions


def random_position(game, seed):
    return random.Random(seed).choice(random_game(game, seed)[:-1])


def late_position(game, seed, empty):
    """An ongoing position with this many empty squares, reached by moves that do not end the game."""
    generator, position = random.Random(seed), game.start()
    while (position.board() == 0).sum() > empty:
        going_on = [after for after in map(position.play, position.legal_actions()) if not after.is_over]
        position = generator.choice(going_on) if going_on else game.start()
    return position


def make_config(game, settings, head=Head.VALUE):
    """The settings of a run, without starting one."""
    return resolve(game, {"seed": 0} | settings, head).config


def dqn_actor(game, config, learns_actions=False, reward=None):
    """It makes the targets of either head, whichever network then plays."""
    like = SimpleNamespace(game=game, head=Head.ACTION_VALUES if learns_actions else Head.VALUE)
    return Actor(like, config, Opponents(game, config), Hooks(reward=reward))


def collected(actor, frozen, seed):
    return ALONE.in_steps([actor.collect(frozen, seed)])[0]


def states_of(positions):
    return np.concatenate([state_of(position) for position in positions])


def bitboards(position):
    return tuple(state_of(position)[0].tolist())


def action_values(network, states):
    """(states, num_actions), with -inf for an illegal action."""
    found, values = network.legal_values(states), np.full((len(states), network.game.num_actions), -np.inf, np.float32)
    for row, count in enumerate(found.counts):
        values[row, found.actions[row, :count]] = found.values[row, :count]
    return values


def python(code, *arguments, **options):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fake_engine(*arguments):
    return "gtp:" + command_text(sys.executable, Path(__file__).parent / "fake_engine.py", *arguments)


def resaved(text):
    """The same text file as people save it."""
    yield text.replace("\n", "\r\n")
    yield "\ufeff" + text
    yield text.rstrip("\n")
    yield text.upper()
    yield "My favourite games\n\n# a comment\n" + text.replace("\n", "\n\n,,\n")


def plane_bits(positions):
    """(positions, planes, 64), on a board up to 8x8."""
    words = planes_of(positions[0].game, states_of(positions))
    return words[..., None] >> np.arange(64) & 1


def noisy_network(game):
    generator = np.random.default_rng(0)
    network = PatternNetwork.fresh(game, 64, generator)
    network.table[:] = generator.integers(-50, 50, network.table.shape, np.int16)
    network.table[0] *= not is_sparse(network.indexing)
    network.body[:] += generator.normal(0, 0.05, network.body.shape)
    return network


def model(folder):
    return (Path(folder) / "model.safetensors").read_bytes()


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def after_rounds(monkeypatch, count, do):
    """Call `do` once the real run has played this many rounds."""
    play_round = Loop.play_round

    def counted(self, *arguments):
        report = play_round(self, *arguments)
        if self.rounds == count:
            do()
        return report

    monkeypatch.setattr(Loop, "play_round", counted)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE  # A zombie only waits for init to notice it.
    except psutil.NoSuchProcess:
        return False


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows {reason}")


def _console_event(process, event):
    """Windows delivers one on a new thread of the process. Gives a function that waits for the handlers to return."""
    system = ctypes.WinDLL("kernel32")
    system.CreateRemoteThread.restype = ctypes.c_void_p
    routine = ctypes.WinDLL("kernelbase").CtrlRoutine
    handle = ctypes.c_void_p(process._handle)
    thread = system.CreateRemoteThread(handle, None, None, routine, ctypes.c_void_p(event), 0, None)
    assert thread
    return lambda: system.WaitForSingleObject(ctypes.c_void_p(thread), -1)


def ctrl_c(process):
    _console_event(process, 0) if WINDOWS else process.send_signal(signal.SIGINT)


def close_terminal(process):
    """It may be suspended. Windows kills it as soon as its handlers have returned."""
    if WINDOWS:
        wait = _console_event(process, 2)
        psutil.Process(process.pid).resume()
        wait()
        process.kill()
    else:
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGCONT)


def command_text(*words):
    return subprocess.list2cmdline(map(str, words)) if WINDOWS else shlex.join(map(str, words))


def on_small_stack(function, kilobytes):
    """Its result, from a thread with so much stack. The threads that it starts have as little."""
    before = threading.stack_size(1024 * kilobytes)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()
    finally:
        threading.stack_size(before)


def wait_until(condition):
    """The condition's first true value. The suite's time-out fails a test whose condition never holds."""
    while not (value := condition()):
        time.sleep(0.005)
    return value


def metrics(folder):
    """The rows of a run's metrics.csv, less their times."""
    return [{name: value for name, value in row.items() if name != "seconds"} for row in read_metrics(Path(folder))]


def simulated_pairs(generator, pairs, win, draw, decided):
    """In a share `decided` of the openings, both games go the same way."""
    games = generator.choice([1, 0.5, 0], (pairs, 2), p=[win, draw, max(0, 1 - win - draw)])
    return np.where(generator.random(pairs) < decided, games[:, 0], games.mean(axis=1))


def agree_with_openspiel(game, spec):
    import pyspiel

    referee = pyspiel.load_game(spec)
    for seed in range(60):
        state = referee.new_initial_state()
        for position in random_game(game, seed):
            if position.moves:
                state.apply_action(position.moves[-1])
            assert (position.legal_actions(), position.is_over) == (state.legal_actions(), state.is_terminal())
        assert state.returns()[0] == {0: 1, 1: -1, None: 0}[position.winner]
