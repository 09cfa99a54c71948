"""Sharing a game's time among its moves."""

from dataclasses import dataclass

_RESERVE = 0.05  # seconds that are never planned for, in case the machine stalls
_OVERHEAD = 0.004  # seconds that each move takes besides its search


@dataclass(frozen=True)
class Clock:
    seconds: float  # what is left
    moves: int = 0  # how many moves that must last for; 0 for the rest of the game

    def share(self, empty: int) -> float:
        """The time for this move. The last moves of a game are solved at once, so they need no share."""
        moves = min(self.moves or empty, empty // 2 + 1)
        free = 0.95 * self.seconds - _RESERVE - _OVERHEAD * moves
        return max(0.0, free / max(3.0 if not self.moves else 1.5, moves if self.moves else 0.7 * moves - 1))
