"""Datasets: NumPy's .npz, with a row for each ply. It is written and read a block at a time. See docs/data.md.

Version 2 only added `label_scales`, which is optional, so a file of version 1 is read as it is.
"""

import contextlib
import io
import math
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.lib import format as npy

from ...core.errors import PlygroundError, os_errors, quote
from ...core.files import write_whole
from ..game import Game
from ..observations import read_observations
from ..position import Position, play_while_legal, position_at
from ..registry import is_named
from ..state import MAX_PLIES
from .notes import Found, attempt
from .records import UNFINISHED, PlayedGame, result_of_lead

SUFFIX = ".npz"
VERSION = 2
_FORMAT = "plyground-dataset"
_BLOCK_BYTES = 1 << 22
LABELS = "action_values"
SCALES = "label_scales"
_GAME_ARRAYS = ("observations", "actions", "results", "games", "to_move")


class LabelScale(NamedTuple):
    """What one row's labels mean. It is a row of `label_scales`."""

    unit: float  # tanh(label / unit) runs from -1 to 1; 0 if the labels already do
    margin_scale: float  # that number is tanh(final lead / margin_scale); 0 if it says only who wins
    is_exact: bool


class LabelledGame(NamedTuple):
    final: Position
    lead: float  # the first player's result, or NaN
    labels: np.ndarray  # (plies, actions)
    scales: np.ndarray  # a `LabelScale` for each ply


class Rows(NamedTuple):
    """Some plies, in far less room than their arrays take."""

    states: np.ndarray
    actions: np.ndarray
    results: np.ndarray
    games: np.ndarray
    to_move: np.ndarray
    action_values: np.ndarray  # of the legal actions only, row after row; empty with no label
    label_scales: np.ndarray  # a `LabelScale` for each row; empty where that is unknown


def _row_types(game: Game) -> dict[str, np.dtype]:
    """Each array, by the type of one of its rows."""
    return {
        "observations": np.dtype(("i1", (game.rows, game.columns, game.encoding.channels))),
        "masks": np.dtype(("i1", (game.num_actions,))),
        "actions": np.dtype("<i8"),
        "results": np.dtype("<f4"),
        "games": np.dtype("<i8"),
        "to_move": np.dtype("i1"),
        LABELS: np.dtype(("<f4", (game.num_actions,))),
        SCALES: np.dtype(("<f4", (len(LabelScale._fields),))),
    }


class _WriteBuffer(io.RawIOBase):
    """Holds what a zip file writes, until it is taken."""

    def __init__(self) -> None:
        self._held: list[bytes] = []

    def write(self, data: Any) -> int:
        self._held.append(bytes(data))
        return len(self._held[-1])

    def take(self) -> bytes:
        held = self._held
        self._held = []
        return b"".join(held)


