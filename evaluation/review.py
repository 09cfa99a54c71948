"""`review`: judging a game's moves by what each lost against the best move in the same position."""

import contextlib
import functools
import heapq
import math
import numbers
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.networks.network import Head
from ..agents.networks.players import NetworkPlayer
from ..agents.player import Analysis, Analyst, analysis_of, reset_player
from ..agents.search.values import plies_to_end, value_text
from ..agents.specs import PlayerLike, load_player, loaded_analyst, usual_player
from ..core.advice import argument
from ..core.documents import Block, Shown, Table
from ..core.errors import PlygroundError, check_seed, quote, whole_number
from ..core.options import as_list
from ..games.formats.game_files import StoredGame, games_in_text, read_files
from ..games.formats.records import result_text
from ..games.game import Game
from ..games.position import Position, empty_squares, rewind, state_of, turn_sign
from ..games.registry import make_game

_NEAR_END = 18  # empty squares
_LEAST_LOSS = 0.05  # A smaller one is within a judge's own noise, and marks no move.
_MOST_SHOWN = 20  # games, in a notebook
_solver = functools.cache(functools.partial(load_player, "solver"))


@dataclass(frozen=True)
class MarkedMove:
    ply: int  # from 1, passes included
    seat: int
    action: str
    value: float
    best_action: str
    best_value: float
    loss: float  # between the two on the scale of `standings`, so from 0 to 2


def standings(player: Any, position: Position, view: Analysis) -> dict[int, float]:
    """Each move's value on one scale for every player and every phase: from -1, lost, to 1, won."""
    judge = player.judge_of(position) if isinstance(player, Analyst) else None
    large_lead = judge.large_lead if judge else 1.0
    found = {}
    losing = _losing_at_once(judge, position) if isinstance(judge, NetworkPlayer) and not judge.margin_scale else ()
    for action, value in view.action_values.items():
        after = position.play(action)
        plies = plies_to_end(value)
        has_lead = after.is_over or (plies and position.game.counts_discs)
        if judge and judge.margin_scale and has_lead:  # Its other values are margins, not results.
            sign = turn_sign(position, after)
            found[action] = math.tanh(sign * _final_lead(after, sign * value) / judge.margin_scale)
        elif action in losing:
            found[action] = -1.0
        elif plies:
            found[action] = math.copysign(1, value)
        else:
            found[action] = value if large_lead is None else math.tanh(value / large_lead)
    return found


def _losing_at_once(judge: NetworkPlayer, position: Position) -> set[int]:
    """The actions that allow a winning reply, which a network with no search may overlook."""
    if judge.network.head is not Head.VALUE or not judge.network.is_quick:
        return set()
    after = {action: position.play(action) for action in position.legal_actions()}
    states = {a: state_of(one) for a, one in after.items() if not one.is_over and one.to_move != position.to_move}
    if not states:
        return set()
    replies = judge.network.legal_values(np.concatenate(list(states.values()))).best()
    return {action for action, reply in zip(states, replies, strict=True) if reply == 1}


def _final_lead(position: Position, value: float) -> float:
    """For the side to move, in a game whose end a search has seen. Far from a full board, that is a wipe-out."""
    if position.is_over:
        margins: Any = position.game.knowledge.final_margins
        return float(margins(state_of(position))[0])
    if empty_squares(position) > _NEAR_END:
        return math.copysign(position.game.rows * position.game.columns, value)
    return float(_solver(position.game).score(position))


def judged_moves(final: Position, player: Any, seed: int) -> list[MarkedMove]:
    reset_player(player, seed)
    position = rewind(final, 0)
    names = final.game.action_names
    judged = []
    for ply, action in enumerate(final.moves, start=1):
        view = analysis_of(player, position)
        values = view.action_values
        scaled = standings(player, position, view)
        best = best_action(view, scaled)
        loss = scaled[best] - scaled[action]
        best = best if loss else action
        judged.append(MarkedMove(ply, position.to_move, names[action], values[action], names[best], values[best], loss))
        position = position.play(action)
    return judged


def best_action(view: Analysis, scaled: dict[int, float]) -> int:
    """By the values of `standings`. Ties go to the higher raw value, and then to the player's own choice."""
    return max(scaled, key=lambda action: (scaled[action], view.action_values[action], action == view.action))


