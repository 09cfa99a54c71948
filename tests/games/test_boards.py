"""Positions from boards: arrays, board lines, and Connect4's cells as data sets hold them."""

import itertools
import json
import pickle

import gymnasium
import numpy as np
import pytest
from helpers import late_position, random_game, random_position, resaved
from hypothesis import given
from hypothesis import strategies as st

import plyground
from plyground import PlygroundError, make_game
from plyground.games.formats.suite_files import read_problems
from plyground.games.position import position_text

CONNECT4 = make_game("connect4")
COUNTED = ["connect4", "tictactoe", "fourline", "hex:size=5", "gomoku"]
UNCOUNTED = ["othello", "breakthrough", "checkers", "kalah", "go:size=5"]


def every_position(game):
    found, waiting = {}, [game.start()]
    while waiting:
        if (key := (position := waiting.pop()).board().tobytes()) not in found:
            found[key] = position
            waiting += map(position.play, position.legal_actions())
    return found


@pytest.mark.parametrize("name", ["tictactoe", "connect4:rows=3,columns=3,k=3"])
def test_a_board_is_taken_exactly_if_some_game_leads_to_it(name):
    game = make_game(name)
    reached = every_position(game)
    for cells in itertools.product((0, 1, -1), repeat=9):
        board = np.array(cells, np.int8).reshape(3, 3)
        try:
            position = game.position(board)
        except PlygroundError:
            position = None
        assert position == reached.get(board.tobytes()), board


@pytest.mark.parametrize("name", [*COUNTED, *UNCOUNTED])
def test_every_board_of_a_game_gives_its_position_back(name):
    game = make_game(name)
    has_memory = game.encoding.bounds[0] < 0
    for position in (one for seed in range(2) for one in random_game(game, seed)):
        twin = game.position(position.board(), None if name in COUNTED else position.to_move)
        assert (twin.board() == position.board()).all() and (twin.to_move, twin.moves) == (position.to_move, ())
        assert has_memory or (twin, twin.winner) == (position, position.winner)
        later = twin if twin.is_over else twin.play(twin.legal_actions()[-1])
        assert game.parse(position_text(later)) == pickle.loads(pickle.dumps(later)) == later


@pytest.mark.parametrize("name", UNCOUNTED)
def test_it_asks_whose_turn_it_is_where_the_board_does_not_tell(name):
    game = make_game(name)
    assert game.position(game.start().board().tolist()) == game.start()
    with pytest.raises(PlygroundError, match=f"whose turn it is: give to_move=0 for {game.seat_names[0]} or to_move=1"):
        game.position(random_game(game, 0)[6].board())


def changed(name, moves, **cells):
    game = make_game(name)
    board = game.parse(moves).board().astype(float)
    for square, value in cells.items():
        board["abcdefgh".index(square[0]), int(square[1])] = value
    return game, board


@pytest.mark.parametrize(
    ("name", "moves", "cells", "to_move", "cause"),
    [
        ("connect4", "44", {"b2": 1}, None, "row 2 from the top, column 3, is floating"),
        ("connect4", "4", {"f0": 1}, None, "Red has 2 pieces and Yellow has 0"),
        ("connect4", "", {"f0": -1, "e0": 1}, None, "no order"),
        ("connect4", "1212121", {"f6": -1}, None, "would have ended"),
        ("connect4", "4", {"f0": 2}, None, "-1 for the second, or 0 if it is empty, not 2"),
        ("connect4", "4", {"f0": np.nan}, None, "not nan"),
        ("connect4", "4", {"f0": 0.5}, None, "not 0.5"),
        ("connect4", "4", {}, 0, "Yellow is to move, not Red"),
        ("connect4", "4", {}, -1, "to_move must be"),
        ("hex:size=5", "a1 c1 a2 c2 a3 c3 a4 c4 a5", {"e4": -1}, None, "would have ended"),
        ("othello", "f5", {"d3": 0}, 1, "is gone"),
        ("othello", "f5", {"a0": 1}, 1, "cut off"),
        ("breakthrough", "", {"d3": 1}, 0, "more than 16"),
        ("breakthrough", "", {"h0": -1, "a0": 0}, 1, "already won"),
        ("checkers", "", {"d1": 1}, 0, "not used"),
        ("checkers", "", {"a1": 1, "h0": 0}, 0, "crowned"),
        ("kalah", "", {"c1": 5}, 0, "49 seeds"),
        ("go:size=5", "", {"a0": 1, "a1": -1, "b0": -1}, 0, "no liberty"),
    ],
)
def test_a_board_that_cannot_be_is_refused_with_the_cause(name, moves, cells, to_move, cause):
    game, board = changed(name, moves, **cells)
    with pytest.raises(PlygroundError, match=cause):
        game.position(board, to_move)


