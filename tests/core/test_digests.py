import functools
import importlib
import os
import pickle
import subprocess
import sys
import textwrap

import cloudpickle
import numpy as np
import pytest

from plyground.core.digests import digest

SOURCE = """
import abc, collections, dataclasses, enum, functools, re, threading
import numba
import numpy as np
import digested_helper
from digested_helper import twice

LIMIT, TABLE, WORDS, UNUSED = 3, np.arange(2000), {"a", "b", "c", "d"}, 1
Pair = collections.namedtuple("Pair", "left right")

class Side(enum.Enum):
    LEFT = 11

@dataclasses.dataclass
class Scaled(abc.ABC):
    scale: float = 1.5
    offset = 17

    @property
    def both(self):
        return self.scale + self.offset

    def __call__(self, x):
        return x * self.both * 19

@numba.njit
def compiled(x):
    return x + 23

@functools.cache
def even(n):
    return n == 0 or odd(n - 1)

def odd(n):
    return n != 0 and even(n - 1) and 29

def make(bonus):
    def hook(x, power=31, *, floor=37):
        from digested_late import LATE
        found = [TABLE[i] for i in range(LIMIT) if "a" in WORDS]
        return sum(found, start=bonus) + twice(x) + digested_helper.SHIFT + compiled(x) + even(x) + LATE
    return hook

VALUE = [functools.partial(make(41), floor=43), Scaled(2.5).__call__, Side.LEFT, Pair(47, 0), re.compile("x+")]
"""
HELPER = "SHIFT, FACTOR, OTHER = 53, 59, 61\n\ndef twice(x):\n    return FACTOR * x\n"
FILES = {"digested": SOURCE, "digested_helper": HELPER, "digested_late": "LATE = 67\n"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(old="", new="", files=FILES):
        assert any(old in text for text in files.values())
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text).replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module(next(iter(files)))

    yield load
    for name in [name for name in sys.modules if name.startswith("digested")]:
        del sys.modules[name]


def python(code, folder, data=b""):
    env = os.environ | {"PYTHONHASHSEED": "random"}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, input=data, env=env, capture_output=True)
    return (done.stdout or done.stderr).decode().strip()


def test_every_edit_that_the_code_can_reach_changes_the_digest(load):
    edits = [
        (number, "99")
        for number in ["11", "17", "19", "23", "29", "31", "37", "41", "43", "47", "53", "59", "67", "2000", "2.5"]
    ]
    edits += [("= 3,", "= 4,"), ('"d"', '"e"'), ("x+", "y+"), ("start=", "end="), (" or ", " and ")]
    found = [digest(load().VALUE), *(digest(load(*edit).VALUE) for edit in edits)]
    assert len(set(found)) == len(found)


def test_comments_layout_and_what_the_code_cannot_reach_do_not(load):
    edits = [("\ndef ", "\n\n# A comment\ndef "), ("def odd(n):", 'def odd(n):\n    "Words."\n    pass')]
    edits += [("61", "62"), ('"d"}, 1', '"d"}, 2'), ("sum(found, ", "sum(\n\nfound,\n")]
    assert {digest(load(*edit).VALUE) for edit in edits} == {digest(load().VALUE)}


def test_a_digest_is_the_same_in_another_process_by_name_and_as_code(load, tmp_path):
    module = load()
    before = digest(module.VALUE)
    by_name = cloudpickle.dumps(module.VALUE)
    modules = [module, module.digested_helper]
    for one in modules:
        cloudpickle.register_pickle_by_value(one)
    as_code = cloudpickle.dumps(module.VALUE[0])
    for one in modules:
        cloudpickle.unregister_pickle_by_value(one)
    code = "import pickle, sys; from plyground.core.digests import digest\n"
    code += "for data in pickle.load(sys.stdin.buffer): print(digest(pickle.loads(data)))"
    assert python(code, tmp_path, pickle.dumps([as_code, by_name])).split() == [digest(module.VALUE[0]), before]
    assert digest(module.VALUE) == before


def test_data_counts_by_content():
    board = np.arange(6).reshape(2, 3)
    loop = []
    loop.append(loop)
    assert digest(board.T) == digest(board.T.copy())
    values = [1, 1.0, True, "1", [1], (1,), {1}, {1: 1}, board, board.reshape(3, 2), board + 1, loop, np.sum, np.add]
    values += [np.subtract, len, max, functools.partial(max, 1), np.float32(1), np.float32(2), range(3), 10**5000]
    values += [functools.wraps(np.sum)(one) for one in (lambda: 1, lambda: 2)]
    assert len(set(map(digest, values))) == len(values)


def test_a_torch_module_counts_with_its_layers_and_weights():
    from torch import nn

    one, other, leaky = (nn.Sequential(nn.Linear(2, 3), nn.LeakyReLU(slope)) for slope in (0.1, 0.1, 0.2))
    assert digest(one) == digest(pickle.loads(pickle.dumps(one))) != digest(other)
    assert digest(nn.LazyLinear(3)) == digest(nn.LazyLinear(3)) != digest(nn.LazyLinear(4))
    assert digest(one, weights=False) == digest(other, weights=False) != digest(leaky, weights=False)


RULES = """
import numpy as np
import plyground

LAST = 3

def legal_actions(board, player):
    return np.flatnonzero(board == 0)

def play(board, player, action):
    board[0, action] = player

def winner(board, player):
    return None if board[0, LAST] == 0 else -player

def define(start=None):
    return plyground.define_game("strip", 1, 4, legal_actions, play, winner, start=start)

START = np.zeros((1, 4), int)
GAME = define(START)
START[0, 0] = 1
AHEAD = define(START)
"""


@pytest.mark.slow
def test_a_game_reaches_another_process_as_what_it_is_or_is_refused(load, tmp_path):
    from plyground.evaluation.parallel.pools import Roster

    module = load(files={"digested_rules": RULES})
    with Roster() as roster:
        assert roster.get(module.GAME, "random") is not roster.get(module.AHEAD, "random")
    module.LAST = 2
    games = [module.GAME, module.AHEAD, module.define()]
    assert [pickle.loads(pickle.dumps(game)) for game in games] == games
    code = """
import pickle, sys, plyground
for data in pickle.load(sys.stdin.buffer):
    try:
        print(pickle.loads(data).parse("c1").board().tolist(), pickle.loads(data).parse("c1").is_over)
    except plyground.PlygroundError as error:
        print(error)
"""
    first, ahead, changed = python(code, tmp_path, pickle.dumps([pickle.dumps(game) for game in games])).splitlines()
    assert (first, ahead) == ("[[0, 0, 1, 0]] False", "[[1, 0, 1, 0]] False")
    assert "was changed after the import" in changed
