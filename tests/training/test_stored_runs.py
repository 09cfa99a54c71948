import shutil
import zipfile

import numpy as np
import own_games
import pytest
from helpers import DATA

import plyground
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.games.position import position_at
from plyground.training.replay import ply_type
from plyground.training.run.state import read_state
from plyground.training.settings import read_settings


def test_a_short_run_learns(trained):
    assert plyground.match("connect4", trained.checkpoint, "random", 100).score > 0.95


@pytest.mark.parametrize(("version", "regions"), [(1, 0), (2, 4), (3, 0), (4, 0)])
def test_a_released_run_resumes_with_its_own_patterns(tmp_path, version, regions):
    shutil.unpack_archive(DATA / f"run-v{version}.zip", tmp_path / "run")
    assert read_settings(tmp_path / "run/config.toml")["steps"] == 2000
    assert plyground.train("tictactoe", resume=tmp_path / "run", steps=3000).steps == 3000
    assert len(read_checkpoint(snapshots_of(tmp_path / "run")[3000]).tensors["region_ends"]) == regions


@pytest.mark.slow
def test_a_stored_run_with_a_target_network_and_priorities_resumes(tmp_path):
    shutil.unpack_archive(DATA / "run-v4-textbook.zip", tmp_path)
    assert plyground.train("tictactoe", resume=tmp_path, steps=900).steps == 900


@pytest.mark.slow
def test_a_stored_alphazero_run_keeps_its_values_and_resumes(tmp_path):
    shutil.unpack_archive(DATA / "run-v3-alphazero.zip", tmp_path)
    game = plyground.make_game("tictactoe")
    values = plyground.load_player(tmp_path, game).analyze(game.parse("a1 b2")).action_values
    assert [values[action] for action in (1, 3, 8)] == pytest.approx([0.149502, 0.246127, 0.342357], abs=1e-5)
    assert plyground.train(game, resume=tmp_path, steps=900).steps == 900


@pytest.mark.slow
def test_a_users_game_that_was_stored_as_bitboards_opens_and_resumes(tmp_path):
    game, run = own_games.reversi(4), tmp_path / "arm-1/seed-1"
    zipfile.ZipFile(DATA / "experiment-v1-own.zip").extractall(tmp_path)
    values = plyground.load_player(run, game).analyze(game.parse("b1 a1 a2")).action_values
    assert values == pytest.approx({2: -0.125424, 8: -0.124672}, abs=1e-5)

    state = read_state(run, game).tensors
    plies = state["replay/plies"].view(ply_type(game.encoding.words))
    positions = [position_at(game, ply["state"]) for ply in plies]
    assert all(ply["action"] in position.legal_actions() for ply, position in zip(plies, positions, strict=True))
    assert 0.4 < np.mean([position.to_move for position in positions]) < 0.6

    settings = {"steps": 600, "milestones": 1, "stored_rows": 300, "games": 10, "against": "random", "jobs": 1}
    scores = plyground.experiment(game, seeds=2, out=tmp_path, **settings).arms[0].scores
    assert scores[0] == 0.6 and len(scores) == 2
    assert plyground.train(game, resume=run, steps=1200).steps == 1200
