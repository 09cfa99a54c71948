"""The replay buffer: the latest plies, each with its target."""

import numpy as np

PLY = np.dtype([("own", np.int64), ("other", np.int64), ("target", np.float32), ("action", np.int32)])


class Replay:
    def __init__(self, capacity: int) -> None:
        self._ring = np.zeros(capacity, PLY)
        self.added = 0

    @property
    def plies(self) -> np.ndarray:
        """All that it holds, in no order."""
        return self._ring[: self.added]

    def add(self, plies: np.ndarray) -> None:
        """Overwrite the oldest plies. A round is never larger than the buffer."""
        start = self.added % len(self._ring)
        before_end = min(len(plies), len(self._ring) - start)
        self._ring[start : start + before_end] = plies[:before_end]
        self._ring[: len(plies) - before_end] = plies[before_end:]
        self.added += len(plies)

    def state(self) -> dict[str, np.ndarray]:
        return {"plies": self.plies.view(np.uint8), "added": np.array(self.added)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.added = int(state["added"])
        self.plies[:] = state["plies"].view(PLY)
