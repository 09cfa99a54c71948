import itertools
import json
import os

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import (
    DATA,
    MUST_PASS,
    action_values,
    make_config,
    noisy_network,
    python,
    random_game,
    random_position,
    states_of,
)

import plyground
from plyground import CheckpointError, PlygroundError, load_player, make_game
from plyground.agents.networks import storage
from plyground.agents.networks.checkpoint import SHIPPED, VERSION, read_checkpoint, shipped_path, upgrade_tensors
from plyground.agents.networks.inputs import planes_of
from plyground.agents.networks.pattern.module import PatternModule
from plyground.agents.networks.torch.kind import TorchSearchPlayer
from plyground.core.files import write_whole
from plyground.training.run.judging import pair_scores
from plyground.training.settings import as_dict, read_settings

pytestmark = pytest.mark.slow


def test_the_compiled_forward_pass_equals_torch(game):
    network = noisy_network(game)
    module, positions = PatternModule(network), random_game(game, 1) + random_game(game, 2)
    positions += [game.parse(MUST_PASS)] if game.has_pass else []
    for position, row in zip(positions, action_values(network, states_of(positions)), strict=True):
        assert np.flatnonzero(np.isfinite(row)).tolist() == position.legal_actions()
        for action in position.legal_actions():
            after = position.play(action)
            expected = {None: 0, position.to_move: 1, after.to_move: -1}[after.winner]
            if not after.is_over:
                expected = -module(*map(torch.tensor, network.inputs(states_of([after])))).tanh().item()
            assert row[action] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("entry", [32767, -32767])
def test_rows_add_up_past_sixteen_bits(game, entry):
    network = noisy_network(game)
    network.table[:], network.body[:] = entry, 0
    network.body_parts()["skip_weight"][:, -1] = 1e-4
    logit = 1e-4 * network.describe()["patterns"] * entry / 512  # The last column passes no region's ReLU.
    values = action_values(network, states_of([game.start()]))[0, game.start().legal_actions()]
    assert values == pytest.approx(-np.tanh(logit), abs=1e-5)


def test_rows_cancel_within_a_region_and_not_between_regions():
    game = make_game("connect4")
    network, boards = noisy_network(game), states_of([game.parse("1272")])
    rows, half = network.inputs(states_of([game.parse("12724")]))[0][0], network.indexing["region_ends"][0]
    left, right = (np.setdiff1d(one, other) for one, other in itertools.permutations([rows[:half], rows[half:-1]]))
    network.body[:] = 0
    network.body_parts()["skip_weight"][:, 0] = 1
    for opposed, logit in ((left[1], 0), (right[0], 0.5)):
        network.table[:] = 0
        network.table[left[0]], network.table[opposed] = 256, -256
        assert action_values(network, boards)[0, 3] == pytest.approx(-np.tanh(logit), abs=1e-5)


def test_the_safetensors_library_reads_every_type_that_we_write():
    types = [bool, *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)), "f2", "f4", "f8"]
    shaped = [np.arange(6).reshape(2, 3).T, np.array(5), np.zeros((0, 3))]
    tensors = {f"é{dtype}{k}": values.astype(dtype) for dtype in types for k, values in enumerate(shaped)}
    read = safetensors.numpy.load(storage.pack("checkpoint", 1, {"name": 'é"'}, tensors))
    assert read.keys() == tensors.keys()
    for name, values in tensors.items():
        np.testing.assert_array_equal(read[name], values, strict=True)


def test_rows_follow_the_patterns():
    game = make_game("othello")
    network, patterns = noisy_network(game), game.knowledge.patterns()
    for position in random_game(game, 3)[:-1]:
        planes = planes_of(game, states_of([position]))[0].tolist()
        indices = [
            min(p.size - 1, sum(w for plane, square, w in p.terms if planes[plane] >> square & 1)) for p in patterns
        ]
        assert (network.inputs(states_of([position]))[0][0] - network.indexing["pattern_starts"]).tolist() == indices


@pytest.mark.parametrize("count", [1, 31, 32, 33, 70])
def test_a_state_has_the_same_value_wherever_it_stands_in_a_batch(count):
    game = make_game("othello")
    network, states = noisy_network(game), states_of([random_position(game, seed) for seed in range(count)])
    alone = [network._values(state[None]).item() for state in states]
    assert network._values(states).tolist() == alone


def test_the_compiled_search_over_a_network_equals_one_in_python(game):
    network = read_checkpoint(shipped_path(game)).network(game)
    depth = 2 if game.name == "fourline" else 3
    for seed in range(4):
        position = random_position(game, seed)
        compiled = load_player(f"dqn:depth={depth}", game).analyze(position).action_values
        assert compiled == pytest.approx(
            TorchSearchPlayer(network, "", depth, None).analyze(position).action_values, abs=1e-3
        )


def test_a_checkpoint_plays_in_a_new_process_without_torch(trained):
    code = (
        "import plyground, sys; print(plyground.match('connect4', sys.argv[1], 'random', games=20).score);"
        "assert 'torch' not in sys.modules"
    )
    assert float(python(code, trained.run)) == plyground.match("connect4", trained.checkpoint, "random", games=20).score


