"""One game of a match or a tournament, from plain data to plain data, and the opening that it starts from.

An opening is some random plies, or comes from a user's own list.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..agents.player import ForfeitError, ask, reset_player
from ..core.errors import PlygroundError, ResignedError
from ..core.kernels.bits import derive_seed
from ..games.formats.game_files import StoredGame, read_files
from ..games.formats.records import GameRecord
from ..games.game import Game
from ..games.openings import opening_length, random_opening
from ..games.position import Position, position_text, rewind
from .parallel.pools import Roster, shown_name

OpeningList = str | os.PathLike[str] | Iterable[str | Position]
STORED_PLIES = 12  # of a whole game


@dataclass(frozen=True)
class Openings:
    game: Game
    plies: int
    listed: tuple[str, ...]

    def text(self, pair: int, seed: int) -> str:
        """A list is played in order, and again from its top if it runs out. Random plies follow it, if any."""
        start = self.game.parse(self.listed[pair % len(self.listed)]) if self.listed else self.game.start()
        return position_text(random_opening(start, self.plies, derive_seed(derive_seed(seed, -1), pair)))


def _stored_opening(stored: StoredGame) -> str:
    """A list of openings is played as it is. A whole game gives its first plies."""
    final = stored.final
    if stored.is_whole_game and len(final.moves) > STORED_PLIES:
        final = rewind(final, STORED_PLIES)
    elif stored.is_whole_game and final.is_over and final.moves:
        final = rewind(final, len(final.moves) // 2)
    if final.is_over:
        raise PlygroundError(
            f"{stored.file}, {stored.place}: an opening must be an unfinished game of {final.game.name}"
        )
    return position_text(final)


def make_openings(game: Game, plies: int | None, given: OpeningList | None) -> Openings:
    def checked(opening: str | Position) -> str:
        position = opening if isinstance(opening, Position) else game.parse(opening)
        if position.is_over or position.game is not game:
            raise PlygroundError(f"an opening must be an unfinished game of {game.name}")
        return position_text(position)

    if isinstance(given, str | os.PathLike):
        listed = tuple(_stored_opening(stored) for stored in read_files(game, [Path(given)]))
    else:
        listed = tuple(map(checked, given or ()))
    if given is not None and not listed:
        raise PlygroundError("the list of openings is empty")
    plies = (0 if listed else game.opening_plies) if plies is None else plies
    return Openings(game, opening_length(game, "opening plies", plies), listed)


@dataclass(frozen=True)
class GameTask:
    game: Game
    players: tuple[str, str]  # by seat
    opening: str
    seed: int


class Played(NamedTuple):
    record: GameRecord
    forfeit: ForfeitError | None  # if that is how it ended; the record then says that the player resigned


def play_game(task: GameTask, roster: Roster | None = None) -> GameRecord:
    """The result depends on the task alone. A roster only saves loading the players again."""
    if roster is None:
        with Roster() as fresh:
            return play_game(task, fresh)
    record, forfeit = referee(task, roster)
    if forfeit is not None:
        roster.forfeits.note(forfeit)
    return record


def referee(task: GameTask, roster: Roster) -> Played:
    """`play_game` for a caller that reports the forfeits itself."""
    game = task.game
    first, second = task.players
    players = roster.get(game, first), roster.get(game, second, copy=int(first == second))
    names = shown_name(first), shown_name(second)
    for seat, player in enumerate(players):
        reset_player(player, derive_seed(task.seed, seat))
    position = opening = game.parse(task.opening)
    forfeit = None
    try:
        while not position.is_over:
            position = position.play(ask(players[position.to_move], position, names[position.to_move]))
    except ResignedError as error:
        if isinstance(error, ForfeitError):
            forfeit = ForfeitError(*error.args)  # without the traceback, which holds the whole player
    start = position_text(rewind(opening, 0))
    resigned = not position.is_over
    winner = 1 - position.to_move if resigned else position.winner
    moves = tuple(game.action_names[action] for action in position.moves)
    return Played(GameRecord(game.name, names, task.seed, start, len(opening.moves), moves, winner, resigned), forfeit)
