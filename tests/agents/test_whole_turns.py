"""Where a turn has several steps, default openings and default opponents count whole turns."""

import itertools
import json

import gymnasium
import numpy as np
import pytest

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.search.values import WIN_VALUE
from plyground.games.openings import random_opening


def turns_ended(game, actions):
    """For each ply, whether the turn changed."""
    positions = itertools.accumulate(actions, lambda position, action: position.play(action), initial=game.start())
    return [before.to_move != after.to_move for before, after in itertools.pairwise(positions)]


def test_a_default_opening_is_whole_turns_and_a_number_is_plies(tmp_path):
    game = make_game("kalah")

    def openings(name, **options):
        plyground.match(game, "first", "first", 60, record=tmp_path / name, **options)
        lines = (tmp_path / name).read_text().splitlines()
        return [turns_ended(game, map(game.parse_action, json.loads(line)["opening"])) for line in lines]

    usual = openings("usual")
    assert all(sum(ended) == 2 and ended[-1] for ended in usual) and max(map(len, usual)) > 2
    assert {len(ended) for ended in openings("given", opening_plies=2)} == {2}


def test_both_environments_open_with_the_same_whole_turns():
    game = make_game("kalah")
    options = {"game": game, "opponent": None, "opening_plies": 2 * game.opening_plies}
    single, vector = (
        gymnasium.make("plyground/Game-v1", **options),
        gymnasium.make_vec("plyground/Game-v1", 30, **options),
    )
    vector.reset(seed=0)
    for board in range(30):
        single.reset(seed=board)
        moves = vector.position(board).moves
        assert moves == single.unwrapped.position.moves
        assert sum(ended := turns_ended(game, moves)) == 4 and ended[-1]


def slow_values(position, turns, one_ply, turn=1):
    """Plain minimax by turns. `one_ply` gives the evaluation after a move."""
    values = {}
    for action in position.legal_actions():
        after = position.play(action)
        if after.is_over:
            values[action] = (
                0 if after.winner is None else (WIN_VALUE - turn) * (1 if after.winner == position.to_move else -1)
            )
        elif after.to_move == position.to_move:
            values[action] = max(slow_values(after, turns, one_ply, turn).values())
        elif turn < turns:
            values[action] = -max(slow_values(after, turns, one_ply, turn + 1).values())
        else:
            values[action] = one_ply.analyze(position).action_values[action]
    return values


@pytest.mark.parametrize(
    ("name", "turns"), [("kalah", 1), ("kalah", 2), ("kalah", 3), ("checkers", 2), ("checkers", 3)]
)
def test_a_search_by_turns_has_the_values_of_plain_minimax(name, turns):
    game = make_game(name)
    one_ply = load_player("minimax:depth=1", game)
    for seed in range(12):
        position = random_opening(game.start(), 4 * seed, seed)
        expected = slow_values(position, turns, one_ply)
        for kind in ("minimax", "alphabeta"):
            player = load_player(f"{kind}:turns={turns}", game)
            view = player.analyze(position)
            assert view.action_values == expected and view.depth == turns
            assert expected[player.act(position)] == max(expected.values())
            line = list(itertools.accumulate(view.line, lambda at, action: at.play(action), initial=position))
            assert line[-1].is_over or sum(a.to_move != b.to_move for a, b in itertools.pairwise(line)) == turns
        legal = list(expected)
        assert np.allclose(plyground.action_values(game, player, [position])[0, legal], list(expected.values()))


def test_default_opponents_count_turns_only_where_that_differs():
    opponents = [result.opponent for result in plyground.evaluate("kalah", "first", games=2).results]
    assert opponents == ["random", *(f"alphabeta:turns={turns}" for turns in (1, 2, 4)), "mcts:sims=1000"]
    assert make_game("kalah").knowledge.yardstick == "alphabeta:turns=4"
    game = make_game("connect4")
    by_turns, by_plies = (load_player(f"alphabeta:{key}=3", game, seed=0) for key in ("turns", "depth"))
    assert by_turns.analyze(game.parse("4455")).action_values == by_plies.analyze(game.parse("4455")).action_values
    with pytest.raises(PlygroundError, match="not both"):
        load_player("alphabeta:turns=2,depth=2", game)
