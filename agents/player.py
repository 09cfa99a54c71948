"""What a player is, what the built-in ones share, how any player is called, and the two that do not think."""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from ..core.documents import Block, Shown, Table
from ..core.errors import IllegalActionError, PlayerError, PlygroundError, ResignedError, check_seed, one_line, quote
from ..core.kernels.bits import derive_seed
from ..core.threads import check_time_cap, map_slices
from ..games.game import Game
from ..games.kernels import random_actions
from ..games.position import Position, describe, must_pass, position_at, state_of
from .search.values import value_text


@runtime_checkable
class Player(Protocol):
    """Any object with `act`. It may also define `reset(seed)`, called before each game, and `close()`."""

    def act(self, position: Position) -> int: ...


class ForfeitError(ResignedError):
    """A player broke a rule that it plays under, and so loses that game. `details` are those of this one time."""

    def __init__(self, player: str, cause: str, details: str) -> None:
        super().__init__(player, cause, details)
        self.player = player
        self.cause = cause
        self.details = details

    def __str__(self) -> str:
        return f"{self.player} forfeits, because {self.cause} ({self.details})"


@dataclass(frozen=True)
class Analysis(Shown):
    """A player's view of a position. Values are for the side to move."""

    action: int
    value: float
    action_values: dict[int, float]
    depth: int
    nodes: int
    exact: bool  # whether `value` is proven
    line: tuple[int, ...] = ()  # the expected moves, from `action` on
    seconds: float = 0.0

    def _blocks(self) -> list[Block]:
        values = self.action_values
        proof = ", and the value is exact" if self.exact else ""
        return [
            Table(["Action", "Value"], [[action, value_text(values[action])] for action in ranked_actions(self)]),
            f"It chooses action {self.action}, at depth {self.depth}{proof}.",
        ]


def ranked_actions(view: Analysis) -> list[int]:
    """The chosen action, and then the others from the best down."""
    return sorted(view.action_values, key=lambda action: (action != view.action, -view.action_values[action]))


