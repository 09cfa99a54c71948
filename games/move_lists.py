"""The grammar of a move list, which docs/players.md states. What could mean two things is refused, never guessed at.

A list is cut at its move numbers, the parts are put in their numbered order, and each is cut into words, which stay as
they were typed. exporting/page/notation.js is the same grammar for squares and columns, and both must pass
tests/data/move-lists.toml.
"""

import collections
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, digits
from typing import NamedTuple

from ..core.errors import PlygroundError, quote

_DASHES = "\\-\u2010-\u2015\u2212"
_DASH = f"[{_DASHES}]"
_GAPS = r"\s,;|/\[\]\"'"
_DOTS = r"(?P<dots>(?:\.\s*)?(?:\.\.+|\u2026))"  # as in 3... or 3. ..., before the second player's move
_NUMBER = re.compile(rf"(?<![a-z0-9])(?P<number>[0-9]{{1,4}})(?:{_DOTS}|[.):])", re.IGNORECASE)
_NUMBER_OR_BARE = re.compile(rf"(?<![a-z0-9])(?P<number>[0-9]{{1,4}})(?:{_DOTS}|[.):]|(?=\s|$))", re.IGNORECASE)
_STARTS_BARE = re.compile(r"[0-9]{1,4}\s+[a-z]", re.IGNORECASE)
_PRAISE = re.compile(r"(?<=[a-z0-9])\s?[!?]{1,2}", re.IGNORECASE)
_RESULTS = rf"1\s?{_DASH}\s?0|0\s?{_DASH}\s?1|(?:1/2|\u00bd)\s?{_DASH}\s?(?:1/2|\u00bd)|\*"
# Most lists have none of these characters, and then the slower patterns above are not tried.
_MAY_HAVE_NUMBERS = re.compile("[.):\u2026]")
_MAY_HAVE_DECORATION = re.compile(f"[!?:*{_DASHES}]")
_CLOSERS = " \t\r\n,;\"']"


def _closing(results: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=[\s,;])\(?(?P<result>{results})\)?\.?[\s,;|\"']*$")


class Turn(NamedTuple):
    """The moves that follow one move number. A list without numbers is one turn."""

    number: int | None
    words: list[str]


@dataclass(frozen=True)
class MoveList:
    turns: list[Turn]
    # If the turns differ in length: the error, unless the rules account for that by a pass or a further move.
    unevenness: PlygroundError | None = None

    @property
    def words(self) -> list[str]:
        return [word for turn in self.turns for word in turn.words]


class _Part(NamedTuple):
    number: int
    is_second_half: bool
    text: str


