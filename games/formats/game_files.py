"""Stored games, from any file that we read. Its first lines tell its kind."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.errors import PlygroundError, os_errors
from ...core.text import encoding_of, lines_of, numbered_lines, read_head, read_text
from ..game import Game
from ..notation import joined_boards
from ..position import Position
from . import dataset_files, pgn, psq, sgf
from .connect4 import CellList, is_episode, read_episode, shared_board
from .folders import check_opens, files_at
from .lines import MAX_TITLE_LINES, Lines, data_lines, is_title, without_comment
from .notes import Found, SkippedText, attempt, tell, usable
from .othello import WTHOR_SUFFIX, read_wthor
from .pasted import joined_lists, one_game
from .pdn import CHECKERS
from .pgn_othello import OTHELLO
from .records import PlayedGame, parse_record, result_of_lead, result_text
from .results import Coded, closing_result, decoded, result_of, with_row_result
from .sgf_go import replay_go
from .sgf_hex import replay_hex
from .sgf_othello import replay_othello
from .tables import Row, Table, cell_columns, moves_of

KINDS = (
    "Plyground reads move lists, tables of them, its game records, PGN, GGF, SGF, PDN, PSQ, WTHOR and ConnectX episodes"
)
MAX_WHOLE = 1 << 26  # characters, of the kinds that are not read line by line
_HEAD = 8192
_SYNTAXES = {"pgn": pgn, "sgf": sgf, "psq": psq}
_PGN_DIALECTS = {"othello": OTHELLO, "checkers": CHECKERS}  # by the game's family
_SGF_REPLAYS = {"othello": replay_othello, "go": replay_go, "hex": replay_hex}
_BARE_BOARD = re.compile(r"\s*(?:[xo*.-]\s*){64}[xo*bw][a-z ]*;?\s*", re.IGNORECASE)
_BOARD_COLUMNS = {"board", "boardstate", "state", "grid", "cells", "observation"}
_PLY_COLUMNS = {"ply", "turn", "step", "movenumber", "movenum", "moveno", "moveindex"}
_NOT_GAMES = (
    "these rows are boards, not games: a game is all of its moves, and plyground suite reads boards with scores"
)


@dataclass(frozen=True)
class StoredGame:
    file: str
    place: str  # "line 3" or "game 3"
    final: Position
    players: tuple[str, str]
    result: str
    is_whole_game: bool = True  # or a line of a list, which may be meant as an opening
    has_specs: bool = False  # for its players, as a record of ours has, and not people's names

    @property
    def lead(self) -> float:
        """The result for the first player: 1, 0 or -1, or NaN if the game has none."""
        return {result_of_lead(lead): lead for lead in (1.0, 0.0, -1.0)}.get(self.result, math.nan)

    @property
    def winner(self) -> int | None:
        """0 or 1; None for a draw or a game with no result."""
        return {1.0: 0, -1.0: 1}.get(self.lead)

    @property
    def verdict(self) -> str:
        """The result in words, where it is not the one that the last board shows. Otherwise empty.

        Other people's games of Go are counted without their dead stones, and with a komi of their own.
        """
        is_counted_apart = self.final.game.family == "go" and self.final.is_over and self.is_whole_game
        if self.result == result_text(self.final) and (self.has_specs or not is_counted_apart):
            return ""
        if math.isnan(self.lead):
            return "No result"
        outcome = "Draw" if self.winner is None else f"{self.final.game.seat_names[self.winner]} wins"
        return f"{outcome}, as recorded"


def read_files(game: Game, paths: Sequence[Path]) -> Iterator[StoredGame]:
    """The games of all the files and folders, in order.

    A file with no usable game is passed over with a note, unless all are.
    """
    paths = [file for path in paths for file in files_at(path)]
    causes: list[str] = []
    has_read = False
    for path in paths:
        games = read_games(game, path)
        try:
            first = next(games)
        except PlygroundError as error:
            if len(paths) == 1 or _has_usable_game(game, path):
                raise
            causes.append(str(error))
        else:
            games = itertools.chain([first], games)
            has_read = True
        while has_read and causes:
            tell(f"passed over a file with no usable game: {causes.pop(0)}", None)
        yield from games
    if causes:
        raise PlygroundError(f"none of the {len(paths):,} files has a usable game: {causes[0]}")


def _has_usable_game(game: Game, path: Path) -> bool:
    """A file that does not open is an error, since its name may be mistyped."""
    check_opens(path)
    return isinstance(attempt(next, read_games(game, path, notes=[])), StoredGame)


def read_games(game: Game, path: Path, notes: list[str] | None = None) -> Iterator[StoredGame]:
    """One at a time. A game of another size or kind is passed over with a logged note, and a bad game is an error.

    Given a list for `notes`, it passes over bad games too, and adds every note to the list as it reads on. It is an
    error either way if no game can be read.
    """
    source = str(path)
    if path.suffix.lower() == WTHOR_SUFFIX:
        yield from _stored(source, "game", read_wthor(game, path), notes)
    elif path.suffix.lower() == dataset_files.SUFFIX:
        yield from _stored(source, "game", dataset_files.read_dataset(game, path), notes)
    else:
        kind = _kind(game, source, read_head(path, _HEAD, KINDS))
        yield from _games(game, source, kind, numbered_lines(path), lambda: _whole_text(path, kind), notes)


def text_of(data: bytes) -> str:
    """Of a file that is in memory."""
    return data.decode(sgf.named_encoding(data[:_HEAD]) or encoding_of(data), errors="replace")


def _whole_text(path: Path, kind: str) -> str:
    with os_errors(f"read {path}"), path.open("rb") as file:
        encoding = sgf.named_encoding(file.read(_HEAD)) if kind == "sgf" else None
    return read_text(path, MAX_WHOLE, encoding)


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
        is_list = not any(line.lstrip().startswith("{") or _header(game, line) for _, line in data)
        is_list = is_list and not (moves and _is_board(game, moves[0]))
        if is_list and (final := one_game(game, moves or [text], is_file=bool(Path(source).suffix))):
            titles: list[Found[PlayedGame]] = [(number, SkippedText("title", line)) for number, line in data[:start]]
            ((_, played),) = usable(source, "line", [*titles, (1, _unnamed(final, "\n".join(moves)))], notes)
            return iter([StoredGame(source, "game 1", final, played.players, result_of(played))])
    return _games(game, source, kind, lines_of(source, text), lambda: text, notes)


def _kind(game: Game, source: str, head: str) -> str:
    """The first sign counts, since a comment or a table's cell may quote a game in another format."""
    if is_episode(head):
        return "episode"
    signs = [(sign.start(), kind) for kind, one in _SYNTAXES.items() if (sign := one.STARTS.search(head))]
    at, kind = min(signs, default=(len(head), "lines"))
    headers = (Table.from_header(line) for line in head[:at].splitlines())
    if re.search(r'^\s*\{\s*"', head[:at], re.MULTILINE) or any(one and len(one.names) > 1 for one in headers):
        return "lines"
    # PDN ignores move numbers, which give a plain list its order. So only its name makes a file with no tags PDN.
    may_lack_tags = game.family == "othello" or (game.family == "checkers" and source.lower().endswith(".pdn"))
    return "pgn" if kind == "lines" and may_lack_tags and pgn.is_untagged_pgn(head, source) else kind


