import dataclasses
import runpy
from typing import NamedTuple

import numpy as np
import onnxruntime
import pytest
from helpers import action_values, noisy_network, random_game, states_of

from plyground import PlygroundError, export, load_player, make_game
from plyground.agents.networks.checkpoint import checkpoint_bytes
from plyground.exporting.onnx import tensor_rules

pytestmark = pytest.mark.slow


def saved_noise(game, tmp_path):
    network, path = noisy_network(game), tmp_path / "model.safetensors"
    path.write_bytes(checkpoint_bytes(network, {}, 0, 0))
    return network, path


@pytest.mark.parametrize("spec", ["connect4:rows=7,columns=8,k=3", "mnk:rows=4,columns=8,k=4", "othello:size=4"])
def test_onnx_gives_a_variants_values(spec, tmp_path):
    game = make_game(spec)
    (network, path), positions = saved_noise(game, tmp_path), [p for seed in range(6) for p in random_game(game, seed)]
    export(path, tmp_path / "model.onnx")
    observations = np.array([position.observation() for position in positions], np.float32)
    values = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"observation": observations})[0]
    np.testing.assert_allclose(values, action_values(network, states_of(positions)), atol=1e-4)


def test_the_kaggle_agent_plays_its_own_variant_only(tmp_path):
    game = make_game("connect4:rows=5,columns=8,k=3")
    export(path := saved_noise(game, tmp_path)[1], tmp_path / "main.py")
    agent, player = runpy.run_path(tmp_path / "main.py")["agent"], load_player(path, game)
    for position in (p for seed in range(5) for p in random_game(game, seed)[:-1]):
        seen = {"board": (position.board().ravel() % 3).tolist(), "mark": position.to_move + 1}
        view = player.analyze(position)
        assert view.action_values[agent(seen, {"rows": 5, "columns": 8, "inarow": 3})] == pytest.approx(
            view.value, abs=1e-4
        )
    with pytest.raises(ValueError, match="3 in a row on 5 rows and 8 columns"):
        agent(seen, {"rows": 6, "columns": 7, "inarow": 4})


def test_onnx_refuses_a_game_that_it_has_no_rules_for():
    class Misere(NamedTuple):
        pass

    game = dataclasses.replace(make_game("tictactoe"), name="misere", rules=Misere())
    with pytest.raises(PlygroundError, match="there are none for misere"):
        tensor_rules(game)
