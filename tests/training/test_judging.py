import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, make_config, metrics, noisy_network, simulated_pairs

import plyground
from plyground import make_game
from plyground.agents.networks.checkpoint import snapshots_of
from plyground.agents.player import RandomPlayer
from plyground.evaluation.statistics import elo_of, score_of
from plyground.training.run.judging import Best, Judge, Match, pair_scores, rating_of


def simulated_run(generator, truth, edge=0):
    """Each snapshot plays the first and the one before it, which it beats by `edge` more than their ratings say."""
    matches = []
    for player in range(1, len(truth)):
        for opponent, pairs in {player - 1: 100, 0: 200}.items():
            lead = truth[player] - truth[opponent] + (edge if opponent else 0)
            matches.append(Match.of(player, opponent, simulated_pairs(generator, pairs, score_of(lead), 0, 0.3)))
    return rating_of(len(truth) - 1, [0], matches)


@pytest.mark.parametrize(("last", "edge"), [(0, 0), (290, 0), (290, 35)])
def test_the_interval_covers_the_true_lead_even_where_a_sum_of_matches_doubles_it(last, edge):
    generator = np.random.default_rng(0)
    ratings = [simulated_run(generator, np.linspace(0, last, 10), edge) for _ in range(200)]
    assert np.mean([rating.low <= last <= rating.high for rating in ratings]) >= (0.8 if edge else 0.92)
    assert np.mean([rating.high - rating.low for rating in ratings]) < (150 if edge else 100)


def test_one_match_gives_its_own_rating():
    rating = rating_of(5, [2], [Match(5, 2, 0.75, 10_000, 10_000)])
    assert rating == pytest.approx((190.8, 183.0, 198.7), abs=0.2)


@pytest.mark.slow
def test_a_runs_rating_agrees_with_a_direct_match(trained):
    first, *_, last = snapshots_of(Path(trained.run)).values()
    low, high = map(elo_of, plyground.match("connect4", last, first, 2000, opening_plies=8).interval)
    rows = metrics(trained.run)
    assert rows[0]["elo"] == rows[0]["elo_low"] == rows[0]["elo_high"] == 0
    assert 0 < rows[-1]["elo_low"] < high and low < rows[-1]["elo_high"]


@pytest.mark.slow
def test_a_run_that_learns_nothing_is_rated_level_with_its_start(cli):
    frozen = ["--set", "learning_rate=0", "--set", "table_rate=0"]
    shown = cli("train", "tictactoe", "--init", "dqn", "--steps", 2000, "--seed", 0, "--out", "run", *frozen).err
    for row in metrics("run"):
        assert row["elo_low"] < 0 < row["elo_high"] and abs(row["elo"]) < 1
        assert f"elo +0 ({row['elo_low']:+.0f} to {row['elo_high']:+.0f})" in shown


@pytest.mark.slow
@pytest.mark.parametrize("has_snapshots", [True, False])
def test_a_released_run_keeps_its_rows_and_gains_intervals(tmp_path, caplog, has_snapshots):
    shutil.unpack_archive(DATA / "run-v3.zip", tmp_path)
    before = [row["elo"] for row in metrics(tmp_path)]
    if not has_snapshots:
        shutil.rmtree(tmp_path / "snapshots", ignore_errors=True)
    elif not snapshots_of(tmp_path):
        (tmp_path / "snapshots").mkdir()
        shutil.copy(DATA / "checkpoint-v4-bytes.safetensors", tmp_path / "snapshots/step-000000000500.safetensors")
    plyground.train("tictactoe", resume=tmp_path, steps=3000)
    rows = metrics(tmp_path)
    assert [row["elo"] for row in rows[: len(before)]] == before
    assert rows[-1]["elo_low"] < rows[-1]["elo"] < rows[-1]["elo_high"]
    assert ("elo counts from its model" in caplog.text) != has_snapshots


def test_random_scoring_opponents_use_every_move():
    game = make_game("tictactoe")
    chosen = set()

    class Noting(RandomPlayer):
        def act_on_states(self, boards, seeds, threads=1):
            actions = super().act_on_states(boards, seeds)
            chosen.update(actions[~boards.any(axis=1)].tolist())
            return actions

    pair_scores(Noting(game, "a"), Noting(game, "b"), 100, 0, 0)
    assert chosen == set(range(9))


def test_a_challenge_for_the_best_network_seldom_repeats_an_opening(monkeypatch):
    game, seen = make_game("othello"), []
    network = noisy_network(game)
    values = network.legal_values
    monkeypatch.setattr(network, "legal_values", lambda states: seen.append(states.copy()) or values(states))
    Judge(game, make_config(game, {"seed": 1, "score_games": 600}), None).challenge(network, 2, Best(network, 1))
    assert len(np.unique(seen[0], axis=0)) > 0.95 * len(seen[0]) > 280
