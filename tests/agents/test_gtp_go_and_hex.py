"""GTP at Go and Hex, at both ends. GNU Go is the referee."""

import io
import os
import shutil

import pytest
from helpers import PLYGROUND, command_text, random_game

import plyground
from plyground import load_player, make_game
from plyground.agents.protocols.gtp_server import GtpServer
from plyground.games.formats.game_files import read_games
from plyground.games.position import margin_of

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]

GNU_GO = shutil.which("gnugo", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
SPEC = f"gtp:{GNU_GO} --mode gtp --chinese-rules --capture-all-dead --level 1"
needs_gnu_go = pytest.mark.skipif(GNU_GO is None, reason="GNU Go is not installed")


def answers(name, *lines):
    game, out = make_game(name), io.StringIO()
    GtpServer(game, load_player("first", game), "test", "1").serve(io.StringIO("\n".join(lines)), out)
    return [answer.removeprefix("= ") for answer in out.getvalue().split("\n\n")[:-1]]


@needs_gnu_go
def test_gnu_go_has_our_stones_and_legal_moves():
    game = make_game("go")
    engine = load_player(SPEC, game)
    positions = random_game(game, 0)[:-1]
    set_up = game.position(positions[60].board(), 1, [0, 0, 0])
    for position in [*positions[::7], set_up]:
        engine.show(position)
        for colour, stone in (("black", 1), ("white", -1)):
            ours = {name for name, cell in zip(game.square_names, position.board().flat, strict=True) if cell == stone}
            assert set(engine.command(f"list_stones {colour}").lower().split()) == ours
        legal = engine.command(f"all_legal {'bw'[position.to_move]}").lower().split()
        assert sorted(map(game.parse_action, legal)) == position.legal_actions()[:-1]
    engine.close()


@needs_gnu_go
def test_gnu_go_beats_random_play_by_the_margin_that_it_counts(tmp_path):
    game = make_game("go:size=5,komi=2")
    assert plyground.match(game, SPEC, "random", 4, record=tmp_path / "games").score == 1
    engine = load_player(SPEC, game)
    assert float(engine.command("get_komi")) == 2
    final = game.parse("c5 d5 c4 d4 c3 d3 c2 d2 c1 d1 pass pass")
    engine.show(final)
    assert float(engine.command("final_score").removeprefix("B+")) == margin_of(final) == 3
    assert len(list(read_games(game, tmp_path / "games"))) == 4
    engine.close()


@needs_gnu_go
def test_a_fixed_handicap_is_gnu_gos():
    engine = load_player(SPEC, "go")
    for count in range(2, 10):
        engine.command("clear_board")
        theirs = engine.command(f"fixed_handicap {count}").lower()
        assert set(answers("go", f"fixed_handicap {count}")[0].split()) == set(theirs.split())
    engine.close()


def test_the_server_follows_a_controller_of_go():
    script = [
        ("boardsize 19", "? unacceptable size"),
        ("komi 0.5", ""),
        ("set_free_handicap c3 c3", "? bad vertex list"),
        ("set_free_handicap c3 g7", ""),
        ("fixed_handicap 2", "? board not empty"),
        ("play black E5", ""),
        ("play white e5", "? illegal move"),
        ("final_score", "B+80.5"),
        ("play white pass", ""),
        ("play black pass", ""),
        ("genmove white", "pass"),
        ("play white b9", ""),
        ("genmove white", "a9"),
        ("final_score", "B+0.5"),
        ("clear_board", ""),
        ("final_score", "W+0.5"),
    ]
    assert answers("go", *(line for line, _ in script)) == [answer for _, answer in script]


def test_the_server_follows_a_controller_of_hex():
    down = [f"play black a{row}" for row in range(1, 12)]
    lines = ["boardsize 11 11", "play b b1", "play w swap-pieces", "play b a2", "undo", "undo", "undo", *down]
    said = answers("hex:swap=true", *lines, "final_score", "genmove white")
    assert said == ["", "", "", "? illegal move", "", "", "? cannot undo", *[""] * 11, "B+", "resign"]


def test_our_client_plays_through_a_swap_on_a_server_that_has_none(refused):
    game = make_game("hex:swap=true")
    engine = load_player(f"gtp:{command_text(*PLYGROUND)} gtp first --game hex", game)
    assert [game.action_name(engine.act(game.parse(moves))) for moves in ("a2 swap a1", "a2", "a1 swap")] == [
        "c1",
        "a1",
        "b1",
    ]
    engine.close()
    assert "GTP is for go, hex and othello" in refused("gtp", "first", "--game", "connect4")
