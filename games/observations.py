"""From observations, as the environments give them, back to states."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..core.advice import in_callers_terms
from ..core.errors import PlygroundError, RulesError, quote
from ..core.kernels.jit import kernel
from .batches import Turns, watch_random_games
from .boards import flaw_of_turn, placement_of
from .defined.rules import DIGIT_CELLS, HIGHEST, LOWEST
from .game import Game
from .kernels import judge_all, play_all
from .position import position_at
from .state import ONGOING


class Seen(NamedTuple):
    """What a batch of observations shows."""

    states: np.ndarray
    seats: np.ndarray
    is_ongoing: np.ndarray


def checked_observations(game: Game, given: Any) -> np.ndarray:
    """An array of the right shape, and of any type of number."""
    shape = (game.rows, game.columns, game.encoding.channels)
    try:
        observations = np.asarray(given)
    except (ValueError, TypeError, RuntimeError):
        observations = np.asarray(None)
    is_numeric = observations.dtype.kind in "biuf" and observations.ndim > 0
    if not is_numeric or observations.shape[1:] != shape:
        found = f"an array of shape {observations.shape}" if is_numeric else quote(given)
        hint = ": put a single one in a list" if observations.shape == shape else ""
        raise PlygroundError(
            f"give a list of positions, or observations of shape (n, {', '.join(map(str, shape))}), not {found}{hint}"
        )
    return observations


def checked_seats(given: Any, count: int) -> np.ndarray | None:
    if given is None:
        return None
    seats = np.asarray(given) if isinstance(given, int | list | tuple) or hasattr(given, "shape") else np.asarray(None)
    if seats.dtype.kind not in "iuf" or seats.shape not in ((), (count,)) or ((seats != 0) & (seats != 1)).any():
        raise PlygroundError(f"to_move must be 0 or 1, or one of those for each of the {count:,} observations")
    return np.broadcast_to(seats, count).astype(np.int64)


def with_memory_clipped(game: Game, observations: np.ndarray) -> np.ndarray:
    """A copy in which each number of the memory is only clipped to a byte, as some stored datasets hold it."""
    first = game.encoding.channels - game.memory_size
    clipped = observations.copy()
    clipped[..., first:] = observations[..., :1, :1, first:]
    return clipped


def read_observations(game: Game, given: np.ndarray, to_move: np.ndarray | None = None, first: int = 0) -> Seen:
    """From checked arguments. An error numbers the observations from `first`.

    An environment with an opponent shows a game's end from the agent's side, even if the agent made the last move. Such
    an observation counts as finished too.
    """

    def refuse(wrong: np.ndarray, reason: str) -> None:
        if wrong.any():
            raise PlygroundError(f"observation {first + int(np.argwhere(wrong)[0, 0])} {reason}")

    with np.errstate(invalid="ignore"):
        observations = np.require(given, np.int8, ["C", "W"])
    placement = placement_of(game)
    own, other, floating = _counts(observations)
    seats = game.encoding.seats_shown(observations)
    if seats is None and (placement.adds or to_move is None):
        if not placement.adds and not _ignores_colours(game):
            raise PlygroundError(
                f"an observation of {game.name} does not show whose turn it is: give to_move=info['to_move'] too"
            )
        seats = (own + other - np.count_nonzero(game.start().board())) % 2  # A guess, if the rules need not know.
    is_guess = seats is None
    seats = to_move if seats is None else seats
    assert seats is not None
    states = game.encoding.states_seen(observations, seats)
    shown = game.observe(states, with_masks=False)[0]
    is_lost = _lost_numbers(game, observations)
    if is_lost.any():
        shown = np.where(is_lost[:, None, None], with_memory_clipped(game, shown), shown)
    refuse(shown != given, f"is not one that {game.name} gives")
    refuse((floating > 0) & placement.drops, "has a floating disc")
    is_ongoing = _are_ongoing(game, states)
    is_uneven = ((own - other) * (1 - 2 * seats) - game.start().board().sum() != seats) & placement.places
    if not game.counts_discs:  # There, a game is over whoever is to move.
        is_ongoing &= ~_has_just_won(game, observations, Seen(states, seats, is_ongoing), is_uneven)
    refuse(is_ongoing & is_uneven, "has numbers of pieces that do not fit: plane 0 must hold those of the side to move")
    if to_move is not None and not is_guess:
        refuse(is_ongoing & (seats != to_move), "does not have the side to move that to_move gives")
    if game.squares.size <= DIGIT_CELLS:
        refuse(is_lost, "has too few cells to show a number of its memory that is past a byte: give the positions")
    elif is_lost.any():
        refuse(
            is_lost & _telling_planes(game) & is_ongoing[:, None],
            "has its memory clipped to a byte, which hides the legal moves: make the dataset again with "
            + in_callers_terms("dataset --from", "dataset(..., files=...)"),
        )
    return Seen(states, seats, is_ongoing)


@functools.cache
def _ignores_colours(game: Game) -> bool:
    """Whether a game whose observations do not show the turn goes on alike if the two sides swap colours."""
    if game.definition is None or game.counts_discs:
        return True
    is_alike = True

    def outcome(states: np.ndarray, actions: np.ndarray) -> bytes:
        after = states.copy()
        results, signs = np.empty((2, len(states)), np.int64)
        play_all(game.rules, after, actions, results, signs)
        return results.tobytes() + game.observe(after)[0].tobytes()

    def see(turns: Turns) -> None:
        nonlocal is_alike
        observations, masks = game.observe(turns.states)
        swapped = game.encoding.states_seen(observations, 1 - turns.sides)
        actions = masks.argmax(axis=1)
        is_alike = is_alike and np.array_equal(game.observe(swapped)[1], masks)
        is_alike = is_alike and outcome(turns.states, actions) == outcome(swapped, actions)

    try:
        watch_random_games(game, see)
    except RulesError:
        return False
    return is_alike


def _lost_numbers(game: Game, observations: np.ndarray) -> np.ndarray:
    """(n, channels): the planes that hold a number of the memory clipped to a byte, and nothing of the rest of it."""
    if not game.memory_size:
        return np.zeros((len(observations), game.encoding.channels), bool)
    cells = observations.reshape(len(observations), game.squares.size, game.encoding.channels)
    return np.asarray(np.isin(cells[:, 0], (LOWEST, HIGHEST)) & (cells[:, -DIGIT_CELLS:] == cells[:, :1]).all(axis=1))


@kernel
def _count_pieces(observations: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(observations)):
        own = other = floating = 0
        for column in range(observations.shape[2]):
            above = 0
            for row in range(observations.shape[1]):
                mine = observations[i, row, column, 0]
                theirs = observations[i, row, column, 1]
                own += mine
                other += theirs
                floating += above > mine + theirs
                above = mine + theirs
        counts[0, i] = own
        counts[1, i] = other
        counts[2, i] = floating


def _counts(observations: np.ndarray) -> np.ndarray:
    """For observations of two planes: the mover's pieces, the other side's, and those above an empty cell."""
    counts = np.zeros((3, len(observations)), np.int64)
    if observations.shape[3] == 2:
        _count_pieces(observations, counts)
    return counts


def _are_ongoing(game: Game, states: np.ndarray) -> np.ndarray:
    results = np.empty(len(states), np.int64)
    judge_all(game.rules, states, results)
    return np.asarray(results == ONGOING)


def _has_just_won(game: Game, observations: np.ndarray, seen: Seen, is_uneven: np.ndarray) -> np.ndarray:
    """Whether the game is over if the other side is to move, and cannot go on with the side that is shown."""
    encoding = game.encoding
    is_counted = placement_of(game).adds
    if game.definition and is_counted and not is_uneven.any():
        return is_uneven
    try:
        other = encoding.states_seen(
            encoding.from_other_side(observations), seen.seats if is_counted else 1 - seen.seats
        )
    except RulesError:  # No game has such a state, so it is not how one ended.
        return np.zeros(len(observations), bool)
    found = seen.is_ongoing & ~_are_ongoing(game, other)
    if is_counted:  # With even numbers, the colours are swapped on that board, and only a bitboard's rules do not care.
        return np.asarray(found & is_uneven if game.definition else found)
    for row in np.flatnonzero(found):  # A side that would have no move has not lost while it is not its turn.
        found[row] = not _may_go_on(game, seen.states[row], int(seen.seats[row]))
    return np.asarray(found)


def _may_go_on(game: Game, state: np.ndarray, seat: int) -> bool:
    try:
        return not flaw_of_turn(game, position_at(game, state, seat).board(), seat)
    except RulesError:
        return False


@functools.cache
def _telling_planes(game: Game) -> np.ndarray:
    """For each plane, whether clipping it mostly changes the legal moves, in random games."""
    harmful, clipped_in = np.zeros((2, game.encoding.channels))

    def see(turns: Turns) -> None:
        observations, masks = game.observe(turns.states)
        clipped = np.isin(observations[:, 0, 0], (LOWEST, HIGHEST))
        if (rows := clipped.any(axis=1)).any():
            read_back = game.encoding.states_seen(with_memory_clipped(game, observations[rows]), turns.sides[rows])
            harmful[:] += clipped[rows][(game.observe(read_back)[1] != masks[rows]).any(axis=1)].sum(axis=0)
            clipped_in[:] += clipped.sum(axis=0)

    watch_random_games(game, see)
    return np.asarray(2 * harmful > clipped_in)
