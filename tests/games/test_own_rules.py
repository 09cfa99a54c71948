"""A user's functions mean what they mean in Python, or the user is told."""

import pickle
import re

import cloudpickle
import numba
import numpy as np
import pytest

from plyground import PlygroundError, check, define_game, match, train
from plyground.games.defined.compiler.compiling import Compiler

pytestmark = pytest.mark.slow

BOARD = np.array([[1, 0, -1], [1, 1, 0], [-1, 0, 1]], np.int8)
PRELUDE = """import collections, itertools, numpy as np
OUTER, LINES, NEAR, WORTH = [0, 2], [[0, 1, 2], [0, 4, 8]], [[1], [0, 2], []], {1: 10, -1: 3}
def flood(board, row, column):
    if not (0 <= row < len(board) and 0 <= column < len(board)) or board[row, column] != 1:
        return 0
    board[row, column] = 0
    return 1 + sum(flood(board, row + down, column + right) for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)))
def ping(board, count):
    return pong(board, count + 1) if board[0, 0] else count
def pong(board, count):
    return ping(board, count) if count else 0
def legal_actions(board, player):
    return [action for action in range(4) if board.flat[action] == 0]
def play(board, player, action):
    board.flat[action] = player
def winner(board, player):
    return None if 0 in board else 0
"""


def defined(source):
    """The names that `source` defines. Their text is nowhere on disk, as when they come from another process."""
    scope = {"__name__": "typed_in"}
    exec(PRELUDE + source, scope)
    return scope


def rule(body):
    return defined("def rule(board, player):\n    " + body.replace("\n", "\n    "))["rule"]


def compiled(function):
    return Compiler().compiled(function, numba.int8[:, ::1], numba.int64)


def game_with(source, **options):
    scope = defined(source)
    return define_game("tiny", 2, 2, scope["legal_actions"], scope["play"], scope["winner"], **options)


@pytest.mark.parametrize(
    "body",
    [
        "return all(board[i, i] == player for i in range(3)), any(board[0, i] < 0 for i in range(99)), all([1, 0])",
        "return [r for r in range(3) if any(all(board[r, c] < k for k in (0, 1)) for c in range(3))]",
        "return max(x for x in board.flat), min((r for r in OUTER if r > 5), default=7), next(r for r in OUTER if r)",
        "board[board == 1] = 0\nboard[board < 0] += 3\nboard[[0, 1], [1, 1]] = 5\nreturn board[board != 0]",
        "return board[OUTER].sum(), sum(board.flat[line].sum() for line in LINES), sum(len(one) for one in NEAR)",
        "for cell in np.argwhere(board == 0):\n    board[tuple(cell)] = WORTH[player]\nreturn board",
        "return [line.sum() for line in [board[0], board[:, 0], board.diagonal()]]",
        "return [a - b for a, b in itertools.product(reversed(range(3)), OUTER)] + board[2].tolist()",
        "return (board != 0).all(axis=1)",
        "return board.min(axis=0)",
    ],
)
def test_everyday_python_gives_what_python_gives(body):
    function = rule(body)
    sent = pickle.loads(cloudpickle.dumps(function))
    assert np.array_equal(compiled(sent)(BOARD.copy(), 1), function(BOARD.copy(), 1))


@pytest.mark.parametrize(
    "body, advice",
    [
        ("player += 1\nreturn collections.deque([1]).pop()", "line 20: .*use a list"),
        ("return np.pad(board, 1)", "line 19: .*numpy.pad: write a loop"),
        ("return board[0] == [1, 0, 1]", r"line 19: .*write np.array\(...\)"),
        ("OUTER[0] = 1", "line 19: .*a global is a constant"),
        ("def down(n):\n    return down(n - 1) if n else 0\nreturn down(3)", "move it out"),
    ],
)
def test_what_cannot_be_compiled_gets_its_line_and_advice(body, advice):
    with pytest.raises(PlygroundError, match=advice):
        compiled(rule(body))


def test_a_flood_fill_of_the_largest_board_is_within_the_limits_and_can_be_cached():
    function = compiled(rule("return flood(board, 0, 0) + len(LINES[player])"))
    assert function(np.ones((19, 19), np.int8), 1) == 361 + 3
    assert not any(one.library.has_dynamic_globals for one in function.overloads.values())
    assert "numba.unresolved" not in function.inspect_llvm(function.signatures[0])


def test_play_may_return_a_view_of_its_board():
    game = game_with("def play(board, player, action):\n    board.flat[action] = player\n    return board[::-1].T")
    assert game.start().play(0).board().tolist() == [[0, 1], [0, 0]]
    assert game.start().play(0).play(0).board().tolist() == [[0, -1], [0, 1]]
    assert check(game, 20).compared == 20


def test_a_mask_is_told_to_be_actions():
    for mask in ("(board.ravel() == 0) * 1", "[cell == 0 for cell in board.flat]"):
        with pytest.raises(PlygroundError, match="Return the actions, not a mask"):
            game_with(f"def legal_actions(board, player):\n    return {mask}")


WRAPS = "int(board[0, 0] == -1) * 2**62 * 4 != 0"  # True in Python alone, once the second player holds the corner


@pytest.mark.parametrize(
    "role, source",
    [
        ("winner", f"def winner(board, player):\n    return None if 0 in board else int({WRAPS})"),
        ("legal_actions", f"def legal_actions(board, player):\n    return [] if {WRAPS} else empty(board, player)"),
        ("play", f"def play(board, player, action):\n    board.flat[action] = 1 if {WRAPS} else player"),
        ("evaluate", f"def evaluate(board, player):\n    return 0.5 * ({WRAPS})"),
        ("plane 1", f"def plane(board, player):\n    return board * ({WRAPS})"),
    ],
)
def test_check_names_the_board_on_which_python_differs(role, source, tmp_path):
    scope = defined("empty = legal_actions\n" + source.replace("[] if", "[0][:0] if"))
    rules, planes = (scope[name] for name in ("legal_actions", "play", "winner")), "plane" in scope
    game = define_game("tiny", 2, 2, *rules, evaluate=scope.get("evaluate"), planes=planes and {"a": scope["plane"]})
    for run in (lambda: check(game), lambda: train(game, steps=100, out=tmp_path)):
        with pytest.raises(PlygroundError, match=f"{role} gives .* when compiled, but in plain .* on the board O./"):
            run()


def test_a_cell_may_be_multiplied_past_an_int8():
    assert check(game_with("", evaluate=rule("return 1000 * board[0, 0]")), 10).compared == 10


@pytest.mark.parametrize(
    "body, cause",
    [
        ("while board[0, 0]:\n    player += 1", "line 19: a loop in winner does not end"),
        ("player = ping(board, 0)", "line (9|11): p.ng recurses without end"),
    ],
)
def test_endless_rules_stop_wherever_they_run(body, cause):
    game = game_with(
        f"def winner(board, player):\n{re.sub('(?m)^', '    ', body)}\n    return None if 0 in board else 0"
    )
    for run in (lambda: check(game), lambda: match(game, "alphabeta:depth=3", "random", 2, opening_plies=0)):
        with pytest.raises(PlygroundError, match=f"winner never returns: .*{cause}.* on the board [XO]./"):
            run()


def test_a_loop_that_is_endless_only_in_python_stops_too(monkeypatch):
    monkeypatch.setattr("plyground.games.defined.compiler.edits._MAX_LINES", 10_000)
    game = game_with("", evaluate=rule("bit = 1\nwhile bit:\n    bit <<= 1\nreturn bit"))
    with pytest.raises(PlygroundError, match="in plain Python, evaluate never returns"):
        check(game)
