"""Every game in a file is read as its writer meant, or is named in a note or an error."""

import csv
import io
import json
import struct

import pytest
from helpers import DATA, random_game

from plyground import PlygroundError, make_game
from plyground.games.formats.game_files import games_in_text, read_games
from plyground.games.formats.suite_files import read_problems
from plyground.games.position import move_list, position_text

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")
START = "-" * 27 + "O*------*O" + "-" * 27
AFTER_F5 = "-" * 27 + "OX------XXX" + "-" * 26 + " O"
WIPE_OUT = "B[e6]W[f4]B[e3]W[f6]B[g5]W[d6]B[e7]W[f5]B[c5]"
TWO = ["f5 d6", "f5 f6"]


@pytest.fixture
def read(tmp_path):
    def call(text, game=OTHELLO, notes=None, name="games"):
        (tmp_path / name).write_text(text, newline="")
        stored = list(read_games(game, tmp_path / name, notes))
        opened = games_in_text(game, f"{name}.txt" if name == "games" else name, text, [])
        assert [one.final for one in opened] == [one.final for one in stored]
        return stored

    return call


def moves(stored):
    return [move_list(one.final.game, one.final.moves) for one in stored]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "note",
    ["see\ne6f4", "\nx", "a; b, c | d", 'a "b"\n\n# c\nmoves', 'as\n[Black "A"]\nor (;GM[2];B[f5])', "no #2", "moves"],
)
def test_any_cell_that_the_csv_module_writes(read, tmp_path, delimiter, ending, note):
    def table(*rows):
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter, lineterminator=ending).writerows(rows)
        return file.getvalue()

    assert moves(read(table(["moves", "notes; or, not"], ["f5 d6", note], ["f5f6", ""]))) == TWO
    assert moves(read(table(["a\nnote", "Moves"], [note, "f5d6"], [note, "f5\nf6"]))) == TWO
    (tmp_path / "suite").write_text(table(["moves", "note", "score"], ["44", note, 1], ["45", "", 2]), newline="")
    assert [problem.score for _, problem in read_problems(CONNECT4, tmp_path / "suite")] == [1, 2]


@pytest.mark.parametrize(
    "name", ["game_moves", "Game Moves", "move-sequence", "MovesPlayed", "match_moves", "Moves (a1)"]
)
def test_names_for_the_column_of_moves(read, name):
    assert moves(read(f"id,num_moves,{name}\n501,2,f5d6\n502,2,f5f6\n")) == TWO


@pytest.mark.parametrize(
    "text",
    [
        "opening,game_moves\ntiger,f5d6\nopening,f5f6",
        "moves,notes;remarks,id\nf5;d6\nf5 f6\n",
        '1. f5 d6 *\n\n[Event "?"]\n\n1. f5 f6 *',
        'Club games (1977)\n1. f5 d6\n[Event "?"]\n1. f5 f6',
        '[Event "?"]\n1. f5 d6 *\n\n1. f5 f6 *',
        '[Event "?"]\n1. f5 d6\n1. f5 f6',
        '[Event "?"] 1. f5 d6 * [Event "?"] 1.f5 f6 *',
        '[Date "1"]\n[Date "2"]\n1. f5 {a\n# b; (c\n% d\n[Event "e"]\n} 1... d6 *\nRound two\n[Event "?"]\nf5 ; {\nf6',
        "1. f5 {no\ntags} d6 *\n1. f5 (1. e6 f4 *) f6 *",
        "(;GM[2];B[fe];W[df])\n(GM[2];B[fe];W[ff])",
        "(PB[a];B[fe];W[df])(;B[f5];W[f6])",
        '(;SZ[8:8]C[see\n[Event "a"\\]];B[fe];AB[fe]PL[W];W[df])(;B[fe](;W[ff])(;AE[dd]))',
    ],
)
def test_both_games_are_read(read, text):
    assert moves(read(text)) == TWO


@pytest.mark.parametrize(
    "text",
    [
        f"{AFTER_F5};D6C3",
        f"{AFTER_F5}\n\nd6 c3\n",
        f"board,moves\n{AFTER_F5},d6c3",
        f'[FEN "{AFTER_F5}"]\n1... d6 2. c3 *',
        '[FEN "8/8/8/3ppp2/3Pp3/8/8/8 w - - 0 1"]\n1. d6 c3 *',
        "(;GM[2];AB[ed][de:fe];AW[dd];W[df];B[cc])",
        "(;GM[2]AB[ee][fe]PL[W];W[df];B[cc])",
        "(;GM[2]AB[aa][ed][de:fe]AW[dd];AE[aa];W[df];B[cc])",
    ],
)
def test_a_game_from_a_board(read, text):
    assert [position_text(one.final) for one in read(text)] == [f"{AFTER_F5} d6 c3"]