class Reader:
    """What the lists of all games share. A subclass knows how one kind of move is written."""

    has_number_moves = False  # whether a number on its own may be a move
    _result = _closing(_RESULTS)

    def words(self, text: str) -> list[str]:
        """The moves in text that has no move numbers."""
        raise NotImplementedError

    def names(self, word: str) -> list[str]:
        """The name of each action that the word stands for, in lower case."""
        return [word.lower()]

    def read(self, typed: str, is_from_start: bool = True) -> MoveList:
        """A list that goes on from a board may start at any number."""
        text = self._plain(typed)
        marks = self._numbers(text)
        listed = (
            self._numbered(typed, text, marks, is_from_start) if marks else MoveList([Turn(None, self.words(text))])
        )
        if not listed.words and typed.strip(" []\"'"):
            raise PlygroundError(f"{quote(typed)} holds no move")
        return listed

    def first_number(self, typed: str) -> tuple[int, bool] | None:
        """The first move number in the text, and whether dots follow it."""
        marks = self._numbers(self._plain(typed))
        return (int(marks[0]["number"]), bool(marks[0]["dots"])) if marks else None

    def closing_result(self, typed: str) -> str:
        """The result that ends the text, or that follows the last move of a list in columns. Empty if there is none."""
        if not _MAY_HAVE_DECORATION.search(typed):
            return ""
        text = _PRAISE.sub("", typed).strip()
        found = self._result.search(text)
        if not found and (marks := self._numbers(self._plain(typed))):
            last = max(reversed(marks), key=lambda mark: int(mark["number"]))
            end = next((mark.start() for mark in marks if mark.start() > last.start()), None)
            found = self._result.search(text[:end])
        return found["result"] if found else ""

    def _plain(self, typed: str) -> str:
        """Less the marks of praise or blame, and the closing result."""
        if not _MAY_HAVE_DECORATION.search(typed):
            return typed.strip()
        return self._result.sub("", _PRAISE.sub("", typed).strip())

    def _numbers(self, text: str) -> list[re.Match[str]]:
        if _STARTS_BARE.match(text):
            return list(_NUMBER_OR_BARE.finditer(text))
        return list(_NUMBER.finditer(text)) if _MAY_HAVE_NUMBERS.search(text) else []

    def _numbered(self, typed: str, text: str, marks: list[re.Match[str]], is_from_start: bool) -> MoveList:
        def refusal(fault: str) -> PlygroundError:
            return PlygroundError(f"the move numbers in {quote(typed)} {fault}")

        if self.words(before := text[: marks[0].start()]):
            raise refusal(f"do not start the list: {quote(before.strip())} comes before number {marks[0]['number']}")
        ends = [*(mark.start() for mark in marks[1:]), len(text)]
        parts = sorted(
            _Part(int(mark["number"]), bool(mark["dots"]), text[mark.end() : end])
            for mark, end in zip(marks, ends, strict=True)
        )
        for part, following in itertools.pairwise(parts):
            if (part.number, part.is_second_half) == (following.number, following.is_second_half):
                raise refusal(f"have number {part.number} twice")
        if is_from_start and parts[0].number != 1:
            raise refusal(f"start at {parts[0].number}, not at 1")
        turns = self._turns(parts)
        counts_moves = _counts_moves(turns)
        for turn, next_turn in itertools.pairwise(turns):
            if next_turn.number != (turn.number or 0) + (len(turn.words) if counts_moves else 1):
                raise refusal(f"go from {turn.number} to {next_turn.number}")
        if empty := next((turn for turn in turns if not turn.words), None):
            raise refusal(f"have no move after number {empty.number}")
        if (counts_moves and not self.has_number_moves) or not (fault := _unevenness(turns)):
            return MoveList(turns)
        return MoveList(turns, refusal(f"must each have one move, or each have two, but {fault}"))

    def _turns(self, parts: list[_Part]) -> list[Turn]:
        """In columns, the result follows the last move, and not the last line. A form may end in unused numbers."""
        parts = [*parts[:-1], parts[-1]._replace(text=self._result.sub("", parts[-1].text.rstrip()))]
        turns = [
            Turn(number, [word for half in halves for word in self.words(half.text)])
            for number, halves in itertools.groupby(parts, lambda part: part.number)
        ]
        while len(turns) > 1 and not turns[-1].words and not self.has_number_moves:
            turns.pop()
        return turns


def _counts_moves(turns: list[Turn]) -> bool:
    """Whether the numbers go 1, 3, 5. It takes three to tell that from a line that is left out."""
    first = turns[0].number or 0
    lengths = [len(turn.words) for turn in turns[:2]]
    due = list(itertools.accumulate(lengths, initial=first))
    return lengths[0] > 1 and [turn.number for turn in turns[:3]] == due and len(turns) >= 3


def _unevenness(turns: list[Turn]) -> str:
    """Empty if every turn has one move, or every turn has two. The last may be cut short."""
    first = turns[0]
    size = len(first.words)
    for turn in turns[1:]:
        if size > 2:
            return f"number {first.number} has {size}"
        if len(turn.words) > size or (len(turn.words) < size and turn is not turns[-1]):
            return f"number {first.number} has {size} and number {turn.number} has {len(turn.words)}"
    return ""


class SquareReader(Reader):
    """For moves such as f5."""

    _result = _closing(rf"{_RESULTS}|[0-9][0-9]?\s?[{_DASHES}:]\s?[0-9][0-9]?")  # or each side's discs
    _WORD = re.compile(
        rf"[a-z][0-9]+|(?:pass|pa|ps)(?=[a-z][0-9]|pa|ps|[^a-z]|$)|(?<!{_DASH}){_DASH}{{2}}(?!{_DASH})"
        rf"|[0-9]+|[^\W\d_]+[0-9]*|[^{_GAPS}{_DASHES}.\u2026]",
        re.IGNORECASE,
    )

    def words(self, text: str) -> list[str]:
        return self._WORD.findall(text)

    def names(self, word: str) -> list[str]:
        return [re.sub(_DASH, "-", word.lower())]


