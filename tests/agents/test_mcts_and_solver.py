import functools

import pytest
from helpers import late_position
from hypothesis import given
from hypothesis import strategies as st

import plyground
from plyground import OutOfReachError, PlygroundError, load_player, make_game
from plyground.agents.search import mcts as mcts_player
from plyground.agents.search.values import plies_to_end

seeds = st.integers(0, 2**32)
solver_for = functools.cache(lambda name: load_player("solver", name, seed=0))


def final_score(position):
    board, mover = position.board(), 1 - 2 * position.to_move
    sign = 0 if position.winner is None else 1 if position.winner == position.to_move else -1
    if position.game.name == "othello":
        return int(mover * board.sum() + sign * (board == 0).sum())
    return sign * (22 - int((board == sign * mover).sum()) if position.game.name == "connect4" else 1)


@functools.cache
def exact(position):
    return (
        final_score(position) if position.is_over else max(-exact(position.play(a)) for a in position.legal_actions())
    )


def never_loses(player, position, seat):
    """Against every sequence of replies."""
    if position.is_over:
        return position.winner != 1 - seat
    actions = [player.act(position)] if position.to_move == seat else position.legal_actions()
    return all(never_loses(player, position.play(action), seat) for action in actions)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "empty"), [("connect4", 11), ("othello", 8), ("tictactoe", 7)])
@given(seed=seeds)
def test_solver_equals_brute_force(name, empty, seed):
    position = late_position(make_game(name), seed, empty)
    view = solver_for(name).analyze(position)
    assert view.exact and view.action_values == {a: -exact(position.play(a)) for a in position.legal_actions()}
    assert view.action_values[solver_for(name).act(position)] == view.value
    for action in view.line:
        position = position.play(action)
    assert position.is_over and (-1) ** len(view.line) * final_score(position) == view.value


@pytest.mark.slow
def test_connect4_solver_equals_a_search_to_the_end():
    game, search, checked = make_game("connect4"), load_player("alphabeta:depth=24", "connect4"), 0
    for seed in range(600):
        position = late_position(game, seed, empty=20 + seed % 3)
        value = search.analyze(position).value
        plies = plies_to_end(value)
        expected = 0 if plies is None else (22 - (len(position.moves) + plies + 1) // 2) * (1 if value > 0 else -1)
        assert solver_for("connect4").score(position) == expected
        checked += plies is None or plies > 6
    assert checked > 10


@pytest.mark.slow
def test_othello_solver_equals_a_plain_search_where_its_table_is_at_work():
    def at_least(position, bar):
        if position.is_over:
            return final_score(position) >= bar
        after = sorted(map(position.play, position.legal_actions()), key=lambda one: len(one.legal_actions()))
        return any(not at_least(one, 1 - bar) for one in after)

    for seed in range(9):
        position = late_position(make_game("othello"), seed, empty=10 + seed % 3)
        score = solver_for("othello").score(position)
        assert at_least(position, score) and not at_least(position, score + 1)


def test_othello_scores_do_not_depend_on_what_the_table_holds():
    fresh, used = load_player("solver", "othello"), solver_for("othello")
    for seed in range(6):
        position = late_position(make_game("othello"), seed, empty=16)
        assert fresh.score(position) == max(-used.score(position.play(a)) for a in position.legal_actions())
        assert fresh.score(position) == used.score(position)


def test_a_wipe_out_scores_64():
    assert solver_for("othello").score(make_game("othello").parse("e6 f4 e3 f6 g5 d6 e7 f5 c5")) == -64


@pytest.mark.parametrize("spec", ["solver", "alphabeta", "dqn"])
@pytest.mark.parametrize("seat", [0, 1])
def test_tictactoe_is_never_lost(spec, seat):
    for seed in range(5):
        assert never_loses(load_player(spec, "tictactoe", seed), make_game("tictactoe").start(), seat)


@pytest.mark.slow
def test_a_short_run_never_loses_at_tictactoe(tmp_path):
    player = load_player(
        plyground.train("tictactoe", steps=500_000, seed=0, out=tmp_path, threads=1).checkpoint, "tictactoe", 0
    )
    assert all(never_loses(player, make_game("tictactoe").start(), seat) for seat in (0, 1))


def test_the_solver_never_guesses():
    with pytest.raises(OutOfReachError, match="34 empty squares"):
        solver_for("othello").act(make_game("othello").start())
    hurried, game = load_player("solver:time=0.01", "connect4"), make_game("connect4")
    with pytest.raises(OutOfReachError, match="could not finish"):
        hurried.analyze(game.start())
    position = late_position(game, 3, empty=11)
    assert hurried.score(position) == exact(position)
    with pytest.raises(PlygroundError, match="25 empty squares"):
        load_player("solver", "fourline").act(make_game("fourline").start())


def test_solve_hands_the_endgame_to_the_solver():
    game, player = make_game("othello"), load_player("dqn:depth=2,solve=8", "othello")
    late = late_position(game, 2, empty=8)
    assert player.analyze(late).value == exact(late) == -exact(late.play(player.act(late)))
    assert not player.analyze(late_position(game, 2, empty=30)).exact


@pytest.mark.parametrize(
    ("name", "moves", "best"),
    [
        ("connect4", "121314", "1"),
        ("connect4", "12131", "1"),
        ("tictactoe", "a1", "b2"),
        ("fourline", "a1 h8 b1 h6 c1 h4", "d1"),
    ],
)
def test_mcts_finds_the_only_good_move(name, moves, best):
    game = make_game(name)
    view = load_player("mcts:sims=20000", game, seed=0).analyze(game.parse(moves))
    assert (game.action_name(view.action), view.nodes, view.exact) == (best, 20000, False)
    assert all(-1 <= value <= 1 for value in view.action_values.values())


def test_mcts_playouts_are_uniform():
    # With c this large, visits are nearly even. Random tic-tac-toe after a move in the centre averages exactly 1/2.
    view = load_player("mcts:sims=60000,c=100", "tictactoe", seed=0).analyze(make_game("tictactoe").start())
    assert view.action_values[4] == pytest.approx(0.5, abs=0.04)


def test_mcts_plays_on_with_a_full_tree(monkeypatch):
    monkeypatch.setattr(mcts_player, "MAX_NODES", 100)
    view = load_player("mcts:sims=20000", "connect4", seed=0).analyze(make_game("connect4").parse("12131"))
    assert (view.action, view.nodes) == (0, 20000)


def test_mcts_beats_random_at_othello():
    assert plyground.match("othello", "mcts:sims=200", "random", games=20).score >= 0.9