def test_names_keep_their_quotes(read):
    (one,) = read('[Black "A \\"B\\" \\\\ C"]\n[White "D "E" F"]\n1. f5 *')
    assert one.players == ('A "B" \\ C', 'D "E" F')


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (f"(;GM[Othello]RE[-64.000:r]BO[8 {START} *]B[f5]W[d6];)", "0-1"),
        ("(;GM[Othello]RE[+2.00:t]B[f5]W[d6];)", "1-0"),
        ("(;GM[Othello]RE[0.00:s]B[f5];)", "1/2-1/2"),
        ("(;GM[Othello]RE[?]B[f5]W[d6]B[resign//1.2];)", "0-1"),
        ("(;GM[Othello]B[f5]W[d6]W[Resign];)", "1-0"),
        (f"(;GM[Othello]RE[-2:t]{WIPE_OUT};)", "0-1"),
        (f"(;GM[Othello]RE[?]{WIPE_OUT};)", "1-0"),
        ("(;GM[Othello]RE[?]B[f5];)", "unfinished"),
        ("(;GM[2]RE[W+Resign];B[fe])", "0-1"),
        ("(;GM[2]RE[B+T];B[fe];W[df])", "1-0"),
        ("(;GM[2]RE[Void];B[fe])", "unfinished"),
        ('[Black "A"]\n[White "B"]\n[Result "0-1"]\n1. f5 0-1', "0-1"),
        ('[Result "64-0"]\n1. f5 d6', "1-0"),
        ('[Result "4-1"]\n1. f5', "unfinished"),
        ('[Result "1/2-1/2"]\n1. f5', "1/2-1/2"),
        ('[White "B"]\n[Black "A"]\n[Result "1-0"]\n[Termination "time forfeit"]\n1. f5 d6', "0-1"),
        ('[White "B"]\n[Black "A"]\n1. f5 d6 {White resigns} 0-1', "1-0"),
        ('[Event "?"]\n1. f5 d6 2. resigns', "0-1"),
        ('[Event "?"]\n1. f5 {White resigns too often} d6 *', "unfinished"),
    ],
)
def test_results_off_the_board(read, text, result):
    assert [one.result for one in read(text)] == [result]


def test_a_wthor_game_that_stops_early_has_its_recorded_result(tmp_path):
    (tmp_path / "a.wtb").write_bytes(struct.pack("<4xI8x3H2B60s", 1, 1, 2, 3, 0, 0, bytes([56])))
    assert [one.result for one in read_games(OTHELLO, tmp_path / "a.wtb")] == ["0-1"]


def test_an_agent_that_times_out_loses_its_episode(read):
    agents = [{"observation": {"board": [0] * 42}, "status": "TIMEOUT"}, {"status": "DONE"}]
    episode = {"configuration": {"rows": 6, "columns": 7, "inarow": 4}, "steps": [agents]}
    assert [one.result for one in read(json.dumps(episode), CONNECT4)] == ["0-1"]


SGF, PGN = "(;GM[2];B[fe])", '[Event "?"]\n1. f5 *'
RECORD = (DATA / "games-v1.jsonl").read_text().splitlines()[0]


