"""Judging a game's moves: what each lost against the best move in the same position."""

import functools
import heapq
import math
from dataclasses import dataclass
from typing import Any

from ..agents.player import Analysis, Analyst, analysis_of, reset_player
from ..agents.search.values import plies_to_end
from ..agents.specs import load_player
from ..games.formats.game_files import StoredGame
from ..games.position import Position, empty_squares, rewind, state_of, turn_sign

_NEAR_END = 18  # empty squares
_LEAST_LOSS = 0.05  # A smaller one is within a judge's own noise, and marks no move.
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
    for action, value in view.action_values.items():
        after = position.play(action)
        plies = plies_to_end(value)
        if judge and judge.margin_scale and (plies or after.is_over):  # Its other values are margins, not results.
            sign = turn_sign(position, after)
            found[action] = math.tanh(sign * _final_lead(after, sign * value) / judge.margin_scale)
        elif plies:
            found[action] = math.copysign(1, value)
        else:
            found[action] = value if large_lead is None else math.tanh(value / large_lead)
    return found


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


def summary(stored: StoredGame, judged: list[MarkedMove], count: int) -> dict[str, Any]:
    """`worst` holds up to `count` of the moves that lost the most, and enough to matter, in the order of play."""
    final = stored.final
    worst = heapq.nlargest(count, (move for move in judged if move.loss >= _LEAST_LOSS), key=lambda move: move.loss)
    board = final.board()
    return {
        "file": stored.file,
        "place": stored.place,
        "players": list(stored.players),
        "moves": [final.game.action_names[action] for action in final.moves],
        "result": stored.result,
        "discs": [int((board > 0).sum()), int((board < 0).sum())],
        "worst": [vars(move) for move in sorted(worst, key=lambda move: move.ply)],
        "judged": [vars(move) for move in judged],
    }
