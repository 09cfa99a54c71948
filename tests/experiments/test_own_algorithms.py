"""A user's own algorithm as an arm of an experiment."""

import csv
import itertools
from pathlib import Path

import pytest
from helpers import ROOT, metrics

import plyground
from plyground import PlygroundError
from plyground.experiments.runs import read_result

pytestmark = pytest.mark.slow

SMALL = {"seeds": 1, "games": 20, "against": "random", "milestones": 4, "score_games": 20}


def deepening(game, seed):
    for count in itertools.count(1):
        yield 100 * count, plyground.load_player("first" if count < 7 else "alphabeta:depth=4", game, seed=seed)


def test_it_is_stopped_at_the_budget_and_scored_at_the_same_milestones(tmp_path):
    vary = {"algorithm": ["dqn", deepening]}
    ours, theirs = plyground.experiment("connect4", vary, steps=1200, out=tmp_path, **SMALL).arms
    rows = metrics(theirs.runs[0])
    assert [row["steps"] for row in rows] == [row["steps"] for row in metrics(ours.runs[0])] == [300, 600, 900, 1200]
    assert [row["score_random"] == 1 for row in rows] == [False, False, True, True]
    assert (theirs.name, theirs.scores) == ("algorithm=deepening", [1])
    assert [row["algorithm"] for row in csv.DictReader((tmp_path / "curves.csv").open())] == 4 * ["dqn"] + 4 * [
        "deepening"
    ]

    again = plyground.experiment("connect4", vary, steps=1200, out=tmp_path, **SMALL | {"seeds": 2}, jobs=2)
    assert again.arms[1].scores == [1, 1]
    with pytest.raises(PlygroundError, match="differs in its algorithm"):
        plyground.experiment(
            "connect4", {"algorithm": ["dqn", lambda g, s: iter(())]}, steps=1200, out=tmp_path, **SMALL
        )


def test_only_the_generators_own_time_counts(tmp_path, monkeypatch):
    now, closed = [0.0], []
    monkeypatch.setattr("plyground.experiments.own_algorithm.awake_time", lambda: now[0])

    class Slow:
        def act(self, position):
            now[0] += 100
            return position.legal_actions()[0]

    def learn(game, seed):
        try:
            for steps in itertools.count(1):
                now[0] += 5
                yield steps, Slow()
        finally:
            closed.append(seed)

    (arm,) = plyground.experiment("connect4", algorithm=learn, minutes=1, out=tmp_path, **SMALL).arms
    result = read_result(Path(arm.runs[0]))
    assert (result.steps, result.seconds, closed) == (12, 60, [1])


@pytest.mark.parametrize(("steps", "note"), [(5000, "yield more often"), (10, "ended by itself")])
def test_a_run_far_from_its_budget_is_named(steps, note, tmp_path, capsys):
    def learn(game, seed):
        yield steps, "first"

    (arm,) = plyground.experiment("connect4", algorithm=learn, steps=1000, out=tmp_path, progress=True, **SMALL).arms
    assert note in " ".join(capsys.readouterr().err.split()) and metrics(arm.runs[0])[-1]["steps"] == steps


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda game: 0, r"learn\(game, seed\)"),
        (7, r"learn\(game, seed\)"),
        (lambda game, seed: 0, "returned 0"),
        (lambda game, seed: iter([]), "without a yield"),
        (lambda game, seed: iter([("first", 5)]), r"\(steps, player\)"),
        (lambda game, seed: iter([(5, object())]), "act"),
        (lambda game, seed: iter([(5, "first"), (4, "first")]), "total so far"),
        (lambda game, seed: (1 / 0 for _ in "a"), "ZeroDivisionError"),
    ],
)
def test_a_bad_algorithm_gets_one_line(learn, message, tmp_path):
    with pytest.raises(PlygroundError, match=message):
        plyground.experiment("connect4", algorithm=learn, steps=1000, out=tmp_path, **SMALL)


def test_a_setting_that_no_arm_would_use_is_refused(tmp_path):
    with pytest.raises(PlygroundError, match="trace would change nothing"):
        plyground.experiment("connect4", algorithm=deepening, trace=0.1, steps=1000, out=tmp_path, **SMALL)


def test_ppo_learns_beside_both_of_ours(cli, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    flags = "--steps 24000 --seeds 1 --games 200 --against random --jobs 1 --set milestones=2 --set sims=4 --json"
    found = cli(
        "experiment", "tictactoe", "--vary", "algorithm=dqn,AlphaZero,py:examples.ppo:learn", *flags.split()
    ).json
    assert [arm["settings"]["algorithm"] for arm in found["arms"]] == ["dqn", "alphazero", "py:examples.ppo:learn"]
    assert all(arm["mean"] > 0.6 for arm in found["arms"]), found
