from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import random_game, resaved
from PIL import Image, ImageSequence

import plyground
from plyground.games.position import position_text
from plyground.games.registry import FURTHER_GAMES, GAMES

SVG = "{http://www.w3.org/2000/svg}"


def texts(path):
    return [node.text for node in ElementTree.parse(path).iter(f"{SVG}text")]


def pixels(image):
    return np.asarray(image.convert("RGB"), float)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*GAMES, *FURTHER_GAMES])
def test_every_game_is_drawn_in_every_form(cli, name):
    moves = position_text(random_game(plyground.make_game(name), 0)[2])
    assert cli("draw", name, moves, "--out", "a.gif", "--delay", 0.25, "--json").json["frames"] == 3
    cli("draw", name, moves, "--out", "a.png")
    cli("draw", name, moves, "--out", "a.svg")
    with Image.open("a.gif") as film, Image.open("a.png") as last:
        frames = [(frame.info["duration"], pixels(frame)) for frame in ImageSequence.Iterator(film)]
        assert [duration for duration, _ in frames] == [250] * 2 + [3000]
        errors = [abs(frame - pixels(last)).mean() for _, frame in frames]
        assert errors[-1] == min(errors) < 3
        root = ElementTree.parse("a.svg").getroot()
        assert (int(root.get("width")), int(root.get("height"))) == last.size
    assert texts("a.svg")[-1].startswith(f"Move 2: {moves.split()[-1]}. ")


def test_a_position_shows_its_pieces_and_a_players_values(cli):
    cli("draw", "othello", "f5", "d6", "c3", "d3", "--ply", 3, "--player", "dqn", "--out", "a.svg")
    position = plyground.make_game("othello").parse("f5 d6 c3")
    fills = [node.get("fill") for node in ElementTree.parse("a.svg").iter(f"{SVG}circle")]
    assert (fills.count("#17181a"), fills.count("#fafaf7")) == (5, 2)
    view = plyground.load_player("dqn", "othello").analyze(position)
    shown = [float(text) for text in texts("a.svg")[16:-3]]
    assert sorted(shown) == pytest.approx(sorted(view.action_values.values()), abs=0.0051)
    assert texts("a.svg")[-3:-1] == ["Values by dqn", "Move 3: c3. White to move, discs 5-2"]
    assert texts("a.svg")[-1].startswith(f"Prefers {position.game.action_name(view.action)} (")


def test_a_finished_game_with_values_keeps_its_size(cli):
    cli("draw", "tictactoe", "a1 b1 a2 b2 a3", "--player", "dqn", "--out", "a.gif")
    cli("draw", "tictactoe", "--player", "dqn", "--out", "start.png")
    with Image.open("a.gif") as film, Image.open("start.png") as start:
        assert (film.n_frames, film.size) == (6, start.size)


def test_a_game_is_taken_from_a_file_and_its_names_stay_text(cli, tmp_path):
    (tmp_path / "a.pgn").write_text('[Black "<script>&Zoë\x01"]\n1. f5 d6\n\n[Black "C"]\n1. e6 f4 2. e3 *\n', "utf-8")
    assert "--number" in cli("draw", "othello", "a.pgn", "--out", "a.svg").err
    assert texts("a.svg")[-2].startswith("<script>&Zoë")
    assert not cli("draw", "othello", "a.pgn", "--number", 2, "--out", "a.svg", "--force").err
    assert texts("a.svg")[-1].startswith("Move 3: e3")
    for text in resaved("f5 d6\ne6 f4 e3\n"):
        (tmp_path / "a.txt").write_bytes(text.encode())
        cli("draw", "othello", "a.txt", "--number", 2, "--out", "a.svg", "--force")
        assert texts("a.svg")[-1].startswith("Move 3: e3")


@pytest.mark.parametrize(
    "words, cause",
    [
        ("f5 --out a.jpg", "must end in .gif"),
        ("f5 a1 --out a.gif", "move 2: a1 is illegal"),
        ("f5 --out nowhere/a.gif", "folder does not exist"),
        ("games.pgn --out a.gif", "games.pgn"),
        ("f5 --number 2 --out a.gif", "there is no game 2"),
        ("f5 --ply 2 --out a.png", "ply must be"),
        ("f5 --delay 1 --out a.png", "--delay is for an animation"),
        ("f5 --delay 0 --out a.gif", "delay must be"),
        ("f5 --player random --out a.png", "gives no values"),
        ("f5 --network py:a:B --out a.png", "--player"),
        ("f5 --out mine.png", "--force"),
        ("f5 --out mine.png --force", "is not a picture"),
    ],
)
def test_bad_input_writes_nothing(refused, tmp_path, words, cause):
    (tmp_path / "mine.png").write_text("notes")
    assert cause in refused("draw", "othello", *words.split())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.png", "notes")]