@pytest.mark.parametrize("board", [np.zeros((7, 6)), [0] * 42, "4453", None, [[0], [0, 1]], np.zeros((6, 7), bool)])
def test_what_is_no_board_is_refused(board):
    with pytest.raises(PlygroundError, match=r"an array of shape \(6, 7\)"):
        CONNECT4.position(board)


@pytest.mark.slow
def test_a_users_game_shows_in_play_how_pieces_are_placed_and_may_say_more():
    game = make_game("py:examples.hex:GAME")
    position = random_game(game, 0)[7]
    assert game.position(position.board()) == position
    with pytest.raises(PlygroundError, match="X has 7 pieces and O has 0"):
        game.position(abs(position.board()))
    arguments = game.definition._arguments | {"impossible": lambda board, player: board[0, 0] and "a1 is taken"}
    with pytest.raises(PlygroundError, match="this board: a1 is taken"):
        plyground.define_game(**arguments).position(game.parse("a1").board())


@pytest.mark.parametrize("name", ["connect4", "kalah"])
def test_a_set_up_position_starts_environments_and_matches(name, tmp_path):
    game, played = make_game(name), random_game(make_game(name), 1)[5]
    position = game.position(played.board(), played.to_move)
    env = gymnasium.make("plyground/Game-v1", game=game)
    envs = gymnasium.make_vec("plyground/Game-v1", 2, game=game, opponent=None)
    assert (env.reset(options={"position": position})[0] == position.observation()).all()
    envs.reset(options={"position": position})
    envs.step([position.legal_actions()[0]] * 2)
    assert envs.position(1) == position.play(position.legal_actions()[0])
    plyground.match(game, "first", "random", 2, openings=[position], record=tmp_path / "games.jsonl")
    assert plyground.dataset(game, tmp_path / "a.npz", files=tmp_path / "games.jsonl").games == 2
    assert (np.load(tmp_path / "a.npz")["observations"][0] == position.observation()).all()


def test_a_board_line_may_leave_out_a_turn_that_the_board_tells():
    game = make_game("tictactoe")
    for text in ("--x-o----", "--X/-O-/--- X", "..x\n.o.\n...", "--x------ o b2", "--x------ b2"):
        assert game.parse(text) == game.parse("c1 b2")
    for text in ("--x-o---", "--x-o-----"):
        with pytest.raises(PlygroundError, match="is 9 of X, O and -"):
            game.parse(text)
    with pytest.raises(PlygroundError, match="give X after the board for South or O after"):
        make_game("kalah").parse(
            position_text(make_game("kalah").position(make_game("kalah").parse("1").board(), 1))[:-2]
        )


def kaggle(position):
    return (position.board().ravel() % 3).tolist()


def uci(position):
    return ["bxo"[cell] for cell in position.board()[::-1].T.ravel()]


def joined(*parts, separator=","):
    return separator.join(str(cell) for part in parts for cell in (part if isinstance(part, list) else [part]))


@pytest.fixture(scope="module")
def solved():
    """Positions, each with its score and each column's."""
    positions, solver = (
        [late_position(CONNECT4, seed, 13 + seed) for seed in range(4)],
        plyground.load_player("solver", CONNECT4),
    )
    found = [[int(solver.analyze(one).action_values.get(a, -99)) for a in range(7)] for one in positions]
    return [(position, max(scores), scores) for position, scores in zip(positions, found, strict=True)]


def outcome(position, score, words=("draw", "win", "loss")):
    return words[np.sign(score) * (1 - 2 * position.to_move)]


