"""What the environments share: their arguments, spaces, errors and rendering."""

import copy
from dataclasses import dataclass
from typing import Any, TypeVar

import gymnasium
import numpy as np

from ..agents.lineup import Lineup
from ..agents.player import Player, is_batched
from ..core.errors import IllegalActionError, PlygroundError, quote, unknown
from ..core.kernels.bits import derive_seed
from ..games.game import Game
from ..games.openings import WholeTurns, opening_length, random_opening
from ..games.position import Position, position_text, scene_of
from .kernels import LENGTH_DRAW, OPENING_DRAW

E = TypeVar("E")

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2
SEATS = {"first": 0, "second": 1, "random": -1}
MAX_RESTARTS = 100  # of a game that the opponent ends before the agent's first move


class InvalidActionError(IllegalActionError, gymnasium.error.InvalidAction):
    """An action outside the action space."""


class ResetNeededError(PlygroundError, gymnasium.error.ResetNeeded):
    """A step before `reset`, or after the game's end."""


class UnknownOptionError(PlygroundError, TypeError):
    """It has Python's own class and words for this, which TorchRL looks for when it tries `frameskip=`."""


def one_of(name: str, value: Any, choices: Any) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise unknown(name, value, choices)
    return value.lower()


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render mode", mode, RENDER_MODES)


def reject_unknown(arguments: dict[str, Any], known: tuple[str, ...]) -> None:
    if arguments:
        name = next(iter(arguments))
        problem = unknown("environment option", name, known)
        raise UnknownOptionError(f"unexpected keyword argument {quote(name)}: {problem}")


def observation_space(game: Game) -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(*game.encoding.bounds, (game.rows, game.columns, game.encoding.channels), np.int8)


def lineup_of(opponent: Player | None, boards: int) -> Lineup | None:
    """None unless the opponent must be asked game by game."""
    return None if opponent is None or is_batched(opponent) else Lineup(opponent, boards)


def independent_copy(env: E, opponent: object) -> E:
    """What `copy.copy` gives: games of its own, and the same opponent, which the original still closes."""
    duplicate = copy.deepcopy(env, {id(opponent): opponent})
    duplicate._owns_opponent = False  # type: ignore[attr-defined]
    return duplicate


def opening_range(game: Game, plies: Any) -> tuple[int, int]:
    """A number of plies, or the (fewest, most) of a number drawn for each game."""
    low, high = plies if isinstance(plies, tuple | list) and len(plies) == 2 else (plies, plies)
    low = opening_length(game, "opening_plies", low)
    return low, opening_length(game, "opening_plies", high, least=low)


@dataclass(frozen=True)
class Start:
    """How games begin."""

    position: Position
    opening_plies: tuple[int, int]
    seat: int  # the agent's; -1 to draw it

    @property
    def in_turns(self) -> bool:
        return isinstance(self.opening_plies[1], WholeTurns)

    def opening(self, game_seed: int) -> Position:
        """Where the players take over, which is also where the vector environment's kernel starts that game."""
        fewest, most = map(int, self.opening_plies)
        if not most:
            return self.position
        length = fewest + derive_seed(game_seed, LENGTH_DRAW) % (most - fewest + 1)
        seed = derive_seed(game_seed, OPENING_DRAW)
        return random_opening(self.position, WholeTurns(length) if self.in_turns else length, seed)

    def with_options(self, options: Any, also: tuple[str, ...] = ()) -> "Start":
        """With the options of one `reset`. From a given position, an agent with no fixed seat moves first."""
        if options is None:
            return self
        if not isinstance(options, dict):
            raise PlygroundError(f"reset options must be a dict, not {quote(options)}")
        known = ("position", "opening_plies", *also)
        for key in options:
            if key not in known:
                raise unknown("reset option", key, known)
        game = self.position.game
        position = self.position
        plies = self.opening_plies
        seat = self.seat
        if options.get("position") is not None:
            given = options["position"]
            position = given if isinstance(given, Position) else game.parse(given)
            if position.game is not game or position.is_over:
                raise PlygroundError(f"the position option must be an unfinished game of {game.name}")
            position = game.parse(position_text(position))  # Kernels trust only what the rules have produced.
            plies = (0, 0)
            seat = position.to_move if seat < 0 else seat
        if "opening_plies" in options:
            plies = opening_range(game, options["opening_plies"])
        return Start(position, plies, seat)


def game_options(game: Game, seat: Any, opening_plies: Any, illegal: Any) -> tuple[Start, bool]:
    """The arguments that both environments take, checked: how games begin, and whether an illegal action raises."""
    raises = one_of("illegal= choice", illegal, ("lose", "raise")) == "raise"
    seat_number = SEATS[one_of("seat", seat, SEATS)]
    return Start(game.start(), opening_range(game, opening_plies), seat_number), raises


def no_move_for_agent() -> PlygroundError:
    return PlygroundError(
        "the opponent wins, resigns or forfeits every game before the agent's first move: start from an earlier "
        "position, or give the agent the first seat"
    )


def render_position(position: Position, mode: str | None) -> str | np.ndarray | None:
    if mode == "rgb_array":
        from ..games.drawing.picture import picture

        return np.array(picture(scene_of(position)))
    if mode == "human":
        from ..games.drawing.terminal import show

        show(position)
    elif mode is None:
        gymnasium.logger.warn("render() draws nothing unless the environment is made with a render_mode")
    return f"{position}\n" if mode == "ansi" else None
