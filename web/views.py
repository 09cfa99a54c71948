"""Games, positions and a player's thoughts as JSON. The page knows no rules: all that it shows comes from here."""

import time
from typing import Any

from ..agents.knowledge.contract import knowledge_of
from ..agents.player import check_turn
from ..agents.search.values import plies_to_end, value_text
from ..games.drawing.scene import Cell, changes, labels
from ..games.game import Game, Position, rewind, scene_of
from ..games.position import position_text
from ..games.registry import GAMES

Json = dict[str, Any]


def game_view(game: Game) -> Json:
    columns, rows = labels(game.start().board(), game.style)
    knowledge = knowledge_of(game)
    return {
        "name": game.name,
        "title": game.title,
        "style": game.style,
        "columns": columns,
        "rows": rows,
        "seats": game.seat_names,
        "countsDiscs": game.style == "discs",
        "hasSolver": True,
        "hasNetwork": game.name in GAMES,
        "evaluations": list(knowledge.heuristics),
    }


def _winning_cells(position: Position) -> list[Cell]:
    return [] if position.winner is None else scene_of(position).winning


def _position_view(position: Position, before: Position | None) -> Json:
    """Cells are numbered row by row from the top left."""
    game = position.game

    def number(cell: Cell | None) -> int | None:
        return None if cell is None else cell[0] * game.columns + cell[1]

    legal = []
    for action in position.legal_actions():
        cell, flipped = changes(position.board(), position.play(action).board())
        legal.append({"move": game.action_name(action), "cell": number(cell), "flips": len(flipped)})
    last, flipped = (None, []) if before is None else changes(before.board(), position.board())
    return {
        "move": None if before is None else game.action_name(position.moves[-1]),
        "cells": position.board().ravel().tolist(),
        "toMove": position.to_move,
        "over": position.is_over,
        "winner": position.winner,
        "legal": legal,
        "last": number(last),
        "flipped": list(map(number, flipped)),
        "winning": list(map(number, _winning_cells(position))),
    }


def line_view(final: Position, since: int) -> Json:
    """Each position of the game from ply `since` on."""
    positions = [rewind(final, 0)]
    for action in final.moves:
        positions.append(positions[-1].play(action))
    pairs = list(zip(positions, [None, *positions], strict=False))[since:]
    return {"start": position_text(positions[0]), "positions": [_position_view(*pair) for pair in pairs]}


def thought_view(player: Any, position: Position) -> Json:
    check_turn(position.game, position)
    names, started = position.game.action_names, time.perf_counter()
    view = player.analyze(position) if hasattr(player, "analyze") else None
    action = player.act(position) if view is None else view.action
    thought: Json = {"move": names[action], "seconds": time.perf_counter() - started}
    thought["next"] = _position_view(position.play(action), position)
    if view is not None:
        thought |= {"depth": view.depth, "nodes": view.nodes, "value": view.value}
        thought["decided"] = plies_to_end(view.value) is not None
        thought["values"] = {names[a]: value_text(value, 2) for a, value in view.action_values.items()}
    return thought
