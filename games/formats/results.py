"""Who won a stored game. A reader only says what its file states, and `result_of` decides."""

import collections
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.errors import quote
from ..game import Game
from ..position import Position
from .notes import Found
from .records import UNFINISHED, PlayedGame, result_of_lead, result_text
from .tables import Row, result_column

_DRAW = r"(?:1/2|0[.,]5|\u00bd)[-:](?:1/2|0[.,]5|\u00bd)|1[-:]1"
_POINTS = rf"[12][-:]0|0[-:][12]|{_DRAW}"
_NOTHING = ("", "*", "?", "-", "na", "n/a", "nan", "null", "void", "unknown", "unfinished", "ongoing", "in progress")
_WINS = r"\s*\+.*|[ _-]*(?:wins?|won)\b.*|"
_LOSES = r"[ _-]*(?:resign|forfeit|los[est]).*"
_NAME_COLUMNS = [("player1", "player2"), ("p1", "p2"), ("first", "second"), ("firstplayer", "secondplayer")]
_BLOCK = 1000  # rows that wait until their table's code is known
_LEAST_FIT = 0.9  # The other finished games may have been lost on time.


def result_of(played: PlayedGame) -> str:
    """What the file states stands, since a board shows neither dead stones nor clocks. Without that, the board does."""
    return played.stated or result_text(played.final)


def _plain(text: str) -> str:
    return re.sub(r"\s*([-:])\s*", r"\1", re.sub("[\u2010-\u2015\u2212]", "-", " ".join(text.lower().split())))


def stated_result(game: Game, text: str) -> str | None:
    """From a text that can mean only one thing, such as 1-0, B+R, "White wins" or "draw". None for any other."""
    text = _plain(text)
    if re.fullmatch(rf"{_DRAW}|1/2|\u00bd|=|d|draw.*|tied?|jigo", text):
        return result_of_lead(0)
    if re.fullmatch(_POINTS, text):
        return result_of_lead(int(text[0]) - int(text[-1]))
    for seat, lead in enumerate((1, -1)):
        names = [rf"(?:player|p)[ _]?{seat + 1}", f"{('first', 'second')[seat]}(?:[ _]?player)?"]
        if (colour := game.seat_names[seat].lower()) in ("black", "white"):
            names += [colour, colour[0]]
        if re.fullmatch(f"(?:{'|'.join(names)})(?:{_WINS})", text):
            return result_of_lead(lead)
        if re.fullmatch(f"(?:{'|'.join(names)}){_LOSES}", text):
            return result_of_lead(-lead)
    return None


def closing_result(final: Position, moves: str) -> str | None:
    """The result that a move list ends with."""
    closing = final.game.notation.reader.closing_result(moves)
    return stated_result(final.game, closing) if closing else None


class Coded(NamedTuple):
    """A table's game whose result is a value such as 0, which tables use in different ways."""

    played: PlayedGame
    value: str


def with_row_result(played: PlayedGame, row: Row) -> PlayedGame | Coded:
    """The game, with what its row's column of results says."""
    game = played.final.game
    column = result_column(row)
    if column is None:
        return played
    text = _plain(row[column])
    stated = _named_winner(game, row, text) or stated_result(game, text)
    if stated:
        return played._replace(stated=stated)
    if game.family == "go":  # Its board may hold dead stones.
        played = played._replace(stated=played.stated or UNFINISHED)
    if text in _NOTHING:
        return played
    if counts := re.fullmatch(r"(\d{1,3})[-:](\d{1,3})", text):
        return Coded(played, f"{int(counts[1]) - int(counts[2]):+}")
    value = re.sub(r"(?<=\d)[.,]0+$|(?<=[a-z])[ _-]*(?:wins?|won)$", "", text)  # 1.0 is 1, and "red wins" is red.
    return Coded(played, value.replace(",", "."))


