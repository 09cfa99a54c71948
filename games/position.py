"""What the rest of the package reads from a position: its bits, and its text. None of this is public."""

from collections.abc import Sequence

from .game import Game, Position, replay, rewind
from .rules import discs_of


def bitboards(position: Position) -> tuple[int, int]:
    """(own, other), as kernels take them."""
    return position._own, position._other


def legal_bits(position: Position) -> int:
    return position._legal


def empty_squares(position: Position) -> int:
    own, other = discs_of(*bitboards(position))
    return position.game.rows * position.game.columns - ((own | other) & (2**64 - 1)).bit_count()


def move_list(game: Game, actions: Sequence[int]) -> str:
    return " ".join(game.action_names[action] for action in actions)


def position_text(position: Position) -> str:
    """Text that `parse` turns back into this position."""
    origin = rewind(position, 0)
    moves = move_list(position.game, position.moves)
    if origin == position.game.start():
        return moves
    cells = "".join("-XO"[cell] for cell in origin.board().flat)
    return f"{cells} {'XO'[origin.to_move]} {moves}".strip()


def describe(position: Position) -> str:
    """For error messages."""
    text = position_text(position)
    return f"the position '{text}'" if text else "the starting position"


observe = Position._observe
_replay = replay  # Positions pickled by the first release name it here.
