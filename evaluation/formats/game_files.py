"""Stored games, from any file that we read. Its first lines tell its kind."""

import functools
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import PlygroundError, quote, whole_number
from ...core.keywords import as_list
from ...core.text import lines_of, numbered_lines, read_head, read_text
from ...games.board_rows import joined_boards
from ...games.game import Game
from ...games.position import Position
from . import dataset_files, go_sgf, pgn, sgf, wthor
from .episodes import is_episode, read_episode
from .lines import MAX_TITLE_LINES, Lines, data_lines, is_title, without_comment
from .notes import Aside, Found, NoGamesError, attempt, log, usable
from .othello_boards import is_othello
from .othello_sgf import replay_sgf
from .pasted import one_game
from .records import PlayedGame, parse_record, result_of_lead, result_text
from .tables import Row, Table

KINDS = "Plyground reads move lists, tables of them, its game records, PGN, GGF, SGF, WTHOR and ConnectX episodes"
MAX_WHOLE = 1 << 26  # characters, of the kinds that are not read line by line
MAX_FILES = 10_000
_HEAD = 8192
_BARE_BOARD = re.compile(r"\s*(?:[xo*.-]\s*){64}[xo*bw][a-z ]*;?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class StoredGame:
    file: str
    place: str  # "line 3" or "game 3"
    final: Position
    players: tuple[str, str]
    result: str
    is_whole_game: bool = True  # or a line of a list, which may be meant as an opening

    @property
    def lead(self) -> float:
        """The result for the first player: 1, 0 or -1, or NaN if the game was left unfinished."""
        return {result_of_lead(lead): lead for lead in (1.0, 0.0, -1.0)}.get(self.result, math.nan)


def checked_files(given: Any) -> list[Path]:
    """One path or several. Each must open now, since it may be long before the last one is read."""
    whole_number("the number of files", len(as_list(given)), 1, MAX_FILES)
    for file in as_list(given):
        if not isinstance(file, str | os.PathLike):
            raise PlygroundError(f"a file of games is given by its path, not as {quote(file)}")
        try:
            Path(file).open("rb").close()
        except OSError as error:
            raise PlygroundError(f"cannot read {file}: {error.strerror or error}") from None
    return list(map(Path, as_list(given)))


def read_files(game: Game, paths: Sequence[Path]) -> Iterator[StoredGame]:
    """The games of all the files, in order. A file with no usable game is passed over with a note, unless all are."""
    unusable = []
    for path in paths:
        try:
            yield from read_games(game, path)
        except NoGamesError as error:
            if len(paths) == 1:
                raise
            unusable.append(error)
            log.warning("passed over a file with no usable game: %s", error)
    if unusable and len(unusable) == len(paths):
        raise NoGamesError(f"none of the {len(paths):,} files has a usable game: {unusable[0]}")


def read_games(game: Game, path: Path, notes: list[str] | None = None) -> Iterator[StoredGame]:
    """One at a time. A game of another size or kind is passed over with a logged note, and a bad game is an error.

    Given a list for `notes`, it passes over bad games too, and adds every note to the list as it reads on. It is an
    error either way if no game can be read.
    """
    source = str(path)
    if path.suffix.lower() == wthor.SUFFIX:
        yield from _stored(source, "game", wthor.read_wthor(game, path), notes)
    elif path.suffix.lower() == dataset_files.SUFFIX:
        yield from _stored(source, "game", dataset_files.read_dataset(game, path), notes)
    else:
        kind = _kind(game, source, read_head(path, _HEAD, KINDS))
        yield from _games(game, source, kind, numbered_lines(path), lambda: read_text(path, MAX_WHOLE), notes)


def games_in_text(game: Game, source: str, text: str, notes: list[str] | None = None) -> Iterator[StoredGame]:
    """As `read_games`, for what a person has pasted or typed, where one move list may run over several lines.

    A `source` with a suffix is the name of the file that the text comes from.
    """
    text = text.removeprefix("\ufeff")
    kind = _kind(game, source, text[:_HEAD])
    if kind == "lines" and len(text) <= game.notation.limit:
        data = [one for one in _with_boards(game, lines_of(source, text)) if without_comment(one[1])]
        start = next((at for at, (_, line) in enumerate(data[: MAX_TITLE_LINES + 1]) if not is_title(line)), 0)
        moves = [without_comment(line) for _, line in data[start:]]
        is_list = not any(line.lstrip().startswith("{") or Table.from_header(line) for _, line in data)
        if is_list and (final := one_game(game, moves or [text], is_file=bool(Path(source).suffix))):
            titles: list[Found[PlayedGame]] = [(number, Aside("title", line)) for number, line in data[:start]]
            ((_, played),) = usable(source, "line", [*titles, (1, _unnamed(final))], notes)
            return iter([StoredGame(source, "game 1", *played)])
    return _games(game, source, kind, lines_of(source, text), lambda: text, notes)


def _kind(game: Game, source: str, head: str) -> str:
    """The first sign counts, since a comment or a table's cell may quote a game in another format."""
    if is_episode(head):
        return "episode"
    signs = [(sign.start(), kind) for kind, one in (("pgn", pgn), ("sgf", sgf)) if (sign := one.STARTS.search(head))]
    at, kind = min(signs, default=(len(head), "lines"))
    headers = (Table.from_header(line) for line in head[:at].splitlines())
    if re.search(r'^\s*\{\s*"', head[:at], re.MULTILINE) or any(one and len(one.names) > 1 for one in headers):
        return "lines"
    return "pgn" if kind == "lines" and is_othello(game) and pgn.is_untagged_pgn(head, source) else kind


def _games(
    game: Game, source: str, kind: str, lines: Lines, whole: Callable[[], str], notes: list[str] | None
) -> Iterator[StoredGame]:
    if kind == "episode":
        return iter([StoredGame(source, "game 1", *read_episode(game, source, whole()))])
    if kind == "lines":
        parse_line, parse_row = functools.partial(_line, game), functools.partial(_row, game)
        return _stored(
            source, "line", data_lines(_with_boards(game, lines), parse_line, parse_row, KINDS), notes, False
        )
    if kind == "sgf" and go_sgf.is_go(game):
        return _stored(source, "game", sgf.read_sgf(whole(), functools.partial(go_sgf.replay_sgf, game)), notes)
    if not is_othello(game):
        raise PlygroundError(
            f"{source}, line 1: PGN and GGF are read for Othello only, and SGF for Go too: give {game.name} move lists"
        )
    if kind == "pgn":
        return _stored(source, "line", pgn.read_pgn(game, lines), notes)
    return _stored(source, "game", sgf.read_sgf(whole(), functools.partial(replay_sgf, game)), notes)


def _stored(
    source: str, unit: str, found: Iterator[Found[PlayedGame]], notes: list[str] | None, is_whole_game: bool = True
) -> Iterator[StoredGame]:
    for number, played in usable(source, unit, found, notes):
        yield StoredGame(source, f"{unit} {number}", *played, is_whole_game=is_whole_game)


def _unnamed(final: Position) -> PlayedGame:
    return PlayedGame(final, final.game.seat_names, result_text(final))


def _line(game: Game, line: str) -> PlayedGame:
    return parse_record(game, line) if line.lstrip().startswith("{") else _unnamed(game.parse(line))


def _row(game: Game, row: Row) -> PlayedGame:
    """Another column may hold the board that the moves start from."""
    if not row.get("moves"):
        raise PlygroundError("it has no moves")
    for board in filter(_BARE_BOARD.fullmatch, row.values()):
        if isinstance(final := attempt(game.parse, f"{board} {row['moves']}"), Position):
            return _unnamed(final)
    return _line(game, row["moves"])


def _with_boards(game: Game, lines: Lines) -> Iterator[tuple[int, str]]:
    """Each board as one line, with the next line too if those moves are legal only from that board."""
    if not game.takes_board_lines:
        yield from lines
        return
    board = None
    for number, line in joined_boards(lines):
        if board and not line.strip():
            continue
        if board:
            both = f"{board[1]} {without_comment(line)}"
            alone, joined = (isinstance(attempt(game.parse, one), Position) for one in (without_comment(line), both))
            yield (board[0], both) if joined and not alone else board
            board = None
            if joined and not alone:
                continue
        if _BARE_BOARD.fullmatch(line):
            board = number, line
        else:
            yield number, line
    if board:
        yield board
