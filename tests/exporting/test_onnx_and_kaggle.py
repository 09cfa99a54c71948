import functools
import random

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import MUST_PASS, plane_bits, python, random_game, states_of

import plyground
from plyground import load_player, make_game
from plyground.agents.networks.checkpoint import shipped_path
from plyground.exporting.kaggle_agent import tactics
from plyground.exporting.onnx import tensor_rules

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The checkpoint of a built-in torch network, trained when it is first asked for."""

    @functools.cache
    def run(network):
        out = tmp_path_factory.mktemp(network)
        algorithm = "alphazero" if network in ("policy-mlp", "resnet") else "dqn"
        settings = {"algorithm": algorithm, "network": network, "width": 8, "steps": 1000, "seed": 0, "threads": 1}
        return plyground.train("connect4", out=out, **settings).checkpoint

    return run


def assert_onnx_agrees(checkpoint, game, path, network=None):
    plyground.export(checkpoint, path, network=network)
    assert [one.version for one in onnx.load(path).opset_import if not one.domain] == [18]
    positions = [position for seed in range(4) for position in random_game(game, seed)]
    positions += [game.parse(MUST_PASS)] if game.has_pass else []
    observations = np.array([position.observation() for position in positions], np.float32)
    session, player = onnxruntime.InferenceSession(path), load_player(checkpoint, game, network=network)
    (rows,) = session.run(["action_values"], {"observation": observations})
    assert session.run(None, {"observation": observations[:1]})[0] == pytest.approx(rows[:1], abs=1e-5)
    for position, row in zip(positions, rows, strict=True):
        values = {} if position.is_over else player.analyze(position).action_values
        assert {action: value for action, value in enumerate(row) if value != -np.inf} == pytest.approx(
            values, abs=2e-5
        )


def test_onnx_has_every_plane_that_a_new_network_reads(game):
    positions = [position for seed in range(30) for position in random_game(game, seed)[:-1]]
    expected = torch.tensor(plane_bits(positions), dtype=torch.float32)
    found = torch.cat(tensor_rules(game).planes(expected[:, :1], expected[:, 1:2]), dim=1)
    assert torch.equal(found, expected[:, : found.shape[1]]) and not expected[:, found.shape[1] :].any()


def test_kaggle_has_the_tactics_that_a_new_network_reads():
    positions = [position for seed in range(100) for position in random_game(make_game("connect4"), seed)[:-1]]
    own, other = states_of(positions).view(np.uint64).T
    assert np.array_equal(np.unpackbits(tactics(own, other), axis=1, bitorder="little"), plane_bits(positions)[:, 7])


def test_onnx_of_the_pattern_network(game, tmp_path):
    assert_onnx_agrees(shipped_path(game), game, tmp_path / "net.onnx")


@pytest.mark.xdist_group("small_networks")
@pytest.mark.parametrize("network", ["conv", "value-conv", "resnet"])
def test_onnx_of_a_torch_network(small, tmp_path, network):
    assert_onnx_agrees(small(network), make_game("connect4"), tmp_path / "net.onnx")


def test_onnx_of_a_users_value_network(tmp_path):
    spec = "py:own_networks:Regularised"
    plyground.train("connect4", network=spec, steps=1000, out=tmp_path)
    assert_onnx_agrees(tmp_path, make_game("connect4"), tmp_path / "net.onnx", spec)


def test_onnx_of_a_users_module_with_two_heads(tmp_path):
    spec = "py:own_networks:TwoHeads"
    plyground.train("othello", algorithm="alphazero", network=spec, steps=500, sims=2, score_games=2, out=tmp_path)
    assert_onnx_agrees(tmp_path, make_game("othello"), tmp_path / "net.onnx", spec)


@pytest.mark.xdist_group("small_networks")
def test_kaggle_plays_the_same_moves(cli, small, trained):
    kaggle = pytest.importorskip("kaggle_environments")
    random.seed(0)  # for Kaggle's random agent
    game = make_game("connect4")
    networks = ("conv", "mlp", "value-mlp", "value-conv", "policy-mlp", "resnet")
    for number, checkpoint in enumerate([shipped_path(game), trained.checkpoint, *map(small, networks)]):
        cli("export", checkpoint, f"agent{number}.py")
        player = load_player(checkpoint, game)
        for seat, agents in enumerate([[f"agent{number}.py", "random"], ["random", f"agent{number}.py"]]):
            position, steps = game.start(), kaggle.make("connectx").run(agents)
            for step in steps[1:]:
                action, view = step[position.to_move].action, player.analyze(position)
                assert position.to_move != seat or view.action_values[action] == pytest.approx(view.value, abs=1e-5)
                position = position.play(action)
            assert position.is_over
    python("import sys; sys.modules.update(plyground=None, torch=None, numba=None); import agent0; agent0.weights()")


def test_bad_exports(refused, tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    assert "exists" in refused("export", "connect4", "mine.py") and (tmp_path / "mine.py").read_text() == "precious"
    assert "checkpoint for othello" in refused("export", "othello", "agent.py")
    assert "must end in" in refused("export", "othello", "agent.txt")
