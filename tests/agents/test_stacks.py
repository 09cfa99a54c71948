"""No search needs more stack than a small thread has. One that did would crash, so they run in a process apart."""

import pytest
from helpers import ROOT, python

# One legal action in each position takes every search to its greatest depth at once.
PROGRAM = """
import plyground
from helpers import noisy_network, on_small_stack
from plyground.agents.engine.player import Engine, Limits
from plyground.agents.networks.kinds import KINDS

def play(board, player, action, memory):
    memory[0] += 1

game = plyground.define_game(
    "corridor", 3, 3, lambda board, player, memory: [0], play,
    lambda board, player, memory: 0 if memory[0] == 400 else None, memory=1, evaluate=lambda board, player, memory: 0,
)
late = game.start()
for _ in range(160):
    late = late.play(0)
solver, searcher = (plyground.load_player(spec, game) for spec in ("solver", "alphabeta:time=60"))
engine = Engine(noisy_network(game), "engine", None, solver._solvable, Limits(depth=100))
network = KINDS["pattern"].searcher(noisy_network(game), "dqn", None, 60)
searches = [lambda: solver.score(late), *(lambda p=p: p.analyze(late).depth for p in (searcher, network, engine))]
print([search() for search in searches] == [on_small_stack(search, 512) for search in searches], searches[1]())
"""


@pytest.mark.slow
def test_the_deepest_searches_fit_half_a_megabyte():
    assert python(PROGRAM, cwd=ROOT / "tests") == "True 128\n"