SQUARES = [f"{letter}{row}" for letter in "abcdefg" for row in range(1, 7)]
AS_TEXT = sorted(range(42), key=str)
FORMS = {
    "json": ("", lambda p, score, scores: json.dumps({"board": kaggle(p), "score": score, "move score": scores})),
    "uci": ("", lambda p, score, scores: joined(uci(p), outcome(p, score))),
    "uci with a header": (joined(SQUARES, "Class"), lambda p, score, scores: joined(uci(p), outcome(p, score))),
    "bare": ("", lambda p, score, scores: joined(kaggle(p), score, separator="\t")),
    "bare by columns": ("", lambda p, score, scores: joined(["bxo".index(c) for c in uci(p)], score, separator=" ")),
    "packed": ("", lambda p, score, scores: f"{joined(kaggle(p), separator='')} {score}"),
    "numbered": (
        joined("", [f"pos_{k:02}" for k in range(1, 43)], "winner", separator=";"),
        lambda p, score, scores: joined(
            7, p.board().ravel().astype(float).tolist(), outcome(p, score, (0.0, 1.0, -1.0)), separator=";"
        ),
    ),
    "sorted as text": (
        joined([f"cell{k}" for k in AS_TEXT], "score", separator=";"),
        lambda p, score, scores: joined([f"{kaggle(p)[k]},0" for k in AS_TEXT], score, separator=";"),
    ),
    "class first": ("", lambda p, score, scores: joined(outcome(p, score), uci(p))),
    "one column": ("board,score,move score", lambda p, score, scores: f'"{kaggle(p)}",{score},"{scores}"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_suite_reads_boards_as_people_share_them(form, solved, tmp_path):
    header, line = FORMS[form]
    text = "".join(f"{one}\n" for one in filter(None, [header, *(line(*one) for one in solved)]))
    for variant in (text, *resaved(text)):
        (tmp_path / "boards").write_text(variant, "utf-8", newline="")
        problems = [problem for _, problem in read_problems(CONNECT4, tmp_path / "boards")]
        assert [CONNECT4.parse(one.position) for one in problems] == [position for position, _, _ in solved]
        assert [np.sign(one.score) for one in problems] == [np.sign(score) for _, score, _ in solved]
    assert plyground.suite(CONNECT4, "solver", tmp_path / "boards").mistakes == 0
    (tmp_path / "moves").write_text("".join(f"{position_text(one)} {score}\n" for one, score, _ in solved))
    by_board, by_moves = (plyground.suite(CONNECT4, "first", tmp_path / name) for name in ("boards", "moves"))
    assert by_board.mistakes == by_moves.mistakes > 0


@given(st.integers(0, 10**6))
def test_cells_are_read_as_their_position_or_said_to_be_ambiguous(seed):
    from plyground.games.formats.connect4 import only_position, shared_board

    position = random_position(CONNECT4, seed)
    for text in (joined(uci(position)), str({"board": kaggle(position)}), str(position.board()), str(kaggle(position))):
        try:
            assert only_position(shared_board(CONNECT4, text)) == position
        except PlygroundError as error:
            assert "ambiguous" in str(error) and text == str(kaggle(position))


def test_an_order_that_is_open_is_settled_by_another_line_or_refused(tmp_path, cli, refused):
    either, by_rows = CONNECT4.parse("2"), CONNECT4.parse("4453")
    assert "ambiguous" in refused("analyze", "connect4", joined(kaggle(either)))
    (file := tmp_path / "boards.csv").write_text(f"{joined(kaggle(either), 1)}\n")
    assert "line 1: the order of the cells is ambiguous" in refused("suite", "connect4", "first", file)
    file.write_text(file.read_text() + f"{joined(kaggle(by_rows), 1)}\n")
    assert [CONNECT4.parse(one.position) for _, one in read_problems(CONNECT4, file)] == [either, by_rows]
    file.write_text(file.read_text() + f"{joined(uci(by_rows), 'win')}\n")
    assert "line 3: its cells go column by column" in refused("suite", "connect4", "first", file)


def test_a_first_board_that_cannot_be_read_is_no_title(refused, tmp_path):
    line = joined(uci(CONNECT4.parse("4453")), "win")
    (tmp_path / "boards.csv").write_text(f"{line},checked\n{line}\n")
    assert "line 1: a board has 42 cells" in refused("suite", "connect4", "first", "boards.csv")


def test_analyze_takes_a_board_in_every_form(cli, refused):
    position, flags = CONNECT4.parse("44533"), ("--player", "alphabeta:depth=2", "--json")
    expected = cli("analyze", "connect4", "44533", *flags).json["action_values"]
    for words in (
        [json.dumps({"board": kaggle(position), "mark": 2})],
        [joined(uci(position), "win")],
        position.board().ravel().tolist(),
        position_text(CONNECT4.position(position.board())).split(),
    ):
        assert cli("analyze", "connect4", *words, *flags).json["action_values"] == expected
    assert "41 values" in refused("analyze", "connect4", joined(kaggle(position)[1:]))
    assert "floating" in refused("analyze", "connect4", joined([0, 0, 0, 1], [0] * 38))
    assert "Yellow is to move" in refused("analyze", "connect4", json.dumps({"board": kaggle(position), "mark": 1}))
    assert "the game is over" in refused("analyze", "connect4", joined(uci(CONNECT4.parse("1212121"))))
