"""Reading games, and finding the moves that a player likes least."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.player import analysis_of, reset_player
from ..games.game import Game, Position, rewind
from .formats import wthor
from .formats.lines import move_lines
from .formats.records import PlayedGame, parse_record, result_text


@dataclass(frozen=True)
class StoredGame:
    file: str
    place: str  # "line 3" or "game 3"
    players: tuple[str, str]
    final: Position
    result: str


@dataclass(frozen=True)
class MarkedMove:
    ply: int  # from 1, passes included
    seat: int
    action: str
    value: float
    best_action: str
    best_value: float


def read_games(game: Game, path: Path) -> Iterator[StoredGame]:
    """One at a time, from a WTHOR file, or from lines that are each a record or a transcript."""

    def parse(line: str) -> PlayedGame:
        if line.lstrip().startswith("{"):
            return parse_record(game, line)
        final = game.parse(line)
        return PlayedGame(final, game.seat_names, result_text(final))

    if path.suffix.lower() == wthor.SUFFIX:
        for number, final, players in wthor.read_wthor(game, path):
            yield StoredGame(str(path), f"game {number}", players, final, result_text(final))
    else:
        for number, played in move_lines(path, parse):
            yield StoredGame(str(path), f"line {number}", played.players, played.final, played.result)


def worst_moves(final: Position, player: Any, count: int, seed: int) -> list[MarkedMove]:
    """Up to `count` moves that fall furthest below the player's best, in the order they were played."""
    if count == 0:
        return []
    reset_player(player, seed)
    position, names, marked = rewind(final, 0), final.game.action_names, []
    for ply, action in enumerate(final.moves, start=1):
        if len(position.legal_actions()) > 1:
            view = analysis_of(player, position)
            value = view.action_values[action]
            if value < view.value:
                marked.append(MarkedMove(ply, position.to_move, names[action], value, names[view.action], view.value))
        position = position.play(action)
    return sorted(
        heapq.nlargest(count, marked, key=lambda move: move.best_value - move.value), key=lambda move: move.ply
    )


def summary(stored: StoredGame, marked: list[MarkedMove]) -> dict[str, Any]:
    final = stored.final
    board = final.board()
    return {
        "file": stored.file,
        "place": stored.place,
        "players": list(stored.players),
        "moves": [final.game.action_names[action] for action in final.moves],
        "result": stored.result,
        "discs": [int((board > 0).sum()), int((board < 0).sum())],
        "worst": [vars(move) for move in marked],
    }
