"""The unit of work for a dataset: some games, played or given, turned into rows."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.bulk import derive_seeds, values_one_by_one
from ..agents.engine.player import Engine
from ..agents.knowledge.contract import knowledge_of
from ..agents.player import Analyst, is_batched, reset_player
from ..agents.search.solver_player import SolverPlayer
from ..core.bits import derive_seed
from ..core.errors import OutOfReachError
from ..games.batches import Turns, play_out
from ..games.game import Game
from ..games.histories import Histories, Plies, replayed
from ..games.openings import random_opening
from ..games.position import Position, position_at, position_text, state_of
from .formats.dataset_files import LabelScale, Rows
from .playing import GameTask, play_game
from .sharing.roster import Roster

_OPENING, _LABELS = -1, -2  # A game's random choices are draws from its seed: by these indices, or else by the ply.
_VALUES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Fixtures:
    """Games that are still to be played."""

    players: tuple[str, ...]
    starts: tuple[str, ...]  # one for each game, before its random plies
    opening_plies: int


@dataclass(frozen=True)
class RowsTask:
    game: Game
    first: int  # the number of its first game
    games: Fixtures | Histories
    seed: int
    label: str | None
    max_empty: int | None


def make_rows(task: RowsTask, roster: Roster) -> tuple[int, Rows]:
    """The number of games, and their rows. Each game depends on its own number and the seed alone."""
    game, count = task.game, len(task.games.starts)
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
            raise OutOfReachError(f"{error}; --max-empty N keeps only the plies with at most N empty squares") from None
    games, seats = plies.games[kept], plies.seats[kept].astype(np.int8)
    results = histories.results[games] * (1 - 2 * seats) + 0.0  # A draw is 0, never -0.
    actions = plies.actions[kept].astype(game.layout.action_type)
    numbers = (task.first + games).astype(np.uint32)
    return count, Rows(plies.states[kept], actions, results, numbers, seats, values, scales)


def _play(task: RowsTask, fixtures: Fixtures, seeds: np.ndarray, roster: Roster) -> Histories:
    game, keys = task.game, fixtures.players
    pairings = np.array(list(itertools.permutations(range(len(keys)), 2)) or [(0, 0)])
    seating = pairings[(task.first + np.arange(len(seeds))) % len(pairings)]
    starts = {text: game.parse(text) for text in set(fixtures.starts)}
    openings = [
        random_opening(starts[text], fixtures.opening_plies, derive_seed(seed, _OPENING))
        for text, seed in zip(fixtures.starts, seeds.tolist(), strict=True)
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
    begun, seats = Histories.of(game, ((one, math.nan) for one in openings)), np.array([p.to_move for p in openings])
    games, actions = [np.repeat(np.arange(len(openings)), begun.lengths)], [begun.actions]

    def choose(turns: Turns) -> np.ndarray:
        movers, chosen = seating[turns.games, turns.sides ^ seats[turns.games]], np.empty_like(turns.games)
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
        actions=np.concatenate(actions)[np.argsort(owners, kind="stable")].astype(game.layout.action_type),
        results=results.astype(np.float32),
    )


def _scales(game: Game, player: Analyst, states: np.ndarray) -> np.ndarray:
    """A player may hand over to the solver, and the number of empty squares tells where."""
    _, firsts, places = np.unique(game.empty_squares(states), return_index=True, return_inverse=True)
    scales = [_scale_of(player.judge_of(position_at(game, states[row]))) for row in firsts]
    return np.array(scales, np.float32)[places]


def _scale_of(judge: Analyst) -> LabelScale:
    unit = judge.large_lead or 0.0
    if isinstance(judge, SolverPlayer):
        return LabelScale(unit, unit if knowledge_of(judge.game).final_margins else 0.0, is_exact=True)
    shows_discs = isinstance(judge, Engine) and judge.shows_discs
    return LabelScale(unit, unit if shows_discs else judge.margin_scale, is_exact=False)


def _labels(
    game: Game, judge: Any, histories: Histories, plies: Plies, kept: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """The values of the legal actions, for the rows that are kept."""
    found, owners = [np.empty(0, np.float32)], plies.games[kept]
    draws, size = derive_seeds(seeds[owners], kept - histories.bounds[owners]), 1 + _VALUES_AT_ONCE // game.num_actions
    cuts = np.arange(size, len(kept), size) if is_batched(judge) else 1 + np.flatnonzero(np.diff(owners))
    for rows, row_seeds in zip(np.split(kept, cuts), np.split(draws, cuts), strict=True) if len(kept) else ():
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
