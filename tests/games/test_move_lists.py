"""Printed move numbers bind, in pasted text and in files. test_html_export.py holds the page to the same cases."""

import functools

import pytest
from helpers import random_game, resaved
from move_list_cases import CASES, check_cases, in_columns, numbered_turns, reading

from plyground import PlygroundError, make_game
from plyground.evaluation.playing import make_openings
from plyground.games.formats.game_files import games_in_text, read_games
from plyground.games.notation import Notation
from plyground.games.position import position_text

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def in_file(tmp_path):
    def read(game, text):
        (tmp_path / "games.txt").write_text(text, "utf-8", newline="")
        return list(read_games(game, tmp_path / "games.txt"))

    return read


@pytest.mark.parametrize("name", [name if name in ("connect4", "othello") else slow(name) for name in CASES])
def test_the_shared_cases(name):
    check_cases(CASES[name], functools.partial(reading, make_game(name)))


@pytest.mark.parametrize("name", ["connect4", "othello", *map(slow, ["gomoku", "checkers", "breakthrough", "kalah"])])
@pytest.mark.parametrize("size", [1, 2])
def test_numbers_bind_in_any_layout(in_file, name, size):
    game = make_game(name)
    for columns in (1, 2, 3):
        words = position_text(random_game(game, columns)[-1]).split()[:25]
        turns = numbered_turns(words, size)
        text = in_columns(turns, columns) + "\n"
        for saved in (text, *resaved(text)):
            for games in (in_file(game, saved), games_in_text(game, "text", saved)):
                assert [position_text(one.final).split() for one in games] == [words]
        assert [position_text(one.final).split() for one in in_file(game, f"{text}\n{text}")] == [words] * 2
        for left_out in (1, 2):
            text = in_columns(turns[:left_out] + turns[left_out + 1 :], columns)
            for read in (in_file, lambda game, text: list(games_in_text(game, "text", text))):
                with pytest.raises(PlygroundError, match=f"go from {left_out} to {left_out + 2}"):
                    read(game, text)


@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("1. 4 4 2. 5\n1. 3 3\n4453\n", ["4 4 5", "3 3", "4 4 5 3"]),
        ("1. 4 4 2. 5\n3 3. 1\n2\n1-0\n44\n", ["4 4 5 3 1 2", "4 4"]),
        ("1.\n4\n4\n2.\n5\n3\n", ["4 4 5 3"]),
        ("4453.\n334.\n", ["4 4 5 3", "3 3 4"]),
        ("moves\n1 4\n2 4\n", ["1 4", "2 4"]),
        ("when,moves\n10:30,44\n11:15,53\n", ["4 4", "5 3"]),
    ],
)
def test_a_files_numbered_lists_end_where_the_next_game_starts(in_file, text, games):
    assert [position_text(one.final) for one in in_file(CONNECT4, text)] == games


@pytest.mark.parametrize("text", ["1 4 4\n2 5 3\n", "1. 4453\n2. 3344\n", "2. 5 3\n3. 1 1\n"])
def test_numbered_lines_of_a_file_are_never_games(in_file, text):
    with pytest.raises(PlygroundError, match="move numbers"):
        in_file(CONNECT4, text)


def test_numbered_lines_are_one_opening(tmp_path):
    (tmp_path / "openings.txt").write_text("1. 4 4\n2. 5 3\n1. 3\n")
    assert make_openings(CONNECT4, None, tmp_path / "openings.txt").listed == ("4 4 5 3", "3")


def test_a_list_from_a_board_may_start_at_any_number(in_file):
    board = "-" * 27 + "OX------XXX" + "-" * 26 + " O"
    (one,) = in_file(OTHELLO, f"{board}\n7... d6\n8. c3 d3\n")
    assert position_text(one.final) == f"{board} d6 c3 d3"
    with pytest.raises(PlygroundError, match="go from 7 to 9"):
        OTHELLO.parse(f"{board} 7... d6 9. c3 d3")


def test_pgn_may_be_in_columns_and_its_errors_quote_it(in_file):
    (one,) = in_file(OTHELLO, '[Event "?"]\n1. F5 D6   3. C4\n2. C3 D3\n')
    assert position_text(one.final) == "f5 d6 c3 d3 c4"
    with pytest.raises(PlygroundError, match="move 2: A1 is illegal"):
        in_file(OTHELLO, '[Event "?"]\n1. F5 D6 2. A1 Resigns')


def test_the_result_of_a_list_in_columns_follows_its_last_move(in_file):
    assert [one.result for one in in_file(CONNECT4, "1. 4 4    3. 1 0-1\n2. 5 3\n")] == ["0-1"]


@pytest.mark.slow
def test_the_steps_of_one_turn_may_share_a_number():
    game = make_game("checkers")
    opening = "1. 9-13 23-18 2. 6-9 27-23 3. 10-15 18-14"
    chained = game.parse(f"{opening} 4. 9x18x27 32x23.")
    assert game.parse(f"{opening} 4. 9x18 18x27 32x23") == chained
    with pytest.raises(PlygroundError, match=r"^move 4: 9X18X25 is illegal"):
        game.parse(f"{opening} 4. 9X18X25")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("1. Up 0   3. 1-0\n2. (3, 4) 2", ["Up", "0", "(3, 4)", "2", "1-0"]),
        ("up; 0; 2.", ["up", "0", "2"]),
        ("1. up 0 2. 0 2. 0-1", ["up", "0", "0", "2"]),
    ],
)
def test_numbers_bind_among_moves_with_names_of_their_own(typed, words):
    reader = Notation("own", ["up", "0", "2", "(3, 4)", "1-0"], (), 100, (3, 3), {}).reader
    assert reader.read(typed).words == words
