import numpy as np
import pytest
from helpers import noisy_network

import plyground
from plyground import CheckpointError, PlygroundError, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.agents.networks.pattern.network import PatternNetwork
from plyground.agents.networks.pattern.storage import from_bytes, in_bytes

pytestmark = pytest.mark.slow


def test_a_row_is_rounded_by_its_own_size_and_only_once():
    generator = np.random.default_rng(0)
    sizes = np.geomspace(1, 32512, 500)[:, None]
    table = (generator.uniform(-1, 1, (500, 32)) * sizes).round().astype(np.int16)[generator.integers(500, size=900)]
    stored = in_bytes({"table": table})
    rounded = from_bytes(stored)["table"]
    assert stored["table"].dtype == np.int8 and len(stored["table"]) == len(np.unique(table, axis=0))
    assert (abs(rounded.astype(int) - table) <= abs(table).max(axis=1, keepdims=True) / 127).all()
    assert (from_bytes(in_bytes({"table": rounded}))["table"] == rounded).all()
    assert from_bytes(in_bytes({"table": np.int16([[-32768, 32767]])}))["table"].tolist() == [[-32512, 32512]]


def test_it_shrinks_the_file_and_leaves_learning_alone(tmp_path):
    for bits in (16, 8):
        plyground.train("connect4", steps=3000, seed=0, out=tmp_path / str(bits), stored_bits=bits)
    whole, small = (read_checkpoint(snapshots_of(tmp_path / name)[3000]) for name in ("16", "8"))
    assert small.tensors["table"].nbytes <= whole.tensors["table"].nbytes / 2
    assert (small.network(small.game).tensors()["table"] == from_bytes(in_bytes(whole.tensors))["table"]).all()
    with pytest.raises(PlygroundError, match="must be 8 or 16, not 12"):
        plyground.train("connect4", steps=3000, stored_bits=12, out=tmp_path / "12")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("table", lambda values: values.astype(np.int16)),
        ("table", np.ravel),
        ("table_shifts", lambda values: values + 9),
        ("table_shifts", lambda values: values[1:]),
        ("table_places", lambda values: values + 1),
        ("table_places", lambda values: values[1:]),
    ],
)
def test_a_table_whose_parts_do_not_fit_is_refused(name, change):
    game = make_game("tictactoe")
    tensors = in_bytes(noisy_network(game).tensors())
    with pytest.raises(CheckpointError, match="do not form"):
        PatternNetwork.from_tensors(game, tensors | {name: change(tensors[name])})
