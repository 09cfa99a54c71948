"""SGF: its syntax, which is the same for any game, and what its properties mean in Go and in Othello.

GGF, the format of the Othello servers, has the same syntax, with a whole game in one node.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from sgfmill import sgf_grammar

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..position import Position, must_pass, play_written
from .lines import is_title
from .notes import Found, PassedOverError, SkippedText, attempt
from .othello import board_line, cells_of, check_size
from .records import UNFINISHED, PlayedGame, result_of_lead
from .results import stated_result

Properties = list[tuple[str, str]]  # of a game's main line, in order

STARTS = re.compile(r"\(\s*;[\s;]*[A-Za-z]+\s*\[|\(\s*[A-Z]{1,2}\[")
_TREE = re.compile(rb"\(\s*(?:(;)|(?=[A-Z]{1,2}\[))")  # Some writers leave out the first semicolon.
_ROOT = re.compile(rb"\(\s*;?\s*(?:GM|FF|SZ)\[\w+\]")  # Only a game starts so, even after one that was cut short.
_LATER_GAME = re.compile(rb"^\((?!\s*;?\s*[BW]\[)", re.MULTILINE)

_PASSES = ("", "tt", "pa", "pass", "--")
_GIVES_UP = re.compile(r"resign(?:s|ed)?|time(?: ?out)?|forfeit(?:s|ed)?")
_SETUP = {"AB": "X", "AW": "O", "AE": "-"}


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


def is_go(game: Game) -> bool:
    return game.family == "go"


def replay_go(game: Game, properties: Properties) -> PlayedGame:
    """Only RE says who won, since people leave dead stones on the board, and may use another komi."""
    facts = dict(reversed(properties))
    if facts.get("GM", "1").lower() not in ("1", "go"):
        raise PassedOverError(f"it is not a game of Go: its GM is {quote(facts['GM'])}")
    size = facts.get("SZ", "19")
    sides = re.findall(r"\d+", size)
    if set(sides) != {str(game.rows)}:
        remedy = f": read it as go:size={sides[0]}" if len(set(sides)) == 1 else ""
        raise PassedOverError(f"its size is {quote(size)}, which is not that of {game.name}{remedy}")
    if any(name in ("AB", "AW", "AE") and points for name, points in properties):
        raise PassedOverError("it has handicap or set-up stones, and a game here starts from the empty board")
    position = game.start()
    for number, (colour, point) in enumerate((one for one in properties if one[0] in ("B", "W")), start=1):
        try:
            position = _play_go(position, colour, point.lower())
        except PlygroundError as error:
            raise PlygroundError(f"move {number}: {error}") from None
    players = facts.get("PB", "Black"), facts.get("PW", "White")
    if stated := stated_in(game, facts.get("RE", "")):
        return PlayedGame(position, players, stated)
    cause = f"its RE, {quote(facts['RE'])}, names no winner" if facts.get("RE") else "it has no RE"
    return PlayedGame(position, players, UNFINISHED, f"the file states no result ({cause}), so the game has none")


def _play_go(position: Position, colour: str, point: str) -> Position:
    """A point is its column and then its row, as letters from the top left."""
    game = position.game
    place = [ord(letter) - ord("a") for letter in point]
    is_pass = point in ("", "tt", "pass")
    if not is_pass and (len(place) != 2 or not all(0 <= one < game.rows for one in place)):
        raise PlygroundError(f"{quote(point)} is not a point of the board")
    if is_pass and position.is_over:
        return position
    if colour != "BW"[position.to_move] and not position.is_over:
        raise PlygroundError(f"it is {game.seat_names[position.to_move]}'s turn")
    return play_written(position, game.pass_action if is_pass else place[1] * game.columns + place[0])


def replay_othello(game: Game, properties: Properties) -> PlayedGame:
    facts = dict(reversed(properties))
    if facts.get("GM", "2").lower() not in ("2", "othello", "reversi"):
        raise PassedOverError(f"it is not a game of Othello: its GM is {quote(facts['GM'])}")
    size = facts.get("SZ") or re.sub(r"(?s)\D*(\d*).*", r"\1", facts.get("BO") or facts.get("TY", ""), count=1)
    check_size(game, size or "8", is_anti="a" in facts.get("TY", "").lower())
    first = next((index for index, (name, _) in enumerate(properties) if name in ("B", "W")), len(properties))
    position = _start(game, properties[:first], properties[first:])
    number = 0
    result = ""
    for is_setup, group in itertools.groupby(properties[first:], lambda one: one[0] in (*_SETUP, "PL")):
        if is_setup:
            _check_unchanged(position, list(group), number)
            continue
        for colour, value in (one for one in group if one[0] in ("B", "W")):
            word = value.partition("/")[0].strip().lower()
            number += 1
            if _GIVES_UP.fullmatch(word):
                result = result or result_of_lead(1 if colour == "W" else -1)
            elif not (word in _PASSES and (result or position.is_over)):
                position = _play_othello(position, colour, word, number, is_given_up=bool(result))
    players = facts.get("PB", "Black"), facts.get("PW", "White")
    return PlayedGame(position, players, result or stated_in(game, facts.get("RE", "")))


def _play_othello(position: Position, colour: str, word: str, number: int, is_given_up: bool) -> Position:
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
    facts = dict(setup)
    usual = cells_of(game.start())
    board = "-" * len(usual) if {"AB", "AW"} <= facts.keys() else usual
    side = "X"
    if "BO" in facts:
        line = "".join(facts["BO"].split()[1:]).upper().replace("*", "X")
        if not re.fullmatch(f"[-.XO]{{{len(usual)}}}[XO]", line):
            raise PlygroundError(f"its BO is not {len(usual)} of *, O and -, and then the side to move")
        board = line[:-1].replace(".", "-")
        side = line[-1]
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
    board = cells_of(position)
    turn = dict(setup).get("PL")
    keeps_turn = turn is None or _seat(turn) == position.to_move or must_pass(position) or position.is_over
    if _set_up(position.game, board, setup) != board or not keeps_turn:
        raise PassedOverError(
            f"its {setup[0][0]} changes the position after move {number}, so it is not a game of Othello"
        )
