"""The pattern network's learner on a CPU: the optimiser's state and schedule, around the compiled update."""

import numpy as np

from ..agents.networks.pattern_network import PatternNetwork, Tensors, joined_body
from ..agents.networks.storage import section
from ..core.lanes import aligned
from .pattern_update import Optimiser, average_squares, copy_changed_rows, learn_batches, set_row_rates
from .settings import Config

_ROW_MEMORY = 0.8  # of a row's mean square, from one round to the next
_RATE_UNIT = 1024  # A row's rate is what Adam would give it with batches of this size.
_FLOOR = 0.3  # of a row's mean square, in typical samples. It bounds the step of a row that is seldom seen.


class PatternLearner:
    """Its update holds no lock and shares nothing with the frozen network, so it can run beside acting."""

    overlaps = True

    def __init__(self, network: PatternNetwork, config: Config) -> None:
        self._frozen, self._config = network, config
        body, rows = aligned(network.arrays.body), len(network.table)
        self.arrays = network.arrays._replace(table=aligned(network.float_table()), body=body)  # in full precision
        gradient, mean, mean_square = (aligned(np.zeros_like(body)) for _ in range(3))
        self.optimiser = Optimiser(gradient, mean, mean_square, np.zeros((rows, 2), np.float32))
        self._row_squares = np.zeros(rows, np.float32)  # summed over `_RATE_UNIT` samples
        self._counters = np.zeros(3)  # updates, batches, and the mean square of one sample's slopes

    @property
    def network(self) -> PatternNetwork:
        return self.freeze()[0]

    def freeze(self) -> tuple[PatternNetwork, PatternNetwork]:
        """Refresh the target network; due after every update. Returns (acting, target), which here are the same."""
        table = self._frozen.table
        copy_changed_rows(self.optimiser.rows, self.arrays.table.reshape(table.shape), table)
        np.copyto(self._frozen.arrays.body, self.arrays.body)
        return self._frozen, self._frozen

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> float:
        """Learn from the replay buffer, with the rates times `schedule`. Returns the loss."""
        config, (updates, done, typical) = self._config, self._counters
        # The first update only measures the gradients. Then the rate warms up.
        rate = config.table_rate * schedule * min(1.0, updates / 8)
        set_row_rates(self.optimiser.rows, self._row_squares, rate, _FLOOR * typical + 1e-20)
        span = (int(done), int(done) + batches)
        loss, squares = learn_batches(
            self.arrays, self.optimiser, plies, span, config.batch_size, config.learning_rate * schedule, seed
        )
        samples, share = batches * config.batch_size, max(1 - _ROW_MEMORY, 1 / (updates + 1))
        average_squares(self.optimiser.rows, self._row_squares, share, _RATE_UNIT / samples)
        self._counters += 1, batches, share * (squares / samples - typical)
        return loss

    def rebuild(self, tensors: Tensors) -> PatternNetwork:
        """A network like this one, with a checkpoint's weights."""
        return PatternNetwork.from_tensors(self._frozen.game, tensors)

    def state(self) -> Tensors:
        return {
            "table": self.arrays.table,
            "body": self.arrays.body,
            "mean": self.optimiser.mean,
            "mean_square": self.optimiser.mean_square,
            "row_squares": self._row_squares,
            "counters": self._counters,
        }

    def restore(self, state: Tensors) -> None:
        """From a run that learned through torch, only the weights carry over. The optimiser starts afresh."""
        if "module/table" in state:
            self.arrays.table[:] = state["module/table"].ravel()
            self.arrays.body[:] = joined_body(section(state, "module"), prefix="body.").ravel()
        else:
            for name, values in self.state().items():
                values[:] = state[name]
        self._frozen.set_table(self.arrays.table)
