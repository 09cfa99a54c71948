import collections
import pickle

import numpy as np
import pytest
import slow_heuristics
from helpers import MUST_PASS, late_position, random_position, states_of
from hypothesis import given, settings
from hypothesis import strategies as st

from plyground import OutOfReachError, PlygroundError, load_player, make_game
from plyground.agents.search.values import WIN_VALUE
from plyground.core.threads import time_cap

seeds = st.integers(0, 2**32)
HEURISTICS = [
    ("connect4", "windows"),
    ("othello", "mobility"),
    ("othello", "dynamic"),
    ("othello", "discs"),
    ("fourline", "lines"),
    ("tictactoe", "none"),
]


def plain_minimax(position, heuristic, depth, ply=0):
    if position.is_over:
        return 0 if position.winner is None else (WIN_VALUE - ply) * (1 if position.winner == position.to_move else -1)
    if ply == depth:
        return slow_heuristics.value(heuristic, position)
    return max(-plain_minimax(position.play(a), heuristic, depth, ply + 1) for a in position.legal_actions())


@pytest.mark.parametrize(("name", "heuristic"), HEURISTICS)
@given(seed=seeds)
def test_evaluation_follows_its_definition(name, heuristic, seed):
    position = random_position(make_game(name), seed)
    values = load_player(f"alphabeta:depth=1,eval={heuristic}", name).analyze(position).action_values
    assert values == {a: -plain_minimax(position.play(a), heuristic, 1, 1) for a in position.legal_actions()}


@pytest.mark.parametrize(("name", "depth"), [("connect4", 3), ("othello", 2), ("tictactoe", 5)])
@settings(max_examples=8)
@given(seed=seeds)
def test_minimax_equals_one_written_in_python(name, depth, seed):
    game = make_game(name)
    position, heuristic = random_position(game, seed), next(iter(game.knowledge.heuristics))
    assert load_player(f"minimax:depth={depth}", game).analyze(position).value == plain_minimax(
        position, heuristic, depth
    )


@given(seed=seeds, depth=st.integers(1, 9))
@settings(max_examples=150)
def test_alphabeta_equals_minimax(game, seed, depth):
    depth = min(depth, {"othello": 5, "connect4": 7, "fourline": 3, "tictactoe": 9}[game.name])
    position = random_position(game, seed)
    slow, fast = (
        load_player(f"{name}:depth={depth}", game, seed).analyze(position) for name in ("minimax", "alphabeta")
    )
    assert (fast.action, fast.value, fast.action_values) == (slow.action, slow.value, slow.action_values)
    assert load_player(f"alphabeta:depth={depth}", game, seed).act(position) == slow.action


@given(seeds)
def test_alphabeta_equals_minimax_through_passes_to_the_end(seed):
    position = late_position(make_game("othello"), seed, empty=8)
    slow, fast = (load_player(f"{name}:depth=9", "othello").analyze(position) for name in ("minimax", "alphabeta"))
    assert fast.action_values == slow.action_values


@pytest.mark.parametrize(
    ("depth", "best", "value"), [(1, [3], 2.5), (2, [3], -0.75), (3, [2, 3], 1.25), (4, [1, 4], -1.25), (5, [4], 1.0)]
)
def test_connect4_best_moves_by_depth(depth, best, value):
    view = load_player(f"alphabeta:depth={depth}", "connect4").analyze(make_game("connect4").parse("443"))
    assert (view.value, [a for a, v in view.action_values.items() if v == value]) == (value, best)


@given(seeds)
def test_the_expected_line_leads_to_the_value(seed):
    position = random_position(make_game("connect4"), seed)
    view = load_player("alphabeta:depth=5", "connect4").analyze(position)
    for action in view.line:
        position = position.play(action)
    assert view.line[0] == view.action
    assert position.is_over or len(view.line) == 5
    assert (-1) ** len(view.line) * plain_minimax(position, "windows", len(view.line), len(view.line)) == view.value


def test_a_pass_uses_a_ply():
    position = make_game("othello").parse(MUST_PASS)
    view = load_player("alphabeta:depth=3", "othello").analyze(position)
    assert view.action_values == {64: -load_player("alphabeta:depth=2", "othello").analyze(position.play(64)).value}


def test_ties_are_broken_evenly_and_by_the_seed():
    start = make_game("tictactoe").start()
    player = load_player("alphabeta", "tictactoe", seed=5)
    actions = [player.act(start) for _ in range(900)]
    assert all(70 < count < 130 for count in np.bincount(actions, minlength=9))
    player.reset(5)
    assert [pickle.loads(pickle.dumps(player)).act(start), player.act(start), player.act(start)] == [
        actions[0],
        *actions[:2],
    ]


def test_a_timed_search_returns_a_finished_depth():
    position = make_game("othello").parse("f5 d6 c3 d3 c4")
    timed = load_player("alphabeta:time=0.03", "othello").analyze(position)
    assert (
        timed.action_values == load_player(f"alphabeta:depth={timed.depth}", "othello").analyze(position).action_values
    )


@pytest.mark.parametrize("spec", ["alphabeta:depth=6", "mcts:sims=200"])
def test_threads_do_not_change_a_batch(spec):
    game = make_game("connect4")
    boards, player = (
        states_of([random_position(game, seed) for seed in range(50)]),
        load_player(spec, game),
    )
    assert (player.act_on_states(boards, np.arange(50), threads=3) == player.act_on_states(boards, np.arange(50))).all()


@pytest.mark.parametrize("spec", ["minimax:depth=12", "mcts:sims=1000000000", "solver"])
def test_a_long_search_can_be_stopped(spec):
    player = load_player(spec, "connect4")
    with time_cap(0.01), pytest.raises(OutOfReachError, match="limit"):
        player.act(make_game("connect4").start())


def test_depth_is_limited_until_the_end_is_near():
    game, player = make_game("othello"), load_player("alphabeta:depth=40", "othello")
    with pytest.raises(OutOfReachError, match="limited to 18"):
        player.act(game.start())
    assert player.analyze(late_position(game, 1, empty=10)).exact


@pytest.mark.parametrize(
    "spec", ["random", "first", "minimax:depth=2", "alphabeta:time=0.002", "mcts:sims=50", "dqn", "dqn:depth=2"]
)
def test_every_player_finishes_a_game_and_then_refuses(game, spec):
    player, position = load_player(spec, game, seed=0), game.start()
    while not position.is_over:
        action = player.act(position)
        assert type(action) is int
        position = position.play(action)
    with pytest.raises(PlygroundError, match="game is over"):
        player.act(position)


def test_random_is_uniform_and_first_is_lowest():
    start, player = make_game("othello").start(), load_player("random", "othello", seed=0)
    counts = collections.Counter(player.act(start) for _ in range(2000))
    assert sorted(counts) == start.legal_actions() and min(counts.values()) > 440
    assert load_player("first", "othello").act(start) == 19