class Bot:
    """A built-in player. Its move depends on the state and a seed alone, so one bot can serve many games at once.

    Users call `act`, which draws the next seed from the bot's own stream. `act_with_seed` takes the seed from its
    caller, and `act_on_states` does that for many bare states. A subclass defines one of those two.
    """

    gains_from_threads = False  # Every bot is safe under threads. These spend their time outside the GIL.
    remembers = False  # whether a move depends on the earlier ones of its game too, so that it is asked for one by one
    most_copies = math.inf  # that the games in progress may have between them

    def __init__(self, game: Game, name: str) -> None:
        self.game = game
        self.name = name
        self.reset(secrets.randbits(63))

    def __repr__(self) -> str:
        return f"<{self.game.name} player {self.name}>"

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._seed = check_seed(seed)
            self._draws = 0

    def close(self) -> None:
        pass

    def act(self, position: Position) -> int:
        return self.act_with_seed(position, self._begin(position))

    def act_with_seed(self, position: Position, seed: int) -> int:
        """The action in an ongoing position. `seed` breaks ties."""
        return int(self.act_on_states(state_of(position), np.array([seed]))[0])

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        """`act_with_seed` for a batch of ongoing states."""
        actions = np.empty(len(states), np.int64)

        def fill(rows: slice) -> None:
            for row in range(rows.start, rows.stop):
                check_time_cap()
                actions[row] = self.act_with_seed(position_at(self.game, states[row]), int(seeds[row]))

        self._share(fill, len(states), threads)
        return actions

    def _share(self, work: Callable[[slice], None], count: int, threads: int) -> None:
        """For work that is done a row at a time. Some rows take far longer than others, so a slice is small."""
        map_slices(work, count, 1 + count // (64 * threads), threads if self.gains_from_threads else 1)

    def _begin(self, position: Position) -> int:
        """Check a caller's position, and draw the seed for its move."""
        check_turn(self.game, position)
        if not must_pass(position):  # Some callers ask for a forced pass and some do not.
            self._draws += 1
        return derive_seed(self._seed, self._draws)


class Analyst(Bot):
    """A built-in player that gives values too."""

    large_lead: float | None = None  # a value that about decides a game; None if values run from -1 to 1
    shows_discs = False  # whether its values are the final lead itself
    margin_scale = 0.0  # if its values are tanh(final lead / this)

    def judge_of(self, position: Position) -> "Analyst":
        """The player whose values `analyze` gives there."""
        return self

    def analyze(self, position: Position) -> Analysis:
        return self.analyze_with_seed(position, self._begin(position))

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        raise NotImplementedError

    def values_with_seed(self, position: Position, seed: int) -> dict[int, float]:
        """The action values alone, which some players find sooner than a whole analysis."""
        return self.analyze_with_seed(position, seed).action_values

    def values_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        """float32 (n, num_actions): `values_with_seed` for a batch of ongoing states, and -inf where it has none."""
        values = np.full((len(states), self.game.num_actions), -np.inf, np.float32)

        def fill(rows: slice) -> None:
            for row in range(rows.start, rows.stop):
                check_time_cap()
                found = self.values_with_seed(position_at(self.game, states[row]), int(seeds[row]))
                values[row, list(found)] = list(found.values())

        self._share(fill, len(states), threads)
        return values


def is_batched(player: object) -> TypeGuard[Any]:
    """Whether bare states and seeds are all that it needs."""
    return isinstance(player, Bot) and not player.remembers


def check_gives_values(player: object, name: str) -> None:
    if not hasattr(player, "analyze"):
        raise PlygroundError(f"{name} gives no values: choose a search or a network, such as alphabeta:depth=6 or dqn")


def check_turn(game: Game, position: Position) -> None:
    if not isinstance(position, Position):
        raise PlygroundError(f"a player needs a Position, not {quote(position)}")
    if position.game is not game:
        raise PlygroundError(f"this player plays {game.name}, and the position is from {position.game.name}")
    if position.is_over:
        raise PlygroundError(f"the game is over in {describe(position)}, so there is no move to choose")


def by_priority(actions: list[int], seed: int) -> list[int]:
    """The order in which ties are broken. Kernels use the same one: the highest `draw(seed, action)` first."""
    return sorted(actions, key=lambda action: -derive_seed(seed, action))


def player_name(player: object) -> str:
    name = getattr(player, "name", None)
    return name if isinstance(name, str) else type(player).__name__


def call_user_code(name: str, doing: str, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except PlayerError:
        raise
    except (Exception, SystemExit) as error:
        where = f" in {describe(arguments[0])}" if arguments and isinstance(arguments[0], Position) else ""
        raise PlayerError(f"player {name} failed {doing}{where}: {one_line(error)}") from error


def ask(player: Player, position: Position, name: str | None = None) -> int:
    """Any player's action, checked. Raises `PlayerError`, naming the player and the position."""
    if isinstance(player, Bot):
        return player.act(position)
    name = name or player_name(player)
    action = call_user_code(name, "to move", player.act, position)
    try:
        position.play(action)
    except IllegalActionError as error:
        raise PlayerError(f"player {name} chose an illegal move in {describe(position)}: {error}") from None
    return int(action)


def analysis_of(player: Any, position: Position) -> Analysis:
    """Any player's `analyze`, checked."""
    if isinstance(player, Analyst):
        return player.analyze(position)

    def analyze(position: Position) -> Analysis:
        view = player.analyze(position)
        values = {action: float(view.action_values[action]) for action in position.legal_actions()}
        position.play(view.action)  # It raises if that is illegal.
        return Analysis(
            action=int(view.action),
            value=float(view.value),
            action_values=values,
            depth=getattr(view, "depth", 0),
            nodes=getattr(view, "nodes", 0),
            exact=getattr(view, "exact", False),
            line=tuple(getattr(view, "line", ())),
            seconds=getattr(view, "seconds", 0.0),
        )

    analysis: Analysis = call_user_code(player_name(player), "to analyze", analyze, position)
    return analysis


def reset_player(player: Player, seed: int) -> None:
    """Tell a player that a game starts. It gets 32 bits of the seed, which every random library accepts."""
    if hasattr(player, "reset"):
        call_user_code(player_name(player), "in reset", player.reset, seed & 0xFFFFFFFF)


def close_player(player: Player) -> None:
    if hasattr(player, "close"):
        call_user_code(player_name(player), "in close", player.close)


class RandomPlayer(Bot):
    """A uniformly random legal action."""

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        random_actions(self.game.rules, states, seeds, actions)
        return actions


class FirstPlayer(RandomPlayer):
    """The lowest legal action."""

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        return super().act_on_states(states, np.zeros_like(seeds))  # A seed of 0 picks the first.
