"""Two ways to fit a pattern table into a smaller file: fewer rows, and fewer bits."""

import numpy as np

from ...core.errors import CheckpointError
from .network import Tensors
from .pattern_layouts import MOST_VALUES

_MOST_SHIFT = 8


def largest_rows(tensors: Tensors, count: int) -> Tensors:
    """The smallest rows are those that were seldom seen."""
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
    table, shifts, places = (tensors.get(name, np.zeros(0)) for name in ("table", "table_shifts", "table_places"))
    forms = table.ndim, table.dtype, shifts.shape, shifts.dtype, places.ndim, places.dtype
    if (
        forms != (2, np.int8, table.shape[:1], np.uint8, 1, np.uint32)
        or (shifts > _MOST_SHIFT).any()
        or (places >= len(table)).any()
        or len(places) * table.shape[1] > MOST_VALUES
    ):
        raise CheckpointError("its tensors do not form a table of 8-bit rows")
    return tensors | {"table": (table.astype(np.int16) << shifts[:, None])[places]}
