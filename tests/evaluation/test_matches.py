import inspect
import json
import os
import pickle

import numpy as np
import pytest
from helpers import DATA, Counting, resaved

import plyground
from plyground import PlayerError, make_game
from plyground.evaluation.playing import GameTask, play_game
from plyground.games.formats.game_files import read_games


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


def test_a_users_openings(cli, refused, tmp_path):
    for number, text in enumerate(resaved("f5 d6 c3\nf5f6 # the diagonal\n")):
        (tmp_path / "openings.txt").write_bytes(text.encode())
        cli("match", "othello", "random", "first", "--openings", "openings.txt", "--record", f"{number}.jsonl")
        openings = [json.loads(line)["opening"] for line in (tmp_path / f"{number}.jsonl").read_text().splitlines()]
        assert openings == [["f5", "d6", "c3"]] * 2 + [["f5", "f6"]] * 2
    (tmp_path / "openings.txt").write_text("f5\ne6 f4 e3 f6 g5 d6 e7 f5 c5\n")
    assert "line 2: an opening must be an unfinished game" in refused(
        "match", "othello", "random", "first", "--openings", "openings.txt"
    )
