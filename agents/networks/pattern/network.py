"""The pattern network's weights, laid out for the kernels. It needs no torch."""

import math
from typing import Any

import numpy as np

from ....core.errors import PlygroundError
from ....core.kernels.jit import bind
from ....core.kernels.lanes import aligned
from ....core.threads import ALONE
from ....games.game import Game
from ....games.patterns.recipes import Recipe
from ..inputs import planes_of
from ..network import Head, LegalValues, Tensors, value_afterstates
from .dense import LANES, SEARCH_SCALE, TABLE_SCALE, write_rows, write_table, write_values
from .sparse import write_sparse_rows, write_sparse_values
from .storage import (
    INDEXING,
    STAGES,
    check_tensors,
    from_bytes,
    is_sparse,
    kernel_arrays,
    last_rows,
    make_indexing,
    with_planes_moved,
)

_SLICE = 8192  # legal actions that a thread takes at a time, roughly
_NEW_SUM = 0.2  # above zero, since a unit that is never active never learns


def search_value(value: int) -> float:
    """What search got from the network, as a value in [-1, 1]."""
    return math.tanh(value / SEARCH_SCALE)


def joined_body(tensors: Tensors, prefix: str = "") -> np.ndarray:
    """(stages, weights of a stage), from the parts that `body_parts` names."""
    parts = [tensors[prefix + name] for name in ("hidden_weight", "hidden_bias", "output_weight", "skip_weight")]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1).astype(np.float32)


