"""Random openings."""

from ..core.bits import derive_seed
from .game import Position
from .position import bitboards
from .rules import opening_action_of


def random_opening(position: Position, plies: int, seed: int) -> Position:
    """Play random plies that do not end the game. It stops early where every move would."""
    for ply in range(plies):
        action = opening_action_of(position.game.rules, *bitboards(position), derive_seed(seed, ply))
        if action < 0:
            break
        position = position.play(action)
    return position
