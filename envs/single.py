"""The Gymnasium environment for one board."""

import functools
from collections.abc import Callable
from typing import Any, Self

import gymnasium
import numpy as np

from ..agents.player import Bot, close_player
from ..agents.specs import PlayerLike, is_spec, load_player
from ..core.errors import IllegalActionError, ResignedError, check_seed
from ..core.kernels.bits import derive_seed
from ..core.kernels.jit import bind
from ..games.game import Game
from ..games.position import Position, observe, state_of
from ..games.registry import make_game
from ..games.state import ONGOING
from . import common
from .common import InvalidActionError, ResetNeededError, Start
from .kernels import SEAT_DRAW, step_one


@functools.cache
def _compiled_step(game: Game) -> Callable[..., tuple[int, int]]:
    return functools.partial(bind(step_one, game.rules, state_of(game.start()), 0, *observe(game.start())), game.rules)


class BoardEnv(gymnasium.Env[np.ndarray, Any]):
    """One game at a time, against `opponent` or, if that is None, in self-play. See docs/environments.md."""

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": common.RENDER_FPS}  # noqa: RUF012 (Gymnasium's form)
    _position: Position
    _state: np.ndarray
    _to_move: int

    def __init__(
        self,
        game: Game | str,
        opponent: PlayerLike | None = "random",
        seat: str = "random",
        illegal: str = "lose",
        opening_plies: int | tuple[int, int] = 0,
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        common.reject_unknown(unknown, ("opponent", "seat", "illegal", "opening_plies", "render_mode"))
        self.game = game = make_game(game)
        self.observation_space = common.observation_space(game)
        self.action_space = gymnasium.spaces.Discrete(game.num_actions)
        self.render_mode = common.check_render_mode(render_mode)
        self._start, self._raises = common.game_options(game, seat, opening_plies, illegal)
        self._opponent = None if opponent is None else load_player(opponent, game)
        self._lineup = common.lineup_of(self._opponent, 1)
        self._owns_opponent = is_spec(opponent)
        self._stream: int | None = None
        self._games = 0
        self._game_seed = 0
        self._seat = 0
        self._running = False
        self._set_position(game.start())
        self._blank_observation, self._blank_mask = observe(game.start())  # Copying is quicker than making anew.

    def __copy__(self) -> Self:
        return common.independent_copy(self, self._opponent)

    @property
    def position(self) -> Position:
        """A step moves the bare state only, and the position catches up when it is wanted."""
        for action in self._unplayed:
            self._position = self._position.play(action)
        self._unplayed.clear()
        return self._position

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        start = self._start.with_options(options)
        if seed is not None:
            self._stream = check_seed(seed)
            self._games = 0
            super().reset(seed=int(seed))
        elif self._stream is None:
            self._stream = int(self.np_random.integers(2**63))
        for _ in range(common.MAX_RESTARTS):
            try:
                self._begin_game(start)
            except ResignedError:
                continue
            if not self._position.is_over:
                self._running = True
                return self._report(*observe(self._position), illegal=False)
        raise common.no_move_for_agent()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeededError("call reset() first: no game is in progress")
        if type(action) is not int or not 0 <= action < self.game.num_actions:
            action = self._in_space(action)
        observation = self._blank_observation.copy()
        mask = self._blank_mask.copy()
        result, sign = _compiled_step(self.game)(self._state, action, observation, mask)
        if not sign:
            return self._forfeit(action)
        self._unplayed.append(action)
        self._to_move ^= sign < 0
        while self._opponent is not None and self._to_move != self._seat and result == ONGOING:
            self._running = False  # If the opponent fails, the game is left between two moves.
            try:
                reply = self._reply(self.position)
            except ResignedError:
                result = -1
                mask = np.zeros_like(mask)
                break
            result, turn = _compiled_step(self.game)(self._state, reply, observation, mask)
            self._unplayed.append(reply)
            self._to_move ^= turn < 0
            sign *= turn
        if self._opponent is not None and sign < 0:
            observation = self.game.encoding.from_other_side(observation)
        self._running = going_on = result == ONGOING
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": mask, "to_move": self._to_move, "illegal": False}
        return observation, 0.0 if going_on else float(sign * result), not going_on, False, info

    def action_masks(self) -> np.ndarray:
        """The legal actions as booleans."""
        return self.position.action_mask().astype(bool) & self._running

    def render(self) -> Any:
        return common.render_position(self.position, self.render_mode)

    def close(self) -> None:
        if self._lineup is not None:
            self._lineup.close()
        if self._owns_opponent and self._opponent is not None:
            close_player(self._opponent)

    def _begin_game(self, start: Start) -> None:
        assert self._stream is not None
        self._running = False
        seed = self._game_seed = derive_seed(self._stream, self._games)
        self._games += 1
        self._seat = start.seat if start.seat >= 0 else derive_seed(seed, SEAT_DRAW) & 1
        position = start.opening(seed)
        if self._opponent is not None:
            if self._lineup is not None:
                self._lineup.begin(0, seed)
            while position.to_move != self._seat and not position.is_over:
                position = position.play(self._reply(position))
        self._set_position(position)

    def _set_position(self, position: Position) -> None:
        self._position = position
        self._to_move = position.to_move
        self._state = state_of(position).copy()
        self._unplayed: list[int] = []

    def _reply(self, position: Position) -> int:
        if self._lineup is not None:
            return self._lineup.ask(0, position)
        assert isinstance(self._opponent, Bot)  # It may be shared with other environments, so the seed is ours.
        return self._opponent.act_with_seed(position, derive_seed(self._game_seed, len(position.moves)))

    def _in_space(self, action: Any) -> int:
        try:
            return self.game.check_action(action)
        except IllegalActionError as error:
            raise InvalidActionError(str(error)) from None

    def _forfeit(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._raises:
            self.position.play(action)
        self._running = False
        observation, mask = observe(self.position)
        observation, info = self._report(observation, np.zeros_like(mask), illegal=True)
        return observation, -1.0, True, False, info

    def _report(self, observation: np.ndarray, mask: np.ndarray, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return observation, {"action_mask": mask, "to_move": self._to_move, "illegal": illegal}