class ColumnReader(Reader):
    """For moves that are numbers. A list must be regular, because any other number beside it would join it."""

    has_number_moves = True
    _GROUP = re.compile(rf"([^{_GAPS}{_DASHES}]+)")
    _WORD = re.compile(r"[^\W\d_]+[0-9]*|\S")
    _SIGNED = re.compile(rf"(?:^|[\s,;|\[]){_DASH}[0-9]")
    _ENDS_IN_DUE_NUMBER = re.compile(r"[\s\"'\[]*1(?:[.):][^.):]*[^0-9.):]2)?\.")  # as in 1. 4 4 2.

    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._letters = ascii_lowercase[: max(8, columns)]
        self._single_moves = frozenset(digits + self._letters + self._letters.upper())
        letter = f"[{self._letters}]"
        self._lettered = re.compile(rf"{letter}+|(?:{letter}(?:1[0-9]|[1-9]))+", re.IGNORECASE)

    def read(self, typed: str, is_from_start: bool = True) -> MoveList:
        lines = [line.split() for line in typed.splitlines() if line.strip()]
        if self.has_bare_numbers(lines):
            raise PlygroundError(
                f"cannot tell moves from move numbers in {quote(typed)}: write the numbers as 1. 2. 3."
            )
        listed = super().read(typed, is_from_start)
        if listed.unevenness:
            raise listed.unevenness
        if is_from_start and re.search("[a-zA-Z][0-9]", typed):
            self._check_rows(listed)
        return listed

    @staticmethod
    def has_bare_numbers(lines: list[list[str]]) -> bool:
        """Whether the first digits of short lines rise from 1, as move numbers without their dots would."""
        if len(lines) < 2 or not all(
            2 <= len(line) <= 6 and re.fullmatch("[0-9]{1,8}", "".join(line)) for line in lines
        ):
            return False
        firsts = [int(line[0]) for line in lines]
        if max(map(len, lines)) > 3:  # in two columns
            return firsts == list(range(1, len(lines) + 1))
        return firsts[0] == 1 and firsts == sorted(set(firsts))

    def words(self, text: str) -> list[str]:
        parts = self._GROUP.split(text)
        groups = parts[1::2]
        joined = "".join(groups)
        is_lettered = self._lettered.fullmatch(joined) and all(group[0].isalpha() for group in groups)
        if is_lettered and "pass" not in joined.lower():
            return re.findall("[a-zA-Z][0-9]*", joined)
        if self._columns > 9:
            return self._wide_words(text, groups)
        words = self._WORD.findall(" ".join(groups))
        could_be_moves = words and self._single_moves.issuperset(words)
        if could_be_moves and (self._SIGNED.search(text) or not _even_groups(groups) or not _even_gaps(parts[2:-1:2])):
            raise PlygroundError(
                f"cannot tell the moves from other numbers in {quote(text.strip())}: write the moves alone, as 4453 "
                "or 4 4 5 3, or give a table a header with a column named moves"
            )
        return words

    def names(self, word: str) -> list[str]:
        is_square = self._lettered.fullmatch(word) and word[1:].isdigit()
        return [word[0].lower() if is_square else word.lower()]

    def _plain(self, typed: str) -> str:
        """A closing full stop makes no move number of the last move."""
        text = super()._plain(typed)
        bare = text.rstrip(_CLOSERS)
        if bare.endswith((".", "\u2026")) and not self._ENDS_IN_DUE_NUMBER.fullmatch(bare):
            return bare.rstrip(".\u2026")
        return text

    def _wide_words(self, text: str, groups: list[str]) -> list[str]:
        """Past nine columns, digits may run together only where no two of them could be one column."""
        if len(groups) != 1 or not re.fullmatch("[0-9]{2,}", groups[0]):
            return groups
        if groups[0] in map(str, range(self._columns + 1)):
            return groups
        if any(int(pair) <= self._columns for pair in re.findall("(?=(1[0-9]))", groups[0])):
            raise PlygroundError(
                f"cannot tell the columns in {quote(text.strip())}: with more than 9, write them as 4 12 5"
            )
        return list(groups[0])

    def _check_rows(self, listed: MoveList) -> None:
        """A letter may have its row after it, counted from the bottom."""
        letter_of = {str(column): letter for column, letter in enumerate(self._letters, start=1)}
        heights: collections.Counter[str] = collections.Counter()
        for turn in listed.turns:
            for index, word in enumerate(turn.words):
                (name,) = self.names(word)
                letter = letter_of.get(name, name)
                heights[letter] += 1
                if name != word.lower() and int(word[1:]) != heights[letter]:
                    raise PlygroundError(
                        f"move {turn.number or index + 1}: a disc in column {word[0]} lands on "
                        f"{word[0]}{heights[letter]}, not on {word}"
                    )


def _even_groups(groups: list[str]) -> bool:
    """As in 4453, 4 4 5 3 or 44 53 2. A short last group needs two full ones before it, or it may be a score."""
    *full, last = map(len, groups)
    return all(size == last for size in full) or (len(full) >= 2 and len(set(full)) == 1 and last < full[0])