@dataclass(frozen=True)
class ReviewedGame:
    file: str
    place: str
    players: list[str]
    moves: list[str]
    result: str
    discs: list[int]
    worst: list[MarkedMove]  # those that lost the most, and enough to matter, in the order of play
    judged: list[MarkedMove]

    @classmethod
    def of(cls, stored: StoredGame, judged: list[MarkedMove], count: int) -> "ReviewedGame":
        final = stored.final
        board = final.board()
        worst = heapq.nlargest(count, (move for move in judged if move.loss >= _LEAST_LOSS), key=lambda move: move.loss)
        return cls(
            file=stored.file,
            place=stored.place,
            players=list(stored.players),
            moves=[final.game.action_names[action] for action in final.moves],
            result=stored.result,
            discs=[int((board > 0).sum()), int((board < 0).sum())],
            worst=sorted(worst, key=lambda move: move.ply),
            judged=judged,
        )


def marked_moves(reviewed: ReviewedGame) -> str:
    marked = {move.ply for move in reviewed.worst}
    return " ".join(f"{name}?" if ply in marked else name for ply, name in enumerate(reviewed.moves, start=1))


@dataclass(frozen=True)
class Review(Shown):
    games: int
    reviews: list[ReviewedGame]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for one in self.reviews[:_MOST_SHOWN]:
            blocks += [f"{one.file}, {one.place}: {' - '.join(one.players)}, {one.result}", marked_moves(one)]
            rows = [
                [
                    *(move.ply, one.players[move.seat], move.action, value_text(move.value)),
                    *(move.best_action, value_text(move.best_value), f"{move.loss:.2f}"),
                ]
                for move in one.worst
            ]
            if rows:
                blocks.append(Table(["Ply", "By", "Played", "Value", "Best", "Value", "Lost"], rows, (1, 2, 4)))
        if self.games > _MOST_SHOWN:
            blocks.append(f"These are the first {_MOST_SHOWN} of the {self.games:,} games in its reviews.")
        return blocks


def names_a_file(given: object) -> bool:
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    return os.path.exists(given) or bool(re.search(r"[a-z_][/\\]|^[.~]*[/\\]|\.[a-z]{3,}$", given.lower()))


def given_games(game: Game, given: Any) -> Iterator[StoredGame]:
    """From a file, a move list, a position or a sequence of actions, or from a list of the first three."""
    listed = as_list(given)
    if all(isinstance(one, numbers.Integral) for one in listed):
        listed = [functools.reduce(Position.play, listed, game.start())]
    if all(isinstance(one, str | os.PathLike) for one in listed) and any(map(names_a_file, listed)):
        yield from read_files(game, list(map(Path, listed)))
        return
    for number, one in enumerate(listed, start=1):
        if isinstance(one, Position) and one.game is game:
            yield StoredGame("moves", f"game {number}", one, game.seat_names, result_text(one))
        elif isinstance(one, str):
            yield from _typed_games(game, one)
        else:
            found = f"a position of {one.game.name}" if isinstance(one, Position) else quote(one)
            raise PlygroundError(f"give files, or else move lists or positions of {game.name}, and not {found}")


def _typed_games(game: Game, text: str) -> Iterator[StoredGame]:
    try:
        return games_in_text(game, "moves", text)
    except PlygroundError as error:
        word = next(iter(text.split()), text)
        raise PlygroundError(f"there is no file {quote(word)}, and it is not a list of moves: {error}") from None


def reviews(
    game: Game, games: Any, player: PlayerLike | None, worst: int, seed: int, network: Any, every: bool = False
) -> Iterator[ReviewedGame]:
    """One at a time, so that a large archive needs no more memory. `every` judges moves even if none is marked."""
    count = whole_number("worst", worst, 0, 1000)
    stream = check_seed(seed)
    if not (count or every) and (player or network):
        raise PlygroundError(
            f"{argument('worst', 0)} only replays the games, so it has no use for {argument('player')} or "
            + argument("network")
        )
    with contextlib.ExitStack() as stack:
        judge = None
        if count or every:
            spec = usual_player(game, "dqn:depth=2") if player is None else player
            judge = stack.enter_context(loaded_analyst(spec, game, seed, network))
        for stored in given_games(game, games):
            judged = [] if judge is None else judged_moves(stored.final, judge, stream)
            yield ReviewedGame.of(stored, judged, count)


def review(
    game: Game | str,
    games: Any,
    *,
    player: PlayerLike | None = None,
    worst: int = 3,
    seed: int = 0,
    network: Any = None,
) -> Review:
    """Judge each move of some games, and mark the `worst` in each.

    `games` is a file of games, a move list or a position, or a list of those.
    """
    found = list(reviews(make_game(game), games, player, worst, seed, network))
    return Review(len(found), found)
