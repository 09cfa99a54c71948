"""Plyground from a notebook: results that show themselves, advice in Python's terms, and the course project."""

import ast
import dataclasses
import io
import json
import re
from pathlib import Path

import gymnasium
import pytest
import torch
from helpers import ROOT
from PIL import Image

import plyground
from plyground import PlygroundError, make_game

GAME = make_game("connect4")
SMALL = {"steps": 500, "milestones": 1, "score_games": 2, "score_against": "random"}


def cells_of(result):
    return re.findall(r"<td[^>]*>(.*?)</td>", result._repr_html_())


@pytest.mark.slow
@pytest.mark.draws_curves
def test_the_course_project_runs_from_start_to_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, shown = {}, []
    for cell in json.loads((ROOT / "examples/course_project.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), "cell", "exec"), names)
            if isinstance(last, ast.Expr):
                shown.append(eval(ast.unparse(last), names))
            else:
                exec(ast.unparse(last), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names |= {"STEPS": 600, "SEEDS": 1, "GAMES": 4, "JOBS": 1}
    kinds = "Position TrainResult Evaluation Experiment Experiment Tournament Drawing Review Report Report"
    assert [type(one).__name__ for one in shown] == kinds.split()
    pages = [one._repr_html_() for one in shown[1:]]
    assert ["<img" in page for page in pages] == [True, False, True, True, True, True, False, True, True]
    assert "double=True" in pages[2] and "--" not in re.sub("<img[^>]*>", "", pages[2])
    assert Path("runs/course/figures/squares.png").exists()


def test_results_show_as_tables_and_a_name_stays_text():
    class Named:
        name = "<b>&"

        def act(self, position):
            return position.legal_actions()[0]

    match = plyground.match(GAME, "random", Named(), 10)
    assert cells_of(match)[:5] == [
        "&lt;b&gt;&amp;",
        *map(str, (match.wins, match.draws, match.losses)),
        f"{match.score:.3f}",
    ]
    view = plyground.load_player("alphabeta:depth=2", GAME).analyze(GAME.parse("121212"))
    assert cells_of(view)[:2] == ["0", "win in 1"]
    assert cells_of(plyground.check(GAME, 5))[:2] == ["connect4", "5"]


@pytest.mark.slow
def test_a_runs_result_is_a_player_and_a_path(trained, tmp_path):
    position = GAME.parse("12121")
    assert isinstance(trained, plyground.Player) and trained.act(position) == trained.analyze(position).action == 0
    assert list(dataclasses.asdict(trained)) == ["checkpoint", "steps", "seconds", "run", "seed"]
    assert plyground.match(GAME, trained, "random", 10) == plyground.match(GAME, trained.checkpoint, "random", 10)
    assert plyground.act(GAME, trained, [position]).tolist() == [0]
    assert gymnasium.make("plyground/Connect4-v1", opponent=trained, seat="second").reset(seed=0)[0].sum() == 1
    run = plyground.train(GAME, out=tmp_path, init=trained, opponent=trained, **SMALL | {"score_against": trained})
    assert plyground.train(GAME, resume=run, steps=700).steps == 700


@pytest.mark.slow
def test_a_result_brings_the_users_network_with_it(tmp_path):
    def network():
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(84, 1))

    run = plyground.train(GAME, network=network, out=tmp_path, **SMALL)
    named = plyground.match(GAME, run.checkpoint, "random", 10, network=network)
    assert plyground.match(GAME, run, "random", 10) == named and run.act(GAME.parse("121212")) == 0
    assert plyground.load_network(run)[1].in_features == 84


@pytest.mark.slow
def test_advice_is_in_the_callers_terms(trained, refused):
    assert "continue it with --resume, or choose another --out" in refused("train", "connect4", "--out", trained.run)
    with pytest.raises(PlygroundError, match="continue it with resume=, or choose another out="):
        plyground.train(GAME, out=trained.run)
    with pytest.raises(PlygroundError, match="use algorithm='alphazero'"):
        plyground.train(GAME, network="resnet")


def test_only_the_command_line_names_a_flag_unasked():
    """Any other message goes through core/advice.py."""
    for folder in ("core", "games", "agents", "envs", "evaluation", "training", "experiments", "exporting"):
        for path in (ROOT / folder).rglob("*.py"):
            tree = ast.parse(path.read_text())
            asked = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func) == "in_callers_terms"]
            asked += [n for n in ast.walk(tree) if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)]
            allowed = {id(inner) for node in asked for inner in ast.walk(node)}
            texts = [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in allowed]
            flags = [text for text in texts if isinstance(text, str) and re.search(r" --[a-z]", text)]
            assert all("never on --threads" in text for text in flags), (path, flags)


@pytest.mark.slow
def test_review_and_draw_give_what_their_commands_do(cli):
    moves = "4 4 5 5 1 1 3 7 6"
    position = GAME.parse(moves)
    printed = cli("review", "connect4", *moves.split(), "--player", "alphabeta:depth=4", "--json").json
    for given in (moves, position, position.moves, [moves]):
        found = plyground.review(GAME, given, player="alphabeta:depth=4")
        assert json.loads(json.dumps(dataclasses.asdict(found))) == printed
    assert cells_of(found)[0] == str(printed["reviews"][0]["worst"][0]["ply"])
    assert plyground.review(GAME, ["44", position], worst=0).games == 2

    cli("draw", "connect4", *moves.split(), "--out", "command.gif")
    assert plyground.draw(GAME, position).data == Path("command.gif").read_bytes()
    still = plyground.draw(GAME, moves, ply=3, player=plyground.load_player("dqn", GAME))
    assert (still.path, still.frames, Image.open(io.BytesIO(still.data)).format) == (None, 1, "PNG")
    assert plyground.draw(GAME, moves, "mine.svg").data == Path("mine.svg").read_bytes()
    with pytest.raises(PlygroundError, match="replace it with force=True"):
        plyground.draw(GAME, moves, "mine.svg")
    with pytest.raises(PlygroundError, match="a position of tictactoe"):
        plyground.review(GAME, make_game("tictactoe").start())
