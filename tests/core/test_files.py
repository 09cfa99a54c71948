import itertools
import json
import struct

import pytest
from helpers import DATA, MUST_PASS, late_position, random_game, resaved

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.games.formats.game_files import read_games
from plyground.games.formats.suite_files import read_problems
from plyground.games.position import move_list

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


@pytest.fixture(scope="module")
def solved():
    """Files of solved positions, and how many of them `first` gets wrong."""
    texts, wrong = (
        {"pons": "", "table": "set\tmoves\tscore\t" + "\t".join(f"column{c}" for c in range(1, 8)) + "\n", "obf": ""},
        {},
    )
    for game, empty in ((CONNECT4, 18), (OTHELLO, 9)):
        solver, wrong[game.name] = load_player("solver", game), 0
        views = ((p, solver.analyze(p)) for p in (late_position(game, seed, empty) for seed in range(1000)))
        open_ended = ((p, view) for p, view in views if min(view.action_values.values()) < 0 <= view.value)
        for seed, (position, view) in enumerate(itertools.islice(open_ended, 12)):
            scores, first = view.action_values, view.action_values[position.legal_actions()[0]]
            wrong[game.name] += (first > 0) - (first < 0) < (view.value > 0) - (view.value < 0)
            if game is CONNECT4:
                moves = move_list(game, position.moves).replace(" ", "")
                texts["pons"] += f"{moves} {view.value}\n"
                texts["table"] += (
                    f"own\t{moves}\t{view.value}\t" + "\t".join(str(scores.get(a, "")) for a in range(7)) + "\n"
                )
            else:
                listed = sorted(scores, key=lambda a: -scores[a])[: 1 + seed % 3]
                texts["obf"] += "".join("-XO"[cell] for cell in position.board().flat) + f" {'XO'[position.to_move]};"
                texts["obf"] += "".join(f" {game.action_name(a).upper()}:{scores[a]:+};" for a in listed) + "\n"
    assert all(0 < count < 12 for count in wrong.values())
    return texts, wrong


@pytest.mark.parametrize(
    ("form", "game", "separator"), [("pons", CONNECT4, " "), ("table", CONNECT4, "\t"), ("obf", OTHELLO, ";")]
)
def test_suites_count_mistakes_however_the_file_is_saved(solved, tmp_path, form, game, separator):
    (texts, wrong), path = solved, tmp_path / "suite"
    for text in (texts[form], *resaved(texts[form]), *(texts[form].replace(separator, other) for other in ",;\t")):
        path.write_bytes(text.encode())
        result = plyground.suite(game, "first", path)
        assert (result.positions, result.mistakes) == (12, wrong[game.name])
    assert all(mistake.score < mistake.best_score for mistake in result.worst)
    assert plyground.suite(game, "solver", [path]).mistakes == 0


@pytest.mark.slow
def test_suite_command(solved, cli, tmp_path):
    (tmp_path / "a").write_text(solved[0]["pons"])
    (tmp_path / "b").write_text(solved[0]["table"])
    one, two = (cli("suite", "connect4", "random", "a", "b", "--jobs", jobs, "--json").json for jobs in (1, 2))
    assert one == two and one["positions"] == 24 and one["mistakes"] == sum(file["mistakes"] for file in one["files"])
    assert "Worst mistakes" in cli("suite", "connect4", "first", "a").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4453 1\n4493 1\n", "line 2: move 3"),
        ("4493 1\n", "line 1: move 3"),
        ("4453 one\n4453 1\n", "line 1: 'one' is not a score"),
        ("4453\n", "line 1: expected moves and then a score"),
        ("4453 1\nsome words\n", "line 2"),
        ("1212121 1\n", "game is over"),
        ("moves,score,column1\n44,3,2\n", "line 2: the score is 3"),
        ("moves,score,column1\n111111,3,3\n", "illegal move"),
        ("# nothing\n", "holds no data"),
        ("4" * 30_000, "longer than the limit"),
        ("4453 1\n".encode("utf-16").decode("latin-1"), "not UTF-8"),
    ],
)
def test_a_wrong_line_is_reported(tmp_path, text, message):
    (tmp_path / "suite.txt").write_bytes(text.encode("latin-1"))
    with pytest.raises(PlygroundError, match=f"suite.txt.*{message}"):
        list(read_problems(CONNECT4, tmp_path / "suite.txt"))


