"""Othello's PGN, as WTHOR's exports, PlayOK and FlyOrDie write it: tags in brackets, then numbered moves."""

import re
from collections.abc import Iterator

from ...core.errors import PlygroundError
from ...games.game import Game, Position
from ...games.notation import MAX_TEXT
from ...games.othello import black_margin
from .lines import Lines
from .records import PlayedGame, result_text

_TAG = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\]|\\.)*)"\s*\]')
_STARTS = re.compile(rf"^[ \t]*{_TAG.pattern}", re.MULTILINE)
_ASIDE = re.compile(r"\{[^{}]*\}|;.*|\$\d+")  # comments, and annotations by number
_VARIATION = re.compile(r"\([^()]*\)")


def is_pgn(head: str) -> bool:
    return _STARTS.search(head) is not None


def read_pgn(game: Game, source: str, lines: Lines) -> Iterator[tuple[int, PlayedGame]]:
    """Each game, with the line that it starts on."""
    tags: dict[str, str] = {}
    first, text = 0, ""
    for number, line in lines:
        found = _TAG.findall(line) if line.lstrip("\ufeff \t").startswith("[") else []
        if found and (text.strip() or found[0][0].lower() in tags):
            yield first, _played(game, f"{source}, line {first}", tags, text)
            tags, text = {}, ""
        if found:
            first = first if tags else number
            tags |= {name.lower(): re.sub(r"\\(.)", r"\1", value) for name, value in found}
        if tags and not line.startswith(("%", "#")) and line.strip(" \t,"):
            text += _TAG.sub("", line).lstrip("\ufeff") + "\n"
        if len(text) > 10 * MAX_TEXT:
            raise PlygroundError(f"{source}, line {first}: a game may have at most {10 * MAX_TEXT:,} characters")
    yield first, _played(game, f"{source}, line {first}", tags, text)


def _played(game: Game, place: str, tags: dict[str, str], text: str) -> PlayedGame:
    text = _ASIDE.sub(" ", text)
    for _ in range(20):  # Variations may nest.
        text = _VARIATION.sub(" ", text)
    try:
        if "fen" in tags:
            raise PlygroundError("it starts from a FEN position, which is not read: give a board line instead")
        moves = "" if text.strip() in ("*", tags.get("result")) else text
        final = game.parse(moves)
        _check_discs(final, tags.get("result", ""))
    except PlygroundError as error:
        raise PlygroundError(f"{place}: {error}") from None
    return PlayedGame(final, (tags.get("black", "Black"), tags.get("white", "White")), result_text(final))


def _check_discs(final: Position, result: str) -> None:
    """Sites differ in who gets the empty squares, and in whose win 1-0 is, so only the lead in discs is checked."""
    counts = re.fullmatch(r"(\d\d?)-(\d\d?)", result.strip())
    if counts and final.is_over and int(counts[1]) + int(counts[2]) > 2:
        board = final.board()
        if int(counts[1]) - int(counts[2]) not in (board.sum(), black_margin(final)):
            raise PlygroundError(
                f"the result is given as {result}, but the moves give {(board > 0).sum()}-{(board < 0).sum()}"
            )