class PatternNetwork:
    head = Head.VALUE
    reads_planes = True
    gains_from_threads = True
    is_quick = True
    team = ALONE  # the threads that value a batch of states; a copy does not keep them
    _write_values: Any = None

    def __init__(self, game: Game, indexing: Tensors, table: np.ndarray, body: np.ndarray) -> None:
        """`table` is int16 (rows, width), and `body` is (stages, weights of a stage)."""
        self.game = game
        self.indexing = indexing
        self.width = table.shape[1]
        self.arrays = kernel_arrays(game, indexing, table, body)

    def __reduce__(self) -> tuple[Any, ...]:
        return PatternNetwork, (self.game, self.indexing, self.table, self.body)

    @classmethod
    def fresh(
        cls, game: Game, width: int, generator: np.random.Generator, recipe: str | None = None
    ) -> "PatternNetwork":
        patterns = game.knowledge.patterns
        if recipe is not None:
            if not isinstance(patterns, Recipe):
                raise PlygroundError(f"{game.name} has patterns that were written for it: drop the patterns setting")
            patterns = patterns.changed(recipe)
        indexing = make_indexing(game, patterns())
        # Rows start at zero, so that one never seen adds nothing; only the last pattern's start as a random bias.
        # All stages start alike, so that they agree on what the sums mean.
        table = np.zeros((last_rows(indexing).stop, width), np.int16)
        table[last_rows(indexing)] = generator.normal(0, 0.3, width) * TABLE_SCALE
        hidden = generator.normal(0, width**-0.5, width * LANES)
        output = generator.normal(0, 0.5 * LANES**-0.5, LANES)
        skip = generator.normal(0, 0.5 * width**-0.5, width)
        stage = np.concatenate([hidden, np.full(LANES, 0.1), output, skip]).astype(np.float32)
        return cls(game, indexing, table, np.tile(stage, (STAGES, 1)))

    @classmethod
    def from_tensors(cls, game: Game, tensors: Tensors) -> "PatternNetwork":
        tensors = from_bytes(tensors)
        check_tensors(game, tensors)
        tensors = with_planes_moved(game, tensors)
        used = tensors["table_used"]
        table = np.zeros((len(used), tensors["table"].shape[1]), np.int16)
        table[used] = tensors["table"]
        return cls(game, {name: tensors[name] for name in INDEXING if name in tensors}, table, joined_body(tensors))

    def tensors(self) -> Tensors:
        """As a checkpoint stores them: without the table's rows that are all zero."""
        used = np.asarray(self.table.any(axis=1))
        return {**self.indexing, "table_used": used, "table": self.table[used], **self.body_parts()}

    def describe(self) -> dict[str, Any]:
        return {"name": "pattern", "width": self.width, "patterns": len(self.indexing["pattern_sizes"])}

    @property
    def table(self) -> np.ndarray:
        return self.arrays.table.reshape(-1, self.width)

    @property
    def body(self) -> np.ndarray:
        return self.arrays.body.reshape(-1, (self.width + 2) * LANES + self.width)

    def float_table(self) -> np.ndarray:
        return self.table.astype(np.float32) / TABLE_SCALE

    def set_table(self, weights: np.ndarray) -> None:
        write_table(np.ascontiguousarray(weights, np.float32).reshape(self.arrays.table.shape), self.arrays.table)

    def body_parts(self) -> Tensors:
        """Views of the body, by name."""
        hidden, bias, output, skip = np.split(self.body, np.array([0, 1, 2]) * LANES + self.width * LANES, axis=1)
        hidden = hidden.reshape(-1, self.width, LANES)
        return {"hidden_weight": hidden, "hidden_bias": bias, "output_weight": output, "skip_weight": skip}

    def copy(self) -> "PatternNetwork":
        clone = object.__new__(PatternNetwork)
        clone.game = self.game
        clone.indexing = self.indexing
        clone.width = self.width
        clone.arrays = self.arrays._replace(table=aligned(self.arrays.table), body=aligned(self.arrays.body))
        return clone

    def with_tensors(self, tensors: Tensors) -> "PatternNetwork":
        clone = self.from_tensors(self.game, self.indexing | tensors)
        clone.team = self.team
        return clone

    def widened(self, width: int, generator: np.random.Generator) -> "PatternNetwork":
        """The same function with longer rows. Each new sum starts at a constant, which the hidden bias cancels."""
        extra = width - self.width
        starts = self.indexing["pattern_starts"]
        table = np.pad(self.table, ((0, 0), (0, extra)))
        readers = int((starts == starts[-1]).sum())
        entry = round(_NEW_SUM * TABLE_SCALE / readers)
        table[last_rows(self.indexing), self.width :] = entry
        parts = self.body_parts()
        weights = generator.normal(0, width**-0.5, (extra, LANES))
        parts["hidden_weight"] = np.hstack([parts["hidden_weight"], np.tile(weights, (len(self.body), 1, 1))])
        parts["hidden_bias"] = parts["hidden_bias"] - readers * entry / TABLE_SCALE * weights.sum(axis=0)
        parts["skip_weight"] = np.pad(parts["skip_weight"], ((0, 0), (0, extra)))
        return PatternNetwork(self.game, self.indexing, table, joined_body(parts))

    def legal_values(self, states: np.ndarray) -> LegalValues:
        found = LegalValues.empty(self.game, len(states))
        share = max(64, math.ceil(len(states) / self.team.free_threads))
        size = min(share, max(16, _SLICE // self.game.knowledge.branching_factor))
        starts = iter(range(0, len(states), size))

        def work() -> None:
            for rows in (slice(start, start + size) for start in starts):
                value_afterstates(self.game, states[rows], found.part(rows), self._values)

        self.team.together(work, math.ceil(len(states) / size))
        return found

    def _values(self, states: np.ndarray) -> np.ndarray:
        planes = planes_of(self.game, states)
        values = np.empty(len(states), np.float32)
        if self._write_values is None:
            write = write_sparse_values if is_sparse(self.indexing) else write_values
            self._write_values = bind(write, self.arrays, planes, values)
        self._write_values(self.arrays, planes, values)
        return values

    def inputs(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `PatternModule` takes: table rows (n, patterns) and stages (n,)."""
        rows = np.empty((len(states), len(self.indexing["pattern_sizes"])), np.int64)
        write = write_sparse_rows if is_sparse(self.indexing) else write_rows
        write(self.arrays, planes_of(self.game, states), rows)
        return rows, self.indexing["stages"][self.game.inspect(states).pieces].astype(np.int64)
