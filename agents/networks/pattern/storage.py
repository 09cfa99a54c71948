"""A pattern network's tensors, as a checkpoint stores them and as the kernels read them. docs/formats.md lists them.

Its indexing is the tensors that are not learned: those that tell which rows of the table a state reads, and its stage.
A dense one has at most 256 patterns, on a board up to 8x8. Any other, and one with shared shapes, is sparse.

There are two ways to fit a table into a smaller file: fewer rows (`largest_rows`), and fewer bits (`in_bytes`).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.advice import setting
from ....core.errors import CheckpointError, PlygroundError
from ....core.kernels.lanes import aligned
from ....games.game import Game
from ....games.knowledge import plane_words
from ....games.patterns.patterns import MAX_PATTERNS, MAX_PLANES, MAX_REGIONS, MAX_SPARSE, Pattern, Shared
from ..network import Tensors
from .dense import BLOCK, GROUP, LANES, MAX_WIDTH, PLAN, TERM, PatternArrays
from .sparse import SPARSE_PLAN, SparseArrays

INDEXING = ("pattern_weights", "pattern_terms", "row_map", "pattern_starts", "pattern_sizes", "region_ends", "stages")
STAGES = 12
_MOST_VALUES = 1 << 28  # in the table of a checkpoint
_MOST_ROWS = 1 << 22  # Training keeps a row several times over, in about 330 bytes.

_MOST_SHIFT = 8


def is_sparse(indexing: Tensors) -> bool:
    return "row_map" in indexing


def make_indexing(game: Game, patterns: Sequence[Pattern]) -> Tensors:
    """The patterns must come region by region, and those in none last."""
    tables = {pattern.table: pattern.size for pattern in patterns}
    words = plane_words(game)
    starts = dict(zip(tables, np.cumsum([0, *tables.values()]).tolist(), strict=False))
    ends = {pattern.region: index + 1 for index, pattern in enumerate(patterns) if pattern.region is not None}
    terms = [
        (k, 64 * words * plane + bit, weight) for k, one in enumerate(patterns) for plane, bit, weight in one.terms
    ]
    is_dense = game.is_small and game.knowledge.plane_count == MAX_PLANES and len(patterns) <= MAX_PATTERNS
    is_dense &= not any(isinstance(table, Shared) for table in tables)
    if ends and not is_dense:
        raise PlygroundError(
            f"regions need a board up to 8x8 and at most {MAX_PATTERNS} patterns: use placed or shared"
        )
    if sum(tables.values()) > _MOST_ROWS:
        raise PlygroundError(
            f"these patterns need {sum(tables.values()):,} rows, and {_MOST_ROWS:,} is the most: use smaller ones, or "
            + setting("patterns", "shared")
        )
    pieces = np.arange(65 if is_dense else game.squares.size + 1)
    phase = np.minimum(pieces * (STAGES // 2) // game.squares.size, STAGES // 2 - 1)
    parity = pieces % 2 if is_dense or game.fills_up else 0
    indexing = {
        "region_ends": np.array(list(ends.values()), np.int32),
        "pattern_starts": np.array([starts[pattern.table] for pattern in patterns], np.int32),
        "pattern_sizes": np.array([pattern.size for pattern in patterns], np.int32),
        "stages": (2 * phase + parity).astype(np.int32),
    }
    if not is_dense:
        return indexing | {"pattern_terms": np.array(terms, np.int32), "row_map": _row_map(tables)}
    weights = np.zeros((len(patterns), MAX_PLANES * 64), np.uint16)
    numbers, bits, amounts = np.array(terms).T
    np.add.at(weights, (numbers, bits), amounts.astype(np.uint16))
    return indexing | {"pattern_weights": weights.reshape(-1, MAX_PLANES, 64)}


def _row_map(tables: dict[object, int]) -> np.ndarray:
    """The row of each index of each table. Mirror images of a shared shape have one row, and an empty one has row 0."""
    parts = []
    rows = 1
    for table, size in tables.items():
        part = rows + np.arange(size)
        if isinstance(table, Shared):
            ranks = np.unique(table.alike(), return_inverse=True)[1]
            offsets = ranks.max() * np.arange(size // len(ranks))[:, None]
            part = np.where(ranks, rows - 1 + ranks + offsets, 0).ravel()
        parts.append(part)
        rows = part.max() + 1
    return np.concatenate(parts).astype(np.int32)


def last_rows(indexing: Tensors) -> slice:
    """The last pattern's rows. Every state has one of them, and in a new indexing they end the table."""
    start = int(indexing["pattern_starts"][-1])
    first = int(indexing["row_map"][start]) if is_sparse(indexing) else start
    return slice(first, first + int(indexing["pattern_sizes"][-1]))


