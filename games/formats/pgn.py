"""The syntax of PGN, which the PDN of checkers shares: tags in brackets, then numbered moves with comments."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..notation import MAX_TEXT
from .lines import Lines, without_comment
from .notes import Found, SkippedText, attempt
from .records import PlayedGame

_MAX_GAME = 10 * MAX_TEXT
_TAG = r'\[\s*(?P<name>\w+)\s+"(?P<value>(?:[^"\\]|\\.|"(?!\s*\]))*?)(?:"\s*\]|\]\s*$)'  # A closing quote may be lost.
STARTS = re.compile(rf"^[ \t]*{_TAG}", re.MULTILINE)
ENDING = r"resign\w*|forfeit\w*|time ?out|on time|abandon\w*"
_LAST_WORDS = re.compile(
    rf"\s(?:(?:black|white) )?(?:(?:wins|loses|won|lost) (?:by )?)?(?:{ENDING})\W*$", re.IGNORECASE
)


@dataclass
class GameText:
    """One game, as it is written."""

    line: int
    tags: dict[str, str] = field(default_factory=dict)
    moves: str = ""  # of the main line
    remark: str = ""  # the comments after the last move
    result: str = ""
    depth: int = 0  # of variations

    @property
    def bare_moves(self) -> str:
        """Without closing words such as "White resigns"."""
        return _LAST_WORDS.sub("", self.moves)

    @property
    def given_result(self) -> str:
        return self.tags["result"].strip() if self.tags.get("result", "*").strip(" *?") else self.result

    def check_closed(self) -> None:
        if self.depth:
            raise PlygroundError("a variation is not closed: add its )")
        if "{" in self.moves:
            raise PlygroundError("a comment is not closed: add its }")

    def ends_before(self, token: re.Match[str]) -> bool:
        if token.lastgroup == "tag":
            name = token["name"].lower()
            return bool(self.moves or self.result) or (name in self.tags and name != "date")  # Edax gives two dates.
        if self.depth or token.lastgroup not in ("first", "word"):
            return False
        return bool(self.result) or (token.lastgroup == "first" and bool(self.moves))

    def add(self, token: re.Match[str]) -> None:
        kind = token.lastgroup
        if kind == "tag":
            self.tags[token["name"].lower()] = re.sub(r'\\(["\\])', r"\1", token["value"])
        elif kind == "open" or (kind == "close" and self.depth):
            self.depth += 1 if kind == "open" else -1
        elif self.depth or len(self.moves) > _MAX_GAME:
            return
        elif kind == "comment":
            self.remark = self.remark[-200:] + token[0]
        elif kind == "result":
            self.result = self.result or token[0]
        else:
            gap = "" if kind == "close" else " "  # A bracket that closes nothing is part of a move number: 1)
            self.moves = f"{self.moves}{gap}{token[0]}".lstrip()
            self.remark = ""


class Dialect(NamedTuple):
    """What differs between games. The first two are regular expressions."""

    scores: str  # the results besides 1/2-1/2 and *
    moves: str  # what shows that text with no tags is a game, and not a title
    replay: Callable[[Game, GameText], PlayedGame]


@functools.cache
def _token(scores: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<tag>{_TAG})|(?P<comment>\{{[^}}]*\}}|;.*|\$\d+)|(?P<open>\()|(?P<close>\))"
        rf"|(?P<result>(?:(?:1/2|\u00bd)[-\u2013](?:1/2|\u00bd)|{scores}|\*)(?![\w.*-]))"
        r"|(?P<first>1\.(?!\s*\.))|(?P<word>[^\s,{();\[]+|[^\s,])"
    )


def is_untagged_pgn(head: str, name: str) -> bool:
    """Numbered moves are otherwise move lists, one to a line."""
    has_signs = name.lower().endswith((".pgn", ".pdn")) or re.search(r"\{|^[2-9]\d*\..*\s+^1\.", head, re.MULTILINE)
    return bool(has_signs and re.search(r"^[ \t]*1\.", head, re.MULTILINE))


def _tokens(lines: Lines, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """A comment in braces is one token, however many lines it has. A brace that is never closed is a word."""
    rest = iter(lines)
    while first := next(rest, None):
        number = first[0]
        line = first[1].lstrip("\ufeff")
        at = 0
        while (at or without_comment(line)) and (token := pattern.search(line, at)):
            if token[0] == "{":
                rest, ahead = itertools.tee(rest)
                more = _rest_of_comment(ahead)
                del ahead  # It would keep every later line in memory.
                if more:
                    line = " ".join([line[token.start() :], *(text for _, text in itertools.islice(rest, more))])
                    at = 0
                    continue
            yield number, token
            at = token.end()


def _rest_of_comment(ahead: Lines) -> int:
    """How many more lines it has. 0 if another comment opens first, since whole games may lie between the two."""
    for count, (_, line) in enumerate(itertools.islice(ahead, MAX_TEXT), start=1):
        if brace := re.search("[{}]", line):
            return count if brace[0] == "}" else 0
    return 0


def read_pgn(game: Game, lines: Lines, dialect: Dialect) -> Iterator[Found[PlayedGame]]:
    """Each game, by the line that it starts on. It ends at its result, or where the next one's tags or `1.` begin."""

    def finished(text: GameText) -> Found[PlayedGame]:
        if not (text.tags or re.search(dialect.moves, text.moves) or text.depth):
            return text.line, SkippedText("title", f"{text.moves} {text.result}")
        found = attempt(dialect.replay, game, text)
        names = " - ".join(text.tags[colour] for colour in ("black", "white") if text.tags.get(colour))
        if isinstance(found, PlygroundError) and names:
            return text.line, type(found)(f"{found} (the game {quote(names)})")
        return text.line, found

    text = None
    for number, token in _tokens(lines, _token(dialect.scores)):
        if text and text.ends_before(token):
            yield finished(text)
            text = None
        if text or token.lastgroup != "comment":
            text = text or GameText(number)
            text.add(token)
    if text:
        yield finished(text)
