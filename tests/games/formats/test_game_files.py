import json
import re
import struct

import pytest
from helpers import MUST_PASS, random_game, resaved

from plyground import PlygroundError, make_game
from plyground.games.position import position_text

SHORTEST = "e6 f4 e3 f6 g5 d6 e7 f5 c5"
START = "-" * 27 + "O*------*O" + "-" * 27
PGN = """[Event "A \\"quoted\\" night"]
[Black "Ann"]
[White "Bo"]
[Result "64-0"]
1. E6 F4
2. E3 F6 {a comment
on two lines} 3. G5 (3. f5 (3. g4)) D6
4. E7 F5
5. C5

[Event "?"]
[White "Cy"]
[Black "Di"]
[Result "0-1"]

1. e6 f6 2. c4 e7 3. e8
d8 4. g7 f8 5. -- g5 0-1
"""


def moves_in(cli, tmp_path, game, text, name="games.txt"):
    (tmp_path / name).write_text(text, "utf-8", newline="")
    reviews = cli("review", game, name, "--worst", 0, "--json").json["reviews"]
    return [(" ".join(one["moves"]), one["players"][0].lower(), one["result"]) for one in reviews]


def test_pgn_however_it_is_saved(cli, tmp_path):
    for text in (PGN, *resaved(PGN)):
        assert moves_in(cli, tmp_path, "othello", text) == [
            (SHORTEST, "ann", "1-0"),
            (f"{MUST_PASS} pass g5", "di", "unfinished"),
        ]


@pytest.mark.parametrize(
    "text",
    [
        f"1 (;GM[Othello]PB[ann]PW[b]TY[8]RE[?]BO[8 {START} *]B[F5/0.5/1.2]W[d6//0.01]\nB[C3];)",
        "(;GM[2]FF[4]SZ[8]PB[Ann]C[a \\] and a (;]AB[de][ed]AW[dd][ee]\r\n;B[fe];W[df](;B[cc])(;B[ce]))",
        "\ufeffFrom the club\n(;GM[2]PB[Ann];B[f5];W[d6];B[c3])",
    ],
)
def test_ggf_and_sgf(cli, tmp_path, text):
    assert (
        moves_in(cli, tmp_path, "othello", f"{text}\n{text[text.index('(') :]}")
        == [("f5 d6 c3", "ann", "unfinished")] * 2
    )


@pytest.mark.slow
def test_an_episode_that_kaggle_itself_wrote(cli, refused, tmp_path):
    import kaggle_environments

    env = kaggle_environments.make("connectx", {"rows": 5, "columns": 6})
    env.run([lambda observation: 3, lambda observation: 0])
    for indent in (None, 2):
        text = json.dumps(env.toJSON(), indent=indent)
        assert moves_in(cli, tmp_path, "connect4:rows=5,columns=6", text) == [("4 1 4 1 4 1 4", "red", "1-0")]
    assert "a game of connect4:rows=5,columns=6,k=4, not of connect4" in refused("review", "connect4", "games.txt")


