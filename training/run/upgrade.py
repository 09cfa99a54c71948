"""Training states of earlier releases, brought to today's version as they are read."""

import contextlib
import logging
from pathlib import Path
from typing import Any

from ...agents.networks.checkpoint import read_checkpoint, snapshots_of
from ...agents.networks.network import Tensors
from ...agents.networks.storage import section
from ...core.errors import CheckpointError


def with_references(run: Path, header: dict[str, Any], state: Tensors) -> tuple[dict[str, Any], Tensors]:
    """Before version 4, a state had neither the references of its rating nor their matches."""
    if header["version"] >= 4:
        return header, state
    networks = {}
    first = anchor = None
    earliest = min(snapshots_of(run).items(), default=None)
    if section(state, "first"):
        first = earliest[0] if earliest else 1
        networks[first] = section(state, "first")
    if earliest and "init" not in header["config"]:
        with contextlib.suppress(CheckpointError):
            networks.setdefault(earliest[0], read_checkpoint(earliest[1]).tensors)
            anchor = earliest[0]
    if anchor is None and (header["best_steps"] or "init" in header["config"]):
        anchor = header["best_steps"]
        networks[anchor] = section(state, "best")
        if anchor:
            logging.getLogger("plyground").warning(
                "This run did not keep the network that its elo counts from. From here on, elo counts from its model "
                "of %s moves.",
                f"{anchor:,}",
            )
    judging = {"first": first, "references": [] if anchor is None else [anchor], "matches": []}
    kept = {f"kept/{steps}/{name}": values for steps, tensors in networks.items() for name, values in tensors.items()}
    return header | {"judging": judging}, state | kept
