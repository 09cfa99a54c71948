"""What the properties of SGF mean in Go."""

import re

from ...core.errors import PlygroundError, quote
from ...games.game import Game
from ...games.position import Position, play_written
from .notes import PassedOverError
from .records import UNFINISHED, PlayedGame
from .sgf import Properties, stated_in


def is_go(game: Game) -> bool:
    return game.family == "go"


def replay_sgf(game: Game, properties: Properties) -> PlayedGame:
    """Only RE says who won, since people leave dead stones on the board, and may use another komi."""
    facts = dict(reversed(properties))
    if facts.get("GM", "1").lower() not in ("1", "go"):
        raise PassedOverError(f"it is not a game of Go: its GM is {quote(facts['GM'])}")
    if set(sides := re.findall(r"\d+", size := facts.get("SZ", "19"))) != {str(game.rows)}:
        remedy = f": read it as go:size={sides[0]}" if len(set(sides)) == 1 else ""
        raise PassedOverError(f"its size is {quote(size)}, which is not that of {game.name}{remedy}")
    if any(name in ("AB", "AW", "AE") and points for name, points in properties):
        raise PassedOverError("it has handicap or set-up stones, and a game here starts from the empty board")
    position = game.start()
    for number, (colour, point) in enumerate((one for one in properties if one[0] in ("B", "W")), start=1):
        try:
            position = _play(position, colour, point.lower())
        except PlygroundError as error:
            raise PlygroundError(f"move {number}: {error}") from None
    players = facts.get("PB", "Black"), facts.get("PW", "White")
    if stated := stated_in(game, facts.get("RE", "")):
        return PlayedGame(position, players, stated)
    cause = f"its RE, {quote(facts['RE'])}, names no winner" if facts.get("RE") else "it has no RE"
    return PlayedGame(position, players, UNFINISHED, f"the file states no result ({cause}), so the game has none")


def _play(position: Position, colour: str, point: str) -> Position:
    """A point is its column and then its row, as letters from the top left."""
    game, place = position.game, [ord(letter) - ord("a") for letter in point]
    is_pass = point in ("", "tt", "pass")
    if not is_pass and (len(place) != 2 or not all(0 <= one < game.rows for one in place)):
        raise PlygroundError(f"{quote(point)} is not a point of the board")
    if is_pass and position.is_over:
        return position
    if colour != "BW"[position.to_move] and not position.is_over:
        raise PlygroundError(f"it is {game.seat_names[position.to_move]}'s turn")
    return play_written(position, game.pass_action if is_pass else place[1] * game.columns + place[0])
