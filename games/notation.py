"""A game's notation: the boards that a text may start from, the names of its actions, and playing a list of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from ..core.errors import IllegalActionError, PlygroundError, quote
from .geometry import number_names
from .move_lists import ColumnReader, MoveList, NameReader, Reader, SquareReader, StepReader, Turn
from .position import Position, must_pass, play_route, play_while_legal

Board = tuple[np.ndarray, int | None]  # and the seat to move, if it is given

MAX_TEXT = 10_000  # characters, or more in a game whose longest move lists need it
_PASS_WORDS = ("pass", "pa", "ps", "--")
_BOARD_LINE = re.compile(
    r"((?:[xo*.-]\s*){64})([xo*bw])(?:[a-z]+\b)?(?: to (?:move|play))?\s*(?:;(.*)|(.*))", re.DOTALL | re.IGNORECASE
)
_CELL = r"(?:[xo*.-]|\(-?\d{1,3}\))"
_GAP = r"[\s/|]*"
_OBF_TAIL = re.compile(
    r"(?:[\s;]|[a-z]\w{1,3}\s*:|[-+]?\d)*(?:[%#].*)?", re.DOTALL | re.IGNORECASE
)  # scores, and a comment
_ROW = re.compile(r"[\s|]*[1-8]?((?:[\s|\[\]]*[xo*.+-]){8})[\s|\]]*[1-8]?[\s|]*(?:(?<=\s)([xo*bw].*))?", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"[\s|]*" + r"[\s|]*".join("abcdefgh") + r"[\s|]*", re.IGNORECASE)
_CAPTION = re.compile(r"\s*(black|white|[xo*bw])\b(?: \([xo]\))? to (?:move|play)(?:, discs \d+-\d+)?", re.IGNORECASE)


class Notation:
    def __init__(
        self,
        game: str,
        names: Sequence[str],
        squares: Sequence[str],
        max_plies: int,
        shape: tuple[int, ...],
        variant_moves: dict[str, str],
    ) -> None:
        """`squares` are given where an action moves from one to another."""
        self._game = game
        self._names = names
        self._variant_moves = variant_moves
        self._listed = names[:-1] if names[-1] == "pass" else names
        self._actions = {name.lower(): action for action, name in enumerate(names)}
        self._columns = len(self._listed) if tuple(self._listed) == number_names(len(self._listed)) else 0
        self.reader = self._reader(squares)
        self.limit = max(MAX_TEXT, max_plies * (max(map(len, names)) + len(" 1000. ")))
        self.separator = "; " if any(" " in name or "," in name for name in names) else " "
        self._shape = shape
        cells = shape[0] * shape[1]
        self._board = re.compile(
            rf"((?:{_GAP}{_CELL}){{{cells}}})(?:\s+([xo]))?(?:[\s;]+(.*))?", re.DOTALL | re.IGNORECASE
        )
        # With few cells, or with moves that are named as cells are, only a board in one word differs from a move list.
        is_unlike_moves = cells > 6 and not any(re.fullmatch(f"{_CELL}+", name) for name in self._actions)
        loose = rf"(?:{_GAP}{_CELL}){{{min(cells - 2, 12)}}}"
        whole = rf"(?:[/|]?{_CELL}){{{cells}}} [xo]\b"
        self._starts_board = re.compile(loose if is_unlike_moves else whole, re.IGNORECASE)

    def _reader(self, squares: Sequence[str]) -> Reader:
        if squares:
            return StepReader(squares)
        if self._columns:
            return ColumnReader(self._columns)
        if all(re.fullmatch(r"[a-z]\d+|\(\d+\)", name.lower()) for name in self._listed):
            return SquareReader()
        return NameReader(self._actions)

    def _clean(self, text: object) -> str:
        if not isinstance(text, str):
            raise PlygroundError(f"moves must be given as text, not {quote(text)}")
        if len(text) > self.limit:
            raise PlygroundError(f"a move list may have at most {self.limit:,} characters, and this has {len(text):,}")
        return text.replace("\ufeff", "").strip()

    def parse_action(self, text: str) -> int:
        word = " ".join(self._clean(text).split())
        if word.lower() in self._actions or not isinstance(self.reader, StepReader):
            return self._action(word.lower(), text)
        words = self.reader.words(word)  # The two squares may have only a space between them.
        first, *further = self._actions_of("-".join(words) if 0 < len(words) <= 2 else word, text)
        if further:
            raise IllegalActionError(f"{quote(text)} is {1 + len(further)} moves: give one at a time")
        return first

    def _actions_of(self, word: str, typed: str) -> list[int]:
        if word.lower() in self._actions:
            return [self._actions[word.lower()]]
        return [self._action(name, typed) for name in self.reader.names(word)]

    def _action(self, name: str, typed: str) -> int:
        if name in self._actions:
            return self._actions[name]
        if len(self._listed) < len(self._names) and name in _PASS_WORDS:
            return len(self._listed)
        if len(name) == 1 and name in ascii_lowercase[: self._columns]:
            return ascii_lowercase.index(name)
        remedy = f"it needs the game {self._variant_moves[name]}" if name in self._variant_moves else self._choices()
        raise IllegalActionError(f"{quote(typed)} is not a move of {self._game}: {remedy}")

    def _choices(self) -> str:
        if isinstance(self.reader, StepReader):
            return f"a move names two squares, as {self.reader.example} does"
        named = [name for name in self._listed if not name.startswith("(")] or self._listed
        if not isinstance(self.reader, NameReader) or len(named) > 12:
            return f"the moves run from {named[0]} to {named[-1]}"
        return f"the moves are {self.separator.join(self._names)}"

    def play(self, position: Position, listed: MoveList) -> Position:
        """An error names its move by the list's own number. Without numbers, moves count from 1."""
        if listed.unevenness:
            return self._play_uneven(position, listed.turns, listed.unevenness)
        for turn in listed.turns:
            position = self._play_turn(position, turn)
        return position

    def _play_turn(self, position: Position, turn: Turn) -> Position:
        actions = [self._actions.get(word.lower()) for word in turn.words]
        index = 0
        while True:
            position, played = play_while_legal(position, actions[index:])
            index += played
            if index == len(actions):
                return position
            position = self._play_word(position, turn.words[index], turn.number or index + 1)
            index += 1

    def _play_word(self, position: Position, word: str, number: int) -> Position:
        name = None
        try:
            for action in self._actions_of(word, word):
                name = self._names[action]
                position = play_route(position, action)
        except IllegalActionError as error:
            cause = str(error)
            if name and cause.startswith(name):
                cause = " ".join(word.split()) + cause.removeprefix(name)
            raise IllegalActionError(f"move {number}: {cause}") from None
        return position

    def _play_uneven(self, position: Position, turns: list[Turn], unevenness: PlygroundError) -> Position:
        """Each number must hold the first player's turn and then the second's, or each must hold one player's turn."""
        are_rounds = are_single_turns = True
        for turn in turns:
            movers = []
            for word in turn.words:
                before = position
                position = self._play_word(position, word, turn.number or 0)
                is_pass_left_out = must_pass(before) and len(position.moves) > len(before.moves) + 1
                movers.append(before.to_move ^ is_pass_left_out)
            may_end = turn is turns[-1] or position.is_over or must_pass(position)
            are_rounds &= movers == sorted(movers) and (may_end or position.to_move == 0)
            are_single_turns &= len(set(movers)) == 1 and (may_end or position.to_move != movers[0])
            if not (are_rounds or are_single_turns):
                raise unevenness
        return position

    def has_board(self, text: str) -> bool:
        return self._starts_board.match(text.strip()) is not None

    def split_position(self, text: str, takes_board_lines: bool) -> tuple[Board | None, MoveList]:
        """The board that the text starts from, if it gives one, and the moves after it."""
        board, moves = (_split_board if takes_board_lines else self._split_any_board)(self._clean(text))
        return board, self.reader.read(moves, is_from_start=board is None)

    def _split_any_board(self, text: str) -> tuple[Board | None, str]:
        if not self._starts_board.match(text):
            return None, text
        line = self._board.fullmatch(text)
        if line is None or (not line[2] and re.match(rf"{_CELL}(?!\w)", line[3] or "", re.IGNORECASE)):
            raise PlygroundError(
                f"a board of {self._game} is {self._shape[0] * self._shape[1]} of X, O and -, row by row from the top, "
                "then a space and the side to move (X or O)"
            )
        marks = {"x": 1, "*": 1, "o": -1}
        written = re.findall(_CELL, line[1].lower())
        cells = [int(cell[1:-1]) if cell[0] == "(" else marks.get(cell, 0) for cell in written]
        return (np.reshape(cells, self._shape), "xo".index(line[2].lower()) if line[2] else None), line[3] or ""


