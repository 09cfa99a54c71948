import dataclasses
import itertools

import numpy as np
import pytest
from helpers import simulated_pairs
from scipy import stats

import plyground
from plyground.evaluation.statistics import SequentialTest, effective_games, fit_ratings, score_interval
from plyground.experiments.results import Sample, difference_interval, mean_interval


def test_intervals_across_seeds_equal_scipys_own():
    first, second = [0.61, 0.66, 0.58, 0.7, 0.64], [0.5, 0.52, 0.49, 0.53, 0.51]
    assert mean_interval(Sample(first)) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval(0.95))
    paired = stats.ttest_rel(first, second).confidence_interval(1 - 0.05 / 3)
    assert difference_interval(Sample(first), Sample(second), 3) == pytest.approx(paired)


def test_luck_that_a_seed_gives_both_arms_does_not_hide_their_difference():
    first, second = Sample([0.55, 0.86, 0.64, 0.75, 0.46], 1e-4), Sample([0.5, 0.8, 0.6, 0.7, 0.4], 1e-4)
    assert difference_interval(first, second, 1)[0] > 0 and stats.ttest_ind(first.scores, second.scores).pvalue > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
@pytest.mark.parametrize(
    ("spreads", "shared"),
    [((0.02, 0.02, 0.02, 0.02), 0), ((0.005, 0.06, 0.06, 0.01), 0), ((0.02, 0.02, 0.04, 0), 0.05)],
)
def test_intervals_cover_the_truth_and_equal_arms_raise_few_alarms(seeds, spreads, shared):
    """`shared` is the spread of the luck that a seed gives every arm."""
    generator, covered, alarms = np.random.default_rng(0), [], []
    for _ in range(600):
        luck = generator.normal(0, shared, (seeds, 1))
        strengths = generator.normal(0.7 + luck, spreads).T.clip(0, 1)
        arms = [Sample(scores, floor=0.7 * 0.3 / 400) for scores in generator.binomial(400, strengths) / 400]
        low, high = mean_interval(arms[1])
        covered.append(low <= 0.7 <= high)
        alarms.append(
            any(low > 0 or high < 0 for low, high in (difference_interval(arm, arms[0], 3) for arm in arms[1:]))
        )
    assert np.mean(covered) >= 0.93 and np.mean(alarms) <= 0.065  # 95% and 5%, with the simulation's own noise


def test_seeds_that_happen_to_agree_do_not_look_certain():
    low, high = difference_interval(Sample([1.0] * 3, floor=1e-5), Sample([0.9975] * 3, floor=1e-5), 1)
    assert low < 0 < high


@pytest.mark.slow
@pytest.mark.parametrize(("low", "high"), [(0, 100), (100, 300)])
@pytest.mark.parametrize(("draws", "decided"), [(0, 1), (0.25, 0)])
def test_the_sequential_test_keeps_its_error_rates(low, high, draws, decided):
    generator, wrong = np.random.default_rng(0), []
    for truth, lead in (("low", low), ("high", high)) * 150:
        test, score = SequentialTest((low, high)), 1 / (1 + 10 ** (-lead / 400))
        for pair in simulated_pairs(generator, 10_000, score - draws / 2, draws, decided).tolist():
            test.add(pair)
            if test.result().decision != "undecided":
                break
        wrong.append(test.result().decision != truth)
    assert max(np.mean(wrong[::2]), np.mean(wrong[1::2])) <= 0.08


def test_a_match_stops_when_it_is_decided(cli, refused):
    strong, weak = "alphabeta:depth=4", "alphabeta:depth=1"
    result = plyground.match("connect4", strong, weak, sprt=(0, 50))
    assert result.sprt.decision == "high" and result.games < 100 and result.games % 2 == 0
    assert dataclasses.replace(result, sprt=None) == plyground.match("connect4", strong, weak, result.games)
    assert "does not lead by as much as 50" in cli("match", "connect4", weak, strong, "--sprt", "0,50").out
    repeats = plyground.match("connect4", "first", "first", 500, opening_plies=0, sprt=(0, 50))
    assert (repeats.sprt.decision, repeats.games) == ("undecided", 500)
    assert "lower lead first" in refused("match", "connect4", weak, strong, "--sprt", "5,0")


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [5, 25, 200])
@pytest.mark.parametrize("decided", [0, 1])
@pytest.mark.parametrize(
    ("win", "draw"), [(0.5, 0), (0.3, 0.4), (0.9, 0.05), (0.99, 0), (0.999, 0), (0.02, 0.98), (0.01, 0.1)]
)
def test_match_intervals_cover_the_truth(pairs, decided, win, draw):
    generator = np.random.default_rng(0)
    intervals = np.array([score_interval(simulated_pairs(generator, pairs, win, draw, decided)) for _ in range(1000)])
    assert ((intervals[:, 0] <= win + draw / 2) & (win + draw / 2 <= intervals[:, 1])).mean() >= 0.93


def test_intervals_are_no_wider_than_they_must_be():
    scores = simulated_pairs(np.random.default_rng(0), 2000, 0.5, 0.2, 0)
    low, high = score_interval(scores)
    assert (high - low) / 2 == pytest.approx(1.96 * scores.std() / np.sqrt(2000), rel=0.03)
    assert score_interval(np.ones(50)) == pytest.approx((0.911, 1), abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("elo", [[0, 0], [0, 700], [0, 100, 300], [0, 400, 800, 1200], [0, 20, 40, 900, 950]])
@pytest.mark.parametrize(("pairs", "drawish", "decided"), [(10, 0, 0), (50, 0.6, 0), (50, 0.2, 1)])
def test_rating_intervals_cover_the_truth(elo, pairs, drawish, decided):
    generator, truth, covered = np.random.default_rng(0), np.array(elo) - np.mean(elo), []
    for _ in range(400):
        scores, effective = np.zeros((2, len(elo), len(elo)))
        for a, b in itertools.combinations(range(len(elo)), 2):
            expected = 1 / (1 + 10 ** ((elo[b] - elo[a]) / 400))
            draw = drawish * 2 * min(expected, 1 - expected)
            played = simulated_pairs(generator, pairs, expected - draw / 2, draw, decided)
            scores[a, b], scores[b, a] = played.mean(), 1 - played.mean()
            effective[a, b] = effective[b, a] = effective_games(played)
        _, bounds = fit_ratings(scores, 2 * pairs * (1 - np.eye(len(elo))), effective)
        covered.append((bounds[:, 0] <= truth) & (truth <= bounds[:, 1]))
    assert np.mean(covered, axis=0).min() >= 0.93


def test_ratings_follow_the_elo_scale_and_survive_a_sweep():
    games = 10_000 * (1 - np.eye(2))
    elo, bounds = fit_ratings(np.array([[0, 10 / 11], [1 / 11, 0]]), games, games)
    assert elo == pytest.approx([200, -200], abs=0.5) and bounds[0] - elo[0] == pytest.approx([-5.9, 5.9], abs=0.1)
    elo, bounds = fit_ratings(np.array([[0.0, 1], [0, 0]]), games, games)
    assert 500 < bounds[0, 0] < elo[0] < bounds[0, 1] < 2000
