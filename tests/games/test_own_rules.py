"""A user's functions mean what they mean in Python, or the user is told."""

import importlib
import logging
import os
import pickle
import re
import sys

import cloudpickle
import numba
import numpy as np
import pytest
from helpers import on_small_stack, python

from plyground import PlygroundError, check, define_game, match, train
from plyground.games.defined.compiler.compiling import Compiler

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]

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
        "return [[sum(x for x in (r, c)) for c in OUTER if all(x <= c for x in (0, 1))] for r in OUTER]",
        "return sorted({x * y for x in OUTER for y in range(3)}) + [len({x % k for x in OUTER}) for k in range(1, 5)]",
        "near = {(r, c) for r in OUTER for c in range(3) if board[r, c] == player}\nreturn (0, 0) in near, len(near)",
        "return {x: -x for x in OUTER}[2], len(set(x % 2 for x in range(5))), sum(list(x for x in OUTER))",
        "if any(x > 1 for x in OUTER) and not all(x for x in OUTER):\n    return tuple(x for x in OUTER)\nreturn 9, 9",
        "return abs(board).sum(), abs(-player), board.flat[np.array([2, 3])].sum(), board.flat[[0, 8]].sum()",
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


def test_a_users_other_numba_code_is_left_as_it_was():
    """Whether Numba takes these, by itself, must not depend on a game having been defined."""
    program = """
import numba, numpy as np
def takes():
    for function in (lambda a: abs(a), lambda a: a.flat[a]):
        try: yield numba.njit(function)(np.arange(3)) is not None
        except numba.TypingError: yield False
before = list(takes())
import plyground.games.defined.compiler.compiling
print(before == list(takes()))
"""
    assert python(program) == "True\n"


def test_recursion_with_large_frames_stops_before_the_stack_is_full():
    """3,000 of these calls would take about 8 MB."""
    scope = defined(
        "WIDE = tuple(range(300))\n"
        "def down(wide, n):\n    return down(wide, n + 1) + wide[n % 300] if n else 0\n"
        "def rule(board, player):\n    return down(WIDE, player)"
    )
    function = compiled(scope["rule"])
    with pytest.raises(PlygroundError, match="down recurses without end"):
        on_small_stack(lambda: function(BOARD, 1), 1536)


def test_a_flood_fill_of_the_largest_board_is_within_the_limits_and_can_be_cached():
    function = compiled(rule("return flood(board, 0, 0) + len(LINES[player])"))
    assert function(np.ones((19, 19), np.int8), 1) == 361 + 3
    again = compiled(rule("return flood(board, 0, 0) + len(LINES[player])"))
    assert again.stats.cache_hits and again(np.ones((19, 19), np.int8), 1) == 361 + 3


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
    rules = [scope[name] for name in ("legal_actions", "play", "winner")]
    planes = {"a": scope["plane"]} if "plane" in scope else None
    game = define_game("tiny", 2, 2, *rules, evaluate=scope.get("evaluate"), planes=planes)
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
    monkeypatch.setattr("plyground.games.defined.comparing._MAX_LINES", 10_000)
    game = game_with("", evaluate=rule("bit = 1\nwhile bit:\n    bit <<= 1\nreturn bit"))
    with pytest.raises(PlygroundError, match="in plain Python, evaluate never returns"):
        check(game)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """The folder for the rules that are compiled from now on."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def answer(empty_cache, caplog):
    """Gives what a function's compiled copy returns, and whether it was announced as compiling."""
    caplog.set_level(logging.INFO, "plyground.compile")

    def call(function):
        caplog.clear()
        copy = compiled(function)
        is_announced = "compiling" in caplog.text
        assert is_announced != bool(copy.stats.cache_hits)
        return copy(BOARD.copy(), 1), is_announced

    return call


SMALLEST = (lambda board, player: (0,)), (lambda board, player, action: None), (lambda board, player: None)
CACHED = """
import enum, typing
LIMIT, TABLE, UNUSED = 1, np.array([[10, 20], [30, 40]]), object()
class Side(enum.IntEnum):
    LEFT = 100
class Pair(typing.NamedTuple):
    left: int
    right: int
PAIR = Pair(1_000, 2_000)
def helper(extra=10_000):
    return extra
def make(bonus):
    def rule(board, player):
        return LIMIT + TABLE[0, 1] + Side.LEFT.value + PAIR.left + helper() + bonus
    return rule
rule = make(100_000)
"""


