"""`dataset`: a row for each ply, from games that are played for it or read from files.

The games are cut into tasks, and `_make_rows` turns each task's games into rows, in this process or on a worker.
"""

import contextlib
import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.bulk import derive_seeds, values_one_by_one
from ..agents.player import Analyst, check_gives_values, is_batched, reset_player
from ..agents.search.solver import SolverPlayer
from ..agents.specs import PlayerLike, check_network_is_used
from ..core.advice import argument, in_callers_terms
from ..core.documents import Shown
from ..core.errors import OutOfReachError, PlygroundError, check_seed, whole_number
from ..core.files import File, check_output
from ..core.kernels.bits import derive_seed
from ..core.options import as_list
from ..core.progress import Bar
from ..games.batches import Turns, play_out
from ..games.formats.dataset_files import LABELS, SCALES, SUFFIX, DatasetWriter, LabelScale, Rows
from ..games.formats.folders import checked_paths
from ..games.formats.game_files import read_files
from ..games.game import Game
from ..games.histories import Histories, Plies, replayed
from ..games.openings import random_opening
from ..games.position import Position, position_at, position_text, state_of
from ..games.registry import make_game
from .parallel.jobs import AUTO, Workers
from .parallel.pools import Roster, shown_name
from .playing import GameTask, OpeningList, Openings, make_openings, play_game

# A game's random choices are draws from its seed: by these indices, or else by the ply.
_OPENING = -1
_LABELS = -2
_VALUES_AT_ONCE = 1 << 21

DEFAULT_GAMES = 1000
MAX_GAMES = 1_000_000_000
MAX_PLAYERS = 100
_LEAST_TASKS = 32  # so that slow players' games are spread over the workers, and show progress
_MOST_AT_ONCE = 512  # games in a task
_TASK_BYTES = 1 << 21  # roughly the size of a task's rows
_COMPARED = 10_000  # The first games show whether the players repeat themselves.

_log = logging.getLogger("plyground")


@dataclass(frozen=True)
class _Schedule:
    """Games that are still to be played."""

    players: tuple[str, ...]
    starts: tuple[str, ...]  # one for each game, before its random plies
    opening_plies: int


@dataclass(frozen=True)
class _RowsTask:
    game: Game
    first: int  # the number of its first game
    games: _Schedule | Histories
    seed: int
    label: str | None
    max_empty: int | None
    limit_name: str  # what the caller calls that, which a worker cannot know


def _make_rows(task: _RowsTask, roster: Roster) -> tuple[int, Rows]:
    """The number of games, and their rows. Each game depends on its own number and the seed alone."""
    game = task.game
    count = len(task.games.starts)
    seeds = derive_seeds(task.seed, task.first + np.arange(count))
    histories = task.games if isinstance(task.games, Histories) else _play(task, task.games, seeds, roster)
    plies = replayed(game, histories)
    kept = np.arange(len(plies.games))
    if task.max_empty is not None:  # Captures may empty the board again, and a game's rows still go on to its end.
        is_late = np.where(game.empty_squares(plies.states) <= task.max_empty, plies.games, -1)
        kept = kept[np.maximum.accumulate(is_late) == plies.games]
    values = scales = np.empty(0, np.float32)
    if task.label is not None:
        judge = roster.get(game, task.label)
        if isinstance(judge, Analyst):
            scales = _scales(game, judge, plies.states[kept])
        try:
            values = _labels(game, judge, histories, plies, kept, derive_seeds(seeds, _LABELS))
        except OutOfReachError as error:
            raise OutOfReachError(
                f"{error}; {task.limit_name} keeps only the plies with at most N empty squares"
            ) from None
    games = plies.games[kept]
    seats = plies.seats[kept].astype(np.int8)
    results = histories.results[games] * (1 - 2 * seats) + 0.0  # A draw is 0, never -0.
    actions = plies.actions[kept].astype(game.encoding.action_type)
    numbers = (task.first + games).astype(np.uint32)
    return count, Rows(plies.states[kept], actions, results, numbers, seats, values, scales)


def _play(task: _RowsTask, schedule: _Schedule, seeds: np.ndarray, roster: Roster) -> Histories:
    game = task.game
    keys = schedule.players
    pairings = np.array(list(itertools.permutations(range(len(keys)), 2)) or [(0, 0)])
    seating = pairings[(task.first + np.arange(len(seeds))) % len(pairings)]
    starts = {text: game.parse(text) for text in set(schedule.starts)}
    openings = [
        random_opening(starts[text], schedule.opening_plies, derive_seed(seed, _OPENING))
        for text, seed in zip(schedule.starts, seeds.tolist(), strict=True)
    ]
    players = [roster.get(game, key) for key in keys]
    if all(map(is_batched, players)):
        return _play_together(game, players, seating, openings, seeds)

    def play_alone(opening: Position, first: int, second: int, seed: int) -> tuple[Position, float]:
        record = play_game(GameTask(game, (keys[first], keys[second]), position_text(opening), seed), roster)
        final = game.parse(f"{record.start} {game.notation.separator.join(record.moves)}")
        return final, 0 if record.winner is None else 1 - 2 * record.winner

    return Histories.of(game, map(play_alone, openings, *seating.T.tolist(), seeds.tolist()))


