"""`dataset`: a row for each ply, from games that are played for it or read from files."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.knowledge.contract import knowledge_of
from ..agents.player import Analyst, check_gives_values
from ..agents.specs import PlayerLike, check_network_is_used
from ..core.errors import PlygroundError, check_seed, whole_number
from ..core.files import File, check_output
from ..core.keywords import as_list
from ..core.progress import Bar
from ..games.game import Game
from ..games.histories import Histories
from ..games.registry import make_game
from .dataset_rows import Fixtures, RowsTask, make_rows
from .formats.dataset_files import LABELS, SCALES, SUFFIX, DatasetWriter, Rows
from .formats.game_files import checked_files, read_files
from .openings import OpeningList, Openings, make_openings
from .sharing.jobs import AUTO, Workers
from .sharing.roster import Roster, shown_name

DEFAULT_GAMES = 1000
MAX_GAMES = 1_000_000_000
MAX_PLAYERS = 100
_LEAST_TASKS = 32  # so that slow players' games are shared out, and show progress
_MOST_AT_ONCE, _TASK_BYTES = 512, 1 << 21  # games in a task, and roughly the size of its rows
_COMPARED = 10_000  # The first games show whether the players repeat themselves.

_log = logging.getLogger("plyground")


@dataclass(frozen=True)
class DatasetResult:
    path: str
    game: str
    games: int
    rows: int
    bytes: int  # of the file


def dataset(
    game: Game | str,
    out: File,
    games: int | None = None,
    *,
    player: PlayerLike | Sequence[PlayerLike] | None = None,
    files: File | Sequence[File] | None = None,
    label: PlayerLike | None = None,
    max_empty: int | None = None,
    opening_plies: int | None = None,
    openings: OpeningList | None = None,
    seed: int = 0,
    jobs: int = 1,
    cluster: Any = None,
    network: Any = None,
    force: bool = False,
    progress: bool = False,
) -> DatasetResult:
    """Write `out`, a file for `numpy.load` with a row for each ply. docs/data.md lists its arrays.

    The games are those in `files`, or else `games` new ones (1,000) between the players (random). `label` is a player
    whose action values are stored too. With `max_empty`, a game's rows begin once that few squares are empty.
    """
    game, seed, path = make_game(game), check_seed(seed), Path(out)
    workers = Workers(1 if jobs == AUTO and files is not None and label is None else jobs, cluster)
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    max_empty = None if max_empty is None else whole_number("max_empty", max_empty, 0, game.squares.size)
    if files is None:
        players, games = as_list("random" if player is None else player), games or DEFAULT_GAMES
        whole_number("the number of players", len(players), 1, MAX_PLAYERS)
    elif any(given is not None for given in (player, opening_plies, openings)):
        raise PlygroundError("games from files are already played: drop --player, --opening-plies and --openings")
    else:
        players, sources = [], checked_files(files)
    _check_path(path, force)
    check_network_is_used([*players, *as_list(label)], game, network)
    with Roster(network) as roster, contextlib.ExitStack() as stack:
        keys = tuple(roster.add(game, one) for one in players)
        judge = None
        optional = []
        if label is not None:
            judge = roster.add(game, label)
            check_gives_values(roster.get(game, judge), shown_name(judge))
            optional = [LABELS, SCALES] if isinstance(roster.get(game, judge), Analyst) else [LABELS]
        writer = stack.enter_context(DatasetWriter(game, path, optional))
        most = _most_at_once(game, judge is not None)
        if files is None and games is not None:
            size = min(most, 1 + games // _LEAST_TASKS)
            batches, total = (
                _fixtures(keys, make_openings(game, opening_plies, openings), games, size),
                -(-games // size),
            )
        else:
            batches, total = _stored(game, sources, games, most), None
        tasks = (RowsTask(game, first, batch, seed, judge, max_empty) for first, batch in batches)
        done, tally = 0, _Tally()
        with (
            Bar("Playing" if files is None else "Reading", games, progress and not roster.has_human) as bar,
            contextlib.closing(workers.run(make_rows, tasks, roster, total)) as results,
        ):
            for count, rows in results:
                writer.add(rows)
                tally.add(rows)
                bar.update(done := done + count, f"{done:,} games, {writer.rows:,} rows")
        if not writer.rows:
            cause = "has a move" if max_empty is None else f"has a ply with at most {max_empty} empty squares"
            raise PlygroundError(f"no game {cause}, so {path} is not written")
        _check_path(path, force)
        with Bar("Writing", writer.size, progress) as bar:
            writer.write(lambda written: bar.update(written, ""))
    tally.report(were_played=files is None)
    return DatasetResult(str(path), game.name, done, writer.rows, path.stat().st_size)


def _check_path(path: Path, force: bool) -> None:
    if path.suffix.lower() != SUFFIX:
        raise PlygroundError(f"{path} must end in {SUFFIX}, as NumPy's files of several arrays do")
    if os.path.lexists(path) and not force:
        raise PlygroundError(f"{path} exists: choose another name, or replace it with --force")
    check_output(path, "a dataset", lambda head: True)


def _most_at_once(game: Game, is_labelled: bool) -> int:
    known = knowledge_of(game)
    row = 8 * game.layout.words + 4 * known.wide * is_labelled
    return max(1, min(_MOST_AT_ONCE, _TASK_BYTES // (row * max(known.plies, game.squares.size))))


def _fixtures(keys: tuple[str, ...], openings: Openings, games: int, size: int) -> Iterator[tuple[int, Any]]:
    """A listed opening is played by each pairing of the players before the next one is."""
    listed, pairings = openings.listed or ("",), max(1, len(keys) * (len(keys) - 1))
    for first in range(0, games, size):
        starts = tuple(listed[number // pairings % len(listed)] for number in range(first, min(games, first + size)))
        yield first, Fixtures(keys, starts, openings.plies)


def _stored(game: Game, paths: list[Path], games: int | None, most: int) -> Iterator[tuple[int, Any]]:
    """How many games there are is not known, so the tasks grow as they come."""
    stored = itertools.islice(read_files(game, paths), games)
    first = 0
    while batch := list(itertools.islice(stored, min(most, 1 + first // _LEAST_TASKS))):
        yield first, Histories.of(game, ((one.final, one.lead) for one in batch))
        first += len(batch)


class _Tally:
    """What a user should hear about the games."""

    def __init__(self) -> None:
        self._unfinished, self._compared, self._distinct = 0, 0, set[int]()

    def add(self, rows: Rows) -> None:
        firsts = np.flatnonzero(np.diff(rows.games.astype(np.int64), prepend=-1))
        self._unfinished += int(np.isnan(rows.results[firsts]).sum())
        if self._compared < _COMPARED and len(firsts):
            self._distinct.update(hash(states.tobytes()) for states in np.split(rows.states, firsts[1:]))
            self._compared += len(firsts)

    def report(self, were_played: bool) -> None:
        if self._unfinished:
            _log.warning("Unfinished games, whose results are NaN: %s", f"{self._unfinished:,}")
        if were_played and 2 * len(self._distinct) < self._compared:
            _log.warning(
                "Only %s of the first %s games differ. More --opening-plies would vary them, and so would a player "
                "that makes mistakes, such as dqn:level=8.",
                f"{len(self._distinct):,}",
                f"{self._compared:,}",
            )