def test_transcripts_and_records_however_they_are_saved(tmp_path):
    finals, path = [random_game(OTHELLO, seed)[-1] for seed in range(3)], tmp_path / "games"
    transcripts = "".join(
        move_list(OTHELLO, final.moves).replace("pass", "").replace(" ", "") + "\n" for final in finals
    )
    for text in (transcripts, *resaved(transcripts)):
        path.write_bytes(text.encode())
        assert [stored.final for stored in read_games(OTHELLO, path)] == finals
    released = list(read_games(OTHELLO, DATA / "games-v1.jsonl"))
    assert [(stored.players[0], stored.final.winner) for stored in released] == [
        ("alphabeta:depth=2", 0),
        ("random", 1),
    ]
    for text in resaved((DATA / "games-v1.jsonl").read_text()):
        path.write_bytes(text.encode())
        assert [stored.final for stored in read_games(OTHELLO, path)] == [stored.final for stored in released]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer format"),
        ({"result": "0-1"}, "the moves give 1-0"),
        ({"moves": 3}, "list of moves"),
    ],
)
def test_bad_records(tmp_path, refused, change, message):
    line = (DATA / "games-v1.jsonl").read_text().splitlines()[0]
    (tmp_path / "g.jsonl").write_text(f"{line}\n{json.dumps(json.loads(line) | change)}\n")
    error = refused("review", "othello", "g.jsonl", "--worst", 0, "--json")
    assert "g.jsonl, line 2" in error and message in error


def test_records_are_added_to_never_replaced(cli, tmp_path):
    for _ in range(2):
        cli("match", "tictactoe", "random", "first", "--games", 2, "--record", "games/g.jsonl")
    assert cli("review", "tictactoe", "games/g.jsonl", "--json").json["games"] == 4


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


def test_review_marks_the_blunder(cli, tmp_path):
    (tmp_path / "g.txt").write_text("a1 b2 c3 c1 a3 a2 b3\n")
    (review,) = cli("review", "tictactoe", "g.txt", "--player", "solver", "--json").json["reviews"]
    assert [(move["ply"], move["action"], move["value"], move["best_value"]) for move in review["worst"]] == [
        (4, "c1", -1, 0)
    ]
    assert "c3 c1? a3" in cli("review", "tictactoe", "g.txt", "--player", "solver").out


def test_a_users_openings(cli, refused, tmp_path):
    for number, text in enumerate(resaved("f5 d6 c3\nf5f6 # the diagonal\n")):
        (tmp_path / "openings.txt").write_bytes(text.encode())
        cli("match", "othello", "random", "first", "--openings", "openings.txt", "--record", f"{number}.jsonl")
        openings = [json.loads(line)["opening"] for line in (tmp_path / f"{number}.jsonl").read_text().splitlines()]
        assert openings == [["f5", "d6", "c3"]] * 2 + [["f5", "f6"]] * 2
    (tmp_path / "openings.txt").write_text("f5\ne6 f4 e3 f6 g5 d6 e7 f5 c5\n")
    assert "line 2: an opening must be an unfinished game" in refused(
        "match", "othello", "random", "first", "--openings", "openings.txt"
    )


@pytest.mark.parametrize("quote", ["", '"'])
def test_an_obf_line_may_start_with_an_empty_square(tmp_path, quote):
    board = "-XO" + "-" * 61 + " X"
    (tmp_path / "one.obf").write_text(f"```\n{quote}{board}; D1:+64;{quote}\n```\n")
    ((line, problem),) = read_problems(OTHELLO, tmp_path / "one.obf")
    assert (line, problem.position, problem.action_scores) == (2, board, {3: 64})
