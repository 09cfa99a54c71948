"""The planes of Othello and Connect4, against what playing the moves out shows."""

import itertools

import numpy as np
import pytest
from helpers import bitboards, random_game, states_of

from plyground import make_game
from plyground.agents.networks.inputs import planes_of
from plyground.games.position import position_at


def planes(position):
    return planes_of(position.game, states_of([position]))[0].view(np.uint64).tolist()


def sides(position):
    return [word % 2**64 for word in bitboards(position)]


def with_the_turn_passed(position):
    return position_at(position.game, bitboards(position)[::-1])


def word(bits):
    return sum(1 << bit for bit in bits)


def flips(position):
    """By the square that is played."""
    other = sides(position)[1]
    return {a: other & sides(position.play(a))[1] for a in position.legal_actions() if a < 64}


@pytest.mark.parametrize("seed", range(12))
def test_othellos_planes(seed):
    for position in random_game(make_game("othello"), seed)[:-1]:
        own, other = sides(position)
        empty = np.pad(position.board() == 0, 1)
        is_open = word(
            8 * r + c for r, c in itertools.product(range(8), repeat=2) if empty[r : r + 3, c : c + 3].sum() > 1
        )
        both = [flips(position), flips(with_the_turn_passed(position))]
        safe = other
        for flipped in both[0].values():
            safe &= ~flipped
        quiet = [word(square for square, flipped in moves.items() if not flipped & is_open) for moves in both]
        assert planes(position) == [own, other, *map(word, both), safe, *quiet, 0]


def wins(position):
    return [action for action in position.legal_actions() if position.play(action).winner is not None]


def ready(position):
    own = sides(position)[0]
    cells = {action: sides(position.play(action))[1] ^ own for action in position.legal_actions()}
    lines = [word(line) for line in position.game.lines if not word(line) & ~(own | sum(cells.values()))]
    return [action for action, cell in cells.items() if any(line & cell for line in lines)]


def forcing(position):
    """The position after each forcing move."""
    afters = {action: position.play(action) for action in position.legal_actions()}
    return {
        a: after
        for a, after in afters.items()
        if not after.is_over and not wins(after) and wins(with_the_turn_passed(after))
    }


def test_connect4s_tactics():
    seen = np.zeros(6, int)
    for seed in range(150):
        for position in random_game(make_game("connect4"), seed)[:-1]:
            theirs = with_the_turn_passed(position)
            found = [planes(position)[7] >> 8 * row & 255 for row in range(8)]
            sure = [
                action
                for action, after in forcing(position).items()
                if all(wins(after.play(reply)) for reply in after.legal_actions())
            ]
            # Where a disc ends the game, what it would leave behind means nothing.
            found[2] &= ~word(wins(position))
            found[3] &= ~word(wins(theirs))
            facts = [
                ready(position),
                ready(theirs),
                forcing(position),
                forcing(theirs),
                sure + wins(position),
                wins(theirs),
            ]
            assert found == [*map(word, facts), 0, 0]
            seen += list(map(bool, facts))
    assert seen.min() > 100
