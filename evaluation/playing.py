"""The unit of work in matches and tournaments: one game, from plain data to plain data."""

from dataclasses import dataclass
from typing import NamedTuple

from ..agents.player import ForfeitError, ask, reset_player
from ..core.bits import derive_seed
from ..core.errors import ResignedError
from ..games.game import Game
from ..games.position import position_text, rewind
from .formats.records import GameRecord
from .sharing.roster import Roster, shown_name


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
    start, resigned = position_text(rewind(opening, 0)), not position.is_over
    winner = 1 - position.to_move if resigned else position.winner
    moves = tuple(game.action_names[action] for action in position.moves)
    return Played(GameRecord(game.name, names, task.seed, start, len(opening.moves), moves, winner, resigned), forfeit)
