"""`make check-oldest`: each dependency does its job at the lowest version that the package allows.

Where torch is not installed, all that needs none must work, and the rest must say so in one line.
"""

import contextlib
import importlib.metadata
import importlib.util
import io
import json
import sys
import tempfile
from pathlib import Path

from oldest_versions import LOWEST
from packaging.version import Version

from plyground import PlygroundError, load_network, load_player, make_game
from plyground.cli.main import run

HAS_TORCH = importlib.util.find_spec("torch") is not None
sys.path.append(str(Path(__file__).parent.parent))  # for the examples


def command(line, status=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        assert run(line.split()) == status, (line, err.getvalue())
    return json.loads(out.getvalue()) if "--json" in line else out.getvalue() + err.getvalue()


def check_what_needs_no_torch():
    game = make_game("connect4")
    command("train connect4 --steps 200000 --seed 0 --out run")
    assert command("match connect4 run mcts:sims=10 --games 100 --jobs 2 --record g.jsonl --json")["score"] > 0.8
    assert load_player("alphabeta:depth=5", game).analyze(game.parse("443")).value == 1.0
    assert load_player("solver", game).score(game.parse("4455")) == 18
    command("check py:examples.hex:GAME --games 5")
    assert "ratings" in command("tournament connect4 run random first --games 10 --json")
    for line in ("draw connect4 4455 --out a.gif", "export run a.html", "export run a.py"):
        command(line)
    assert all(Path(name).stat().st_size for name in ("a.gif", "a.html", "a.py", "run/curves.png"))


def check_torch():
    command("train connect4 --network value-conv --steps 2000 --out conv")
    command("train connect4 --algorithm alphazero --steps 500 --set sims=4 --out zero")
    assert command("match connect4 conv zero --games 4 --json")["games"] == 4
    assert list(load_network("run").parameters())


def check_refusals():
    for line in (
        "train connect4 --network mlp",
        "train connect4 --algorithm alphazero",
        "train connect4 --device cuda",
        "export run a.onnx",
        f"analyze tictactoe --player {Path(__file__).parent / 'data/checkpoint-v1-mlp.safetensors'}",
    ):
        (said,) = (one for one in command(line, status=2).splitlines() if not one.startswith("Compiling"))
        assert "needs torch" in said, said
    try:
        load_network("run")
    except PlygroundError as error:
        assert "needs torch" in str(error)
    else:
        raise AssertionError("load_network gave a module")


if __name__ == "__main__":
    for name in LOWEST.keys() - (set() if HAS_TORCH else {"torch"}):
        assert Version(importlib.metadata.version(name)) == Version(LOWEST[name]), name
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        check_what_needs_no_torch()
        check_torch() if HAS_TORCH else check_refusals()
    print(f"ok: the oldest versions, {'with' if HAS_TORCH else 'without'} torch")