def _even_gaps(gaps: list[str]) -> bool:
    """One separator throughout, or two in turn, as in 4-4 5-3. A line may break anywhere."""
    bare = [re.sub(_DASH, "-", gap.replace(" ", "")) for gap in gaps]
    kinds = [{gap for gap in bare[start::2] if "\n" not in gap} for start in (0, 1)]
    return len(kinds[0] | kinds[1]) <= 1 or (len(gaps) >= 3 and all(len(kind) <= 1 for kind in kinds))


class StepReader(Reader):
    """For a2-a3, a2a3, 11-15 or 22x15. A chain, such as 9x18x27, is one word with an action for each step."""

    _result = _closing(rf"{_RESULTS}|[02]{_DASH}[02]|1{_DASH}1")  # as draughts writes one

    def __init__(self, squares: Sequence[str]) -> None:
        names = [name.lower() for name in squares if name]
        square = "(?:" + "|".join(map(re.escape, sorted(names, key=len, reverse=True))) + r")(?!\d)"
        link = rf"\s*(?:[{_DASHES}x:\u00d7>\u2192]+|to)\s*"
        steps = rf"{square}(?:{link})?{square}(?:{link}{square})*"
        self._square = re.compile(rf"(?:{link})??({square})", re.IGNORECASE)
        self._steps = re.compile(steps, re.IGNORECASE)
        self._token = re.compile(
            rf"(?P<steps>{steps})[+#*]?|(?P<number>[0-9]{{1,4}})(?:{_DOTS}|[.)])|(?P<word>[^{_GAPS}.\u2026]+)",
            re.IGNORECASE,
        )
        self.example = f"{names[0]}-{names[-1]}"

    def words(self, text: str) -> list[str]:
        return [token["steps"] or token[0] for token in self._token.finditer(text)]

    def names(self, word: str) -> list[str]:
        if not self._steps.fullmatch(word):
            return [word.lower()]
        visited = self._square.findall(word.lower())
        return ["-".join(dict.fromkeys(step)) for step in itertools.pairwise(visited)]

    def _numbers(self, text: str) -> list[re.Match[str]]:
        if _STARTS_BARE.match(text) and not self._steps.match(text):
            return super()._numbers(text)
        tokens = self._token.finditer(text) if _MAY_HAVE_NUMBERS.search(text) else ()
        return [token for token in tokens if token["number"]]


class NameReader(Reader):
    """For moves with names of their own. The longest name at each place is read, whatever else it looks like."""

    _GAP = re.compile(f"[{_GAPS}]*")
    _WORD = re.compile(f"[^{_GAPS}]+")
    _MARK = re.compile(rf"(?P<number>[0-9]{{1,4}})(?:{_DOTS}|[.)])")

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._longest = max(map(len, names))
        self.has_number_moves = any(name.isdigit() for name in names)

    def words(self, text: str) -> list[str]:
        return [token for token in self._tokens(text) if isinstance(token, str)]

    def closing_result(self, typed: str) -> str:
        text = " ".join(typed.split())
        found = self._result.search(text)
        return found["result"] if found and not self._ends_in_a_name(text, found.start()) else ""

    def _plain(self, typed: str) -> str:
        text = " ".join(typed.split())
        if self.closing_result(text):
            text = self._result.sub("", text).rstrip()
        return text[:-1] if text.endswith(".") and not self._ends_in_a_name(text, len(text) - 1) else text

    def _turns(self, parts: list[_Part]) -> list[Turn]:
        """What looks like a result here is a name, since `_plain` has left it."""
        return [
            Turn(number, [word for half in halves for word in self.words(half.text)])
            for number, halves in itertools.groupby(parts, lambda part: part.number)
        ]

    def _ends_in_a_name(self, text: str, latest: int) -> bool:
        """Whether one starts at `latest` or before it, and runs to the end."""
        return any(text[at:].lower() in self._names for at in range(max(0, len(text) - self._longest), latest + 1))

    def _numbers(self, text: str) -> list[re.Match[str]]:
        tokens = self._tokens(text) if _MAY_HAVE_NUMBERS.search(text) else ()
        return [token for token in tokens if not isinstance(token, str)]

    def _tokens(self, text: str) -> Iterator[str | re.Match[str]]:
        """Each word, or a move number's match."""
        at = 0
        while (at := self._GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            ends = range(min(len(text), at + self._longest), at, -1)
            named = (end for end in ends if text[at:end].lower() in self._names)
            end = next((end for end in named if self._longest == 1 or not self._WORD.match(text, end)), 0)
            if (number := self._MARK.match(text, at)) and number.end() > end:
                yield number
                at = number.end()
            else:
                word = text[at:end] if end else self._WORD.match(text, at)[0]  # type: ignore[index]
                yield word
                at += len(word)
