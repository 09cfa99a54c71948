"""Othello's PGN, as WTHOR's exports, Edax, PlayOK and FlyOrDie write it: tags in brackets, then numbered moves."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..notation import MAX_TEXT
from ..othello.rules import black_margin
from ..position import Position, must_pass
from .lines import Lines, without_comment
from .notes import Found, PassedOverError, SkippedText, attempt
from .othello import board_line, check_size
from .records import PlayedGame, result_of_lead
from .results import stated_result

_MAX_GAME = 10 * MAX_TEXT
_TAG = r'\[\s*(?P<name>\w+)\s+"(?P<value>(?:[^"\\]|\\.|"(?!\s*\]))*)"\s*\]'
STARTS = re.compile(rf"^[ \t]*{_TAG}", re.MULTILINE)
_TOKEN = re.compile(
    rf"(?P<tag>{_TAG})|(?P<comment>\{{[^}}]*\}}|;.*|\$\d+)|(?P<open>\()|(?P<close>\))"
    r"|(?P<result>(?:(?:1/2|\u00bd)[-\u2013](?:1/2|\u00bd)|\d\d? ?[-\u2013:] ?\d\d?|\*)(?![\w.*-]))"
    r"|(?P<first>1\.(?!\s*\.))|(?P<word>[^\s,{();\[]+|[^\s,])"
)
_ENDING = r"resign\w*|forfeit\w*|time ?out|on time|abandon\w*"
_LAST_WORDS = re.compile(
    rf"\s(?:(?:black|white) )?(?:(?:wins|loses|won|lost) (?:by )?)?(?:{_ENDING})\W*$", re.IGNORECASE
)
_MOVES = re.compile(r"^[\d.)\s]*[a-h][1-8]|[a-h][1-8][\s\d.]*[a-h][1-8]", re.IGNORECASE)
_CHESS = re.compile(r"\b(?:[NRQK][a-h]?x?[a-h][1-8]|[Ba-h]x[a-h][1-8]|B[a-h][1-8]|O-O)|^1\. *[de]4\b")


@dataclass
class _Text:
    """One game, as it is written."""

    line: int
    tags: dict[str, str] = field(default_factory=dict)
    moves: str = ""  # of the main line
    remark: str = ""  # the comments after the last move
    result: str = ""
    depth: int = 0  # of variations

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


def is_untagged_pgn(head: str, name: str) -> bool:
    """Numbered moves are otherwise move lists, one to a line."""
    has_signs = name.lower().endswith(".pgn") or re.search(r"\{|^[2-9]\d*\..*\s+^1\.", head, re.MULTILINE)
    return bool(has_signs and re.search(r"^[ \t]*1\.", head, re.MULTILINE))


def _tokens(lines: Lines) -> Iterator[tuple[int, re.Match[str]]]:
    """A comment in braces is one token, however many lines it has. A brace that is never closed is a word."""
    rest = iter(lines)
    while first := next(rest, None):
        number = first[0]
        line = first[1].lstrip("\ufeff")
        at = 0
        while (at or without_comment(line)) and (token := _TOKEN.search(line, at)):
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


def read_pgn(game: Game, lines: Lines) -> Iterator[Found[PlayedGame]]:
    """Each game, by the line that it starts on. It ends at its result, or where the next one's tags or `1.` begin."""

    def finished(text: _Text) -> Found[PlayedGame]:
        is_game = text.tags or _MOVES.search(text.moves) or text.depth
        return text.line, attempt(_played, game, text) if is_game else SkippedText(
            "title", f"{text.moves} {text.result}"
        )

    text = None
    for number, token in _tokens(lines):
        if text and text.ends_before(token):
            yield finished(text)
            text = None
        if text or token.lastgroup != "comment":
            text = text or _Text(number)
            text.add(token)
    if text:
        yield finished(text)


def _played(game: Game, text: _Text) -> PlayedGame:
    tags = text.tags
    moves = _LAST_WORDS.sub("", text.moves)
    kind = " ".join(tags.get(name, "") for name in ("variant", "gametype", "game")).lower()
    sizes = [tags[name] for name in ("size", "boardsize") if name in tags] + re.findall(r"\d+x\d+", kind)
    check_size(game, sizes[0] if sizes else str(game.rows), is_anti="anti" in kind)
    if text.depth or "{" in moves:
        raise PlygroundError(
            "a variation is not closed: add its )" if text.depth else "a comment is not closed: add its }"
        )
    start = _fen(game, tags["fen"]) if tags.get("fen") else ""
    try:
        final = game.parse(f"{start} {moves}")
    except PlygroundError as error:
        if _CHESS.search(text.moves) or re.search(r"chess|checkers|draughts|gomoku|\bgo\b", kind):
            raise PassedOverError(f"{error} (it seems not to be a game of Othello)") from None
        raise
    given = tags["result"].strip() if tags.get("result", "*").strip(" *?") else text.result
    ending = f"{tags.get('termination', '')} {text.moves[len(moves) :]} {text.remark}".lower()
    stated = _stated(final, given, ending, names_white_first=_comes_first(tags, "white", "black"))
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
    is_given_up = re.search(_ENDING, ending) is not None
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
