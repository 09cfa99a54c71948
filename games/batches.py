"""Many games played to their ends at once, by a function that chooses their actions or at random."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .kernels import play_all
from .position import Game, state_of
from .state import ONGOING, check_length

_CELLS_WATCHED = 20_000  # The watched games are as many as make this many cells, so a large board gets fewer.


class Turns(NamedTuple):
    """The games that are still going on."""

    ply: int
    games: np.ndarray  # their places among all
    states: np.ndarray
    sides: np.ndarray  # 0 where the side that began is to move, and 1 where the other is


class RandomPly(NamedTuple):
    """One ply of each random game that is still going on."""

    turns: Turns
    choices: np.ndarray  # each game's number of legal actions
    actions: np.ndarray  # those that were drawn


def play_out(game: Game, starts: np.ndarray, choose: Callable[[Turns], np.ndarray]) -> np.ndarray:
    """Each game's result for the side that began it. `choose` gives an action for each game."""
    turns = Turns(0, np.arange(len(starts)), starts.copy(), np.zeros(len(starts), np.int64))
    outcomes = np.zeros(len(starts), np.int64)
    while len(turns.games):
        ply, games, states, sides = turns
        check_length(ply + 1)
        results, signs = np.empty((2, len(games)), np.int64)
        play_all(game.rules, states, choose(turns), results, signs)
        sides = sides ^ (signs < 0)
        going = results == ONGOING
        outcomes[games] = results * (1 - 2 * sides)
        turns = Turns(ply + 1, games[going], states[going], sides[going])
    return outcomes


def play_at_random(
    game: Game,
    count: int,
    see: Callable[[RandomPly], None],
    draw: Callable[[Turns, np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Play `count` random games from the start, the same ones every time, and give their results for the first player.

    `see` is shown each ply before it is played. `draw` takes the place of the random numbers: it gets each game's
    number of legal actions, and gives a number below that.
    """
    generator = np.random.default_rng(0)

    def choose(turns: Turns) -> np.ndarray:
        facts = game.inspect(turns.states)
        places = generator.integers(facts.counts) if draw is None else draw(turns, facts.counts)
        actions = facts.actions[np.arange(len(places)), places].astype(np.int64)
        see(RandomPly(turns, facts.counts, actions))
        return actions

    return play_out(game, state_of(game.start()).repeat(count, axis=0), choose)


def watch_random_games(game: Game, see: Callable[[Turns], None]) -> None:
    """Show `see` enough random games to learn how the rules usually behave."""
    play_at_random(game, _CELLS_WATCHED // game.squares.size, lambda ply: see(ply.turns))