def _play_together(
    game: Game, players: list, seating: np.ndarray, openings: list[Position], seeds: np.ndarray
) -> Histories:
    begun = Histories.of(game, ((one, math.nan) for one in openings))
    seats = np.array([p.to_move for p in openings])
    games = [np.repeat(np.arange(len(openings)), begun.lengths)]
    actions = [begun.actions]

    def choose(turns: Turns) -> np.ndarray:
        movers = seating[turns.games, turns.sides ^ seats[turns.games]]
        chosen = np.empty_like(turns.games)
        draws = derive_seeds(seeds[turns.games], turns.ply)
        for number, player in enumerate(players):
            if len(due := np.flatnonzero(movers == number)):
                chosen[due] = player.act_on_states(turns.states[due], draws[due])
        games.append(turns.games)
        actions.append(chosen)
        return chosen

    results = play_out(game, np.concatenate(list(map(state_of, openings))), choose) * (1 - 2 * seats)
    owners = np.concatenate(games)
    return begun._replace(
        bounds=np.cumsum([0, *np.bincount(owners)]),
        actions=np.concatenate(actions)[np.argsort(owners, kind="stable")].astype(game.encoding.action_type),
        results=results.astype(np.float32),
    )


def _scales(game: Game, player: Analyst, states: np.ndarray) -> np.ndarray:
    """A player may hand over to the solver, and the number of empty squares tells where."""
    _, firsts, places = np.unique(game.empty_squares(states), return_index=True, return_inverse=True)
    scales = [_scale_of(player.judge_of(position_at(game, states[row]))) for row in firsts]
    return np.array(scales, np.float32)[places]


def _scale_of(judge: Analyst) -> LabelScale:
    unit = judge.large_lead or 0.0
    return LabelScale(unit, unit if judge.shows_discs else judge.margin_scale, isinstance(judge, SolverPlayer))


def _labels(
    game: Game, judge: Any, histories: Histories, plies: Plies, kept: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """The values of the legal actions, for the rows that are kept."""
    found = [np.empty(0, np.float32)]
    if not len(kept):
        return found[0]
    owners = plies.games[kept]
    draws = derive_seeds(seeds[owners], kept - histories.bounds[owners])
    size = 1 + _VALUES_AT_ONCE // game.num_actions
    cuts = np.arange(size, len(kept), size) if is_batched(judge) else 1 + np.flatnonzero(np.diff(owners))
    for rows, row_seeds in zip(np.split(kept, cuts), np.split(draws, cuts), strict=True):
        if is_batched(judge):
            values = judge.values_on_states(plies.states[rows], row_seeds)
        else:
            number = plies.games[rows[0]]
            *origin, seat = histories.origins[histories.starts[number]]
            moves = plies.actions[histories.bounds[number] : rows[-1]].tolist()
            positions = list(itertools.accumulate(moves, Position.play, initial=position_at(game, origin, int(seat))))
            reset_player(judge, int(seeds[number]))
            values = values_one_by_one(game, judge, positions[-len(rows) :])
        found.append(values[game.observe(plies.states[rows])[1].view(bool)])
    return np.concatenate(found)


@dataclass(frozen=True)
class DatasetResult(Shown):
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
    game = make_game(game)
    seed = check_seed(seed)
    path = Path(out)
    workers = Workers(1 if jobs == AUTO and files is not None and label is None else jobs, cluster)
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    max_empty = None if max_empty is None else whole_number("max_empty", max_empty, 0, game.squares.size)
    if files is None:
        players = as_list("random" if player is None else player)
        games = games or DEFAULT_GAMES
        whole_number("the number of players", len(players), 1, MAX_PLAYERS)
    elif any(given is not None for given in (player, opening_plies, openings)):
        raise PlygroundError(
            f"games from files are already played: drop {argument('player')}, {argument('opening_plies')} and "
            f"{argument('openings')}"
        )
    else:
        players = []
        sources = checked_paths(files)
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
            batches = _scheduled(keys, make_openings(game, opening_plies, openings), games, size)
            total = math.ceil(games / size)
        else:
            batches = _stored(game, sources, games, most)
            total = None
        limit_name = in_callers_terms("--max-empty N", "max_empty=N")
        tasks = (_RowsTask(game, first, batch, seed, judge, max_empty, limit_name) for first, batch in batches)
        done = 0
        tally = _Tally()
        with (
            Bar("Playing" if files is None else "Reading", games, progress and not roster.has_human) as bar,
            contextlib.closing(workers.run(_make_rows, tasks, roster, total)) as results,
        ):
            for count, rows in results:
                writer.add(rows)
                tally.add(rows)
                done += count
                bar.update(done, f"{done:,} games, {writer.rows:,} rows")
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
        raise PlygroundError(f"{path} exists: choose another name, or replace it with {argument('force', True)}")
    check_output(path, "a dataset", lambda head: True)


def _most_at_once(game: Game, is_labelled: bool) -> int:
    known = game.knowledge
    row = 8 * game.encoding.words  # bytes
    if is_labelled:
        row += 4 * known.branching_factor
    return max(1, min(_MOST_AT_ONCE, _TASK_BYTES // (row * max(known.game_length, game.squares.size))))


def _scheduled(keys: tuple[str, ...], openings: Openings, games: int, size: int) -> Iterator[tuple[int, Any]]:
    """A listed opening is played by each pairing of the players before the next one is."""
    listed = openings.listed or ("",)
    pairings = max(1, len(keys) * (len(keys) - 1))
    for first in range(0, games, size):
        starts = tuple(listed[number // pairings % len(listed)] for number in range(first, min(games, first + size)))
        yield first, _Schedule(keys, starts, openings.plies)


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
        self._unfinished = 0
        self._compared = 0
        self._distinct = set[int]()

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
                "Only %s of the first %s games differ. More %s would vary them, and so would a player "
                "that makes mistakes, such as dqn:level=8.",
                f"{len(self._distinct):,}",
                f"{self._compared:,}",
                argument("opening_plies"),
            )
