"""What the properties of SGF mean at Go."""

import re

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..position import Position, play_written
from .records import UNFINISHED, PlayedGame
from .sgf import Properties, cell_at, check_size, facts_of, players_in, seat_of, start_and_moves, stated_in

_PASSES = ("", "tt", "pass")


def replay_go(game: Game, properties: Properties) -> PlayedGame:
    """Only RE says who won, since people leave dead stones on the board, and each file has a komi of its own."""
    facts = facts_of(properties, "Go", "1", "go")
    check_size(game, facts.get("SZ", "19"))
    position, moves = start_and_moves(game, _with_handicap_set_up(properties, facts.get("HA", "")))
    passes = 0  # since the last stone
    for number, (colour, point) in enumerate(moves, start=1):
        try:
            if point in _PASSES:
                passes += 1
            else:
                position = _play_stone(position, seat_of(colour), point, may_pass=passes > 0 or number == 1)
                passes = 0
        except PlygroundError as error:
            raise PlygroundError(f"move {number}: {error}") from None
    for _ in range(passes):
        position = position if position.is_over else position.play(position.legal_actions()[-1])
    players = players_in(facts)
    if stated := stated_in(game, facts.get("RE", "")):
        return PlayedGame(position, players, stated)
    cause = f"its RE, {quote(facts['RE'])}, names no winner" if facts.get("RE") else "it has no RE"
    return PlayedGame(position, players, UNFINISHED, f"the file states no result ({cause}), so the game has none")


def _with_handicap_set_up(properties: Properties, handicap: str) -> Properties:
    """Some servers write a handicap as so many moves of Black's in a row."""
    count = int(handicap) if re.fullmatch(r"\d{1,3}", handicap) else 0
    moves = [index for index, (name, _) in enumerate(properties) if name in ("B", "W")][:count]
    if count < 2 or any(properties[index][0] == "W" for index in moves) or "AB" in dict(properties):
        return properties
    return [("AB" if index in moves else name, value) for index, (name, value) in enumerate(properties)]


def _play_stone(position: Position, seat: int, point: str, may_pass: bool) -> Position:
    """People play on after two passes, which end our game. So a pass is kept only if it gives the turn to `seat`."""
    game = position.game
    row, column = cell_at(game, point)
    if seat != position.to_move and not position.is_over:
        if not may_pass:
            raise PlygroundError(f"it is {game.seat_names[position.to_move]}'s turn")
        position = position.play(game.pass_action)
    return play_written(position, row * game.columns + column)
