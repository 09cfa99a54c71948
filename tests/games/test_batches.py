import numpy as np

from plyground import make_game
from plyground.games.batches import play_at_random


def played(game, count, draw=None):
    """The last positions of the games that were shown, and the results."""
    positions = [game.start()] * count

    def see(ply):
        for number, choices, action in zip(ply.turns.games, ply.choices, ply.actions, strict=True):
            assert len(positions[number].legal_actions()) == choices
            positions[number] = positions[number].play(action)

    return positions, play_at_random(game, count, see, draw).tolist()


def test_random_games_are_shown_whole_and_are_the_same_every_time(game):
    positions, results = played(game, 12)
    assert all(position.is_over for position in positions)
    assert results == [{0: 1, 1: -1, None: 0}[position.winner] for position in positions]
    assert len({position.moves for position in positions}) == 12
    assert played(game, 12) == (positions, results)


def test_a_caller_may_draw_the_actions():
    positions, results = played(make_game("tictactoe"), 1, lambda turns, choices: np.zeros_like(choices))
    assert positions[0].moves == (0, 1, 2, 3, 4, 5, 6)
    assert results == [1]
