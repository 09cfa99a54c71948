"""Move lists and files of the games whose moves are not single squares of a small board."""

import pytest
from helpers import random_game, resaved

from plyground import PlygroundError, make_game
from plyground.games.formats.game_files import games_in_text, read_games
from plyground.games.notation import Notation
from plyground.games.position import position_text

pytestmark = pytest.mark.slow

WIDE = "connect4:rows=3,columns=19,k=3"
DOUBLE_JUMP = "9-13 23-18 6-9 27-23 10-15 18-14"


@pytest.mark.parametrize("name", ["gomoku", "hex", "breakthrough", "checkers", "kalah", "go", WIDE])
def test_a_game_is_read_back_however_it_is_saved(name, tmp_path):
    game = make_game(name)
    finals = [random_game(game, seed)[-1] for seed in range(3)]
    for text in resaved("".join(f"{position_text(final)}\n" for final in finals)):
        (tmp_path / "games.txt").write_text(text, "utf-8", newline="")
        assert [stored.final.moves for stored in read_games(game, tmp_path / "games.txt")] == [f.moves for f in finals]
    words = position_text(finals[0]).split()
    numbered = "\n".join(f"{1 + k // 2}. {' '.join(words[k : k + 2])}" for k in range(0, len(words), 2))
    assert game.parse(", ".join(words)) == finals[0] == next(games_in_text(game, "pasted", numbered + " 1-0")).final


@pytest.mark.parametrize(
    "name, typed, meant",
    [
        ("breakthrough", "1. A2A3 b7\u2013b6 2. a3 - a4! b6:a5 *", "a2-a3 b7-b6 a3-a4 b6-a5"),
        ("checkers", "1. 11-15 22-18 2. 15x22 25X18 1-1", "11-15 22-18 15-22 25-18"),
        ("checkers", f"{DOUBLE_JUMP} 9x18x27", f"{DOUBLE_JUMP} 9-18 18-27"),
        ("checkers", f"{DOUBLE_JUMP} 9x27", f"{DOUBLE_JUMP} 9-18 18-27"),
        ("kalah", "361", "3 6 1"),
        ("go", "E5, J9 PASS", "e5 j9 pass"),
        (WIDE, "4453", "4 4 5 3"),
        (WIDE, "s a l", "19 1 12"),
    ],
)
def test_players_own_ways_of_writing(name, typed, meant):
    assert position_text(make_game(name).parse(typed)) == meant


@pytest.mark.parametrize(
    "name, typed, cause",
    [
        (WIDE, "4125", "cannot tell the columns"),
        ("go", "i5", "not a move of go"),
        ("checkers", "1. 11-15 23-19 2. 8-11 40-36", "move 2: '40-36' is not a move of checkers"),
        ("checkers", "11-15 22-18 9-13", "move 3: 9-13 is illegal: a capture is .*; the legal moves are 15-22$"),
        ("breakthrough", "a2-a9", "names two squares"),
    ],
)
def test_a_bad_move_is_named(name, typed, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game(name).parse(typed)


def test_names_may_hold_spaces_commas_and_each_other():
    names = ["north", "east", "North East", "3,4", "pass"]
    notation = Notation("winds", names, (), 100, (3, 3), {})
    for typed in ("1. north; EAST 2. north  east; 3,4 pass 1-0", notation.separator.join(names)):
        assert list(map(notation.parse_action, notation.split_position(typed, False)[1].words)) == [0, 1, 2, 3, 4]
    with pytest.raises(PlygroundError, match="the moves are north; east"):
        notation.parse_action(notation.reader.words("north northern")[1])


def test_go_reads_sgf():
    game, notes = make_game("go"), []
    text = (
        "(;GM[1]FF[4]SZ[9]KM[6.5]PB[Ann]PW[Bo]RE[W+R];B[ee]C[a comment](;W[ia];B[];W[ai])(;W[aa]))\n"
        "(;GM[1]FF[4];B[pd])\n(;SZ[9]HA[2]AB[gc][cg];W[ee])\n(;GM[2]SZ[8];B[fe])\n"
        "(;SZ[9];B[ee];W[tt];B[tt])\n(;SZ[9];B[ee];B[aa])\n(;SZ[9];B[ee];W[jj])"
    )
    found = [(position_text(one.final), one.players, one.result) for one in games_in_text(game, "a.sgf", text, notes)]
    handicap = f"{'-' * 24}X{'-' * 31}X{'-' * 24} O e5"
    unnamed = [(moves, ("Black", "White"), "unfinished") for moves in (handicap, "e5 pass pass")]
    assert found == [("e5 j9 pass a1", ("Ann", "Bo"), "0-1"), *unnamed]
    causes = ["go:size=19", "no result", "not a game of Go", "no result", "White's turn", "not a point", "3 of 7"]
    assert [cause in note for cause, note in zip(causes, notes, strict=True)] == [True] * 7