def kernel_arrays(game: Game, indexing: Tensors, table: np.ndarray, body: np.ndarray) -> Any:
    count = len(indexing["pattern_sizes"])
    plan = np.zeros(1, SPARSE_PLAN if is_sparse(indexing) else PLAN)[0]
    plan["patterns"] = count
    plan["width"] = table.shape[1]
    plan["body_start"][: len(indexing["stages"])] = indexing["stages"] * body.shape[1]
    if is_sparse(indexing):
        terms = indexing["pattern_terms"].astype(np.uint32)
        numbers, bits, amounts = terms[np.argsort(terms[:, 1], kind="stable")].T
        plan["words"] = game.knowledge.plane_count * plane_words(game)
        plan["plane_words"] = plane_words(game)
        plan["term_start"] = np.searchsorted(bits, np.arange(len(plan["term_start"])))
        plan["reach"][:count] = np.column_stack([indexing["pattern_starts"], indexing["pattern_sizes"] - 1])
        rows = indexing["row_map"].astype(np.uint32)
        return SparseArrays(plan, numbers << 16 | amounts, rows, aligned(table), aligned(body))
    weights = np.pad(indexing["pattern_weights"], ((0, -count % BLOCK), (0, 0), (0, 0)))
    plan["planes"] = 1 + np.flatnonzero(weights.any(axis=(0, 2))).max(initial=0)
    regions = len(indexing["region_ends"])
    plan["regions"] = regions
    plan["region_start"][1 : regions + 2] = *indexing["region_ends"], count
    plan["first_row"][:count] = indexing["pattern_starts"]
    plan["last_index"][:count] = indexing["pattern_sizes"] - 1
    by_block = aligned(weights.reshape(-1, BLOCK, MAX_PLANES, 64).transpose(0, 2, 3, 1))
    by_bit = weights.reshape(len(weights), -1)
    numbers, bits = np.nonzero(by_bit)
    plan["term_start"] = np.searchsorted(numbers, np.arange(len(plan["term_start"])))
    listed: Any = np.empty(len(bits), TERM)
    listed["mask_at"] = GROUP * bits
    listed["weight_twice"] = by_bit[numbers, bits] * np.uint32(0x10001)
    return PatternArrays(plan, by_block, listed, aligned(table), aligned(body))


def check_tensors(game: Game, tensors: Tensors) -> None:
    """Kernels check no index, so every shape and range in a file is checked here."""
    try:
        count = len(tensors["pattern_sizes"])
        stored, width = tensors["table"].shape
        stages = len(tensors["hidden_bias"])
        rows = len(tensors["table_used"])
        ends = tensors["region_ends"]
        expected = {
            "pattern_starts": ((count,), np.int32),
            "pattern_sizes": ((count,), np.int32),
            "region_ends": ((len(ends),), np.int32),
            "table_used": ((rows,), np.bool_),
            "table": ((stored, width), np.int16),
            "hidden_weight": ((stages, width, LANES), np.float32),
            "hidden_bias": ((stages, LANES), np.float32),
            "output_weight": ((stages, LANES), np.float32),
            "skip_weight": ((stages, width), np.float32),
        }
        starts = tensors["pattern_starts"].astype(np.int64)
        sizes = tensors["pattern_sizes"]
        indices = len(tensors["row_map"]) if is_sparse(tensors) else rows
        fits = (
            _have_types(tensors, expected)
            and (_is_sound_sparse(game, tensors) if is_sparse(tensors) else _is_sound_dense(game, tensors))
            and width in range(LANES, MAX_WIDTH + 1, LANES)
            and rows * width <= _MOST_VALUES
            and stages <= 65
            and (np.diff([0, *ends.tolist(), count]) > 0).all()
            and tensors["table_used"].sum() == stored
            and ((starts >= 0) & (sizes >= 1) & (sizes <= 2**16) & (starts + sizes <= indices)).all()
            and ((tensors["stages"] >= 0) & (tensors["stages"] < stages)).all()
        )
    except (IndexError, KeyError, TypeError, ValueError):
        fits = False
    if not fits:
        raise CheckpointError(f"its tensors do not form a pattern network for {game.name} as it is defined now")


def _have_types(tensors: Tensors, expected: dict[str, Any]) -> bool:
    return all((tensors[name].shape, tensors[name].dtype) == wanted for name, wanted in expected.items())


