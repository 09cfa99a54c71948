import json
import pickle
import re
import sys
import zlib

import gymnasium
import numpy as np
import own_games
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, agree_with_openspiel, late_position, noisy_network, random_game
from pettingzoo.test import api_test

import plyground
from plyground import check, load_player, make_game, match, train
from plyground.agents.networks.checkpoint import checkpoint_bytes
from plyground.agents.networks.storage import pack

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]

HEX = "py:examples.hex:GAME"


@pytest.fixture(scope="module")
def hex_game():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        yield make_game(HEX)


@pytest.fixture(scope="module")
def reversi():
    return own_games.reversi(8)


def test_hex_agrees_with_openspiel(hex_game):
    agree_with_openspiel(hex_game, "hex(board_size=7)")
    for size in (2, 8):
        agree_with_openspiel(sys.modules["examples.hex"].hex_game(size), f"hex(board_size={size})")


def test_a_users_othello_is_ours_through_passes_and_full_boards(reversi):
    passes = 0
    for seed in range(25):
        ours = make_game("othello").start()
        for position in random_game(reversi, seed):
            ours = ours.play(position.moves[-1]) if position.moves else ours
            assert (position.legal_actions(), position.winner) == (ours.legal_actions(), ours.winner)
            assert (position.observation() == ours.observation()).all()
        passes += position.moves.count(64)
    assert passes > 3 and check(reversi, 10).symmetries == 8


def test_a_users_evaluation_and_the_solver_guide_the_search(reversi):
    position = late_position(reversi, 1, 5)
    ours = make_game("othello").parse(" ".join(map(reversi.action_name, position.moves)))
    expected = load_player("alphabeta:depth=2,eval=discs", "othello").analyze(ours).action_values
    assert load_player("alphabeta:depth=2", reversi).analyze(position).action_values == {
        a: v / 2 for a, v in expected.items()
    }
    exact = load_player("solver", "othello").analyze(ours).action_values
    assert load_player("solver", reversi).analyze(position).action_values == {a: np.sign(v) for a, v in exact.items()}


def test_the_environments_take_a_users_game(hex_game):
    check_env(gymnasium.make("plyground/Game-v1", game=HEX, opponent="mcts:sims=20").unwrapped)
    api_test(plyground.pettingzoo_env(hex_game), num_cycles=60)
    envs = gymnasium.make_vec("plyground/Game-v1", 4, game=hex_game, opponent=None)
    _, info = envs.reset(seed=0)
    for _ in range(70):
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        assert (observations[1] == envs.position(1).observation()).all()


def test_hex_trains_resumes_and_plays_in_other_processes(hex_game, cli, refused):
    cli("train", HEX, "--steps", 30_000, "--seed", 1, "--out", "run")
    cli("train", HEX, "--steps", 60_000, "--resume", "run")
    alone, shared = (match(hex_game, "run", "random", 40, jobs=jobs, record=f"{jobs}.jsonl") for jobs in (1, 2))
    assert alone == shared and alone.score > 0.85
    assert cli("review", HEX, "2.jsonl", "--worst", 0, "--json").json["games"] == 40
    assert cli("info", "run", "--json").json["game"] == "hex-7x7"
    assert "a checkpoint for hex-7x7, not for mnk" in refused("match", "mnk:rows=7,columns=7", "run", "random")
    assert "cannot be exported" in refused("export", "run", "hex.onnx")
    assert pickle.loads(pickle.dumps(hex_game.parse("a1 b2"))) == hex_game.parse("a1 b2")


def test_a_torch_network_reads_a_users_planes(reversi, tmp_path):
    assert plyground.further_planes(reversi) == ("second_to_move", "empty")
    run = train(
        reversi, network="value-conv", steps=600, out=tmp_path, milestones=1, score_against="random", score_games=2
    )
    assert load_player(run.checkpoint, reversi).act(reversi.start()) in reversi.start().legal_actions()


