"""`act` and `action_values`: any player's answers for many positions at once."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..core.errors import PlygroundError, check_seed, quote
from ..core.kernels.bits import draw
from ..core.kernels.jit import kernel
from ..core.machine import core_count
from ..core.threads import map_slices
from ..games.game import Game
from ..games.observations import Seen, checked_observations, checked_seats, read_observations
from ..games.position import Position, describe, position_at, state_of
from ..games.registry import make_game
from .player import Analyst, analysis_of, ask, check_gives_values, close_player, is_batched
from .specs import PlayerLike, is_spec, label_of, load_player

_SLICE_CELLS = 1 << 18  # of the boards that a thread reads at a time, so that they stay in its cache


def act(
    game: Game | str, player: PlayerLike, positions: Any, *, seed: int = 0, to_move: Any = None, network: Any = None
) -> np.ndarray:
    """int64 (n,): what a player that was loaded with `seed` would play, if it were asked for each position in turn.

    `positions` is a list of positions or move lists, or an array of observations. The observation of a finished game
    gets action 0, which an environment ignores. `to_move` is for observations that do not show whose turn it is.
    """
    game = make_game(game)
    batch = _Batch(game, positions, to_move)
    if batch.given and not batch.is_ongoing.all():
        row = np.flatnonzero(~batch.is_ongoing)[0]
        raise PlygroundError(f"position {row}: the game is over in {describe(batch.position(row))}, so it has no move")
    actions = np.zeros(len(batch.is_ongoing), np.int64)
    with _loaded(game, player, seed, network) as loaded:
        if is_batched(loaded):
            actions[batch.rows] = loaded.act_on_states(batch.states, batch.seeds(seed), core_count())
        else:
            actions[batch.rows] = [ask(loaded, batch.position(row), label_of(player)) for row in batch.rows]
    return actions


def action_values(
    game: Game | str, player: PlayerLike, positions: Any, *, seed: int = 0, to_move: Any = None, network: Any = None
) -> np.ndarray:
    """float32 (n, num_actions): the values that `analyze` gives, with -inf for an illegal action.

    The arguments are those of `act`. In a finished game, every action is illegal.
    """
    game = make_game(game)
    batch = _Batch(game, positions, to_move)
    with _loaded(game, player, seed, network) as loaded:
        check_gives_values(loaded, label_of(player))
        if is_batched(loaded):
            found: np.ndarray = loaded.values_on_states(batch.states, batch.seeds(seed), core_count())
        else:
            found = values_one_by_one(game, loaded, [batch.position(row) for row in batch.rows])
    if batch.is_ongoing.all():
        return found
    values = np.full((len(batch.is_ongoing), game.num_actions), -np.inf, np.float32)
    values[batch.rows] = found
    return values


def read_positions(game: Game, positions: Any, to_move: Any) -> tuple[np.ndarray, np.ndarray]:
    """From the arguments of `act`: the states of the games that go on, and for each position whether its game does."""
    batch = _Batch(game, positions, to_move)
    return batch.states, batch.is_ongoing


def values_one_by_one(game: Game, player: Analyst, positions: list[Position]) -> np.ndarray:
    """For any player that has `analyze`."""
    values = np.full((len(positions), game.num_actions), -np.inf, np.float32)
    for row, position in zip(values, positions, strict=True):
        found = analysis_of(player, position).action_values
        row[list(found)] = list(found.values())
    return values


def derive_seeds(seeds: np.ndarray | int, indices: np.ndarray | int) -> np.ndarray:
    """`derive_seed`, where either argument is an array."""
    derived, indices = (np.array(one, np.int64) for one in np.broadcast_arrays(seeds, indices))
    _derive(derived, indices)
    return derived


@kernel
def _derive(seeds: np.ndarray, indices: np.ndarray) -> None:
    for i in range(len(seeds)):
        seeds[i] = draw(seeds[i], indices[i])


@contextmanager
def _loaded(game: Game, player: PlayerLike, seed: int, network: Any) -> Iterator[Any]:
    """A built-in player that the caller gave keeps its own seed, unless its answers depend on its past."""
    check_seed(seed)
    loaded = load_player(player, game, None if is_batched(player) else seed, network=network)
    try:
        yield loaded
    finally:
        if is_spec(player):
            close_player(loaded)


class _Batch:
    """What a caller gave, checked. `rows` are those of the unfinished games, and `states` are theirs."""

    def __init__(self, game: Game, positions: Any, to_move: Any) -> None:
        self._game = game
        self.given = _listed(game, positions)
        if self.given is None:
            self._seen = _read(game, positions, to_move)
        elif to_move is not None:
            raise PlygroundError("to_move is for observations: a position knows whose turn it is")
        else:
            states = np.concatenate([state_of(game.start())[:0], *map(state_of, self.given)])
            self._seen = Seen(states, np.empty(0), np.array([not one.is_over for one in self.given], bool))
        self.is_ongoing = self._seen.is_ongoing
        self.rows = np.flatnonzero(self._seen.is_ongoing)
        self.states = self._seen.states if self.is_ongoing.all() else self._seen.states[self.rows]

    def position(self, row: int | np.integer) -> Position:
        if self.given is not None:
            return self.given[row]
        return position_at(self._game, self._seen.states[row], int(self._seen.seats[row]))

    def seeds(self, seed: int) -> np.ndarray:
        """Those that a bot would draw from its stream, in which a forced pass takes none."""
        game = self._game
        draws = np.ones(len(self.states), np.int64)

        def leave_out_passes(rows: slice) -> None:
            legal = game.inspect(self.states[rows])
            draws[rows] = (legal.counts > 1) | (legal.actions[:, 0] != game.pass_action)

        if game.has_pass:
            _in_slices(game, len(draws), leave_out_passes)
        return derive_seeds(check_seed(seed), np.cumsum(draws))


def _listed(game: Game, given: Any) -> list[Position] | None:
    """The positions, or None if they are observations."""
    if isinstance(given, str | os.PathLike | Position):
        raise PlygroundError("give a list of positions, or an array of observations: put a single one in a list")
    kind = getattr(getattr(given, "dtype", None), "kind", None)  # A torch tensor has a shape, but no such kind.
    holds_numbers = hasattr(given, "shape") if kind is None else kind not in "OU"
    if holds_numbers:
        return None
    if not hasattr(given, "__iter__") or isinstance(given, dict):
        return None
    listed = list(given)
    if listed and not isinstance(listed[0], str | Position):
        return None
    for number, one in enumerate(listed):
        try:
            position = game.parse(one) if isinstance(one, str) else one
            listed[number] = position
            if not isinstance(position, Position) or position.game is not game:
                found = f"one of {position.game.name}" if isinstance(position, Position) else quote(position)
                raise PlygroundError(f"it must be a position of {game.name}, not {found}")
        except PlygroundError as error:
            raise type(error)(f"position {number}: {error}") from None
    return listed


def _read(game: Game, given: Any, to_move: Any) -> Seen:
    observations = checked_observations(game, given)
    count = len(observations)
    seats = checked_seats(to_move, len(observations))
    seen = Seen(np.empty((count, game.encoding.words), np.int64), np.empty(count, np.int64), np.empty(count, bool))

    def read(rows: slice) -> None:
        part = read_observations(game, observations[rows], None if seats is None else seats[rows], rows.start)
        seen.states[rows] = part.states
        seen.seats[rows] = part.seats
        seen.is_ongoing[rows] = part.is_ongoing

    _in_slices(game, count, read)
    return seen


def _in_slices(game: Game, count: int, work: Callable[[slice], None]) -> None:
    size = _SLICE_CELLS // game.squares.size
    map_slices(work, count, size, core_count() if count > size else 1)  # Counting the cores reads several files.