def _named_winner(game: Game, row: Row, text: str) -> str | None:
    """Where the row has a column for each player's name, and `text` is one of the two."""
    seats = [name.lower() for name in game.seat_names]
    by_seat = [[form.format(seat) for seat in seats] for form in ("{}", "{}player", "{}name", "player{}")]
    for columns in [*by_seat, *_NAME_COLUMNS]:
        first, second = (_plain(row.get(column, "")) for column in columns)
        if first and second and first != second and text in (first, second) and not text.isdecimal():
            return result_of_lead(1 if text == first else -1)
    return None


def _leads_by_code(game: Game, value: str) -> dict[str, int]:
    """The first player's lead by each code that has the value. The more usual codes come first."""
    first, second = (name.lower() for name in game.seat_names)
    by_seat = {first: 1, first[:1]: 1, "x": 1, second: -1, second[:1]: -1, "o": -1}
    codes = {
        "signs": {"1": 1, "+1": 1, "0": 0, "+0": 0, "-1": -1},
        "players": {"1": 1, "2": -1, "0": 0, "3": 0, "-1": 0},
        "points": {"1": 1, "0.5": 0, "0": -1},
        "seats": {"0": 1, "1": -1, "-1": 0, "2": 0},
        "words": {"win": 1, "won": 1, "w": 1, "loss": -1, "lost": -1, "lose": -1, "l": -1},
        "colours": by_seat,
        "other colours": {name: -lead for name, lead in by_seat.items()},
    }
    leads = {name: code[value] for name, code in codes.items() if value in code}
    if re.fullmatch(r"[-+]?\d{1,3}(?:\.\d+)?", value):
        leads["margins"] = (float(value) > 0) - (float(value) < 0)
    return leads


class _Evidence:
    """What a table's rows so far show about its code."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self.leads: dict[str, dict[str, int]] = {}  # of each value that some code has
        self._finished = 0
        self._fits: collections.Counter[str] = collections.Counter()

    def add(self, row: Coded) -> None:
        if not (leads := self.leads.get(row.value) or _leads_by_code(self._game, row.value)):
            return
        self.leads[row.value] = leads
        if row.played.final.is_over and row.played.stated != UNFINISHED:
            known = result_of(row.played)
            self._finished += 1
            self._fits.update(code for code, lead in leads.items() if result_of_lead(lead) == known)

    def code(self) -> str | None:
        """The one that has all the values and fits the most finished games. None if it fits too few."""
        every = list(self.leads.values())
        codes = [code for code in next(iter(every), ()) if all(code in leads for leads in every)]
        if not any(value[0] in "+-" for value in self.leads):  # These may be one side's discs.
            codes = [code for code in codes if code != "margins"]
        best = max(codes, key=self._fits.__getitem__, default=None)
        if best is None or self._fits[best] < _LEAST_FIT * self._finished:
            return None
        is_tied = sum(self._fits[code] == self._fits[best] for code in codes) > 1
        return None if is_tied and self.leads.keys() == {"0", "1"} else best


def decoded(game: Game, found: Iterable[Found[PlayedGame | Coded]]) -> Iterator[Found[PlayedGame]]:
    """A table has one code for its results. Where none fits, the column states nothing, and a note says so."""
    evidence = _Evidence(game)
    is_noted = False
    waiting: list[Found[PlayedGame | Coded]] = []

    def settled() -> Iterator[Found[PlayedGame]]:
        nonlocal is_noted
        code = evidence.code()
        for number, one in waiting:
            if not isinstance(one, Coded):
                yield number, one
            elif code and one.value in evidence.leads:
                yield number, one.played._replace(stated=result_of_lead(evidence.leads[one.value][code]))
            else:
                note = f"results such as {quote(one.value)} are not used, as they do not tell who won: write 1-0 or 0-1"
                yield number, one.played._replace(note="" if is_noted else note)
                is_noted = True
        waiting.clear()

    for number, one in found:
        if isinstance(one, Coded):
            evidence.add(one)
        elif not waiting:
            yield number, one
            continue
        waiting.append((number, one))
        if len(waiting) == _BLOCK:
            yield from settled()
    yield from settled()