def test_a_stored_file_never_causes_an_import(refused, tmp_path):
    (tmp_path / "planted.py").write_text("open('ran', 'w')")
    record = {"format": "plyground-game", "version": 1, "game": "py:planted:GAME", "players": ["a", "b"], "moves": []}
    (tmp_path / "games.jsonl").write_text(json.dumps(record))
    (tmp_path / "config.toml").write_text('game = "py:planted:GAME"')
    (tmp_path / "model.safetensors").write_bytes(
        pack(
            "checkpoint",
            1,
            {"game": "py:planted:GAME", "network": {"name": "pattern"}, "config": {}, "steps": 0, "seed": 0},
            {},
        )
    )
    assert "py:planted:GAME" in refused("review", "connect4", "games.jsonl", "--worst", 0)
    assert "py:planted:GAME" in refused("train", "connect4", "--config", "config.toml")
    assert "py:planted:GAME" in refused("export", "model.safetensors", "model.onnx")
    assert not (tmp_path / "ran").exists()


SOURCE = """import numpy as np, plyground
def legal_actions(board, player):
    return [a for a in range(6) if board[a // 3, a % 3] == 0]
def play(board, player, action):
    board[action // 3, action % 3] = player
def winner(board, player):
    return None if board[0, 0] == 0 else board[0, 0]
GAME = plyground.define_game("corner", 2, 3, legal_actions, play, winner)
"""


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("[a for a", "[a + 1 for a", "at the start: legal_actions gave the action 6, which is out of range"),
        ("None if board[0, 0] == 0 else board[0, 0]", "None", "after the moves .*no move in an unfinished game"),
        ("3] = player", "3] = 0", "does not end within 2,000 plies"),
        ("winner)", "winner, symmetries=[np.fliplr])", "after the moves .*a false symmetry"),
        ("board[action // 3,", "board[action // 2,", r"rules\w+.py, line 5 .*IndexError"),
        ("3] = player", "3] = 2", "something other than 1, -1 or 0"),
        ("3] = player", "3] = helper(player)", r"rules\w+.py, line 5 .*cannot be compiled.*helper"),
        ("[a for a in range(6) if board[a // 3, a % 3] == 0]", "board == 0", "line 2 .*must return a list"),
        ("def winner(board, player)", "def winner(board)", r"winner must be a plain function of \(board, player\)"),
    ],
)
def test_check_names_the_broken_rule(refused, tmp_path, old, new, cause):
    name = f"rules{zlib.crc32(cause.encode())}"
    (tmp_path / f"{name}.py").write_text(SOURCE.replace(old, new))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        assert re.search(cause, refused("check", f"py:{name}:GAME"))
        if "symmetry" in cause:
            assert "false symmetry" in refused("train", f"py:{name}:GAME")
        if "does not end" in cause:
            assert "not end within 2,000 plies" in refused("match", f"py:{name}:GAME", "mcts:sims=10", "first")


def test_edited_rules_are_compiled_again(tmp_path):
    wins = []
    for source in (SOURCE, SOURCE.replace("else board[0, 0]", "else -board[0, 0]")):
        scope = {}
        exec(source, scope)
        wins.append(match(scope["GAME"], "alphabeta:depth=1", "first", 2, opening_plies=0).score_first)
        wins.append(scope["GAME"].parse("a1").winner)
    assert wins[1::2] == [0, 1] and wins[::2] == [1, 1]


def test_the_engine_plays_a_users_game_with_any_pattern_checkpoint(hex_game, tmp_path):
    (tmp_path / "noise.safetensors").write_bytes(checkpoint_bytes(noisy_network(hex_game), {}, 0, 0))
    engine = load_player(f"engine:nodes=20000,path={tmp_path / 'noise.safetensors'}", hex_game)
    view = engine.analyze(hex_game.parse("d1 a1 d2 a2 d3 a3 d4 a4 d5 a5 d6 a6"))
    assert view.exact and view.value == 1