def _games(
    game: Game, source: str, kind: str, lines: Lines, whole: Callable[[], str], notes: list[str] | None
) -> Iterator[StoredGame]:
    if kind == "episode":
        return _stored(source, "game", iter([(1, read_episode(game, source, whole()))]), notes)
    if kind == "lines":
        parse_line = functools.partial(_line, game)
        parse_row = functools.partial(_row, game)
        header_of = functools.partial(_header, game)
        lists = joined_lists(game, source, _with_boards(game, lines), header_of)
        found = data_lines(lists, parse_line, parse_row, KINDS, header_of)
        return _stored(source, "line", decoded(game, found), notes, is_whole_game=False)
    if kind == "sgf" and game.family in _SGF_REPLAYS:
        return _stored(source, "game", sgf.read_sgf(whole(), functools.partial(_SGF_REPLAYS[game.family], game)), notes)
    if kind == "pgn" and game.family in _PGN_DIALECTS:
        return _stored(source, "line", pgn.read_pgn(game, lines, _PGN_DIALECTS[game.family]), notes)
    if kind == "psq" and game.family in ("gomoku", "mnk"):
        return _stored(source, "game", iter([(1, attempt(psq.replay_psq, game, lines))]), notes)
    raise PlygroundError(
        f"{source}, line 1: PGN and GGF are read for Othello, PDN for checkers, SGF for Go, Hex and Othello, and PSQ "
        f"for Gomoku: give {game.name} move lists"
    )


