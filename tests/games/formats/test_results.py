"""Who won a stored game, and which files hold games at all."""

import logging
import math
from pathlib import Path

import pytest

from plyground import PlygroundError, make_game
from plyground.games.formats.game_files import games_in_text, read_files
from plyground.games.formats.suite_files import read_problems

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")
WIPE_OUT = "e6 f4 e3 f6 g5 d6 e7 f5 c5"  # Black has every disc.
LOST_ON_TIME = "(;GM[Othello]RE[-2:t]B[e6]W[f4]B[e3]W[f6]B[g5]W[d6]B[e7]W[f5]B[c5];)"
FIRST_WINS, SECOND_WINS = "1212121", "12121232"
PASSED_OUT = ";B[ee];W[];B[])"  # Black has the whole board.


def results(game, text, notes=None):
    return [one.result for one in games_in_text(game, "games.txt", text, notes)]


@pytest.mark.parametrize(
    ("name", "text", "result"),
    [
        ("go", f"(;SZ[9]RE[W+3.5]{PASSED_OUT}", "0-1"),
        ("go", f"(;SZ[9]RE[White wins by resignation]{PASSED_OUT}", "0-1"),
        ("go", f"(;SZ[9]RE[0]{PASSED_OUT}", "1/2-1/2"),
        ("go", "moves,result\ne5 pass pass,W+R", "0-1"),
        ("go", "moves,result\ne5 pass pass,", "unfinished"),
        ("go", "e5 pass pass", "1-0"),
        ("othello", LOST_ON_TIME, "0-1"),
        ("othello", LOST_ON_TIME.replace("-2:t", "W+2"), "0-1"),
        ("othello", f'[Result "0-1"]\n1. {WIPE_OUT}', "0-1"),
        ("othello", f'[Result "1/2-1/2"]\n1. {WIPE_OUT}', "1/2-1/2"),
        ("othello", f'[White "B"]\n[Black "A"]\n[Result "0-1"]\n1. {WIPE_OUT}', "1-0"),
        ("othello", f"{WIPE_OUT} 0-1", "0-1"),
        ("othello", f"Winner;Moves\nWHITE;{WIPE_OUT}", "0-1"),
        ("othello", "black,white,winner,moves\nAnn,Bo,Bo,f5", "0-1"),
        ("connect4", "4453 1\u20130", "1-0"),
        ("connect4", "game,result\n4453,-1", "0-1"),
        ("connect4", "move1,move2,move3,winner\n4,4,,2", "0-1"),
    ],
)
def test_a_stated_result_beats_the_boards(name, text, result):
    assert results(make_game(name), text) == [result]


@pytest.mark.parametrize("fact", ["", "KM[0.5]", "RE[]", "RE[?]", "RE[Void]"])
def test_a_game_of_go_that_states_no_result_has_none(fact):
    notes = []
    (one,) = games_in_text(make_game("go"), "a.sgf", f"(;SZ[9]{fact}{PASSED_OUT}", notes)
    assert one.final.is_over and math.isnan(one.lead) and one.verdict == "No result"
    assert len(notes) == 1 and "states no result" in notes[0]


@pytest.mark.parametrize("column", ["result", "Winner", "game_result", "Outcome"])
@pytest.mark.parametrize(
    "values",
    [
        ("1-0", "0-1", "1/2-1/2"),
        ("1 : 0", "0 : 1", "\u00bd-\u00bd"),
        ("1", "-1", "0"),
        ("1.0", "2.0", "0.0"),
        ("1", "0", "0.5"),
        ("0", "1", "-1"),
        ("Win", "Loss", "Draw"),
        ("Red", "Yellow wins", "tie"),
        ("yellow", "red", "draw"),
        ("X", "O", "D"),
        ("Player 1", "P2", "draw"),
        ("+12", "-3", "0"),
    ],
)
def test_a_tables_results_are_read_by_the_code_that_fits_its_finished_games(column, values):
    first, second, draw = values
    rows = [("44", first), ("45", second), ("46", draw), ("47", ""), (FIRST_WINS, first), (SECOND_WINS, second)]
    notes = []
    found = results(CONNECT4, "\n".join(",".join(row) for row in [("moves", column), *rows]), notes)
    assert found == ["1-0", "0-1", "1/2-1/2", "unfinished", "1-0", "0-1"] and not notes


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (f"{FIRST_WINS},win\n{SECOND_WINS},win\n44,win", ["1-0", "0-1", "unfinished"]),
        ("44,1\n45,0", ["unfinished", "unfinished"]),
        (f"44,timeout\n{FIRST_WINS},normal", ["unfinished", "1-0"]),
    ],
)
def test_results_that_do_not_tell_who_won_are_not_used(rows, expected):
    notes = []
    assert results(CONNECT4, f"moves,result\n{rows}", notes) == expected
    assert len(notes) == 1 and "do not tell who won" in notes[0]


