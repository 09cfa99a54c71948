"""What a game's moves do to its board, which is what lets a board tell whose turn it is, or that it cannot be."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.errors import RulesError
from .kernels import play_all, random_actions
from .position import Game, state_of
from .state import ONGOING, check_length

# --- Many games played to their ends at once.


class Turns(NamedTuple):
    """The games that are still going on."""

    ply: int
    games: np.ndarray  # their places among all
    states: np.ndarray
    sides: np.ndarray  # 0 where the side that began is to move, and 1 where the other is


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


# --- What a game's moves do to its board, which is what lets a board tell whose turn it is, or that it cannot be.

_CELLS_WATCHED = 20_000  # The random games are as many as make this many cells, so a large board gets fewer.


class Habits(NamedTuple):
    """Each holds only with those before it."""

    adds: bool  # The players take turns, and each ply adds one piece.
    places: bool  # That piece is the mover's, and no other changes.
    drops: bool  # It rests on the bottom row, or on another piece.


def watch_random_games(game: Game, see: Callable[[Turns], None]) -> None:
    """The same games every time."""
    generator = np.random.default_rng(0)

    def choose(turns: Turns) -> np.ndarray:
        see(turns)
        actions = np.empty(len(turns.games), np.int64)
        random_actions(game.rules, turns.states, generator.integers(2**63, size=len(actions)), actions)
        return actions

    play_out(game, state_of(game.start()).repeat(_CELLS_WATCHED // game.squares.size, axis=0), choose)


def floating(filled: np.ndarray) -> np.ndarray:
    """Of (..., rows, columns) flags, those with an empty cell below. The bottom row is left off."""
    return np.asarray(filled[..., :-1, :] & ~filled[..., 1:, :])


@functools.cache
def habits_of(game: Game) -> Habits:
    """Where the game does not say, they are those that it keeps in every ply of some random games."""
    if game.has_pass or game.encoding.channels > 2:
        return Habits(False, False, False)
    if game.fills_up:
        return Habits(True, True, game.action_kind == "columns")
    kept = np.ones(3, bool)
    earlier = list[np.ndarray]()

    def see(turns: Turns) -> None:
        planes = game.observe(turns.states, with_masks=False)[0]
        if earlier:
            change = planes[..., ::-1] - earlier[1][np.searchsorted(earlier[0], turns.games)]
            kept[0] &= (change.sum(axis=(1, 2, 3)) == 1).all()
            kept[1] &= (change >= 0).all() and not change[..., 1].any()
            kept[2] &= not floating(planes.any(axis=3)).any()
        earlier[:] = turns.games, planes

    watch_random_games(game, see)
    return Habits(*np.logical_and.accumulate(kept).tolist())


@functools.cache
def ignores_colours(game: Game) -> bool:
    """Whether a game whose observations do not show the turn goes on alike if the two sides swap colours."""
    if game.definition is None or game.counts_discs:
        return True
    alike = [True]

    def see(turns: Turns) -> None:
        observations, masks = game.observe(turns.states)
        swapped = game.encoding.states_seen(observations, 1 - turns.sides)
        outcomes = []
        alike[0] = alike[0] and np.array_equal(game.observe(swapped)[1], masks)
        for states in (turns.states.copy(), swapped) if alike[0] else ():
            results, signs = np.empty((2, len(states)), np.int64)
            play_all(game.rules, states, masks.argmax(axis=1), results, signs)
            outcomes.append((results.tobytes(), game.observe(states)[0].tobytes()))
        alike[0] = alike[0] and outcomes[0] == outcomes[1]

    try:
        watch_random_games(game, see)
    except RulesError:
        return False
    return alike[0]
