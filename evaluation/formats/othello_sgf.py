"""What the properties of SGF and GGF mean in Othello."""

import itertools
import re

from ...core.errors import PlygroundError, quote
from ...games.game import Game
from ...games.position import Position, must_pass, play_written
from .notes import PassedOverError
from .othello_boards import board_line, cells_of, check_size
from .records import PlayedGame, result_of_lead
from .sgf import Properties, stated_in

_PASSES = ("", "tt", "pa", "pass", "--")
_GIVES_UP = re.compile(r"resign(?:s|ed)?|time(?: ?out)?|forfeit(?:s|ed)?")
_SETUP = {"AB": "X", "AW": "O", "AE": "-"}


def replay_sgf(game: Game, properties: Properties) -> PlayedGame:
    facts = dict(reversed(properties))
    if facts.get("GM", "2").lower() not in ("2", "othello", "reversi"):
        raise PassedOverError(f"it is not a game of Othello: its GM is {quote(facts['GM'])}")
    size = facts.get("SZ") or re.sub(r"(?s)\D*(\d*).*", r"\1", facts.get("BO") or facts.get("TY", ""), count=1)
    check_size(game, size or "8", is_anti="a" in facts.get("TY", "").lower())
    first = next((index for index, (name, _) in enumerate(properties) if name in ("B", "W")), len(properties))
    position, number, result = _start(game, properties[:first], properties[first:]), 0, ""
    for is_setup, group in itertools.groupby(properties[first:], lambda one: one[0] in (*_SETUP, "PL")):
        if is_setup:
            _check_unchanged(position, list(group), number)
            continue
        for colour, value in (one for one in group if one[0] in ("B", "W")):
            word, number = value.partition("/")[0].strip().lower(), number + 1
            if _GIVES_UP.fullmatch(word):
                result = result or result_of_lead(1 if colour == "W" else -1)
            elif not (word in _PASSES and (result or position.is_over)):
                position = _play(position, colour, word, number, is_given_up=bool(result))
    players = facts.get("PB", "Black"), facts.get("PW", "White")
    return PlayedGame(position, players, result or stated_in(game, facts.get("RE", "")))


def _play(position: Position, colour: str, word: str, number: int, is_given_up: bool) -> Position:
    game = position.game
    try:
        if is_given_up:
            raise PlygroundError("the game was already given up")
        action = game.parse_action("pass" if word in _PASSES else _square(word))
        seat = position.to_move ^ (must_pass(position) and word not in _PASSES)
        if colour != "BW"[seat] and not position.is_over:
            raise PlygroundError(f"it is {game.seat_names[seat]}'s turn")
        return play_written(position, action)
    except PlygroundError as error:
        raise PlygroundError(f"move {number}: {error}") from None


def _square(point: str) -> str:
    """SGF gives the row as a letter too."""
    return point[0] + str(ord(point[1]) - ord("a") + 1) if re.fullmatch("[a-z]{2}", point) else point


def _set_up(game: Game, board: str, properties: Properties) -> str:
    cells = list(board)
    for name, points in properties:
        if name in _SETUP and points:  # A pair of points with a colon is the corners of a rectangle.
            corners = [divmod(game.parse_action(_square(one)), game.columns) for one in points.lower().split(":")]
            rows, columns = (range(min(both), max(both) + 1) for both in zip(*corners, strict=True))
            if rows.stop > game.rows:
                raise PlygroundError(f"{quote(points)} is not a square")
            for row, column in itertools.product(rows, columns):
                cells[row * game.columns + column] = _SETUP[name]
    return "".join(cells)


def _start(game: Game, setup: Properties, moves: Properties) -> Position:
    """Discs of both colours give a whole board. Any other setup, such as a handicap, changes the usual one."""
    facts, usual = dict(setup), cells_of(game.start())
    board, side = "-" * len(usual) if {"AB", "AW"} <= facts.keys() else usual, "X"
    if "BO" in facts:
        line = "".join(facts["BO"].split()[1:]).upper().replace("*", "X")
        if not re.fullmatch(f"[-.XO]{{{len(usual)}}}[XO]", line):
            raise PlygroundError(f"its BO is not {len(usual)} of *, O and -, and then the side to move")
        board, side = line[:-1].replace(".", "-"), line[-1]
    elif moves and facts.keys() & _SETUP:
        side = "O" if moves[0][0] == "W" else "X"
    board = _set_up(game, board, setup)
    if "AE" in facts and any(now == "-" != before for now, before in zip(board, usual, strict=True)):
        raise PassedOverError("its AE leaves a square of the centre empty, so it is not a game of Othello")
    return game.parse(board_line(game, board, "XO"[_seat(facts["PL"])] if "PL" in facts else side))


def _seat(colour: str) -> int:
    return int(colour.upper()[:1] in ("W", "2"))


def _check_unchanged(position: Position, setup: Properties, number: int) -> None:
    """Some editors repeat the board or the turn in later nodes, which does no harm."""
    board, turn = cells_of(position), dict(setup).get("PL")
    keeps_turn = turn is None or _seat(turn) == position.to_move or must_pass(position) or position.is_over
    if _set_up(position.game, board, setup) != board or not keeps_turn:
        raise PassedOverError(
            f"its {setup[0][0]} changes the position after move {number}, so it is not a game of Othello"
        )
