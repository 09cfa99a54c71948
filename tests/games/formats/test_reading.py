"""Move lists and tables are read as their authors meant, or refused."""

import pytest
from helpers import random_game, resaved
from hypothesis import given
from hypothesis import strategies as st

from plyground import PlygroundError, make_game
from plyground.games.formats.game_files import read_games
from plyground.games.position import move_list

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


@pytest.fixture
def games_in(tmp_path):
    def read(game, text):
        (tmp_path / "games.txt").write_bytes(text.encode())
        return [move_list(game, one.final.moves).replace(" ", "") for one in read_games(game, tmp_path / "games.txt")]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "44 53",
        "4-4 5-3",
        "4 4, 5 3",
        "1. 4453",
        "1. 44 2. 53",
        "4 4\n5 3",
        "4,4,5,3,,,",
        "1) 4,4 2) 5,3",
    ],
)
def test_regular_column_lists_are_read(text):
    assert CONNECT4.parse(text).moves == (3, 3, 4, 2)


@pytest.mark.parametrize(
    "text",
    [
        *("4453 -2", "4453 2", "1,4453", "4453,12", "4453 +2", "4 4 5 3 -2", "4 4 5 3,2", "1,4 4 5 3", "4 4 5 3\t2"),
        *(
            "1. 4 4 3. 5 3",
            "1.",
            "4 4 1. 5 3",
            "1. 4 4 2.",
            "1. 4 4 2. 5 3 2",
            "1 4 4\n2 5 3",
            "4 4 5 3 1/2",
            "4453 (2)",
        ),
        *("4,4,5,3,,2", "-----", "...", "4453\n44352"),
    ],
)
def test_a_number_beside_a_column_list_never_joins_it(text):
    with pytest.raises(PlygroundError):
        CONNECT4.parse(text)


@given(st.integers(0, 2**32), st.integers(-21, 21), st.sampled_from([" ", ",", "\t", ";", ", "]), st.booleans())
def test_a_score_or_an_id_beside_any_packed_list_is_refused(seed, number, gap, first):
    moves = move_list(CONNECT4, random_game(CONNECT4, seed)[6].moves).replace(" ", "")
    with pytest.raises(PlygroundError):
        CONNECT4.parse(f"{number}{gap}{moves}" if first else f"{moves}{gap}{number}")


def test_moves_after_a_board_lines_semicolon_are_not_dropped():
    board = "-" * 27 + "OX------XO" + "-" * 27
    for tail in (" X; f5 d6", " X;F5D6", " Xf5d6", " Black to move, 1. f5 d6", " X; 1. f5 d6;"):
        assert OTHELLO.parse(board + tail).moves == OTHELLO.parse("f5 d6").moves
    with pytest.raises(PlygroundError, match="is not a move"):
        OTHELLO.parse(f"{board} X; f5 d6; C3:+2")


@pytest.mark.parametrize(
    "text",
    [
        "id,moves\n1,4453\n2,3344\n",
        "Moves;Score\n4453;-2\n3344;1\n",
        "id moves\n1 4453\n2 3344\n",
        ',moves,note\n0,"4,4,5,3","good, short"\n1,3 3 4 4,\n',
        "#\tname\tmoves\n#1\tGame #7\t4453\n#2\t#N/A\t3344\n",
        "| id | moves |\n|---|---|\n| 1 | 4453 |\n| 2 | 3344 |\n",
        "Best moves\n==========\n4453\n- - - - -\n***\n3344 % mine\n".replace("- - - - -", "-----"),
        "Openings of 2026,,\nmoves,,\n4453,,\n3344,,\n",
    ],
)
def test_a_table_is_read_by_its_header_and_decoration_is_no_game(games_in, text):
    for saved in (text, *resaved(text)):
        assert games_in(CONNECT4, saved) == ["4453", "3344"]


@pytest.mark.parametrize(
    ("game", "text", "line"),
    [
        (CONNECT4, "4453 -2\n44352 3\n", 1),
        (CONNECT4, "number,line\n1,4453\n", 2),
        (CONNECT4, "id,moves\n1,\n2,3344\n", 2),
        (CONNECT4, "id,moves\n1,4,4,5,3\n", 2),
        (CONNECT4, "4453\n#N/A\n3344\n", 2),
        (CONNECT4, "#VALUE!\n3344\n", 1),
        (CONNECT4, "moves,id\n########,1\n3344,2\n", 2),
        (CONNECT4, "first game: 4453\n3344\n", 1),
        (CONNECT4, "ddeh\n3344\n", 1),
        (OTHELLO, "Tiger f5d6c3d3c4\nf5f6\n", 1),
        (OTHELLO, "--------\n" * 3 + "---OX---\n---XO---\n" + "--------\n" * 3 + "f5\n", 1),
        (OTHELLO, "OOOXXXOO\nf5\n", 1),
    ],
)
def test_no_line_of_data_is_passed_over(games_in, game, text, line):
    with pytest.raises(PlygroundError, match=f"line {line}:"):
        games_in(game, text)


def test_openings_come_from_a_table_or_from_under_a_rule(cli, tmp_path):
    for text in ("My openings\n-----------\nf5d6c3\nf5f6e6\n", "name,opening\ntiger,f5d6c3\ndiagonal,f5f6e6\n"):
        (tmp_path / "openings").write_text(text)
        assert cli("match", "othello", "first", "random", "--openings", "openings", "--json").json["games"] == 4