def test_rules_are_compiled_again_after_any_change_that_they_can_see(answer):
    assert answer(defined(CACHED)["rule"]) == (111_121, True)
    assert answer(defined(CACHED + "UNUSED = 2")["rule"]) == (111_121, False)
    for change, wanted in {
        "LIMIT = 2": 111_122,
        "TABLE[0, 1] = 50": 111_151,
        "TABLE = TABLE.T": 111_131,
        "Side = enum.IntEnum('Side', {'LEFT': 200})": 111_221,
        "PAIR = collections.namedtuple('Pair', 'right left')(*PAIR)": 112_121,
        "helper.__defaults__ = (20_000,)": 121_121,
        "rule = make(200_000)": 211_121,
    }.items():
        assert answer(defined(CACHED + change)["rule"]) == (wanted, True), change
    assert answer(defined(CACHED)["rule"]) == (111_121, False)


def test_an_edit_to_a_helper_in_another_module_is_seen(answer, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = []
    for factor, sign in ((2, "+"), (2, "+"), (3, "+"), (3, "-")):
        (tmp_path / "far_helpers.py").write_text(f"FACTOR = {factor}\ndef scaled(x):\n    return {sign}FACTOR * x\n")
        importlib.invalidate_caches()
        scope = defined("import far_helpers\ndef rule(board, player):\n    return far_helpers.scaled(player)")
        del sys.modules["far_helpers"]
        found.append(answer(scope["rule"]))
    assert found == [(2, True), (2, False), (3, True), (-3, True)]


def test_a_message_gives_the_line_to_which_a_cached_rule_has_moved(empty_cache):
    for blank_lines, line in ((0, 19), (0, 19), (3, 22)):
        scope = defined("\n" * blank_lines + "def rule(board, player):\n    while board[0, 0]:\n        player += 1")
        with pytest.raises(PlygroundError, match=f"line {line}: a loop in rule does not end"):
            compiled(scope["rule"])(BOARD, 1)


@pytest.mark.parametrize(
    "source",
    [
        "BIG = np.full(200_000, 7)\ndef rule(board, player):\n    return BIG[player]",
        "import numba\nseven = numba.vectorize(lambda x: 7 * x)\ndef rule(board, player):\n    return seven(player)",
        "def rule(board, player):\n    return 7 + ping(board[:1, 1:], 0)",
        "import colorsys, numba.extending\n@numba.extending.overload(colorsys.rgb_to_yiq)\n"
        "def _(r, g, b):\n    return lambda r, g, b: 7\n"
        "def rule(board, player):\n    return colorsys.rgb_to_yiq(player, player, player)",
    ],
    ids=["an array's address", "an unknown object", "a circle of calls", "an extension of Numba"],
)
def test_what_might_be_wrong_in_another_process_is_not_stored(answer, empty_cache, source):
    function = defined(source)["rule"]
    assert answer(function) == (7, True)
    assert not list(empty_cache.rglob("*.nbc"))
    define_game("tiny", 3, 3, *SMALLEST, evaluate=function)  # The C function that links it in is not stored either.
    assert len(list(empty_cache.rglob("*.nbc"))) == len(SMALLEST)


def test_the_cache_keeps_only_the_rules_that_were_used_last(answer, empty_cache, monkeypatch):
    monkeypatch.setattr("plyground.core.kernels.cache._MAX_FILES", 4)
    for number in range(1, 6):
        assert answer(rule(f"return {number}")) == (number, True)
        assert answer(rule("return 1")) == (1, False)
    assert len(list(empty_cache.rglob("*.*"))) <= 4


def test_games_that_other_processes_compiled_load_into_one(tmp_path):
    """Their functions have the same names, so their symbols could take each other's place."""
    program = """
import logging, sys, plyground
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(message)s")
def define(sign):
    def legal_actions(board, player):
        return [action for action in range(4) if board.flat[action] == 0]
    def play(board, player, action):
        board.flat[action] = player
    def winner(board, player):
        return sign if board[0, 0] else None
    return plyground.define_game("tiny", 2, 2, legal_actions, play, winner, evaluate=lambda board, player: sign)
games = [define(int(sign)) for sign in sys.argv[1:]]
print([(game.parse("a1").winner, plyground.check(game, 5).compared) for game in games])
"""

    def run(*signs):
        return python(program, *signs, cwd=tmp_path, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)})

    for sign, winner in ((1, 0), (-1, 1)):
        out = run(sign)
        assert "compiling plyground.games.defined.compiler" in out and out.endswith(f"[({winner}, 5)]\n")
    assert run(1, -1, 1) == "[(0, 5), (1, 5), (0, 5)]\n"


def test_games_with_the_same_code_stay_apart_when_pickled():
    games = [game_with("", about=words) for words in ("one", "another")]
    assert [pickle.loads(pickle.dumps(game.rules)) for game in games] == [game.rules for game in games]
    assert games[0].rules != games[1].rules
