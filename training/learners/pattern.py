"""The pattern network's learner on a CPU: copies that learn side by side, and are merged after each round."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...agents.networks.inputs import planes_of
from ...agents.networks.network import Frozen, Tensors
from ...agents.networks.pattern.network import PatternNetwork, joined_body
from ...agents.networks.pattern.storage import is_sparse
from ...agents.networks.storage import section
from ...core.kernels.lanes import aligned
from ...core.threads import ALONE, Team
from ..replay import Learned
from ..settings import Config
from ..sizes import copy_count
from .pattern_update import LOSSES, Optimiser, Samples, Tables, draw_samples, learn_batches, merge_tables, set_row_rates


def twin_rows(network: PatternNetwork) -> np.ndarray:
    """Each row's twin, or the row itself. Twins arise where a symmetry maps a pattern's squares onto themselves."""
    game = network.game
    indexing = network.indexing
    twins = np.arange(len(network.table), dtype=np.int32)
    cells = game.squares.ravel().tolist()
    if is_sparse(indexing):  # It gives mirror images one row.
        return twins
    images = [{square: symmetry(square) for square in cells} for symmetry in game.symmetries]
    for first in np.unique(indexing["pattern_starts"], return_index=True)[1]:
        start = int(indexing["pattern_starts"][first])
        size = int(indexing["pattern_sizes"][first])
        squares, base = _digits(indexing["pattern_weights"][first].astype(np.int64), size)
        for image in images:
            moved = [image.get(square) for square in squares]
            if moved != squares and set(moved) == set(squares) and [image[image[s]] for s in squares] == squares:
                order = [len(squares) - 1 - squares.index(image[square]) for square in reversed(squares)]
                twins[start : start + size] = (
                    start + np.arange(size).reshape([base] * len(order)).transpose(order).ravel()
                )
                break
    return twins


def _digits(weights: np.ndarray, size: int) -> tuple[list[int], int]:
    """The squares, lowest place first, and the base of a pattern that is a plain number. Any other has no squares."""
    squares = sorted(np.flatnonzero(weights.any(axis=0)).tolist(), key=lambda square: weights[:, square].max())
    base = round(size ** (1 / max(1, len(squares))))
    is_number = base ** len(squares) == size and all(
        np.array_equal(weights[:, square], weights[:, squares[0]] * base**place) for place, square in enumerate(squares)
    )
    return (squares if is_number else []), base


_ROW_MEMORY = 0.8  # of a row's mean square, from one round to the next
_RATE_UNIT = 1024  # A row's rate is what Adam would give it with batches of this size.
_FLOOR = 0.3  # of a row's mean square, in typical samples. It bounds the step of a row that is seldom seen.
_AT_ONCE = 1 << 14  # samples whose planes are made together
_BUSY = 100.0  # samples of a row in one copy's round, at which a merge is half way from the sum to the mean


def _stacked(values: np.ndarray, count: int) -> np.ndarray:
    return aligned(np.broadcast_to(values, (count, *values.shape))).reshape(count, *values.shape)


def _stride(size: int) -> int:
    """A step that visits every ply of a buffer once before it visits any twice, and spreads a batch over all of it.

    Random draws would miss some plies and repeat others, which adds as much noise as the plies have themselves.
    """
    return next(step for step in itertools.count(int(0.618034 * size)) if math.gcd(step, size) == 1)


class _Counters(NamedTuple):
    updates: float
    batches: float  # of each copy
    typical_square: float  # the running mean square of one sample's slopes


class _Merge(NamedTuple):
    """The arguments of `merge_tables` that an update settles."""

    busy: float
    share: float
    scale: float


class PatternLearner:
    """Its update holds no lock and shares nothing with the frozen network, so it can run beside acting."""

    overlaps = True
    batches_at_once = 1 << 30  # Each call ends in a merge, which reads the whole table.

    def __init__(self, network: PatternNetwork, config: Config, team: Team = ALONE) -> None:
        self._frozen = network
        self._config = config
        self._team = team
        network.team = team
        count = copy_count(config)
        rows = len(network.table)
        agreed = _stacked(network.float_table(), 1)[0]
        tallies = np.zeros((count, rows, 2), np.float32)
        squares = np.zeros(rows, np.float32)
        self._tables = Tables(agreed, network.table, _stacked(agreed, count), tallies, twin_rows(network), squares)
        self._bodies = _stacked(network.arrays.body, count)
        zeros = np.zeros_like(network.arrays.body)
        self._gradients, self._means, self._mean_squares = (_stacked(zeros, count) for _ in range(3))
        self.copies = [
            (
                network.arrays._replace(table=self._tables.copies[k].ravel(), body=self._bodies[k]),
                Optimiser(self._gradients[k], self._means[k], self._mean_squares[k], tallies[k]),
            )
            for k in range(count)
        ]
        self._counters = _Counters(0, 0, 0)
        self._unmerged: _Merge | None = None

    @property
    def network(self) -> PatternNetwork:
        self._merge()
        return self._frozen

    def freeze(self) -> Frozen:
        acting = self.network
        if self._config.target_period:  # A refresh of the target network merges in the middle of a round.
            acting = acting.copy()
            acting.team = self._team
        return Frozen(acting, acting)

    def _merge(self) -> None:
        """Merge the copies into the frozen network, if they have learned since the last merge."""
        if self._unmerged is not None:
            merge = functools.partial(merge_tables, self._tables, *self._unmerged, np.zeros(1, np.int64))
            self._team.together(merge, self._team.threads)
            for stack in (self._bodies, self._means, self._mean_squares):
                stack[:] = stack.mean(axis=0)
            self._frozen.arrays.body[:] = self._bodies[0]
            self._unmerged = None

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> Learned:
        copies = len(self.copies)
        size = self._config.batch_size
        drawn = int(self._counters.batches) * copies * size  # over the whole run
        stride = _stride(len(plies))

        def draw(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            states = np.empty((rows.stop - rows.start, self._frozen.game.encoding.words), np.int64)
            targets = np.empty(len(states), np.float32)
            draw_samples(plies, (drawn + rows.start) * stride % len(plies), stride, states, targets)
            return states, targets

        return self._learn(draw, np.ones(math.ceil(batches / copies) * copies * size, np.float32), schedule)

    def learn(self, samples: np.ndarray, weights: np.ndarray | None, schedule: float, seed: int) -> Learned:
        def take(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            return samples["state"][rows], samples["target"][rows].copy()

        return self._learn(take, np.ones(len(samples), np.float32) if weights is None else weights, schedule)

    def _learn(
        self, samples_at: Callable[[slice], tuple[np.ndarray, np.ndarray]], weights: np.ndarray, schedule: float
    ) -> Learned:
        """Each copy takes an equal run of the samples. `samples_at` gives their states and targets."""
        self._merge()
        config = self._config
        size = config.batch_size
        updates, done, typical = self._counters
        count = len(weights)
        each = math.ceil(count / (size * len(self.copies)))  # batches
        at_once = size * max(1, _AT_ONCE // size)
        # The first update only measures the gradients. Then the rate warms up.
        table_rate = config.table_rate * schedule * min(1.0, updates / 8)
        rate = config.learning_rate * schedule
        loss_number = LOSSES.index(config.loss or LOSSES[0])
        errors = np.empty(count, np.float32)

        def learn(number: int) -> np.ndarray:
            arrays, optimiser = self.copies[number]
            set_row_rates(optimiser.rows, self._tables.squares, table_rate, _FLOOR * typical + 1e-20)
            totals = np.zeros(2)
            start = number * each * size
            end = min(count, start + each * size)
            for first in range(start, end, at_once):
                rows = slice(first, min(first + at_once, end))
                states, targets = samples_at(rows)
                samples = Samples(
                    planes_of(self._frozen.game, states), targets, weights[rows], errors[rows], loss_number
                )
                learn_batches(arrays, optimiser, samples, size, int(done) + (first - start) // size, rate, totals)
            return totals

        losses, squares = np.transpose(self._team.each([functools.partial(learn, k) for k in range(len(self.copies))]))
        square = squares.mean() / (count / len(self.copies))
        share = max(1 - _ROW_MEMORY, 1 / (updates + 1))
        self._counters = _Counters(updates + 1, done + each, typical + share * (square - typical))
        self._unmerged = _Merge(_BUSY * square, share, _RATE_UNIT / count)
        return Learned(float(losses.sum() / math.ceil(count / size)), errors)

    def state(self) -> Tensors:
        """After a merge the copies are alike, so one stands for all."""
        self._merge()
        return {
            "table": self._tables.agreed.ravel(),
            "body": self._bodies[0],
            "mean": self._means[0],
            "mean_square": self._mean_squares[0],
            "row_squares": self._tables.squares,
            "counters": np.array(self._counters, np.float64),
        }

    def restore(self, state: Tensors) -> None:
        """From a run that learned through torch, only the weights carry over. The optimiser starts afresh."""
        if "module/table" in state:
            self._tables.agreed[:] = state["module/table"]
            self._bodies[0] = joined_body(section(state, "module"), prefix="body.").ravel()
        else:
            for name, values in self.state().items():
                values[:] = state[name]
            self._counters = _Counters(*state["counters"].tolist())
        for stack in (self._bodies, self._means, self._mean_squares):
            stack[1:] = stack[0]
        self._tables.copies[:] = self._tables.agreed
        self._frozen.arrays.body[:] = self._bodies[0]
        self._frozen.set_table(self._tables.agreed)