def _stored(
    source: str, unit: str, found: Iterator[Found[PlayedGame]], notes: list[str] | None, is_whole_game: bool = True
) -> Iterator[StoredGame]:
    for number, played in usable(source, unit, found, notes):
        place = f"{unit} {number}"
        if played.note:
            tell(f"{source}, {place}: {played.note}", notes)
        yield StoredGame(
            source, place, played.final, played.players, result_of(played), is_whole_game, played.has_specs
        )


def _unnamed(final: Position, moves: str) -> PlayedGame:
    return PlayedGame(final, final.game.seat_names, closing_result(final, moves))


def _is_board(game: Game, line: str) -> bool:
    return isinstance(attempt(shared_board, game, line), CellList)


def _line(game: Game, line: str) -> PlayedGame:
    try:
        return parse_record(game, line) if line.lstrip().startswith("{") else _unnamed(game.parse(line), line)
    except PlygroundError:
        if _is_board(game, line):
            raise PlygroundError(_NOT_GAMES) from None
        raise


def _header(game: Game, line: str) -> Table | None:
    """Beside a board or a count of plies, a column named `move` holds one move, and not the moves of a game."""
    table = Table.from_header(line)
    plain = Table.with_columns(line, lambda names: "move" in names or _has_boards(game, names))
    if plain is None or (plain.delimiter == " " and not cell_columns(plain.names, game.squares.size)):
        return table or Table.of_other_names(line)
    if table is None:
        return plain
    takes_move = "move" in plain.names and "move" not in table.names
    return plain if takes_move and (_has_boards(game, plain.names) or _PLY_COLUMNS & set(plain.names)) else table


def _has_boards(game: Game, names: Collection[str]) -> bool:
    return not _BOARD_COLUMNS.isdisjoint(names) or bool(cell_columns(names, game.squares.size))


def _pieces_in(game: Game, row: Row) -> int:
    """On the board that the row has beside its moves. 0 if it has none that can be counted."""
    size = game.squares.size
    boards = [re.findall(r"-?\d(?:\.0)?|[a-z._-]", row[name].lower()) for name in row if name in _BOARD_COLUMNS]
    if len(row) > size:
        boards.append([row[name].lower() for name in cell_columns(row, size)])
    cells = next((board for board in boards if len(board) == size), [])
    marks = r"-?[12](?:\.0)?|[xobw]" if "w" in cells else r"-?[12](?:\.0)?|[xo]"  # Alone, b stands for blank.
    return sum(re.fullmatch(marks, cell) is not None for cell in cells)


def _row(game: Game, row: Row) -> PlayedGame | Coded:
    """Another column may hold the board line that the moves start from, or the board that they lead to."""
    moves = moves_of(row)
    if moves or row.get("move"):
        for board in filter(_BARE_BOARD.fullmatch, row.values()):
            text = f"{board} {moves or row['move']}"
            if isinstance(final := attempt(game.parse, text), Position):
                return with_row_result(_unnamed(final, text), row)
    if not moves:
        if "moves" in row:
            raise PlygroundError("it has no moves")
        if _has_boards(game, row):
            raise PlygroundError(_NOT_GAMES)
        raise PlygroundError("each row must hold all the moves of a game, in a column that the header names 'moves'")
    played = _line(game, moves)
    pieces = _pieces_in(game, row)
    if pieces and pieces not in [int(np.count_nonzero(one.board())) for one in (played.final, game.start())]:
        raise PlygroundError(f"its moves do not lead to its board, so {_NOT_GAMES}")
    return with_row_result(played, row)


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
