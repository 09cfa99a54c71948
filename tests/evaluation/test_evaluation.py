import csv
import dataclasses
import inspect
import io
import itertools
import json
import os
import pickle

import numpy as np
import pytest
from helpers import DATA, simulated_pairs

import plyground
from plyground import PlayerError, make_game
from plyground.cli.evaluate import csv_text
from plyground.evaluation.playing import GameTask, play_game
from plyground.evaluation.statistics import effective_games, fit_ratings, score_interval
from plyground.games.formats.game_files import read_games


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


def test_a_match_pairs_its_games_and_counts_from_the_first_players_side(tmp_path):
    result = plyground.match(
        "connect4", "alphabeta:depth=3", "alphabeta:depth=1", games=39, record=tmp_path / "g.jsonl"
    )
    records = [json.loads(line) for line in (tmp_path / "g.jsonl").read_text().splitlines()]
    assert result.games == len(records) == 40 == result.wins + result.draws + result.losses
    for first, second in zip(records[::2], records[1::2], strict=True):
        assert (
            first["opening"] == second["opening"] == first["moves"][:4] and first["players"] == second["players"][::-1]
        )
    points = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}
    assert result.score_first == np.mean([points[record["result"]] for record in records[::2]])
    assert result.score_second == pytest.approx(1 - np.mean([points[record["result"]] for record in records[1::2]]))
    assert result.interval[0] < result.score == (result.wins + result.draws / 2) / 40 < result.interval[1]

    task = GameTask(
        plyground.make_game("connect4"),
        tuple(records[5]["players"]),
        " ".join(records[5]["opening"]),
        records[5]["seed"],
    )
    assert list(play_game(pickle.loads(pickle.dumps(task))).moves) == records[5]["moves"]


def test_repeated_games_do_not_look_certain(cli):
    result = plyground.match("othello", "first", "first", games=100, opening_plies=0)
    assert result.distinct_games == 1 and result.interval[1] - result.interval[0] > 0.8
    assert "repeats" in cli("match", "othello", "first", "first", "--games", 10, "--opening-plies", 0).out


class Counting:
    name = "=HYPERLINK(1)"

    def __init__(self, fails_in=None):
        self.seeds, self.fails_in = [], fails_in

    def reset(self, seed):
        self.seeds.append(seed)

    def act(self, position):
        assert len(self.seeds) != self.fails_in
        return position.legal_actions()[self.seeds[-1] % len(position.legal_actions())]


@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_games(tmp_path):
    players = ["random", "mcts:sims=30", "alphabeta:depth=2", Counting()]
    one, two = (plyground.tournament("connect4", players, 20, seed=7, jobs=j, record=tmp_path / f"{j}") for j in (1, 2))
    assert one == two and (tmp_path / "1").read_text() == (tmp_path / "2").read_text()
    assert len(set(players[-1].seeds)) == 60
    assert one != plyground.tournament("connect4", players, 20, seed=8)


def test_games_before_a_failure_are_kept(tmp_path):
    with pytest.raises(PlayerError, match="failed to move"):
        plyground.match("connect4", Counting(fails_in=4), "random", record=tmp_path / "g.jsonl")
    assert len(list(read_games(make_game("connect4"), tmp_path / "g.jsonl"))) == 3


@pytest.mark.slow
def test_a_worker_that_dies_is_reported_and_the_games_before_are_kept(tmp_path):
    class Fatal:
        moves = 0

        def act(self, position):
            self.moves += 1
            if self.moves > 3000:
                os._exit(1)
            return position.legal_actions()[0]

    with pytest.raises(PlayerError, match="a worker process died"):
        plyground.match("tictactoe", Fatal(), "first", games=10_000, jobs=2, record=tmp_path / "g.jsonl")
    assert 0 < len(list(read_games(make_game("tictactoe"), tmp_path / "g.jsonl"))) < 10_000


def test_the_match_options_are_named_keywords():
    for function in (plyground.match, plyground.evaluate, plyground.tournament):
        assert inspect.signature(function).parameters["jobs"].default == 1
    with pytest.raises(TypeError, match="sede"):
        plyground.match("tictactoe", "first", "first", sede=1)


