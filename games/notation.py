"""Moves and positions as text."""

import re
from typing import TYPE_CHECKING

from .bits import bitboard
from .errors import IllegalActionError, PlygroundError, quote
from .position import Position, rewind
from .rules import PASS

if TYPE_CHECKING:
    from .game import Game

MAX_TEXT = 10_000
_PASS_WORDS = ("pass", "pa", "ps", "--")
_MOVE_NUMBER = re.compile(r"(?<![a-z\d])(\d{1,3})(?:\.+|[):])")
_NAMED_MOVE = re.compile(r"pass|pa|ps|(?<!-)--(?!-)|[a-z]\d+|\d+|[a-z]+|[^\s,;|/\-\[\]\"'.]")
_NUMBERED_MOVE = re.compile(r"[a-z]+|[^\s,;|/\-\[\]\"']")
_BOARD_LINE = re.compile(r"((?:[xo*.-]\s*){64})([xo*bw])[a-z]*\s*(?:;.*|(.*))", re.DOTALL)


def _clean(text: object) -> str:
    if not isinstance(text, str):
        raise PlygroundError(f"moves must be given as text, not {quote(text)}")
    if len(text) > MAX_TEXT:
        raise PlygroundError(f"a move list may have at most {MAX_TEXT:,} characters, and this has {len(text):,}")
    return text.replace("\ufeff", "").strip().lower()


def parse_action(game: "Game", text: str) -> int:
    name = _clean(text)
    if game.has_pass and name in _PASS_WORDS:
        return PASS
    if name not in game.action_names:
        last = game.action_names[min(game.num_actions, PASS) - 1]
        raise IllegalActionError(
            f"{quote(text)} is not a move of {game.name}: they run from {game.action_names[0]} to {last}"
        )
    return game.action_names.index(name)


def _words(game: "Game", text: str) -> list[str]:
    if not game.action_names[0].isdigit():
        return [
            word
            for word in _NAMED_MOVE.findall(_MOVE_NUMBER.sub(" ", text))
            if not word.isdigit() or not _counts(word, text)
        ]
    # Where moves are digits themselves, only a run of 1. 2. 3. can be told from them.
    numbers = [int(number) for number in _MOVE_NUMBER.findall(text)]
    if numbers not in (list(range(1, len(numbers) + 1)), list(range(1, 2 * len(numbers), 2))):
        raise PlygroundError(
            f"cannot tell moves from move numbers in {quote(text)}: number them 1. 2. 3. or not at all"
        )
    return _NUMBERED_MOVE.findall(_MOVE_NUMBER.sub(" ", text))


def _counts(word: str, text: str) -> bool:
    """Whether a bare number is a move number: the list must start with 1 and a move."""
    return len(word) <= 3 and re.match(r"1\s+[a-z]", text) is not None


def _split_board_line(game: "Game", text: str) -> tuple[Position, str]:
    """The position that the text starts from, and the moves after it."""
    if not game.takes_board_lines or not re.match(r"(?:[xo*.-]\s*){12}", text):
        return game.start(), text
    line = _BOARD_LINE.fullmatch(text)
    if line is None:
        raise PlygroundError("a board line is 64 of X, O and -, then a space and the side to move (X or O)")
    cells = "".join(line[1].split())
    first = bitboard(square for square, cell in enumerate(cells) if cell in "x*")
    second = bitboard(square for square, cell in enumerate(cells) if cell == "o")
    if not line[1][-1].isspace() and line[3]:
        raise PlygroundError("a board line has 64 squares, and this one has more")
    start = game.from_board(first, second, 0) if line[2] in "x*b" else game.from_board(second, first, 1)
    return start, line[3] or ""


def play_written(position: Position, action: int) -> Position:
    """Play an action from a record that may leave forced passes out."""
    if action != PASS and position.game.has_pass and position.legal_actions() == [PASS]:
        position = position.play(PASS)
    return position.play(action)


def parse_position(game: "Game", text: str) -> Position:
    position, moves = _split_board_line(game, _clean(text))
    for number, word in enumerate(_words(game, moves), start=1):
        try:
            position = play_written(position, parse_action(game, word))
        except IllegalActionError as error:
            raise IllegalActionError(f"move {number}: {error}") from None
    return position


def move_list(game: "Game", actions: "tuple[int, ...] | list[int]") -> str:
    return " ".join(game.action_names[action] for action in actions)


def position_text(position: Position) -> str:
    """Text that `parse` turns back into this position."""
    origin = rewind(position, 0)
    moves = move_list(position.game, position.moves)
    if origin == position.game.start():
        return moves
    cells = "".join("-XO"[cell] for cell in origin.board().flat)
    return f"{cells} {'XO'[origin.to_move]} {moves}".strip()


def describe(position: Position) -> str:
    """For error messages."""
    text = position_text(position)
    return f"the position '{text}'" if text else "the starting position"
