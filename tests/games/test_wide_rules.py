"""The keywords of `define_game` that go beyond putting down one kind of piece."""

import itertools
import runpy

import numpy as np
import pyspiel
import pytest
from helpers import ROOT, random_game, states_of

from plyground import PlygroundError, check, define_game
from plyground.games.position import position_text, squares_of
from plyground.games.symmetry import turned, turned_states

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]


def dominoes(board, player):
    """Domineering. An action is a domino's first square, so a mirror does not take it to its own image."""
    down, right = (1, 0) if player == 1 else (0, 1)
    rows, columns = range(4 - down), range(4 - right)
    return [4 * r + c for r in rows for c in columns if board[r, c] == 0 and board[r + down, c + right] == 0]


def lay(board, player, action):
    board.flat[action] = player
    board.flat[action + (4 if player == 1 else 1)] = player


def stuck(board, player):
    return None if len(dominoes(board, player)) else -player


def test_a_true_symmetry_may_map_actions_in_another_way():
    game = define_game("domineering", 4, 4, dominoes, lay, stuck, symmetries=[np.fliplr, np.flipud])
    assert check(game, 60).symmetries == 4 and squares_of(game.start(), 5) == (None, (1, 1))
    positions = random_game(game, 0)
    before, after, actions = states_of(positions[:-1]), states_of(positions[1:]), np.array(positions[-1].moves)
    for which in (np.full(len(actions), number) for number in range(4)):
        states, moved = turned(game, before, actions, which)
        for state, action, wanted in zip(
            states[:, None], moved.tolist(), turned_states(game, after, which), strict=True
        ):
            assert game.step(game.rules, state, action, state)[1] and (state[0] == wanted).all()
    with pytest.raises(PlygroundError, match="a false symmetry"):
        check(define_game("domineering", 4, 4, dominoes, lay, stuck, symmetries=[np.transpose]))


def steps(board, player, memory):
    return [0, 1]


def walk(board, player, action, memory):
    """A token walks a row. The memory holds its square, which a mirror does not keep, and the plies."""
    at = np.flatnonzero(board)[0]
    memory[0], memory[1] = at if action == 2 else at + 2 * action - 1, memory[1] + 1
    board[0, at] = 0
    board[0, memory[0]] = player * (1 + memory[1] % 2)


def fallen(board, player, memory):
    return player if board[0, 0] or board[0, -1] else 0 if memory[1] == 30 else None


def third(board, player, memory):
    return memory[1] % 3 == 0


WALK = {"actions": ["go west", "go east"], "pieces": ["foot", "horse"], "memory": 2, "can_pass": "always"}


def test_named_actions_a_memory_a_pass_and_extra_turns():
    start = [[0] * 5 + [1] + [0] * 5]
    game = define_game(
        "walk", 1, 11, steps, walk, fallen, start=start, goes_again=third, symmetries=[np.fliplr], **WALK
    )
    position = game.parse("GO EAST, pass go west")
    assert position_text(position) == "go east; pass; go west" and position.legal_actions() == [0, 1, 2]
    assert position.to_move == 0 and position.board()[0, 5] == 2 and position != game.parse("pass")
    assert position.observation()[0, 5].tolist() == [0, 1, 0, 0, 0, 5, 3] and "H" in repr(position)
    assert check(game, 40).compared == 40


def stray(board, player, action, memory):
    board[0, 0] = 3


def vast(board, player, action, memory):
    memory[0] = 40_000


@pytest.mark.parametrize("play, cause", [(stray, "from -2 to 2.* and the memory"), (vast, "past 32,767")])
def test_what_a_state_cannot_hold_is_refused(play, cause):
    with pytest.raises(PlygroundError, match=cause):
        define_game("walk", 1, 11, steps, play, fallen, **WALK).parse("pass")


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({"rows": 20}, "rows must be a whole number from 1 to 19"),
        ({"actions": "move"}, "did you mean 'moves'"),
        ({"actions": ["Up", "up"]}, "'up' twice"),
        ({"actions": ["a;b"]}, "with no ;"),
        ({"actions": ["pass"], "can_pass": True}, "'pass' twice"),
        ({"can_pass": "never"}, 'True, False or "always"'),
        ({"pieces": "king"}, "a list of 1 to 8 names"),
        ({"pieces": ["a"], "counts": 4}, "pieces or counts"),
        ({"pieces": {"wall": "##"}}, "one ASCII character"),
        ({"counts": 101}, "from 1 to 100"),
        ({"memory": 33}, "from 0 to 32"),
        ({"memory": 1}, r"plain function of \(board, player, memory\)"),
        ({"start": np.full((4, 4), 2)}, "only 1, -1 and 0"),
        ({"squares": [["a"]]}, "4 rows of 4 names"),
        ({"grid": "hexagonal"}, "did you mean 'hexagons'"),
        ({"about": 4}, "about must be text"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(PlygroundError, match=cause):
        define_game("x", **{"rows": 4, "columns": 4} | keywords, legal_actions=dominoes, play=lay, winner=stuck)


def test_a_step_on_one_square_is_written_and_clicked_as_that_square():
    game = runpy.run_path(ROOT / "examples/amazons.py")["GAME"]
    assert position_text(position := game.parse("c1-c3/c5 f3f1 e1-e1")) == "c1-c3 c5 f3-f1 e1"
    assert game.parse_action("C3 C4") == game.parse_action("c3-c4") and position.board()[4, 2] == 2
    assert squares_of(half := game.parse("c1-c3"), game.parse_action("c5")) == (None, (4, 2))
    assert repr(half).splitlines()[-2:] == ["X/O amazon, * arrow", "White (X) to move again"]
    assert check(game, 10).symmetries == 8


def test_dots_and_boxes_agrees_with_openspiel():
    game = runpy.run_path(ROOT / "examples/boxes.py")["GAME"]
    for seed in range(20):
        state = pyspiel.load_game("dots_and_boxes(num_rows=3,num_cols=3)").new_initial_state()
        for before, after in itertools.pairwise(random_game(game, seed)):
            assert before.to_move == state.current_player()
            row, column = divmod(after.moves[-1], 7)
            state.apply_action(12 + row // 2 * 4 + column // 2 if row % 2 else row // 2 * 3 + column // 2)
        assert state.returns()[after.winner] == 1
    assert check(game, 10).symmetries == 4 and "|" in repr(after)