def _has_rows(text: str) -> bool:
    return sum(_board_row(line) is not None for line in text.splitlines()) >= 8


def _split_board(text: str) -> tuple[Board | None, str]:
    if "\n" in text and _has_rows(text):
        text = " ".join(line for _, line in joined_boards(enumerate(text.splitlines())))
    if not re.match(r"(?:[xo*.-]\s*){12}", text, re.IGNORECASE):
        return None, text
    line = _BOARD_LINE.fullmatch(text)
    if line is None:
        raise PlygroundError("a board line is 64 of X, O and -, then a space and the side to move (X or O)")
    cells = "".join(line[1].lower().split())
    board = np.array([(cell in "x*") - (cell == "o") for cell in cells], np.int8).reshape(8, 8)
    if not line[1][-1].isspace() and line[4]:
        raise PlygroundError("a board line has 64 squares, and this one has more")
    moves = line[4] or ("" if _OBF_TAIL.fullmatch(line[3] or "") else line[3])
    return (board, int(line[2].lower() not in "x*b")), moves


class _BoardRow(NamedTuple):
    cells: str  # all eight
    side: str  # to move, if that follows them


def _board_row(line: str) -> _BoardRow | None:
    row = _ROW.fullmatch(line)
    return _BoardRow(re.sub(r"[\s|\[\]]", "", row[1]).replace("+", "-"), row[2] or "") if row else None


def joined_boards(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The lines, with each eight rows and the side to move after them as one. Anything less is passed on as it is."""
    held: list[tuple[int, str]] = []

    def board(side: str) -> tuple[int, str]:
        cells = "".join(row.cells for _, line in held if (row := _board_row(line)))
        return held[0][0], f"{cells} {_CAPTION.sub(lambda caption: caption[1], side).strip()}"

    for number, line in lines:
        row = _board_row(line)
        if len(held) == 8 and row and not held[0][1].strip(" -"):  # That was a rule of eight dashes.
            del held[0]
        if len(held) == 8 and not row:
            if line.strip() and not _COLUMN_NAMES.fullmatch(line):
                yield board(line)
                held = []
        elif row:
            if len(held) == 8:
                yield board("")
                held = []
            held.append((number, line))
            if len(held) == 8 and row.side:
                yield board(row.side)
                held = []
        else:
            yield from held
            held = []
            if not _COLUMN_NAMES.fullmatch(line):
                yield number, line
    if len(held) == 8:
        yield board("")
    else:
        yield from held
