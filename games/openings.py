"""Random openings."""

from ..core.errors import whole_number
from ..core.kernels.bits import derive_seed
from .kernels import first_opening_action
from .position import Game, Position, state_of


class WholeTurns(int):
    """An opening's length that counts whole turns, where a plain number counts plies.

    It is the default of a game whose turns may take several steps. A sum or a multiple of it counts turns too.
    """

    def __add__(self, more: int) -> "WholeTurns":
        return WholeTurns(int(self) + more)

    def __mul__(self, factor: int) -> "WholeTurns":
        return WholeTurns(int(self) * factor)

    __radd__ = __add__
    __rmul__ = __mul__


def opening_length(game: Game, name: str, length: object, least: int = 0) -> int:
    """A caller's length, checked."""
    number = whole_number(name, length, least, game.most_opening_plies)
    return WholeTurns(number) if isinstance(length, WholeTurns) else number


def random_opening(position: Position, length: int, seed: int) -> Position:
    """Play random plies that do not end the game. It stops early where every move would."""
    ply = played = 0
    while played < length:
        action = first_opening_action(position.game.rules, state_of(position), derive_seed(seed, ply))
        if action < 0:
            break
        mover = position.to_move
        position = position.play(action)
        ply += 1
        if position.to_move != mover or not isinstance(length, WholeTurns):
            played += 1
    return position
