"""Game records in JSON Lines: one game a line, each with the format's version. See docs/formats.md."""

import contextlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError, os_errors, quote
from ..game import Game
from ..position import Position, rewind
from ..registry import is_named
from .notes import PassedOverError

VERSION = 1
_FORMAT = "plyground-game"
UNFINISHED = "unfinished"
_FORMER_DRAW = 40  # plies with no capture, which ended a game of checkers in earlier releases
_RESULTS = {0: "1-0", 1: "0-1", None: "1/2-1/2"}


@dataclass(frozen=True)
class GameRecord:
    game: str
    players: tuple[str, str]  # by seat
    seed: int
    start: str  # a board line, or empty for the usual start
    opening_plies: int
    moves: tuple[str, ...]  # the opening's too
    winner: int | None
    resigned: bool = False  # whether the side to move gave up


class PlayedGame(NamedTuple):
    """As a reader finds it. `results.result_of` says who won."""

    final: Position
    players: tuple[str, str]
    stated: str | None = None  # the file's result. With None the board decides, and with `UNFINISHED` nothing does.
    note: str = ""  # for the user
    has_specs: bool = False  # for its players, as a record of ours has, and not people's names


def _starts_a_record(text: str) -> bool:
    """Whether the text is, as far as it goes, how `record_line` begins."""
    return json.dumps({"format": _FORMAT})[:-1].startswith(text[:27])


def holds_records(head: bytes) -> bool:
    """From a file's first bytes."""
    text = head.decode("utf-8-sig", "replace").lower()
    return _starts_a_record(text) or re.search(rf'^\s*\{{.*"format":\s*"{_FORMAT}"', text, re.MULTILINE) is not None


def result_text(position: Position, resigned: bool = False) -> str:
    if resigned and not position.is_over:
        return _RESULTS[1 - position.to_move]
    return _RESULTS[position.winner] if position.is_over else UNFINISHED


def result_of_lead(lead: float) -> str:
    """From the first player's lead, in any unit."""
    if lead > 0:
        return _RESULTS[0]
    return _RESULTS[1] if lead < 0 else _RESULTS[None]


def had_another_draw(game: Game) -> bool:
    """Whether earlier releases drew the game by another rule, and kept another count for it in the memory."""
    return game.name == "checkers"


def _upgraded_result(final: Position, result: str, recorded: object) -> str:
    """A record that was drawn by that earlier rule stays a draw, whatever `result` today's rules give."""
    if recorded != _RESULTS[None] or not had_another_draw(final.game) or len(final.moves) < _FORMER_DRAW:
        return result
    has_no_capture = np.count_nonzero(rewind(final, -_FORMER_DRAW).board()) == np.count_nonzero(final.board())
    return _RESULTS[None] if has_no_capture else result


def record_line(record: GameRecord) -> str:
    """The players are written as they are given, so the caller must take any folder or command out of their names."""
    fields: dict[str, object] = {
        "format": _FORMAT,
        "version": VERSION,
        "game": record.game,
        "players": record.players,
        "seed": record.seed,
    }
    if record.start:
        fields["start"] = record.start
    fields |= {
        "opening": record.moves[: record.opening_plies],
        "moves": record.moves,
        "result": _RESULTS[record.winner],
    }
    if record.resigned:
        fields["resigned"] = True
    return json.dumps(fields)


def parse_record(game: Game, line: str) -> PlayedGame:
    """The players are only ever shown, never loaded."""
    try:
        fields: Any = {key.lower(): value for key, value in json.loads(line).items()}
    except (ValueError, RecursionError, AttributeError):
        if _starts_a_record(line) and not line.rstrip().endswith("}"):
            raise PassedOverError("a record that was cut short while it was being written") from None
        raise PlygroundError("not a whole JSON object; each game is one line") from None
    if str(fields.get("format")).lower() != _FORMAT or type(fields.get("version")) is not int:
        raise PlygroundError("not a Plyground game record")
    if fields["version"] > VERSION:
        raise PlygroundError(f"the record has the newer format version {fields['version']}: upgrade Plyground")
    if not is_named(game, fields.get("game")):
        raise PassedOverError(f"a game of {str(fields.get('game'))[:80]}, not of {game.name}")
    moves = fields.get("moves")
    players = fields.get("players")
    if not isinstance(moves, list) or not isinstance(players, list) or len(players) != 2:
        raise PlygroundError("a record needs a list of moves and two players")
    position = game.parse(f"{fields.get('start', '')} {game.notation.separator.join(map(str, moves))}")
    result = result_text(position, fields.get("resigned") is True)
    result = _upgraded_result(position, result, fields.get("result"))
    if fields.get("result") != result:
        raise PlygroundError(f"the result is given as {quote(fields.get('result'))}, but the moves give {result}")
    return PlayedGame(position, (str(players[0]), str(players[1])), result, has_specs=True)


class RecordWriter:
    """Adds games to the end of a file, each as it arrives. With no path, it does nothing."""

    def __init__(self, path: "str | os.PathLike[str] | None") -> None:
        self._path = None if path is None else Path(path)
        self._separator = b""
        if self._path is None:
            return
        with os_errors(f"write {path}"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.is_file() and self._path.stat().st_size:
                with self._path.open("rb") as file:
                    if not holds_records(file.read(4096)):
                        raise PlygroundError(f"{path} exists and holds no game records, so games are not added to it")
                    file.seek(-1, os.SEEK_END)
                    self._separator = b"" if file.read(1) == b"\n" else b"\n"
            self._file = self._path.open("ab", buffering=0)

    def __enter__(self) -> "RecordWriter":
        return self

    def __exit__(self, *error: object) -> None:
        if self._path is not None:
            self._file.close()

    def write(self, record: GameRecord) -> None:
        if self._path is None:
            return
        line = self._separator + record_line(record).encode() + b"\n"
        written = 0
        with os_errors(f"write {self._path}"):
            try:
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError:
                self._take_back(written)
                raise
        self._separator = b""

    def _take_back(self, written: int) -> None:
        """Remove the part of a line that fitted on the disk, unless another writer has added more since."""
        with contextlib.suppress(OSError):
            if written and self._file.tell() == os.fstat(self._file.fileno()).st_size:
                self._file.truncate(self._file.tell() - written)
