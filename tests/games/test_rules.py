import pickle

import numpy as np
import pyspiel
import pytest
from helpers import LAST_CELL_WINS, MUST_PASS, random_game, states_of
from hypothesis import given
from hypothesis import strategies as st

from plyground import IllegalActionError, PlygroundError, make_game
from plyground.games.kernels import play_all
from plyground.games.position import position_text
from plyground.games.state import ONGOING

seeds = st.integers(0, 2**32)

PERFT = {
    "othello": [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288, 24571284],
    "connect4": [7, 49, 343, 2401, 16807, 117649, 823536, 5686266, 39452034],
    "tictactoe": [9, 72, 504, 3024, 15120, 56160, 154944, 255168, 255168],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PERFT)
def test_perft(name):
    game, counts = make_game(name), np.zeros(len(PERFT[name]), int)

    def expand(boards, depth):
        parents, actions = np.nonzero(game.observe(boards)[1])
        counts[depth] += len(actions)
        if depth + 1 < len(counts):
            children, (results, signs) = boards[parents], np.empty((2, len(actions)), np.int64)
            play_all(game.rules, children, np.ascontiguousarray(actions), results, signs)
            counts[depth + 1 :] += (results != ONGOING).sum()
            for part in np.array_split(children, 1 + len(children) // 50_000):
                expand(part, depth + 1)

    expand(states_of([game.start()]), 0)
    assert counts.tolist() == PERFT[name]


@pytest.mark.parametrize(
    ("name", "theirs"), [("othello", "othello"), ("connect4", "connect_four"), ("tictactoe", "tic_tac_toe")]
)
def test_random_games_agree_with_openspiel(name, theirs):
    game = make_game(name)
    for seed in range(200):
        state, positions = pyspiel.load_game(theirs).new_initial_state(), random_game(game, seed)
        for position, action in zip(positions, positions[-1].moves, strict=False):
            assert (position.legal_actions(), position.to_move) == (state.legal_actions(), state.current_player())
            state.apply_action(action)
        assert state.is_terminal()
        assert state.returns()[0] == {0: 1, 1: -1, None: 0}[positions[-1].winner]
        lines = str(state).lower().splitlines()
        cells = "".join(lines[2:10] if name == "othello" else lines)
        assert [mark for mark in cells if mark in "xo.-"] == [
            "-xo"[cell] if name == "othello" else ".xo"[cell] for cell in positions[-1].board().flat
        ]


@given(seeds)
def test_fourline_is_won_by_rows_and_columns_only(seed):
    for position in random_game(make_game("fourline"), seed):
        board = position.board()
        lines = ["".join(".xo"[cell] for cell in line) for line in (*board, *board.T)]
        winners = [seat for seat, mark in enumerate("xo") if any(mark * 4 in line for line in lines)]
        assert winners == ([] if position.winner is None else [position.winner])
        assert position.legal_actions() == ([] if winners else np.flatnonzero(board == 0).tolist())


def test_fourline_lines_do_not_wrap_or_slant():
    assert not make_game("fourline").parse("g1 a8 h1 c8 a2 e8 b2").is_over
    assert not make_game("fourline").parse("a1 a8 b2 c8 c3 e8 d4").is_over
    assert make_game("fourline").parse("e8 a1 f8 a3 g8 a5 h8").winner == 0


def test_a_win_on_the_last_cell_is_no_draw():
    assert make_game("connect4").parse(LAST_CELL_WINS).winner == 1
    assert make_game("tictactoe").parse("a1 b1 c1 a2 b2 c2 b3 a3 c3").winner == 0


def test_othello_endings():
    game = make_game("othello")
    passing = game.parse(MUST_PASS)
    assert (passing.legal_actions(), passing.to_move, passing.is_over) == ([64], 0, False)
    assert not passing.play(64).is_over
    wipe_out = game.parse("e6 f4 e3 f6 g5 d6 e7 f5 c5")
    assert (wipe_out.winner, wipe_out.board().sum(), wipe_out.legal_actions()) == (0, 13, [])
    draw = game.parse(
        "d3 c3 f5 d2 c2 d6 c7 c1 d1 e1 c4 d7 e7 b8 e6 c5 b7 e3 b1 f4 f3 b3 b4 d8 e2 a5 a4 f2 c8 e8 f1 g5 f8 g1 b2 a2 "
        "a8 g3 h6 a1 a6 b6 b5 g6 h2 h3 f6 g7 g8 h7 g4 h8 g2 a7 c6 h5 f7 h1 h4 a3"
    )
    assert draw.is_over and draw.winner is None


@given(seeds)
def test_views_of_a_position_agree(game, seed):
    for position in random_game(game, seed)[::-5]:
        board, observation, mask = position.board(), position.observation(), position.action_mask()
        mover = 1 - 2 * position.to_move
        assert board.dtype == observation.dtype == mask.dtype == np.int8
        assert (observation == np.stack([board == mover, board == -mover], axis=2)).all()
        assert np.flatnonzero(mask).tolist() == position.legal_actions()
        for twin in (pickle.loads(pickle.dumps(position)), game.parse(position_text(position))):
            assert (twin, hash(twin), twin.moves) == (position, hash(position), position.moves)


def test_a_position_is_immutable_and_equal_by_board():
    game = make_game("connect4")
    assert game.parse("1234") == game.parse("3214") != game.parse("2134")
    assert game.start() != make_game("tictactoe").start()
    with pytest.raises(AttributeError):
        game.start().to_move = 1
    assert str(game.parse("44")).splitlines()[-3:] == ["   . . .[O]. . .", "   . . . X . . .", "Red (X) to move"]


@pytest.mark.parametrize("action", [-1, 65, 2**70, 1.0, "a1", None, True, np.array([1])])
def test_bad_actions_raise(game, action):
    with pytest.raises(IllegalActionError):
        game.start().play(action)


@pytest.mark.parametrize(
    "text",
    [
        "F5 D6 C3",
        "f5d6c3",
        "f5, d6, c3",
        "1. f5 d6 2. c3",
        "1.f5 2.d6 3.c3",
        "1) f5-d6 2) c3",
        "\ufefff5\r\nd6;c3\n",
        "1 f5 d6 2 c3",
    ],
)
def test_square_lists_as_people_type_them(text):
    assert make_game("othello").parse(text).moves == (37, 43, 18)


@pytest.mark.parametrize(
    "text", ["4453", "4 4 5 3", "4,4,5,3", "1. 4 4 2. 5 3", "1.4 2.4 3.5 4.3", "[4, 4, 5, 3]", "4-4-5-3"]
)
def test_column_lists_as_people_type_them(text):
    assert make_game("connect4").parse(text).moves == (3, 3, 4, 2)


@pytest.mark.parametrize("written", ["", "pass", "PA", "--"])
def test_a_forced_pass_may_be_written_or_left_out(written):
    assert make_game("othello").parse(f"{MUST_PASS} {written} h6").moves[-2:] == (64, 47)


def test_board_line():
    game, cells = make_game("othello"), "-" * 27 + "OX------XO" + "-" * 27
    assert game.parse(f"{cells} X") == game.parse(f"{cells.lower()} x; F5:+0;") == game.start()
    position = game.parse(f"{cells} O e3")
    assert (position.to_move, position.moves) == (0, (20,))
    assert pickle.loads(pickle.dumps(position)) == position
    for bad in (f"{cells[1:]} X", f"{cells}- X", f"{cells}X X", f"{cells}XO X", cells):
        with pytest.raises(PlygroundError, match="board line"):
            game.parse(bad)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("othello", "f5 a1", "move 2: a1 .* illegal"),
        ("othello", "f5 pass", "move 2: pass .* illegal"),
        ("othello", "f5 d66", "move 2: 'd66' is not a move"),
        ("othello", "f5 43", "move 2: '43' is not a move"),
        ("connect4", "4444444", "move 7: 4 .* illegal"),
        ("connect4", "408", "move 2: '0' is not a move"),
        ("connect4", "4.4.5", "move numbers"),
        ("connect4", "12121212", "move 8: .* the game is over"),
        ("connect4", "4" * 20_000, "at most"),
    ],
)
def test_a_bad_move_list_says_which_move(name, text, message):
    with pytest.raises(PlygroundError, match=message):
        make_game(name).parse(text)


@given(st.text("abh1478 ,.-xo;pas\n", max_size=80))
def test_any_text_parses_or_raises_our_error(game, text):
    try:
        position = game.parse(text)
    except PlygroundError as error:
        assert "\n" not in str(error)
    else:
        assert game.parse(position_text(position)) == position


def test_game_names():
    assert make_game("Tic-Tac-Toe") is make_game("tictactoe")
    with pytest.raises(PlygroundError, match="did you mean 'othello'"):
        make_game("otello")