def test_each_shipped_network_has_its_config_and_is_strong(game):
    checkpoint = read_checkpoint(shipped_path(game))
    config = make_config(game, read_settings(SHIPPED / f"{game.name}.toml"))
    unsaid = {"workers": 2, "algorithm": "dqn", "preset": "default", "loss": "cross_entropy", "symmetries": True}
    unsaid |= {"buffer": 0, "priority": 0, "final_rate": 0, "target_period": 0, "n_step": 1, "double": False}
    unsaid |= {"epsilon_fraction": 0.1, "lead_exploration": 1}
    assert json.loads(json.dumps(as_dict(config))) == unsaid | checkpoint.header["config"]
    assert checkpoint.path.stat().st_size <= 10_000_000
    assert plyground.match(game, "dqn", "alphabeta:depth=2", games=60).score >= (
        0.5 if game.name == "tictactoe" else 0.7
    )


@pytest.mark.parametrize("kind", ["v1-pattern", "v1-mlp", "v1-conv", "v2-pattern", "v4-bytes", "v5-textbook"])
def test_released_checkpoints_keep_their_values(kind):
    name = f"checkpoint-{kind}"
    expected = json.loads((DATA / "checkpoint-values.json").read_text())[name]
    view = load_player(DATA / f"{name}.safetensors", "tictactoe").analyze(make_game("tictactoe").parse("a1 b2 c3"))
    assert list(view.action_values.values()) == pytest.approx(expected, abs=1e-4)


def test_the_upgrade_gives_each_network_of_a_file_its_regions():
    old = storage.unpack(DATA / "checkpoint-v1-pattern.safetensors", "checkpoint", 1)[1]
    ends = np.array([2], np.int32)
    state = storage.prefixed("best", old) | storage.prefixed("kept/7", old | {"region_ends": ends})
    upgraded = upgrade_tensors(state)
    assert upgraded.keys() - state.keys() == {"best/region_ends"}
    assert len(upgraded["best/region_ends"]) == 0 and upgraded["kept/7/region_ends"] is ends


def repacked(path, version=1, header=(), **tensors):
    checkpoint = read_checkpoint(path)
    return storage.pack("checkpoint", version, checkpoint.header | dict(header), checkpoint.tensors | tensors)


def test_bad_checkpoints(trained, tmp_path, refused):
    good, tensors = read_checkpoint(trained.checkpoint).path.read_bytes(), read_checkpoint(trained.checkpoint).tensors
    torch.save({"weights": torch.zeros(1)}, tmp_path / "pickled")
    cases = [
        (b"", "cut short"),
        (good[: len(good) // 2], "cut short"),
        (good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
        (good.replace(b'seed\\": 1', b'seed\\": 2'), "checksum"),
        ((tmp_path / "pickled").read_bytes(), "not a Plyground checkpoint"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not a Plyground checkpoint"),
        (repacked(trained.checkpoint, version=VERSION + 1), "newer format"),
        (repacked(trained.checkpoint, header={"game": "othello"}), "for othello, not for connect4"),
        (repacked(trained.checkpoint, header={"network": {"name": "os.system"}}), "not one that this release knows"),
        (repacked(trained.checkpoint, pattern_starts=tensors["pattern_starts"] + 10**6), "do not form"),
        (repacked(trained.checkpoint, region_ends=tensors["region_ends"] + 2), "do not form"),
        (repacked(trained.checkpoint, region_ends=tensors["region_ends"][::-1]), "do not form"),
        (repacked(trained.checkpoint, region_ends=np.arange(1, 18, dtype=np.int32)), "do not form"),
        (repacked(trained.checkpoint, stages=tensors["stages"] + 1), "do not form"),
        (repacked(trained.checkpoint, hidden_bias=tensors["hidden_bias"] * np.nan), "not finite"),
    ]
    for data, message in cases:
        (tmp_path / "bad.safetensors").write_bytes(data)
        with pytest.raises(CheckpointError, match=message):
            load_player(tmp_path / "bad.safetensors", "connect4")
        assert message in refused("evaluate", "connect4", "bad.safetensors")


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "model", b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PlygroundError, match="No space left"):
        write_whole(tmp_path / "model", b"later")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_info(cli, trained):
    assert cli("info", trained.run, "--json").json["steps"] == 300_000
    assert "Network  pattern, " in cli("info", "othello").out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tictactoe", "connect4"])
def test_each_level_beats_the_one_below(name):
    game = make_game(name)
    players = [load_player(spec, game) for spec in ("random", *(f"dqn:level={level}" for level in range(1, 11)))]
    scores = [
        pair_scores(upper, lower, 4000 if name == "tictactoe" else 500, game.opening_plies, 0).mean()
        for lower, upper in itertools.pairwise(players)
    ]
    assert min(scores) >= 0.55 and scores[0] <= 0.75