def test_a_long_table_that_is_sorted_by_its_results():
    text = "moves,result\n" + f"{FIRST_WINS},1\n" * 1100 + f"44,0\n{SECOND_WINS},0\n{SECOND_WINS},1"
    assert results(CONNECT4, text)[-4:] == ["1-0", "0-1", "0-1", "1-0"]


def test_a_picture_has_the_stated_result_only_at_the_games_end(cli, tmp_path):
    def drawn(*options):
        cli("draw", "othello", "a.ggf", "--out", "a.svg", "--force", *options)
        return (tmp_path / "a.svg").read_text()

    (tmp_path / "a.ggf").write_text(LOST_ON_TIME)
    assert "White wins, as recorded, discs 13-0" in drawn() and "Black wins" not in drawn()
    assert "wins" not in drawn("--ply", 8)


CELLS = ",".join(["0"] * 31 + ["2"] + ["0"] * 6 + ["1", "0", "0", "0"])  # after 44
NUMBERED = ",".join(f"cell_{cell}" for cell in range(42))
ROWS_AS_LETTERS = ",".join(f"{row}{column}" for row in "abcdef" for column in range(1, 8))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("connect4", f"{NUMBERED},move\n{CELLS},3"),
        ("connect4", f"{NUMBERED},moves\n{CELLS},2"),
        ("connect4", f"{NUMBERED},winner\n{CELLS},1"),
        ("connect4", f"{ROWS_AS_LETTERS},best move\n{CELLS},3"),
        ("connect4", f'board,move\n"[{CELLS}]",3'),
        ("connect4", f"{CELLS},1"),
        ("connect4", f'{{"board": [{CELLS}], "move": 3}}'),
        ("tictactoe", "a1,b1,c1,a2,b2,c2,a3,b3,c3,move\nx,,,,o,,,,,c3"),
        ("othello", f"board,move\n{'-' * 27}OX------XO{'-' * 27},f5"),
        ("othello", ";".join(map(str, range(64))) + ";move\n" + "0;" * 64 + "f5"),
    ],
)
def test_boards_are_not_games(name, text):
    with pytest.raises(PlygroundError, match="boards, not games"):
        results(make_game(name), text)


def test_a_table_may_have_the_board_that_its_moves_lead_to():
    (one,) = games_in_text(CONNECT4, "a.csv", f"{NUMBERED},moves\n{CELLS},44")
    assert one.final == CONNECT4.parse("44")


def test_no_header_and_no_other_column_is_played_as_moves(tmp_path):
    def problems(game, text):
        (tmp_path / "suite").write_text(text)
        return [(game.parse(one.position), one.score) for _, one in read_problems(game, tmp_path / "suite")]

    assert problems(CONNECT4, f"{ROWS_AS_LETTERS},result,id\n{CELLS},loss,7") == [(CONNECT4.parse("44"), -1)]
    with pytest.raises(PlygroundError, match="header"):
        problems(CONNECT4, "a1,b1,c1,score\n0,0,0,1")
    with pytest.raises(PlygroundError, match="header"):
        problems(make_game("tictactoe"), "a1,b1,c1,a2,b2,c2,a3,b3,c3,v\nx,,,,o,,,,,0")
    for text in ("round,played,result\n1,4453,1", "game,ply,move\n1,1,4\n1,2,5"):
        with pytest.raises(PlygroundError, match="all the moves of a game"):
            results(CONNECT4, text)


@pytest.mark.parametrize(
    "head", ["Club games, results", "Games that we played on the big board at the club last night", "opening|state"]
)
def test_titles_and_headers_that_only_mention_boards_or_results(head):
    assert [one.final for one in games_in_text(CONNECT4, "a.txt", f"{head}\n4,4,5")] == [CONNECT4.parse("445")]


UNUSABLE = {
    "empty": b"",
    "small.sgf": b"(;GM[2]SZ[6];B[ed])",
    "illegal.txt": b"f5 a1",
    "picture.png": b"\x89PNG\0",
    "cut.wtb": b"\0",
    "episode.json": b'{"configuration": {"rows": 6, "columns": 7, "inarow": 4}, "steps": []}',
}


def test_a_file_with_no_usable_game_does_not_stop_the_others(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for name, data in (UNUSABLE | {"good": b"f5 d6", "mixed": b"f5 a1\nf5 d6"}).items():
        Path(name).write_bytes(data)
    unusable, good = list(map(Path, UNUSABLE)), Path("good")
    with caplog.at_level(logging.WARNING, "plyground"):
        assert [one.file for one in read_files(OTHELLO, [*unusable[:2], good, *unusable[2:], good])] == ["good"] * 2
    assert [name in note for name, note in zip(UNUSABLE, caplog.messages, strict=True)] == [True] * len(UNUSABLE)
    for paths, cause in [(unusable, "none of the 6 files"), ([good, Path("mixed")], "a1"), ([good, Path("x")], "x")]:
        with pytest.raises(PlygroundError, match=cause):
            list(read_files(OTHELLO, paths))