def _is_sound_dense(game: Game, tensors: Tensors) -> bool:
    count = len(tensors["pattern_sizes"])
    expected = {"pattern_weights": ((count, MAX_PLANES, 64), np.uint16), "stages": ((65,), np.int32)}
    fits = game.is_small and game.knowledge.plane_count == MAX_PLANES and _have_types(tensors, expected)
    return fits and count <= MAX_PATTERNS and len(tensors["region_ends"]) <= MAX_REGIONS


def _is_sound_sparse(game: Game, tensors: Tensors) -> bool:
    terms = tensors["pattern_terms"]
    row_map = tensors["row_map"]
    count = len(tensors["pattern_sizes"])
    expected = {
        "pattern_terms": ((len(terms), 3), np.int32),
        "row_map": ((len(row_map),), np.int32),
        "region_ends": ((0,), np.int32),
        "stages": ((game.squares.size + 1,), np.int32),
    }
    limits = [count, 64 * game.knowledge.plane_count * plane_words(game), 2**16]
    return bool(
        _have_types(tensors, expected)
        and count <= MAX_SPARSE
        and ((terms >= 0) & (terms < limits)).all()
        and ((row_map >= 0) & (row_map < len(tensors["table_used"]))).all()
        and not tensors["table_used"][0]
    )


def with_planes_moved(game: Game, tensors: Tensors) -> Tensors:
    """For checked tensors from before a built-in game gained planes, as Go and checkers have.

    Every network of a game with a memory reads that memory, in its last plane. So that plane tells how many are new.
    """
    later = game.knowledge.later_planes
    if not later or game.is_users:
        return tensors
    bits = 64 * plane_words(game)
    if is_sparse(tensors):
        read = tensors["pattern_terms"][:, 1] // bits
    else:
        read = np.flatnonzero(tensors["pattern_weights"].any(axis=(0, 2)))
    added = later[-1] - int(read.max(initial=0))
    first = later[0] - added
    if added <= 0 or first < 0:
        return tensors
    if is_sparse(tensors):
        terms = tensors["pattern_terms"].copy()
        terms[read >= first, 1] += added * bits
        return tensors | {"pattern_terms": terms}
    weights = np.insert(tensors["pattern_weights"], [first] * added, 0, axis=1)
    return tensors | {"pattern_weights": weights[:, :MAX_PLANES].copy()}


def largest_rows(tensors: Tensors, count: int) -> Tensors:
    """With only the `count` largest rows. The smallest are those that were seldom seen."""
    table = tensors["table"]
    sizes = np.einsum("ij,ij->i", table, table, dtype=np.int64)
    kept = np.sort(np.argsort(-sizes, kind="stable")[:count])
    used = np.zeros_like(tensors["table_used"])
    used[np.flatnonzero(tensors["table_used"])[kept]] = True
    return {**tensors, "table": table[kept], "table_used": used}


def in_bytes(tensors: Tensors) -> Tensors:
    """Each row in steps of a power of two, the finest that fits. So a table that has been rounded stays as it is.

    Equal rows, which mirror images have, are stored once.
    """
    rows, places = np.unique(tensors["table"], axis=0, return_inverse=True)
    shifts = np.searchsorted(127 << np.arange(_MOST_SHIFT), abs(rows.astype(np.int32)).max(axis=1))
    rounded = np.ldexp(rows.astype(np.float32), -shifts[:, None]).round().clip(-127, 127)
    return tensors | {
        "table": rounded.astype(np.int8),
        "table_shifts": shifts.astype(np.uint8),
        "table_places": places.ravel().astype(np.uint32),
    }


def from_bytes(tensors: Tensors) -> Tensors:
    """With an int16 table, whichever way it was stored."""
    if "table_shifts" not in tensors:
        return tensors
    table = tensors.get("table", np.zeros(0))
    shifts = tensors["table_shifts"]
    places = tensors.get("table_places", np.zeros(0))
    if (
        (table.ndim, table.dtype) != (2, np.int8)
        or (shifts.shape, shifts.dtype) != (table.shape[:1], np.uint8)
        or (places.ndim, places.dtype) != (1, np.uint32)
        or (shifts > _MOST_SHIFT).any()
        or (places >= len(table)).any()
        or len(places) * table.shape[1] > _MOST_VALUES
    ):
        raise CheckpointError("its tensors do not form a table of 8-bit rows")
    return tensors | {"table": (table.astype(np.int16) << shifts[:, None])[places]}
