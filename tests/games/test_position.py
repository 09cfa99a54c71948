import pickle

import pytest
from helpers import DATA, python

from plyground import make_game

# The moves of the positions in tests/data, in their order there. The first release had no variants, and the second
# no Kalah.
STANDARD = {
    "othello": f"{'-' * 27}OX------XO{'-' * 27} O e3",
    "connect4": "4453",
    "tictactoe": "a1 b1 a2 b2 a3",
    "fourline": "h8 a1",
}
WITH_VARIANT = STANDARD | {"connect4:rows=4,columns=5,k=3": "3 3 2"}
WITH_KALAH = WITH_VARIANT | {"kalah": "3 6"}
RELEASES = {"8ddcb88": STANDARD, "1af8277": WITH_VARIANT, "23566fc": WITH_KALAH, "871e0db": WITH_KALAH}


@pytest.mark.parametrize("release", RELEASES)
def test_the_positions_that_each_release_pickled_open_whole(release):
    stored = pickle.loads((DATA / f"positions-{release}.pickle").read_bytes())
    for position, (name, text) in zip(stored, RELEASES[release].items(), strict=True):
        expected = make_game(name).parse(text)
        assert position == expected
        assert position.moves == expected.moves
        assert position.winner == expected.winner


@pytest.mark.slow
def test_a_process_that_only_unpickles_a_position_can_compile_its_planes():
    code = """
import pickle, sys
import numpy as np
from plyground.core.kernels.jit import kernel
from plyground.games.knowledge import write_planes
from plyground.games.position import state_of
from plyground.games.state import state_at

@kernel
def write(rules, states, planes):
    write_planes(rules, state_at(rules, states, 0), planes)

position = pickle.loads(bytes.fromhex(sys.argv[1]))
planes = np.zeros(8, np.int64)
write(position.game.rules, state_of(position), planes)
print(planes[:2].tolist(), "knowledge" in vars(position.game))
"""
    pickled = pickle.dumps(make_game("connect4").parse("1"))
    assert python(code, pickled.hex()) == f"{[0, 1 << 40]} False\n"
