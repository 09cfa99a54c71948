"""Othello's PGN, as WTHOR's exports, Edax, PlayOK and FlyOrDie write it."""

import math
import re

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..othello.rules import black_margin
from ..position import Position, must_pass
from .notes import PassedOverError
from .othello import board_line, check_size
from .pgn import ENDING, Dialect, GameText
from .records import PlayedGame, result_of_lead
from .results import stated_result

_CHESS = re.compile(r"\b(?:[NRQK][a-h]?x?[a-h][1-8]|[Ba-h]x[a-h][1-8]|B[a-h][1-8]|O-O)|^1\. *[de]4\b")


def _played(game: Game, text: GameText) -> PlayedGame:
    tags = text.tags
    moves = text.bare_moves
    kind = " ".join(tags.get(name, "") for name in ("variant", "gametype", "game")).lower()
    sizes = [tags[name] for name in ("size", "boardsize") if name in tags] + re.findall(r"\d+x\d+", kind)
    check_size(game, sizes[0] if sizes else str(game.rows), is_anti="anti" in kind)
    text.check_closed()
    start = _fen(game, tags["fen"]) if tags.get("fen") else ""
    try:
        final = game.parse(f"{start} {moves}")
    except PlygroundError as error:
        if _CHESS.search(text.moves) or re.search(r"chess|checkers|draughts|gomoku|\bgo\b", kind):
            raise PassedOverError(f"{error} (it seems not to be a game of Othello)") from None
        raise
    ending = f"{tags.get('termination', '')} {text.moves[len(moves) :]} {text.remark}".lower()
    stated = _stated(final, text.given_result, ending, names_white_first=_comes_first(tags, "white", "black"))
    return PlayedGame(final, (tags.get("black", "Black"), tags.get("white", "White")), stated)


def _comes_first(tags: dict[str, str], one: str, other: str) -> bool:
    return [name for name in tags if name in (one, other)] == [one, other]


def _fen(game: Game, fen: str) -> str:
    """A board line will do. Edax writes FEN as chess does: the last row first, with p for Black and P for White."""
    if "/" not in fen:
        cells = "".join(fen.upper().replace("*", "X").replace(".", "-").split()).rstrip(";")
        side = cells[-1:].translate(str.maketrans("BW", "XO"))
        cells = cells[:-1]
    else:
        rows, _, rest = fen.strip().partition(" ")
        cells = re.sub(r"\d\d?", lambda run: "-" * int(run[0]), "/".join(rows.split("/")[::-1])).replace("/", "")
        if re.search("[kK]", cells):
            raise PassedOverError("it is not a game of Othello: its FEN is a position of chess")
        cells = cells.translate(str.maketrans("pP", "XO")) if re.fullmatch("[-pP]*", cells) else ""
        side = {"b": "X", "w": "O"}.get(rest.strip()[:1].lower(), "")
    size = math.isqrt(len(cells))
    if (
        not re.fullmatch("[-XO]+ [XO]", f"{cells} {side}")
        or size**2 != len(cells)
        or fen.count("/") not in (0, size - 1)
    ):
        raise PlygroundError(f"its FEN, {quote(fen)}, is neither a board line nor like '8/8/8/3pP3/3Pp3/8/8/8 b'")
    check_size(game, str(size))
    return board_line(game, cells, side)


def _stated(final: Position, given: str, ending: str, names_white_first: bool) -> str | None:
    """From the result that is `given`, and from `ending`, which may say that the game was given up or lost on time.

    Sites differ in who gets the empty squares, and one that names White first may mean White's win by 1-0.
    """
    board = final.board()
    counts = re.fullmatch(r"(\d\d?) ?[-\u2013:] ?(\d\d?)", given)
    discs = int((board > 0).sum()), int((board < 0).sum())
    scores = (int(counts[1]), int(counts[2])) if counts else (0, 0)
    lead = scores[0] - scores[1]
    is_given_up = re.search(ENDING, ending) is not None
    if named := is_given_up and re.search(r"\b(black|white) (?:(wins|won)|resign|forfeit|los[et]|abandon)", ending):
        return result_of_lead(1 if (named[1] == "black") == bool(named[2]) else -1)
    if (stated := stated_result(final.game, given)) and not (names_white_first and lead):
        return stated
    if final.is_over and not (is_given_up and lead and not names_white_first):
        if sum(scores) > 2 and lead not in (board.sum(), black_margin(final)):
            raise PlygroundError(f"the result is given as {given}, but the moves give {discs[0]}-{discs[1]}")
        return None
    if sum(scores) and (scores != discs or is_given_up) and not (names_white_first and sum(scores) == 1):
        return result_of_lead(lead)
    if is_given_up and (lead or re.search("resign|time", ending)):
        return result_of_lead(1 if final.to_move ^ must_pass(final) else -1)
    return None


OTHELLO = Dialect(
    scores=r"\d\d? ?[-\u2013:] ?\d\d?",
    moves=r"(?i)^[\d.)\s]*[a-h][1-8]|[a-h][1-8][\s\d.]*[a-h][1-8]",
    replay=_played,
)