@pytest.mark.parametrize(
    "text, cause",
    [
        ('<?xml version="1.0"?>\n<game>\n<move>f5</move>', "line 1: .*PGN, GGF, SGF"),
        ("Dear all,\n" + "some words\n" * 30, "line 1: .*PGN, GGF, SGF"),
        ("[\n  {}\n]", "line 1: .*PGN, GGF, SGF"),
        ("\0\0\1", "not text in UTF-8.*PGN, GGF, SGF"),
        ('[Event "Chess"]\n1. e4 e5 2. Nf3', "line 1: move 1: e4 is illegal"),
        (PGN.replace("64-0", "30-34"), "given as 30-34, but the moves give 13-0"),
        ("(;GM[1]SZ[19];B[pd])", "not a game of Othello"),
        ("(;GM[2];B[fe];B[df])", "move 2: it is White's turn"),
        ("(;GM[2];B[fe];W[df]", "cut short"),
        ("(;GM[Othello]TY[10]BO[10 ---]B[f5];)", "not those of othello"),
    ],
)
def test_what_is_not_read_is_refused_with_its_cause(refused, tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    assert re.search(cause, refused("review", "othello", "file", "--worst", 0))


def test_whole_games_give_their_first_plies_as_openings(cli, tmp_path):
    final = random_game(make_game("othello"), 0)[-1]
    codes = bytes(10 * (a // 8 + 1) + a % 8 + 1 for a in final.moves if a < 64)[:30]
    (tmp_path / "a.wtb").write_bytes(struct.pack("<4xI4xB3x2xHHBx60s", 1, 8, 1, 2, 32, codes))
    (tmp_path / "a.pgn").write_text(f'[Black "A"]\n{position_text(final)}')
    for name in ("a.wtb", "a.pgn"):
        assert (
            cli("match", "othello", "first", "random", "--openings", name, "--record", f"{name}.jsonl", "--json").json[
                "games"
            ]
            == 2
        )
        opening = json.loads((tmp_path / f"{name}.jsonl").read_text().splitlines()[0])["opening"]
        assert opening == position_text(final).split()[:12]


@pytest.mark.parametrize(
    "game, text, plain",
    [
        ("othello", "1. f5! d6?! 2. c3?? \u2013 d3 33\u201331", "f5d6c3d3"),
        ("othello", "f5\u2013d6\u2013c3 1/2-1/2", "f5d6c3"),
        ("othello", "f5 d6 *", "f5d6"),
        ("connect4", "4! 4 5? 3 1-0", "4453"),
        ("connect4", "4453 \u00bd\u2013\u00bd", "4453"),
        ("connect4", "ddec", "4453"),
        ("connect4", "1. D1 d2 2. e1! c1 0-1", "4453"),
    ],
)
def test_move_lists_as_printed(game, text, plain):
    assert make_game(game).parse(text).moves == make_game(game).parse(plain).moves


@pytest.mark.parametrize(
    "game, text, cause",
    [
        ("connect4", "d1 d3", "lands on d2, not on d3"),
        ("connect4", "4453 \u22122", "cannot tell"),
        ("othello", "1. f5 d6 2. c3 a1", "^move 2: a1 is illegal"),
        ("othello", "f5 d6 c3 a1", "^move 4: a1 is illegal"),
    ],
)
def test_an_error_counts_moves_as_the_list_does(game, text, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game(game).parse(text)


def test_a_board_on_several_lines(cli, tmp_path):
    game = make_game("othello")
    position = game.parse("f5 d6 c3")
    rows = "\n".join("".join("-XO"[cell] for cell in row) for row in position.board())
    for text in (str(position), f"{rows}\nO", f"{rows} O", f"{rows}\n\nWhite to move".replace("\n", "\r\n")):
        assert game.parse(text) == position
        (tmp_path / "boards.txt").write_text(f"Two boards\n--------\n{text}\n\n{text}\nf5 d6\n", newline="")
        reviews = cli("review", "othello", "boards.txt", "--worst", 0, "--json").json["reviews"]
        assert [one["discs"] for one in reviews] == [[5, 2], [5, 2], [3, 3]]
    with pytest.raises(PlygroundError, match="the side to move"):
        game.parse(rows)


def test_a_review_gives_every_moves_loss(cli, refused):
    (review,) = cli("review", "tictactoe", "a1", "b1", "b2", "c3", "--player", "solver", "--json").json["reviews"]
    assert [(move["action"], move["loss"]) for move in review["judged"]] == [("a1", 0), ("b1", 1), ("b2", 0), ("c3", 0)]
    assert [move["best_action"] for move in review["worst"]] == ["b2"]
    assert "cannot read games.pgn" in refused("review", "othello", "games.pgn")
    assert "no file 'games', and it is not a list of moves" in refused("review", "othello", "games")


def test_wthor(tmp_path, cli, refused):
    def write(moves, score, count=1):
        codes = bytes(10 * int(move[1]) + "abcdefgh".index(move[0]) + 1 for move in moves.split())
        (tmp_path / "g.WTB").write_bytes(struct.pack("<4xI8x3H2B60s", count, 1, 2, 3, score, score, codes))

    write("e6 f4 e3 f6 g5 d6 e7 f5 c5", 64)
    (review,) = cli("review", "othello", "g.WTB", "--json").json["reviews"]
    assert (review["result"], review["discs"], review["players"]) == ("1-0", [13, 0], ["player 2", "player 3"])
    write(f"{MUST_PASS} h6", 30)
    assert cli("review", "othello", "g.WTB", "--json").json["reviews"][0]["moves"][-2:] == ["pass", "h6"]
    write("e6 f4 e3 f6 g5 d6 e7 f5 c5", 13)
    assert "game 1: black is recorded with 13" in refused("review", "othello", "g.WTB")
    write("e6 a1", 13)
    assert "game 1: move 2" in refused("review", "othello", "g.WTB")
    write("e6", 13, count=2**31)
    assert "cut short" in refused("review", "othello", "g.WTB")
