"""Games, positions and a player's thoughts as JSON. The page knows no rules: all that it shows comes from here."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..agents.engine.player import Engine
from ..agents.player import Analysis, check_turn
from ..agents.search.alphabeta_player import most_turns
from ..agents.search.values import value_text
from ..agents.specs import parse_spec, usual_player
from ..core.clock import awake_time
from ..evaluation.review import best_action, standings
from ..games.drawing.scene import Cell
from ..games.formats.game_files import StoredGame
from ..games.game import Game
from ..games.position import (
    Position,
    look_of,
    margin_of,
    must_pass,
    position_text,
    rewind,
    scene_of,
    squares_of,
    why_illegal,
)
from ..games.registry import GAMES

Json = dict[str, Any]

FIRST_OPPONENT = "dqn:level=2"
_MOST_NAMED = 24  # moves whose buttons are all shown, so that each keeps its place
_SEARCHES = ("alphabeta", "minimax", "dqn")


def _searches_by_turns(game: Game) -> Json:
    """Where a turn has several steps: how many whole turns each search starts with, and the most that it may take."""
    usual = parse_spec(game.knowledge.yardstick or "").options["turns"]
    return {
        "alphabeta": {"usual": usual, "most": most_turns(game, prune=True)},
        "minimax": {"usual": 2, "most": most_turns(game, prune=False)},
    }


def _extra_move(game: Game) -> str | None:
    """The one move, in a game of squares, that a person chooses and that has no square: a pass, or a swap."""
    if game.action_kind == "names":
        others = set(game.action_names) - set(game.square_names)
        return others.pop() if len(others) == 1 and game.num_actions > _MOST_NAMED else None
    return "pass" if game.has_pass and not game.has_forced_pass else None


def game_view(game: Game) -> Json:
    look = look_of(game)
    knowledge = game.knowledge
    columns, rows = look.axes or ([""] * game.columns, [""] * game.rows)
    deepest = knowledge.max_alphabeta_depth
    return {
        "name": game.name,
        "title": game.title,
        "style": look.style,
        "grid": look.grid,
        "edges": look.edges,
        "darkFirst": look.is_dark_first,
        "actions": game.action_kind,
        "separator": game.notation.separator,
        "squares": game.square_names,
        "pieces": list(game.pieces),
        "letters": look.letters,
        "opponent": FIRST_OPPONENT if game.name in GAMES else usual_player(game, "dqn"),
        "hinter": usual_player(game, "dqn"),
        "columns": columns,
        "rows": rows,
        "seats": game.seat_names,
        "extraMove": _extra_move(game),
        "namedMoves": game.action_names if game.action_kind == "names" and game.num_actions <= _MOST_NAMED else None,
        "usualDepths": {"alphabeta": 4, "minimax": 3, "dqn": 4} if knowledge.is_narrow else dict.fromkeys(_SEARCHES, 2),
        "countsDiscs": game.counts_discs,
        "about": game.about,
        "solverReach": min(knowledge.solvable.max_empty, math.ceil(knowledge.solvable.usual_reach[0]) + 2),
        "maxDepths": {"minimax": knowledge.max_minimax_depth, "alphabeta": deepest, "dqn": deepest},
        "turns": _searches_by_turns(game) if knowledge.turn_branching_factor else None,
        "hasNetwork": game.name in GAMES,
        "evaluations": list(knowledge.heuristics),
    }


def _captured(position: Position, action: int) -> list[int]:
    """In a game of moving pieces: the cells of the other side's pieces that the action takes."""
    if position.game.action_kind != "moves":
        return []
    side = 1 - 2 * position.to_move
    return np.flatnonzero((position.board() * side < 0) & (position.play(action).board() * side >= 0)).tolist()


def _written(position: Position, action: int) -> str:
    """A capture is written with x."""
    name = position.game.action_name(action)
    return name.replace("-", "x") if name.count("-") == 1 and _captured(position, action) else name


def _written_line(position: Position, actions: Sequence[int]) -> list[str]:
    return list(map(_written, itertools.accumulate(actions, Position.play, initial=position), actions))


