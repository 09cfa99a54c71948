"""PDN, the PGN of checkers. Black moves first, and 1-0 or 2-0 is Black's win."""

import re

import numpy as np

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..position import Position
from .notes import PassedOverError
from .pgn import Dialect, GameText
from .records import PlayedGame
from .results import stated_result

_ENGLISH = "21"  # its GameType
_NUMBER = re.compile(r"(?<!\S)\d+\.[\s.\u2026]*")  # Archives often misnumber moves, and their order is plain without.
_PIECES = re.compile(r"(K?)(\d\d?)(?:-(\d\d?))?")  # a man, a king, or a run of either


def _played(game: Game, text: GameText) -> PlayedGame:
    tags = text.tags
    if (tags.get("gametype") or _ENGLISH).partition(",")[0].strip() != _ENGLISH:
        raise PassedOverError(f"its GameType is {quote(tags['gametype'])}, and that of English checkers is 21")
    text.check_closed()
    start = _fen(game, tags["fen"]) if tags.get("fen") else game.start()
    moves = game.notation.reader.read(_NUMBER.sub(" ", text.bare_moves).strip())
    players = tags.get("black", "Black"), tags.get("white", "White")
    return PlayedGame(game.notation.play(start, moves), players, stated_result(game, text.given_result))


def _fen(game: Game, fen: str) -> Position:
    """The side to move, and then each colour's squares, as in W:W21,K22:B1-12."""
    refusal = PlygroundError(f"its FEN, {quote(fen)}, is not like 'W:W21,K22:B1-12', with squares from 1 to 32")
    side, *colours = "".join(fen.upper().split()).rstrip(".").split(":")
    if side not in ("B", "W") or sorted(colour[:1] for colour in colours[:2]) != ["B", "W"]:
        raise refusal
    board = np.zeros((game.rows, game.columns), np.int8)
    for colour in colours[:2]:
        for entry in filter(None, colour[1:].split(",")):
            pieces = _PIECES.fullmatch(entry)
            if not pieces or not 1 <= int(pieces[2]) <= int(pieces[3] or pieces[2]) <= 32:
                raise refusal
            for square in range(int(pieces[2]), int(pieces[3] or pieces[2]) + 1):
                board.flat[game.square_names.index(str(square))] = (2 if pieces[1] else 1) * (
                    1 if colour[0] == "B" else -1
                )
    return game.position(board, int(side == "W"), [0] * game.memory_size)


CHECKERS = Dialect(scores=r"[012][-\u2013]0|0[-\u2013][12]|1[-\u2013]1", moves=r"\d[-x]\d", replay=_played)