@pytest.mark.parametrize(
    ("good", "other", "cause"),
    [
        (f"1 {SGF}", "1 (;GM[Othello]TY[10]B[g6];)", "size is '10'"),
        (SGF, f"(;GM[Othello]TY[8a]BO[8 {START} *]B[f5];)", "fewer discs"),
        (SGF, "(;GM[Amazons]B[d1-d7-g7];)", "Amazons"),
        (SGF, "(;SZ[19];B[pd])", "size is '19'"),
        (SGF, "(;GM[2]AE[dd];B[fe])", "centre"),
        (SGF, "(;GM[2];B[fe];AW[aa];W[df])", "AW changes the position after move 1"),
        (SGF, "(;GM[2];B[fe];PL[B])", "PL changes"),
        (PGN, '[Size "10"]\n1. g6 *', "size is '10'"),
        (PGN, '[Variant "Anti"]\n1. f5 *', "fewer discs"),
        (PGN, '[Event "?"]\n1. Nf3 d5 *', "not to be a game of Othello"),
        (RECORD, json.dumps(json.loads(RECORD) | {"game": "connect4"}), "not of othello"),
    ],
)
def test_a_game_of_another_kind_is_passed_over_and_counted(cli, refused, tmp_path, good, other, cause):
    (tmp_path / "all").write_text(f"{other}\n{good}\n{other}\n{good}\n")
    result = cli("review", "othello", "all", "--worst", 0, "--json")
    *notes, count = result.err.splitlines()[-3:]
    assert result.json["games"] == 2 and count == "all: read 2 of 4 games" and all(cause in note for note in notes)
    (tmp_path / "none").write_text(f"{other}\n{other}\n")
    assert cause in refused("review", "othello", "none", "--worst", 0)


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("f5d6", "f5a1", "line 2: .*move 2: a1"),
        ("moves,note\nf5,", 'f5,"open', "line 3: .*not closed"),
        (SGF, "(;GM[2];B[fe];W[d", "game 2: .*cut short"),
        (SGF, "(;GM[2];B[fe]?(;W[df])(;B[fe]))", "game 2: .*not SGF"),
        (SGF, ";GM[2];B[fe])", "game 2: .*outside"),
        (SGF, "(;GM[2];b[fe])", "game 2: .*capital"),
        (SGF, "(;GM[2];B[resign];W[fe])", "game 2: .*given up"),
        (PGN, '[Event "?"]\n1. f5 {open', "line 3: .*comment is not closed"),
        (PGN, '[Event "?"]\n1. f5 (1. e6 d6', "line 3: .*variation is not closed"),
        (PGN, '[FEN "8/8 b"]\n1. f5', "line 3: .*FEN"),
        (RECORD, RECORD.replace("1-0", "0-1"), "line 2: .*result"),
    ],
)
def test_a_bad_game_is_an_error_or_a_note(read, good, bad, cause):
    text, notes = f"{good}\n{bad}\n{good.removeprefix('moves,note')}{' {c}' * (good == PGN)}\n", []
    with pytest.raises(PlygroundError, match=cause):
        read(text)
    assert len(read(text, notes=notes)) == 2
    assert len(notes) == 2 and "passed over" in notes[0] and notes[1].endswith("read 2 of 3 games")


@pytest.mark.parametrize("text", ["#1 f5d6\nf5f6", f"Tiger f5d6c3\n{SGF}", f"{PGN}\nand e6"])
def test_text_beside_the_games_gets_a_note(read, text):
    notes = []
    assert len(read(text, notes=notes)) == 1 and notes


def wrapped(words, width, gap=" "):
    return "\n".join(gap.join(words[at : at + width]) for at in range(0, len(words), width))


@pytest.mark.parametrize("game", [OTHELLO, CONNECT4])
@pytest.mark.parametrize("gap", [" ", ""])
@pytest.mark.parametrize("width", [2, 7, 10])
def test_the_illegal_move_of_a_pasted_list_is_named(game, gap, width):
    for seed in range(10):
        words = move_list(game, random_game(game, seed)[-1].moves).replace("pass", "").split()
        if len(words) > 12 and gap:
            assert [one.final.is_over for one in games_in_text(game, "text", wrapped(words, width))] == [True]
        words[-2] = "d4" if game is OTHELLO else "9"
        with pytest.raises(PlygroundError, match=f"^move {len(words) - 1}: '?{words[-2]}"):
            list(games_in_text(game, "text", wrapped(words, width, gap), []))


@pytest.mark.parametrize(
    ("game", "text"), [(CONNECT4, "4453\n3344\n1122"), (CONNECT4, "4 4 5\n3 3 4 4\n1 2"), (OTHELLO, "f5 d6\nc4")]
)
def test_lines_that_could_be_one_game_or_several_are_refused(game, text):
    with pytest.raises(PlygroundError, match="could be one game or"):
        games_in_text(game, "text", text)
    for source, told in (("text", f"moves\n{text}"), ("games.txt", text)):
        assert len(list(games_in_text(game, source, told))) == len(text.splitlines())


@pytest.mark.parametrize(
    ("game", "text", "expected"),
    [
        (CONNECT4, "1. 4 4\n2. 5 3", ["4 4 5 3"]),
        (CONNECT4, "1212121\n3434343", ["1 2 1 2 1 2 1", "3 4 3 4 3 4 3"]),
        (OTHELLO, "My game\nf5 d6 # good\nc3 d3", ["f5 d6 c3 d3"]),
        (OTHELLO, "f5d6\nf5f6", TWO),
    ],
)
def test_pasted_lines_that_are_clear(game, text, expected):
    assert moves(games_in_text(game, "text", text)) == expected
