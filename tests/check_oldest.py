"""`make check-oldest`: the main kernels compile, and are right, on the oldest Numba that the package allows."""

import tempfile
from pathlib import Path

import numba

import plyground
from plyground import load_player, make_game

assert f'"numba>={numba.__version__}"' in (Path(__file__).parent.parent / "pyproject.toml").read_text()
game = make_game("connect4")
with tempfile.TemporaryDirectory() as folder:
    plyground.train(game, steps=200_000, seed=0, out=folder)
    assert plyground.match(game, folder, "mcts:sims=10", games=100).score > 0.8
assert load_player("alphabeta:depth=5", game).analyze(game.parse("443")).value == 1.0
assert load_player("solver", game).score(game.parse("4455")) == 18
print(f"ok: Numba {numba.__version__}")
