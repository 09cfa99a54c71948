"""What a stored plan lets continue. No run is trained here, except to count its openings."""

import importlib
import json
import shutil
import sys

import pytest
from helpers import DATA

import plyground
from plyground.experiments.plan import default_opening_plies
from plyground.games.openings import WholeTurns

pytestmark = pytest.mark.slow

MINE = """
import numpy as np
import plyground

LAST, SCALE, WIDTH, PICK, CALLS = 3, 0.5, 7, 0, []

def legal_actions(board, player):
    return np.flatnonzero(board == 0)

def play(board, player, action):
    board[0, action] = player

def winner(board, player):
    return None if board[0, LAST] == 0 else -player

def game():
    return plyground.define_game("strip", 1, 4, legal_actions, play, winner)

def reward(plies):
    CALLS.append(1)
    return plies.rewards * SCALE

def net(game):
    from torch import nn
    return nn.Sequential(nn.Flatten(), nn.Linear(18, WIDTH), nn.Linear(WIDTH, 9))

class Bot:
    def __init__(self, game):
        CALLS.append(2)
    def act(self, position):
        return position.legal_actions()[PICK]
"""


class PlannedError(Exception):
    pass


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Imports the user's module afresh, with an edit."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(old="", new=""):
        (tmp_path / "planned.py").write_text(MINE.replace(old, new, 1))
        sys.modules.pop("planned", None)
        importlib.invalidate_caches()
        return importlib.import_module("planned")

    yield load
    sys.modules.pop("planned", None)


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Starts an experiment, and gives the plan that its runs would follow."""

    def stop(plan, *rest):
        for arm in plan.arms:
            if arm.request.hooks.callback:
                arm.request.hooks.callback({}, None)
        raise PlannedError(plan)

    def start(game="tictactoe", **options):
        with pytest.raises(PlannedError) as stopped:
            plyground.experiment(game, out=tmp_path / "exp", **{"steps": 200, "against": "random"} | options)
        return stopped.value.args[0]

    monkeypatch.setattr("plyground.experiments.experiment._do_missing_runs", stop)
    return start


def differs(part):
    return pytest.raises(plyground.PlygroundError, match=f"differs in its {part}")


def test_edited_hooks_networks_and_bots_are_refused(mine, plan):
    def start(*edit, **options):
        return plan(reward=mine(*edit).reward, network="py:planned:net", **{"against": "py:planned:Bot"} | options)

    start()
    start("\ndef reward(plies):", "\n# Half.\n\ndef reward(plies):  # of each")
    for part, edit in {"reward hook": ("0.5", "1"), "network": ("7", "8"), "opponent py": ("0, []", "-1, []")}.items():
        with differs(part):
            start(*edit)


def test_an_edited_training_opponent_is_refused(mine, plan):
    mine()
    for _ in range(2):  # Each check of the plan makes a bot, which the module counts.
        plan(opponent=["self", "py:planned:Bot@0.5"])
    mine("0, []", "-1, []")
    with differs("opponent py"):
        plan(opponent=["self", "py:planned:Bot@0.5"])


def test_a_hook_may_change_what_it_holds_and_the_user_may_not(plan):
    log, limit = [], 5

    def callback(row, player):
        log.append(len(log) < limit)

    for _ in range(3):
        plan(callback=callback)
    assert len(log) == 3
    log.clear()
    plan(callback=callback)
    limit = 6
    with differs("callback hook"):
        plan(callback=callback)


def test_a_module_with_other_first_weights_continues_with_a_warning(mine, plan, caplog):
    module = mine().net(None)
    plan(network=module)
    plan(network=module)
    assert "other weights" not in caplog.text
    plan(network=mine().net(None))
    assert "other weights" in caplog.text
    with differs("network"):
        plan(network=mine("7", "8").net(None))


def test_a_released_plan_of_a_users_game_continues_and_then_notices_edited_rules(mine, plan, tmp_path):
    (tmp_path / "exp").mkdir()
    shutil.copy(DATA / "plan-v1-own.json", tmp_path / "exp/plan.json")
    game = mine().game()
    with differs("networks or hooks"):
        plan(game, reward=mine("* SCALE", "/ SCALE").reward, against="first")
    for _ in range(2):
        assert plan(game, reward=mine().reward, against="first").opening_plies == 0
        assert json.loads((tmp_path / "exp/plan.json").read_text())["version"] == 2
    with differs("rules"):
        plan(mine("= 3", "= 2").game(), reward=mine().reward, against="first")


def test_a_stored_plan_keeps_its_openings(plan, tmp_path):
    (tmp_path / "exp").mkdir()
    shutil.copy(DATA / "plan-v2.json", tmp_path / "exp/plan.json")
    assert plan().opening_plies == plan(match_opening_plies=3).opening_plies == 3
    with differs("opening plies"):
        plan(match_opening_plies=2)


@pytest.mark.parametrize(
    "vary",
    [
        {"round_length": [2, 64]},
        {"steps": [10_000, 10_000_000]},
        {"workers": [1, 4]},
        {"replay_rounds": [2, 1024]},
        {"opponent": ["self", "mcts:sims=2000"]},
    ],
    ids=lambda vary: next(iter(vary)),
)
def test_arms_differ_only_in_what_was_varied(plan, vary):
    made = plan(vary=vary, steps=None if "steps" in vary else 10_000_000)
    first, second = (arm.settings for arm in made.arms)
    assert {name for name in first | second if first.get(name) != second.get(name)} == vary.keys()
    assert made.differing_defaults() == [{}, {}]


def test_arms_that_start_from_one_checkpoint_share_its_lowered_rates(plan):
    made = plan(vary={"init": ["dqn", None], "steps": [10_000, 10**10]}, steps=None)
    short, long, fresh, _ = (arm.settings for arm in made.arms)
    assert short | {"steps": 0} == long | {"steps": 0} and short["table_rate"] < fresh["table_rate"]
    assert made.differing_defaults()[0].keys() == {"learning_rate", "table_rate"}


def test_a_stored_plan_knows_whether_its_openings_count_turns(plan):
    first, again = plan("kalah").opening_plies, plan("kalah").opening_plies
    assert type(first) is type(again) is WholeTurns and first == again
    with differs("opening plies"):
        plan("kalah", match_opening_plies=int(first))


def test_a_stored_plan_keeps_a_default_opponent_that_counts_plies(plan):
    plan("kalah", against="alphabeta:depth=4", match_opening_plies=2)
    made = plan("kalah", against=None)
    assert made.against == ("alphabeta:depth=4",) and type(made.opening_plies) is int


def test_defaults_that_follow_a_network_are_listed(plan):
    made = plan(vary={"network": ["pattern", "mlp"], "round_length": [2, 64]}, steps=2_000_000, batch_size=64)
    listed = made.differing_defaults()
    assert listed[0] == listed[1] and listed[2] == listed[3]
    assert (listed[0]["width"], listed[2]["width"]) == (32, 128)
    pattern, mlp = made.arms[0].settings, made.arms[2].settings
    differing = {name for name in pattern | mlp if pattern.get(name) != mlp.get(name)}
    assert listed[0].keys() | listed[2].keys() == differing - {"network"}


def test_a_stored_plan_keeps_its_unequal_envs_and_lists_them(plan, tmp_path):
    plan(vary={"round_length": [2, 64]})
    stored = json.loads((tmp_path / "exp/plan.json").read_text())
    stored["settings"][0]["envs"] = 512
    (tmp_path / "exp/plan.json").write_text(json.dumps(stored))
    assert plan(vary={"round_length": [2, 64]}).differing_defaults() == [{"envs": 512}, {"envs": 16}]


def test_the_openings_of_training_and_of_scoring_are_apart(cli, refused, tmp_path):
    words = ("experiment", "tictactoe", "--steps", 200, "--seeds", 1, "--games", 40, "--against", "first", "--jobs", 1)
    result = cli(*words, "--set", "opening_plies=2", "--opening-plies", 3, "--out", "exp", "--json").json
    run = result["arms"][0]["runs"][0]
    assert result["match_opening_plies"] == 3 and "opening_plies = 2\n" in (tmp_path / run / "config.toml").read_text()
    scores = [plyground.match("tictactoe", run, "first", 40, opening_plies=plies).score for plies in (3, 0)]
    assert scores[0] == result["arms"][0]["mean"] != scores[1]
    same = plyground.experiment("tictactoe", steps=200, seeds=1, games=40, against="first", opening_plies=2, out="exp")
    assert same.arms[0].mean == scores[0]
    assert "opening plies must be" in refused(*words, "--opening-plies", 8)


@pytest.mark.parametrize("name", ["connect4", "othello"])
def test_the_default_openings_against_a_checkpoint_repeat_few_games(name):
    game = plyground.make_game(name)
    assert default_opening_plies(game, ["alphabeta:depth=4", "random"], 400) == game.opening_plies
    plies = default_opening_plies(game, ["random", "runs/a"], 400)
    usual, deeper = (plyground.match(game, "dqn", "dqn", 400, opening_plies=n).distinct_games for n in (None, plies))
    assert deeper > max(190, usual) and plies <= 8
