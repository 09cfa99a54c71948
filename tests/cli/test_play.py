import io

import pytest
from helpers import MUST_PASS
from rich.console import Console

from plyground import make_game
from plyground.games.drawing.terminal import show


@pytest.fixture
def play(cli, monkeypatch):
    def call(typed, *arguments, **options):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli(*arguments, **options)

    return call


def test_a_person_against_a_bot(play):
    out = play("9\nxyz\n\nundo\nhint\n3\nUNDO\n7\n7\n7\n7\n", "play", "connect4", "human", "first").out
    assert "'9' is not a move" in out and "nothing to undo" in out and "Hint: 4 (" in out
    assert out.endswith("Red (X) wins\n\nMoves: 7 1 7 1 7 1 7\n") and "\x1b" not in out


@pytest.mark.parametrize("typed", ["F5\n", "f5\nquit\nd6\n"])
def test_leaving(play, typed):
    assert play(typed, "play", "othello", "human", "human").out.endswith("Moves: f5\n")


def test_the_default_opponent_is_the_shipped_network(play):
    assert "O plays b2" in play("a1\n", "play", "tictactoe").out


def test_a_pass_is_announced(play):
    assert (
        "Black has no move, and passes." in play("", "play", "othello", "human", "human", "--position", MUST_PASS).out
    )


def test_two_perfect_bots_draw(play):
    assert "\nDraw\n" in play("", "play", "tictactoe", "solver", "solver").out


def test_a_person_in_a_match(play):
    assert (
        play("7\n" * 8, "match", "connect4", "human", "first", "--games", 2, "--opening-plies", 0, "--json").json[
            "wins"
        ]
        == 1
    )
    assert "left the game" in play("", "match", "connect4", "human", "first", status=2).err


def test_a_terminal_gets_colour_and_legal_moves():
    console = Console(file=io.StringIO(), force_terminal=True, color_system="256", no_color=False)
    show(make_game("othello").parse("f5"), console)
    assert "\x1b[" in console.file.getvalue() and console.file.getvalue().count("+") == 3
