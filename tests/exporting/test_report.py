import base64
import html.parser
import io
import shlex
import shutil
from pathlib import Path

import numpy as np
import own_games
import pytest
from helpers import DATA, WINDOWS, command_text
from PIL import Image

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.networks.torch.network import TorchNetwork
from plyground.evaluation.portrait import mistakes_by_phase, preferences, preferred_openings
from plyground.evaluation.portrait import own_games as games_against_itself
from plyground.experiments.runs import read_metrics, run_curves
from plyground.games.position import position_at

pytestmark = pytest.mark.slow

SMALL = {"milestones": 2, "score_games": 20}
ABOUT_A_NETWORK = [
    "Against random and alpha-beta",
    "What it thinks of each square",
    "Its preferred openings",
    "Its mistakes",
    "A game",
]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.headings, self.rows, self.text = set(), [], [], [], Path(path).read_text()
        self._open = None
        self.feed(self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open = tag
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        if self._open == "h2":
            self.headings.append(data)
        elif self._open in ("td", "th"):
            self.rows[-1].append(data)

    def row(self, first):
        return next(row for row in self.rows if row[0] == first)


def test_a_runs_page_has_every_part_loads_nothing_and_gives_evaluates_numbers(trained, cli, tmp_path):
    folder = "private/a&b run" if WINDOWS else "private/a<b>&run"
    shutil.copytree(trained.run, folder)
    found = cli("report", folder, "--games", 20, "--figures", "figures", "--json").json
    page = Page(found["path"])
    assert Path(found["path"]) == Path(folder, "report.html")
    assert page.headings == ["Learning curves", *ABOUT_A_NETWORK, "Settings"]
    assert all(address.startswith("data:") for address in page.addresses) and not page.tags & {"script", "b"}
    assert "private" not in page.text and str(tmp_path) not in page.text
    for match in plyground.evaluate("connect4", trained, games=20).results:
        row = page.row(match.opponent)
        assert [row[4], row[6], row[7]] == [f"{s:.3f}" for s in (match.score, match.score_first, match.score_second)]
    assert page.row("steps") == ["steps", "300000"]
    names = [Path(path).name for path in found["figures"]]
    assert names == ["curves.png", "squares.png", "mistakes.png", "game.png"]
    for path in found["figures"]:
        data = Path(path).read_bytes()
        assert base64.b64encode(data).decode() in page.text and Image.open(io.BytesIO(data)).width > 500


@pytest.mark.draws_curves
def test_a_run_ends_with_its_curves_and_what_to_do_next(cli):
    out = cli("train", "tictactoe", "--steps", 3000, "--out", "my run", "--set", "milestones=3").out
    assert Image.open("my run/curves.png").width > 1000
    assert all(f"plyground {words} {command_text('my run')}" in out for words in ("report", "play tictactoe human"))
    curves = run_curves(Path("my run"))
    assert [curve.title for curve in curves] == [
        "Score against alphabeta:depth=4",
        "Score against random",
        "Rating, in Elo",
    ]
    assert [point.value for point in curves[1].points] == [row["score_random"] for row in read_metrics(Path("my run"))]
    assert all(point.low <= point.value <= point.high for curve in curves for point in curve.points)
    assert all(point.high - point.low > 0.05 for point in curves[0].points)
    assert "Learned from 6,000 moves" in cli(*shlex.split(out.rpartition("plyground ")[2])).out


def test_an_experiments_page_needs_none_of_its_code(tmp_path):
    def bonus(plies):
        return plies.rewards

    options = {"steps": 2000, "seeds": 3, "games": 20, "against": "random", "out": tmp_path} | SMALL
    result = plyground.experiment("tictactoe", {"reward": [None, bonus], "epsilon": [0.1, 1]}, **options)
    page = Page(plyground.report(result, games=4))
    assert page.headings == ["The arms", "Learning curves", *ABOUT_A_NETWORK, "Settings"]
    for arm in result.arms:
        assert page.row(arm.name)[1:3] == [f"{arm.mean:.3f}", "{:.3f} to {:.3f}".format(*arm.interval)]
    assert page.row("epsilon")[1:] == ["0.1", "1", "0.1", "1"] and str(tmp_path) not in page.text

    (tmp_path / "arm-2/seed-3/result.json").unlink()  # as when it was stopped
    assert "tictactoe, 2 seeds" in Page(plyground.report(tmp_path, games=4)).text
    (tmp_path / "arm-2/seed-1/result.json").unlink()
    with pytest.raises(PlygroundError, match="no seed yet that every arm has finished"):
        plyground.report(tmp_path)


@pytest.mark.parametrize("name", ["experiment-v1", "run-v1", "run-v2", "run-v3-alphazero"])
def test_what_earlier_releases_stored_has_a_report(name, tmp_path):
    shutil.unpack_archive(DATA / f"{name}.zip", tmp_path)
    assert Page(plyground.report(tmp_path, games=2)).headings[-6:] == [*ABOUT_A_NETWORK, "Settings"]


@pytest.mark.parametrize("name", ["kalah", "breakthrough", "go:size=5"])
def test_games_of_other_kinds(name, tmp_path):
    plyground.Learner(name).save(tmp_path / "fresh.safetensors")
    page = Page(plyground.report(tmp_path / "fresh.safetensors", tmp_path / "page.html", games=2))
    assert page.headings == [*ABOUT_A_NETWORK, "Settings"] and "squares.png" in page.text


def test_bad_input_loses_nothing(refused, cli):
    Path("mine.html").write_text("<p>mine")
    Path("empty").mkdir()
    plyground.Learner(own_games.reversi(4)).save("own.safetensors")
    assert "is not a report" in refused("report", "tictactoe", "--out", "mine.html")
    assert "must end in .html" in refused("report", "tictactoe", "--out", "page.pdf")
    assert "need a folder" in refused("report", "tictactoe", "--figures", "mine.html")
    assert "neither a run nor an experiment" in refused("report", "empty")
    assert "no checkpoint at missing" in refused("report", "missing")
    assert "--game py:MODULE:NAME" in refused("report", "own.safetensors")
    assert "for tictactoe, not for connect4" in refused("report", "tictactoe", "--game", "connect4")
    assert Path("mine.html").read_text() == "<p>mine" and len(list(Path().iterdir())) == 3
    for _ in range(2):  # A report replaces an earlier one.
        assert "tictactoe-report.html" in cli("report", "tictactoe", "--games", 2).out


def test_the_shipped_othello_network_likes_corners_and_shuns_the_squares_beside_them():
    network = load_player("dqn", "othello").network
    by_square = preferences(network, games_against_itself(network, 0)).by_square
    corners, beside = by_square[::7, ::7], by_square[1::5, 1::5]
    assert corners.min() > 0.05 and beside.max() < -0.05 and np.isnan(by_square[3:5, 3:5]).all()
    openings = preferred_openings(network)
    assert {len(one.position.moves) for one in openings} == {3} and openings[0].given_up == 0


def test_connect4s_openings_count_mirror_images_once_and_start_in_the_middle():
    player = load_player("dqn", "connect4")
    openings = preferred_openings(player.network)
    assert sorted(min(one.position.moves[0], 6 - one.position.moves[0]) for one in openings) == [0, 1, 2, 3]
    values = player.analyze(player.game.start()).action_values
    assert openings[0].position.moves == (3,) and openings[0].value == values[3] > 0


def test_mistakes_are_those_that_a_plain_minimax_finds():
    game = make_game("tictactoe")
    network = TorchNetwork.fresh(game, "mlp", 8, 0)
    met = games_against_itself(network, 0)
    minimax = load_player("minimax:depth=9", game)
    phases = mistakes_by_phase(network, met)
    assert len(phases) >= 4 and sum(phase.mistakes for phase in phases) > 50
    for phase in phases:
        mistakes = []
        for row in np.flatnonzero(met.plies == phase.first_ply - 1):
            position = position_at(game, met.states[row], met.seats[row])
            exact = {action: np.sign(value) for action, value in minimax.analyze(position).action_values.items()}
            values = network.legal_values(met.states[row : row + 1]).by_action(0)
            if len(exact) > 1 and max(exact.values()) >= 0:
                mistakes.append(exact[max(values, key=values.get)] < max(exact.values()))
        assert (phase.positions, phase.mistakes, phase.unsolved) == (len(mistakes), sum(mistakes), 0)
