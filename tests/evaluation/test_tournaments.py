import csv
import dataclasses
import io

import pytest
from helpers import Counting

import plyground
from plyground.cli.evaluate import csv_text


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
