"""What the properties of SGF mean at Hex, as HexGui, the programs of the Olympiads and Little Golem write them."""

from ...core.errors import PlygroundError
from ..game import Game
from ..position import Position, play_written
from .notes import PassedOverError
from .records import PlayedGame, result_of_lead
from .sgf import GIVES_UP, Properties, cell_at, check_size, facts_of, players_in, seat_of, start_and_moves, stated_in

_SWAPS = ("swap", "swap-pieces", "swap-sides")
_OTHER_RESULT = {result_of_lead(lead): result_of_lead(-lead) for lead in (1, 0, -1)}


def replay_hex(game: Game, properties: Properties) -> PlayedGame:
    """Whoever moves first is Black. Little Golem marks that player's moves W, though its PB and RE say B.

    PB and RE go by the colours that the players began with, even if a swap changes those.
    """
    facts = facts_of(properties, "Hex", "11", "hex")
    check_size(game, facts.get("SZ", "11"))
    position, moves = start_and_moves(game, properties)
    is_marked_across = bool(moves) and seat_of(moves[0][0]) != position.to_move
    stated = stated_in(game, facts.get("RE", ""))
    players = players_in(facts)
    # White may move first in a file that names its game. White then joins the sides, as ever, so the board is mirrored.
    is_mirrored = is_marked_across and "GM" in facts
    if is_mirrored:
        players = players[1], players[0]
        stated = stated and _OTHER_RESULT[stated]
    resigned = None
    for index, (colour, word) in enumerate(moves):
        seat = seat_of(colour) ^ is_marked_across
        try:
            if GIVES_UP.fullmatch(word):
                resigned = result_of_lead(1 if seat else -1)
                break
            position = _play(position, seat, word, is_mirrored)
        except PlygroundError as error:
            raise type(error)(f"move {index + 1}: {error}") from None
        if word in _SWAPS and _changes_sides(moves[index : index + 2]):
            is_marked_across = not is_marked_across
            is_mirrored = not is_mirrored
    return PlayedGame(position, players, stated or resigned)


def _changes_sides(swap_and_reply: Properties) -> bool:
    """Whether the stone stayed, and the players changed colours. Older programs call that swap-pieces too."""
    (colour, word), *reply = swap_and_reply
    return reply[0][0] == colour if reply else word == "swap-sides"


def _play(position: Position, seat: int, word: str, is_mirrored: bool) -> Position:
    game = position.game
    if seat != position.to_move and not position.is_over:
        raise PlygroundError("one colour moves twice in a row")
    if word in _SWAPS:
        if "swap" in game.variant_moves:
            raise PassedOverError(f"it has a swap: read it as {game.variant_moves['swap']}")
        return play_written(position, game.parse_action("swap"))
    row, column = cell_at(game, word)
    return play_written(position, column * game.columns + row if is_mirrored else row * game.columns + column)
