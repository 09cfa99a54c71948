"""Many whole games, at a byte or two for each ply. Their states are found again by playing them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.kernels.jit import kernel
from ..core.kernels.lanes import scratch
from .game import Game
from .position import Position, origin_of
from .state import STATE_WORDS, Rules, play, put_state, state_at


class Labels(NamedTuple):
    """A player's values for the legal actions of some plies. All but `values` have an entry for every ply."""

    firsts: np.ndarray  # where a ply's values begin, or -1 if it has none
    values: np.ndarray  # float16, for the mover and from -1 to 1; a ply's are in the order of its legal actions
    margin_scales: np.ndarray  # the values are tanh(final lead / this), or say only who wins if it is 0
    is_exact: np.ndarray


class Histories(NamedTuple):
    origins: np.ndarray  # where games start, each once: the state's words, and then the seat to move
    starts: np.ndarray  # each game's place among those
    bounds: np.ndarray  # where each game's actions begin, and then where the last one's end
    actions: np.ndarray
    results: np.ndarray  # float32, for the first player; NaN for a game with no result
    labels: Labels | None = None

    @classmethod
    def of(cls, game: Game, games: Iterable[tuple[Position, float]]) -> "Histories":
        """From each game's last position, and its result."""
        origins: dict[tuple[int, ...], int] = {}
        starts = []
        bounds = [0]
        results = []
        actions = bytearray()
        for final, result in games:
            starts.append(origins.setdefault(origin_of(final), len(origins)))
            bounds.append(bounds[-1] + len(final.moves))
            actions += np.array(final.moves, game.encoding.action_type).tobytes()
            results.append(result)
        return cls(
            np.array(list(origins), np.int64).reshape(-1, game.encoding.words + 1),
            np.array(starts, np.int64),
            np.array(bounds, np.int64),
            np.frombuffer(actions, game.encoding.action_type),
            np.array(results, np.float32),
        )

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)


class Plies(NamedTuple):
    """A row for each ply of some games, game by game."""

    states: np.ndarray  # before the ply
    seats: np.ndarray  # of its mover
    actions: np.ndarray
    games: np.ndarray  # its game's place among those that were asked for
    finals: np.ndarray  # for each game, in the form of an origin: the position after its last ply


@kernel
def _replay(rules: Rules, lengths: np.ndarray, plies: Plies) -> None:
    """`plies.finals` holds the origins at first."""
    row = 0
    room = scratch(np.int64, STATE_WORDS)
    seat_at = plies.states.shape[1]
    for i in range(len(lengths)):
        state = state_at(rules, plies.finals, i)
        seat = plies.finals[i, seat_at]
        for _ in range(lengths[i]):
            put_state(rules, plies.states, row, state)
            plies.seats[row] = seat
            state, sign = play(rules, state, plies.actions[row], room)
            seat = seat ^ (sign < 0)
            row += 1
        put_state(rules, plies.finals, i, state)
        plies.finals[i, seat_at] = seat


def replayed(game: Game, histories: Histories, chosen: np.ndarray | None = None) -> Plies:
    """The games whose numbers are `chosen`, in that order, or all of them."""
    chosen = np.arange(len(histories.starts)) if chosen is None else chosen
    firsts = histories.bounds[chosen]
    lengths = histories.bounds[chosen + 1] - histories.bounds[chosen]
    games = np.repeat(np.arange(len(chosen)), lengths)
    places = np.arange(len(games)) + (firsts - (np.cumsum(lengths) - lengths))[games]
    plies = Plies(
        np.empty((len(games), game.encoding.words), np.int64),
        np.empty(len(games), np.int64),
        histories.actions[places].astype(np.int64),
        games,
        histories.origins[histories.starts[chosen]],
    )
    _replay(game.rules, lengths, plies)
    return plies