def _forbidden(position: Position) -> dict[str, str]:
    """By cell, where the game says: why a stone may not go there, or what limits the moves of the piece on it."""
    game = position.game
    board = position.board().ravel()
    actions = {}
    if game.action_kind == "squares":
        actions = {cell: cell for cell in np.flatnonzero(board == 0).tolist()}
    elif game.action_kind == "moves":
        own = np.flatnonzero(board * (1 - 2 * position.to_move) > 0).tolist()
        actions = {cell: cell * board.size + cell for cell in own}
    legal = set(position.legal_actions())
    reasons = {
        str(cell): why_illegal(position, action) for cell, action in actions.items() if legal and action not in legal
    }
    return {cell: reason for cell, reason in reasons.items() if reason}


def _position_view(position: Position, before: Position | None) -> Json:
    """Cells are numbered row by row from the top left."""
    game = position.game
    board = position.board()
    shows_flips = game.counts_discs or (game.is_small and game.action_kind in ("squares", "columns"))

    def number(cell: Cell | None) -> int | None:
        return None if cell is None else cell[0] * game.columns + cell[1]

    def flips(first: Position, then: Position) -> list[int]:
        return np.flatnonzero(np.sign(first.board()) * np.sign(then.board()) < 0).tolist()

    def option(action: int) -> Json:
        origin, cell = map(number, squares_of(position, action))
        count = len(flips(position, position.play(action))) if shows_flips else 0
        return {
            "move": _written(position, action),
            "cell": cell,
            "flips": count,
            "origin": origin,
            "takes": _captured(position, action),
        }

    origin, last = (None, None) if before is None else map(number, squares_of(before, position.moves[-1]))
    ending = scene_of(position) if position.is_over else None
    return {
        "move": None if before is None else _written(before, position.moves[-1]),
        "cells": board.ravel().tolist(),
        "toMove": position.to_move,
        "over": position.is_over,
        "winner": position.winner,
        "legal": list(map(option, position.legal_actions())),
        "mustPass": must_pass(position),
        "last": last,
        "origin": origin,
        "flipped": [] if before is None else flips(before, position),
        "forbidden": _forbidden(position),
        "winning": list(map(number, ending.winning)) if ending else [],
        "territory": {str(number(cell)): side for cell, side in ending.territory.items()} if ending else {},
        "reason": ending.reason if ending else "",
        "margin": margin_of(position),
    }


def line_view(final: Position, since: int) -> Json:
    """Each position of the game from ply `since` on."""
    positions = [rewind(final, 0)]
    for action in final.moves:
        positions.append(positions[-1].play(action))
    pairs = list(zip(positions, [None, *positions], strict=False))[since:]
    return {"start": position_text(positions[0]), "positions": [_position_view(*pair) for pair in pairs]}


def short_value_text(value: float) -> str:
    """As it fits on a square."""
    return value_text(value, 1 if abs(value) > 2 else 2)


def thought_view(player: Any, position: Position, for_hint: bool = False) -> Json:
    """The engine sees deeper when it need not value every move, so a seat's does not."""
    check_turn(position.game, position)
    names = {action: _written(position, action) for action in position.legal_actions()}
    started = awake_time()
    view: Analysis | None
    if isinstance(player, Engine) and not for_hint:
        view = player.choose(position)
    else:
        view = player.analyze(position) if hasattr(player, "analyze") else None
    action = player.act(position) if view is None else view.action
    thought: Json = {"move": names[action], "seconds": awake_time() - started}
    thought["next"] = _position_view(position.play(action), position)
    if view is not None:
        thought |= {
            "depth": view.depth,
            "nodes": view.nodes,
            "exact": view.exact,
            "line": _written_line(position, view.line),
        }
    if view is not None and for_hint:
        standing = standings(player, position, view)
        thought["values"] = {names[a]: short_value_text(value) for a, value in view.action_values.items()}
        thought |= {
            "standings": {names[a]: value for a, value in standing.items()},
            "move": names[best_action(view, standing)],
        }
    return thought


def _written_game(final: Position) -> str:
    """As the page itself writes a game, so that it knows a stored one again."""
    if final.game.action_kind != "moves":
        return position_text(final)
    start = rewind(final, 0)
    return f"{position_text(start)} {final.game.notation.separator.join(_written_line(start, final.moves))}".strip()


def stored_view(stored: StoredGame) -> Json:
    return {
        "title": f"{stored.place}: {' - '.join(stored.players)}, {stored.result}",
        "moves": _written_game(stored.final),
        "hasNames": tuple(stored.players) != stored.final.game.seat_names,
        "recorded": {"text": stored.verdict, "winner": stored.winner} if stored.verdict else None,
    }
