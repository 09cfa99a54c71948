"""SGF: its syntax, and the properties that mean the same in any game. Each game's own are in a file beside this one.

GGF, the format of the Othello servers, has the same syntax, with a whole game in one node.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator

import numpy as np
from sgfmill import sgf_grammar

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..position import Position
from ..state import MAX_SIDE
from .lines import is_title
from .notes import Found, PassedOverError, SkippedText, attempt
from .records import PlayedGame, result_of_lead
from .results import stated_result

Properties = list[tuple[str, str]]  # of a game's main line, in order

STARTS = re.compile(r"\(\s*;[\s;]*[A-Za-z]+\s*\[|\(\s*[A-Z]{1,2}\[")
_TREE = re.compile(rb"\(\s*(?:(;)|(?=[A-Z]{1,2}\[))")  # Some writers leave out the first semicolon.
_ROOT = re.compile(rb"\(\s*;?\s*(?:GM|FF|SZ)\[\w+\]")  # Only a game starts so, even after one that was cut short.
_LATER_GAME = re.compile(rb"^\((?!\s*;?\s*[BW]\[)", re.MULTILINE)

GIVES_UP = re.compile(r"resign(?:s|ed)?|time(?: ?out)?|forfeit(?:s|ed)?")
SETUP = {"AB": 1, "AW": -1, "AE": 0}
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}  # what programs write


def read_sgf(text: str, replay: Callable[[Properties], PlayedGame]) -> Iterator[Found[PlayedGame]]:
    """Each game, by its number. `replay` knows what the properties mean."""
    data = text.encode(errors="replace")
    number = 1
    cuts = itertools.chain([0], (root.start() for root in _ROOT.finditer(data)), [len(data)])
    for start, end in itertools.pairwise(cuts):
        for line in _main_lines(data[start:end]):
            yield number, attempt(replay, line) if isinstance(line, list) else line
            if not isinstance(line, SkippedText):
                number += 1


def _main_lines(data: bytes) -> Iterator[Properties | PlygroundError | SkippedText]:
    at = 0
    while True:
        tree = _TREE.search(data, at)
        between = data[at : tree.start() if tree else None].decode(errors="replace").strip()
        if re.search(r"[A-Z]\[|[a-hA-H][1-8] ?[a-hA-H][1-8]", between) and not is_title(between.partition("[")[0]):
            yield PlygroundError(f"{quote(between)} is outside the brackets of any game: a game is (;...)")
        elif re.search(r"[^\W\d]", between):  # An archive of GGF puts a count before each game.
            yield SkippedText("title", between)
        if tree is None:
            return
        if tree[1]:
            at = tree.start()
        else:
            data = b"(;" + data[tree.end() :]
            at = 0
        tokens, at = sgf_grammar.tokenise(data, at)  # Its tree would lose the order of the moves within a GGF node.
        if tokens.count(("D", b"(")) == tokens.count(("D", b")")):
            yield attempt(_main_line, tokens)
        else:
            yield PlygroundError("it is cut short, or holds text that is not SGF")
            at = later.start() if (later := _LATER_GAME.search(data, at)) else len(data)


def _main_line(tokens: list[tuple[str, bytes]]) -> Properties:
    """The first variation is the main one, so the main line ends at the first closing bracket."""
    properties = []
    name = ""
    for kind, token in tokens[: tokens.index(("D", b")"))]:
        if kind != "V":
            name = token.decode() if kind == "I" else ""
        elif name:
            properties.append((name, sgf_grammar.simpletext_value(token).decode(errors="replace").strip()))
        else:
            raise PlygroundError(f"the value {quote(token.decode(errors='replace'))} needs a name in capital letters")
    return properties


def stated_in(game: Game, text: str) -> str | None:
    """What an RE property says. SGF writes B+12, W+R or 0 for a draw.

    GGF writes Black's lead, then :r, :t or :s if the game was resigned, lost on time or scored by agreement.
    """
    lead = re.fullmatch(r"([-+]?\d+(?:\.\d*)?)\s*(:\s*[a-z]+)?", text.lower())
    if lead and (text == "0" or lead[2] or float(lead[1])):
        return result_of_lead(float(lead[1]))
    return stated_result(game, text)


def named_encoding(head: bytes) -> str | None:
    """The one that a file's CA names, if Python has it and the file's own syntax could be written in it."""
    found = re.search(rb"(?<![A-Z])CA\s*\[\s*([\w-]{1,40})\s*\]", head)
    name = found[1].decode().lower() if found else ""
    with contextlib.suppress(LookupError, UnicodeError):
        if "(;".encode(name) == b"(;":
            return _SUPERSETS.get(name, name)
    return None


def point_named(point: str) -> str:
    """As a1 is written. SGF gives the row as a letter too."""
    return point[0] + str(ord(point[1]) - ord("a") + 1) if re.fullmatch("[a-z]{2}", point) else point


def cell_at(game: Game, point: str) -> tuple[int, int]:
    """The row and the column of a point, which counts from the top left."""
    parts = re.fullmatch(r"([a-z])(\d\d?)", point_named(point.strip().lower()))
    row, column = (int(parts[2]) - 1, ord(parts[1]) - ord("a")) if parts else (-1, -1)
    if not (0 <= row < game.rows and 0 <= column < game.columns):
        raise PlygroundError(f"{quote(point)} is not a point of the board")
    return row, column


def set_up(game: Game, board: np.ndarray, properties: Properties) -> np.ndarray:
    """A copy of the board, with the pieces that the properties add or take away."""
    board = board.copy()
    for name, points in properties:
        if name in SETUP and points:  # A pair of points with a colon is the corners of a rectangle.
            rows, columns = zip(*(cell_at(game, one) for one in points.split(":")), strict=True)
            board[min(rows) : max(rows) + 1, min(columns) : max(columns) + 1] = SETUP[name]
    return board


def seat_of(colour: str) -> int:
    return int(colour.upper()[:1] in ("W", "2"))


def facts_of(properties: Properties, title: str, *kinds: str) -> dict[str, str]:
    """The first value of each property. A game whose GM is none of these kinds is passed over."""
    facts = dict(reversed(properties))
    if facts.get("GM", kinds[0]).lower() not in kinds:
        raise PassedOverError(f"it is not a game of {title}: its GM is {quote(facts['GM'])}")
    return facts


def players_in(facts: dict[str, str]) -> tuple[str, str]:
    return facts.get("PB", "Black"), facts.get("PW", "White")


def first_move(properties: Properties) -> int:
    """Its index, or the number of properties if none is a move."""
    return next((index for index, (name, _) in enumerate(properties) if name in ("B", "W")), len(properties))


def check_size(game: Game, size: str) -> None:
    """Of a game whose variants differ by `size=`. A game of another size is passed over."""
    sides = set(re.findall(r"\d+", size))
    if sides != {str(game.rows)}:
        is_offered = len(sides) == 1 and min(sides) in map(str, range(2, MAX_SIDE + 1))
        remedy = f": read it as {game.family}:size={min(sides)}" if is_offered else ""
        raise PassedOverError(f"its size is {quote(size)}, which is not that of {game.name}{remedy}")


def start_and_moves(game: Game, properties: Properties) -> tuple[Position, Properties]:
    """For a game of stones: the position that is set up before the first move, such as a handicap, and the moves."""
    moves = [(name, value.lower()) for name, value in properties if name in ("B", "W")]
    first = first_move(properties)
    if any(name in SETUP and points for name, points in properties[first:]):
        raise PassedOverError("it adds or removes stones after its first move, so it is not one game")
    board = set_up(game, game.start().board(), properties[:first])
    if not board.any():
        return game.start(), moves
    seat = seat_of(moves[0][0] if moves else dict(properties).get("PL", "B" if board.min() < 0 else "W"))
    if reason := game.definition.impossible(board, 1 - 2 * seat):
        raise PlygroundError(f"its set-up stones cannot stand so: {reason}")
    return game.set_up(board, seat), moves