def test_evaluate(cli):
    results = cli("evaluate", "tictactoe", "solver", "--games", 20, "--json").json["results"]
    assert [r["opponent"] for r in results] == ["random", *(f"alphabeta:depth={depth}" for depth in (1, 2, 4, 6))]
    assert all(r["losses"] == 0 and len(r["interval"]) == 2 and r["distinct_games"] > 1 for r in results)
    assert "95% interval" in cli("evaluate", "tictactoe", "random", "--against", "first").out


def test_a_tournament_as_json_csv_and_plot(cli, tmp_path):
    players = ["random", "alphabeta:depth=4", "alphabeta:depth=1"]
    ratings = cli(
        "tournament", "connect4", *players, "--games", 40, "--json", "--csv", "t.csv", "--plot", "t.svg"
    ).json["ratings"]
    assert [rating["player"] for rating in ratings] == [players[1], players[2], players[0]]
    assert ratings[0]["scores"][1] == pytest.approx(1 - ratings[1]["scores"][0])
    rows = list(csv.DictReader(io.StringIO((tmp_path / "t.csv").read_text())))
    assert [float(row["elo"]) for row in rows] == pytest.approx([rating["elo"] for rating in ratings], abs=0.05)
    assert "alphabeta:depth=4" in (tmp_path / "t.svg").read_text()


def test_a_formula_stays_text_in_the_csv():
    result = plyground.tournament("tictactoe", [Counting(), "solver"], 10)
    rows = list(csv.reader(io.StringIO(csv_text(result))))
    assert rows[0][-1] == rows[2][0] == "'=HYPERLINK(1)"
    assert dataclasses.asdict(result)["ratings"][1]["player"] == "=HYPERLINK(1)"


@pytest.mark.slow
def test_a_runs_snapshots_are_rated(cli, trained, tmp_path):
    out = cli("tournament", "connect4", "random", "--snapshots", trained.run, "--games", 10, "--plot", "curve.png").out
    assert out.count("step-") == 4 and (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["match", "conect4", "random", "random"], "did you mean 'connect4'"),
        (["match", "connect4", "random", "random", "--games", "0"], "games must be"),
        (["match", "connect4", "random", "random", "--games", "many"], "--games"),
        (["match", "connect4", "random", "random", "--gmes", "3"], "--games"),
        (["match", "tictactoe", "random", "random", "--opening-plies", "9"], "opening plies must be"),
        (["match", "connect4", "random", "random", "--jobs", "-1"], "jobs must be"),
        (
            ["match", "connect4", "random", "random", "--record", DATA / "checkpoint-values.json"],
            "holds no game records",
        ),
        (["match", "connect4", "random"], "Missing argument"),
        (["evalute"], "evaluate"),
        (["tournament", "connect4", "random"], "number of players"),
        (["tournament", "connect4", "random", "first", "--plot", "x.bmp"], ".png"),
        (["tournament", "connect4", "--snapshots", "."], "not a run"),
        (["analyze", "connect4", "1212121"], "game is over"),
        (["analyze", "connect4", "48"], "move 2"),
        (["analyze", "connect4", "--player", "random"], "gives no values"),
        (["analyze", "connect4", "--playr", "dqn"], "--player"),
    ],
)
def test_bad_commands(refused, arguments, message):
    assert message in refused(*arguments)


def test_analyze(cli):
    view = cli("analyze", "connect4", "4 4 3", "--player", "alphabeta:depth=5", "--json").json
    assert (view["action"], view["value"], view["action_values"]["2"], len(view["line"])) == ("5", 1.0, 0.5, 5)
    assert "loss in 4" in cli("analyze", "connect4", "4", "4", "3", "--player", "alphabeta:depth=5").out
    board = "-" * 27 + "OX------XO" + "-" * 27 + " X"
    assert list(cli("analyze", "othello", board, "--json").json["action_values"]) == ["d3", "c4", "f5", "e6"]
    assert cli("analyze", "othello", "-xo" + "-" * 61 + " x; h8:+0", "--json").json["action"] == "d1"
