"""Othello on 4x4 and 6x6. The board is the top left of the full one, and the pass has a bit like any other action."""

from typing import NamedTuple

from ..core.bits import bitboard, popcount
from ..core.errors import PlygroundError
from ..core.jit import implements
from .cells import board_bits, cell_bits, square_of_cell
from .game import Game
from .geometry import match_opening_plies, square_names, square_symmetries
from .othello import GAME, flips, legal_moves
from .rules import ONGOING, play, status


class SmallOthello(NamedTuple):
    size: int
    board: int


@implements(status, SmallOthello)
def _status(rules: SmallOthello, own: int, other: int) -> tuple[int, int]:
    legal = legal_moves(own, other) & rules.board
    if legal:
        return cell_bits(legal, rules.size, rules.size), ONGOING
    if legal_moves(other, own) & rules.board:
        return 1 << rules.size * rules.size, ONGOING
    return 0, max(-1, min(1, popcount(own) - popcount(other)))


@implements(play, SmallOthello)
def _play(rules: SmallOthello, own: int, other: int, action: int) -> tuple[int, int]:
    if action == rules.size * rules.size:
        return other, own
    square = square_of_cell(action, rules.size)
    flipped = flips(own, other, square)
    return other ^ flipped, own | flipped | (1 << square)


def variant(name: str, size: int) -> Game:
    if size % 2:
        raise PlygroundError(f"size must be 4, 6 or 8, not {size}")
    centre = 9 * (size // 2 - 1)
    return Game(
        name=name,
        title=f"Othello {size}x{size}",
        about=GAME.about,
        rules=SmallOthello(size, board_bits(size, size)),
        rows=size,
        columns=size,
        action_names=(*square_names(size, size), "pass"),
        seat_names=("Black", "White"),
        max_plies=2 * size * size,
        symmetries=square_symmetries(size),
        start_board=(bitboard([centre + 1, centre + 8]), bitboard([centre, centre + 9])),
        opening_plies=match_opening_plies(size, size),
        style="discs",
    )