class DatasetWriter:
    """An array begins with its length, so rows wait in nameless files beside the output until all are known."""

    def __init__(self, game: Game, path: Path, optional: Collection[str]) -> None:
        """`optional` says which of `LABELS` and `SCALES` it has."""
        self._game = game
        self._path = path
        self.rows = 0
        self._types = {
            name: kind for name, kind in _row_types(game).items() if name in (*_GAME_ARRAYS, "masks", *optional)
        }
        self._kept: dict[str, np.dtype] = {
            "states": np.dtype((np.int64, (game.encoding.words,))),
            "actions": np.dtype(game.encoding.action_type),
            "results": np.dtype(np.float32),
            "games": np.dtype(np.uint32),
            "to_move": np.dtype(np.int8),
            LABELS: np.dtype(np.float32),
            SCALES: _row_types(game)[SCALES],
        }
        with os_errors(f"write {path}"), contextlib.ExitStack() as stack:
            self._spools = {name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for name in self._kept}
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(OSError):  # What a full disk left unwritten is no longer wanted.
            self._stack.close()

    @property
    def size(self) -> int:
        """The bytes of all its arrays, once they are loaded."""
        return self.rows * sum(kind.itemsize for kind in self._types.values())

    def add(self, rows: Rows) -> None:
        with os_errors(f"write {self._path}"):
            for name, values in rows._asdict().items():
                self._spools[name].write(values.astype(self._kept[name].base).tobytes())
        self.rows += len(rows.actions)

    def write(self, report: Callable[[int], None]) -> None:
        """`report` is told how much of `size` is done. The same rows give the same bytes."""
        write_whole(self._path, self._zipped(report))

    def _zipped(self, report: Callable[[int], None]) -> Iterator[bytes]:
        buffer = _WriteBuffer()
        done = 0
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, fact in {"format": _FORMAT, "version": np.int64(VERSION), "game": self._game.name}.items():
                with archive.open(f"{name}.npy", "w") as member:
                    npy.write_array(member, np.array(fact))
            for name, kind in self._types.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    shape = (self.rows, *kind.shape)
                    npy.write_array_header_1_0(member, {"descr": kind.base.str, "fortran_order": False, "shape": shape})
                    # Masks and labels are made beside the observations, which are larger.
                    row = max(kind.itemsize, self._types["observations"].itemsize)
                    for block in self._blocks(name, max(1, _BLOCK_BYTES // row)):
                        done += member.write(block.astype(kind.base, copy=False).tobytes())
                        report(done)
                        yield buffer.take()
        yield buffer.take()

    def _blocks(self, name: str, size: int) -> Iterator[np.ndarray]:
        def read(name: str, count: int) -> np.ndarray:
            return np.frombuffer(self._spools[name].read(count * self._kept[name].itemsize), self._kept[name])

        for spool in self._spools.values():
            spool.seek(0)
        for _ in range(0, self.rows, size):
            if name == SCALES or not self._types[name].shape:
                yield read(name, size)
                continue
            observations, masks = self._game.observe(read("states", size).copy(), with_masks=name != "observations")
            if name == LABELS:
                values = np.full(masks.shape, -np.inf, np.float32)
                values[masks.view(bool)] = read(name, int(np.count_nonzero(masks)))
                yield values
            else:
                yield masks if name == "masks" else observations


def read_dataset(game: Game, path: Path) -> Iterator[Found[PlayedGame]]:
    """Its games, each from its first row on, by the numbers that it gives them."""
    with _reading(game, path) as archive:
        for rows in _games_rows(game, archive, _GAME_ARRAYS):
            yield int(rows["games"][0]), attempt(_played, game, rows)


def array_names(game: Game, path: Path) -> set[str]:
    with _reading(game, path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def read_labelled(game: Game, path: Path) -> Iterator[LabelledGame]:
    """The games of a dataset that has `LABELS` and `SCALES`."""
    with _reading(game, path) as archive:
        for rows in _games_rows(game, archive, (*_GAME_ARRAYS, LABELS, SCALES)):
            yield LabelledGame(_final(game, rows), _lead(rows), rows[LABELS], rows[SCALES])


@contextlib.contextmanager
def _reading(game: Game, path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with os_errors(f"read {path}"), zipfile.ZipFile(path) as archive:
            _check_facts(game, path, archive)
            yield archive
    except PlygroundError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        raise PlygroundError(f"{path} is cut short or altered, or is not a dataset that Plyground wrote") from None


class _Array(NamedTuple):
    """An array in the archive, read up to its first value."""

    file: IO[bytes]
    shape: tuple[int, ...]
    dtype: np.dtype


def _opened(archive: zipfile.ZipFile, name: str) -> _Array:
    member = archive.open(f"{name}.npy")
    npy.read_magic(member)
    shape, is_by_columns, kind = npy.read_array_header_1_0(member)
    if is_by_columns or kind.hasobject:
        raise ValueError(name)
    return _Array(member, shape, kind)


def _check_facts(game: Game, path: Path, archive: zipfile.ZipFile) -> None:
    def fact(name: str) -> Any:
        array = _opened(archive, name)
        return np.frombuffer(array.file.read(4096), array.dtype).item()

    if fact("format") != _FORMAT:
        raise KeyError("format")
    if int(fact("version")) > VERSION:
        raise PlygroundError(f"{path} has the newer format version {fact('version')}: upgrade Plyground")
    if not is_named(game, fact("game")):
        raise PlygroundError(f"{path} is a dataset of {quote(fact('game'))}, not of {game.name}")


def _games_rows(game: Game, archive: zipfile.ZipFile, names: Collection[str]) -> Iterator[dict[str, np.ndarray]]:
    types = {name: _row_types(game)[name] for name in names}
    arrays = {name: _opened(archive, name) for name in types}
    left = math.prod(arrays["games"].shape)
    for name, kind in types.items():
        if arrays[name].shape != (left, *kind.shape) or arrays[name].dtype != kind.base:
            raise ValueError("the arrays do not fit")
    held = {name: np.empty(0, kind) for name, kind in types.items()}
    while left > 0:
        count = min(left, max(1, _BLOCK_BYTES // max(kind.itemsize for kind in types.values())))
        for name, kind in types.items():
            block = np.frombuffer(arrays[name].file.read(count * kind.itemsize), kind, count)
            held[name] = np.concatenate([held[name], block])
        left -= count
        first = 0
        ends = (1 + np.flatnonzero(np.diff(held["games"]))).tolist()
        if not left:  # Until then, the last game may go on in the next block.
            ends.append(len(held["games"]))
        for end in ends:
            yield {name: values[first:end] for name, values in held.items()}
            first = end
        held = {name: values[first:] for name, values in held.items()}
        if len(held["games"]) > MAX_PLIES:
            raise ValueError("a game is too long")


def _played(game: Game, rows: dict[str, np.ndarray]) -> PlayedGame:
    """The stored result stands, whatever the last board gives."""
    lead = _lead(rows)
    return PlayedGame(_final(game, rows), game.seat_names, UNFINISHED if math.isnan(lead) else result_of_lead(lead))


def _lead(rows: dict[str, np.ndarray]) -> float:
    result = float(np.sign(rows["results"][0]))
    return (-result if rows["to_move"][0] else result) + 0.0  # A draw is 0, never -0.


def _final(game: Game, rows: dict[str, np.ndarray]) -> Position:
    observations = rows["observations"]
    seat = int(rows["to_move"][0] != 0)
    start = game.start()
    if seat or observations[0].tobytes() != start.observation().tobytes():
        start = position_at(game, read_observations(game, observations[:1], np.array([seat])).states, seat)
    *actions, last = (action if 0 <= action < game.num_actions else None for action in rows["actions"].tolist())
    position, played = play_while_legal(start, actions)
    final, is_legal = play_while_legal(position, [last])
    # The moves settle the memory, which the release that wrote the file may have counted or shown in another way.
    board = np.s_[..., : game.encoding.channels - game.memory_size]
    if (
        played < len(actions)
        or not is_legal
        or not np.array_equal(position.observation()[board], observations[-1][board])
    ):
        raise PlygroundError("its rows do not follow from each other")
    return final
