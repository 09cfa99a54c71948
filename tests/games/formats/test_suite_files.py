import pytest
from helpers import late_position

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.games.formats.suite_files import read_problems
from plyground.games.position import move_list

CONNECT4, OTHELLO = make_game("connect4"), make_game("othello")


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
        ("4453\0 1\n", "not text in UTF-8"),
    ],
)
def test_a_wrong_line_is_reported(tmp_path, text, message):
    (tmp_path / "suite.txt").write_bytes(text.encode("latin-1"))
    with pytest.raises(PlygroundError, match=f"suite.txt.*{message}"):
        list(read_problems(CONNECT4, tmp_path / "suite.txt"))


@pytest.mark.parametrize("quote", ["", '"'])
def test_an_obf_line_may_start_with_an_empty_square(tmp_path, quote):
    board = "-XO" + "-" * 61 + " X"
    (tmp_path / "one.obf").write_text(f"```\n{quote}{board}; D1:+64;{quote}\n```\n")
    ((line, problem),) = read_problems(OTHELLO, tmp_path / "one.obf")
    assert (line, problem.position, problem.action_scores) == (2, board, {3: 64})


def test_an_error_cell_in_a_suite_names_its_line(refused, tmp_path):
    (tmp_path / "suite.tsv").write_text("moves\tscore\n121314\t18\n#N/A\t8\n")
    assert "line 3" in refused("suite", "connect4", "first", "suite.tsv")


@pytest.mark.parametrize("player", ["solver", "first"])
def test_a_score_that_the_solver_contradicts_is_refused(refused, tmp_path, player):
    for seed in range(6):
        position = late_position(CONNECT4, seed, empty=18)
        score = load_player("solver", CONNECT4).score(position)
        (tmp_path / "suite").write_text(f"{move_list(CONNECT4, position.moves)},{[-score or 5, score + 4][seed % 2]}\n")
        error = refused("suite", "connect4", player, "suite")
        assert "line 1" in error and "is not this position's" in error and "count from 0" in error


def test_a_file_may_give_results_in_place_of_scores(tmp_path):
    (tmp_path / "suite").write_text("121314 1\n")
    assert plyground.suite("connect4", "solver", tmp_path / "suite").mistakes == 0


@pytest.mark.parametrize(
    ("tail", "scores"),
    [("; +64;", {}), (";64", {}), ("; D1:+64; % a wipe-out", {3: 64}), ("; +64;% see A1:+2", {}), (" +64", {})],
)
def test_obf_lines_with_only_a_score_or_with_a_comment(tmp_path, tail, scores):
    (tmp_path / "one.obf").write_text("-XO" + "-" * 61 + f" X{tail}\n")
    ((_, problem),) = read_problems(OTHELLO, tmp_path / "one.obf")
    assert (problem.score, problem.action_scores) == (64, scores)


def test_obf_may_hold_a_placeholder_for_no_move(tmp_path):
    (tmp_path / "a.obf").write_text("-" * 27 + "OX------XO" + "-" * 27 + " X; F5:+0; --:-127;")
    ((_, problem),) = read_problems(OTHELLO, tmp_path / "a.obf")
    assert (problem.score, problem.action_scores) == (0, {OTHELLO.parse_action("f5"): 0})
