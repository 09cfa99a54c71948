"""Which lines of a text make one move list, by the rules in docs/formats.md. What could be read two ways is refused.

exporting/page/pasted.js has the same rules.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..move_lists import ColumnReader
from ..position import Position
from .lines import Lines, is_title, without_comment
from .notes import attempt
from .tables import Table

HeaderReader = Callable[[str], Table | None]

_REMEDY = "If each line is a game, put a line with the word moves above them"
_FIRST = (1, False)  # the number that starts a game, with no dots after it
_LONE_NUMBER = re.compile(r"\s*[0-9]{1,4}\.\s*")
_WORD = re.compile("[a-z]{3}", re.IGNORECASE)  # A line without one is not asked whether it is a header, for speed.
_MOST_LOOSE = 3  # lines without a number that may follow one with a number: two moves and the result


def one_game(game: Game, lines: list[str], is_file: bool) -> Position | None:
    """The one game that the lines make, or None if they hold several. An error in one game counts all its moves."""
    text = "\n".join(lines)
    numbers = [game.notation.reader.first_number(line) for line in lines]
    if len(lines) <= 1:
        return game.parse(text)
    if numbers.count(_FIRST) > 1 or any(map(game.notation.has_board, lines[1:])):
        return None
    if any(numbers):
        return None if is_file else game.parse(text)
    if _has_bare_numbers(game, lines):
        return game.parse(text)
    alone = [attempt(game.parse, line) for line in lines]
    could_be_games = all(isinstance(one, Position) for one in alone)
    words = _words(game, lines)
    whole = attempt(game.parse, game.notation.separator.join(itertools.chain(*words)) if words else text)
    if is_file:
        return whole if isinstance(whole, Position) and not could_be_games else None
    is_move_by_move = bool(words) and all(len(one) == 1 for one in words)
    if isinstance(whole, Position):
        if could_be_games and not (whole.is_over or is_move_by_move):
            raise PlygroundError(
                f"these {len(lines)} lines could be one game or {len(lines)} games. {_REMEDY}; "
                "if not, join them into one line"
            )
        return whole
    if not is_move_by_move and _second_starts_anew(game, lines, alone):
        return None
    raise type(whole)(f"{whole}. {_REMEDY}") if could_be_games else whole


def _words(game: Game, lines: list[str]) -> list[list[str]]:
    """Each line's moves, or nothing if a line has a board or is no list on its own."""
    listed = [attempt(game.notation.reader.read, line) for line in lines]
    words = [one.words for one in listed if not isinstance(one, PlygroundError)]
    return words if len(words) == len(lines) and not game.notation.has_board(lines[0]) else []


def _second_starts_anew(game: Game, lines: list[str], alone: list[Position | PlygroundError]) -> bool:
    """Whether the first two lines are games, and the second's first move cannot follow the first."""
    first, second = alone[:2]
    if isinstance(first, PlygroundError) or isinstance(second, PlygroundError):
        return False
    opening = game.notation.reader.read(lines[1]).turns[0].words[:1]
    following = game.notation.reader.read(game.notation.separator.join(opening))
    return isinstance(attempt(game.notation.play, first, following), PlygroundError)


def _has_bare_numbers(game: Game, lines: list[str]) -> bool:
    reader = game.notation.reader
    return isinstance(reader, ColumnReader) and reader.has_bare_numbers([line.split() for line in lines])


def joined_lists(game: Game, source: str, lines: Lines, header_of: HeaderReader) -> Iterator[tuple[int, str]]:
    """A file's lines, with those of each numbered list as one. The rows of a table are left as they are."""
    rest = _unless_bare_numbers(game, source, lines, header_of)
    held = _NumberedLines(game)
    for place, line in rest:
        bare = without_comment(line)
        if not bare:
            yield place, line
        elif bare.lstrip().startswith("{") or (_WORD.search(line) and (table := header_of(line)) and table.names[1:]):
            yield from held.release()
            yield place, line
            yield from rest
        else:
            yield from held.add(place, line, bare)
    yield from held.release()


class _NumberedLines:
    """The numbered list that is being gathered. It runs from a number 1, or a board, to the next."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._place = 0
        self._text = ""
        self._loose: list[tuple[int, str]] = []  # the lines since its last number, which may or may not belong to it

    def add(self, place: int, line: str, bare: str) -> Iterator[tuple[int, str]]:
        """The lines that are complete once this one has come."""
        notation = self._game.notation
        number = notation.reader.first_number(bare)
        is_numbered = (number and not is_title(bare)) or (self._text and _LONE_NUMBER.fullmatch(bare))
        if not is_numbered:
            self._loose.append((place, line))
            if not self._text or len(self._loose) > _MOST_LOOSE:
                yield from self.release()
        elif self._text and number != _FIRST and not notation.has_board(bare) and len(self._text) <= notation.limit:
            self._text = f"{self._with_loose(len(self._loose))} {bare}"
            self._loose = []
        else:
            yield from self.release()
            self._place = place
            self._text = bare

    def release(self) -> list[tuple[int, str]]:
        lines = self._loose
        if self._text:
            taken = next((count for count in range(len(lines), 0, -1) if self._is_completed_by(count)), 0)
            lines = [(self._place, self._with_loose(taken)), *lines[taken:]]
        self._text = ""
        self._loose = []
        return lines

    def _with_loose(self, count: int) -> str:
        return " ".join([self._text, *(without_comment(line) for _, line in self._loose[:count])])

    def _is_completed_by(self, count: int) -> bool:
        """Whether so many loose lines hold only what the last number lacks."""
        game = self._game
        split = attempt(game.notation.split_position, self._with_loose(count), game.takes_board_lines)
        if isinstance(split, PlygroundError):
            return False
        turns = split[1].turns
        return len(turns[-1].words) <= (min(2, len(turns[0].words)) if len(turns) > 1 else 2)


def _unless_bare_numbers(game: Game, source: str, lines: Lines, header_of: HeaderReader) -> Iterator[tuple[int, str]]:
    """Refuses a file of columns whose lines may all start with a move number, unless a header says that they do not."""
    rest = iter(lines)
    head = list(itertools.islice(rest, 4 * game.max_plies))
    data = [bare for _, line in head if (bare := without_comment(line)) and not is_title(bare)]
    if _has_bare_numbers(game, data) and not any(header_of(line) for _, line in head):
        raise PlygroundError(
            f"{source}: cannot tell moves from move numbers in {quote(chr(10).join(data))}: write the numbers as "
            f"1. 2. 3. {_REMEDY}"
        )
    return itertools.chain(head, rest)
