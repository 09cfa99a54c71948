"""The Gymnasium environment for one board."""

from typing import Any

import gymnasium
import numpy as np

from ..agents.player import Bot, ask, close_player, reset_player
from ..agents.specs import PlayerLike, is_spec, load_player
from ..games.bits import derive_seed
from ..games.errors import IllegalActionError, check_seed
from ..games.game import Game
from ..games.openings import random_opening
from ..games.position import Position, observe
from ..games.registry import make_game
from . import common
from .common import InvalidActionError, ResetNeededError, Start
from .kernels import LENGTH_DRAW, OPENING_DRAW, SEAT_DRAW


class BoardEnv(gymnasium.Env[np.ndarray, Any]):
    """One game at a time, against `opponent` or, if that is None, in self-play. See docs/environments.md."""

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": common.RENDER_FPS}  # noqa: RUF012 (Gymnasium's form)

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
        self._raises = common.one_of("illegal= choice", illegal, ("lose", "raise")) == "raise"
        seat_number = common.SEATS[common.one_of("seat", seat, common.SEATS)]
        self._start = Start(game.start(), common.opening_range(game, opening_plies), seat_number)
        self._opponent = None if opponent is None else load_player(opponent, game)
        self._owns_opponent = is_spec(opponent)
        self._stream: int | None = None
        self._games = self._game_seed = self._seat = 0
        self._position, self._running = game.start(), False

    @property
    def position(self) -> Position:
        return self._position

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        start = self._start.with_options(options)
        if seed is not None:
            self._stream, self._games = check_seed(seed), 0
            super().reset(seed=int(seed))
        elif self._stream is None:
            self._stream = int(self.np_random.integers(2**63))
        for _ in range(common.MAX_RESTARTS):
            self._begin_game(start)
            if not self._position.is_over:
                self._running = True
                return self._report(illegal=False)
        raise common.no_move_for_agent()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeededError("call reset() first: no game is in progress")
        mover = self._position.to_move
        try:
            position = self._position.play(action)
        except IllegalActionError:
            return self._forfeit(action)
        if self._opponent is not None and not position.is_over:
            position = self._reply(position)
        self._position = position
        self._running = not position.is_over
        observation, info = self._report(illegal=False)
        if self._running:
            return observation, 0.0, False, False, info
        if self._opponent is not None and position.to_move != mover:
            observation = observation[..., ::-1].copy()
        return (
            observation,
            0.0 if position.winner is None else 1.0 if position.winner == mover else -1.0,
            True,
            False,
            info,
        )

    def action_masks(self) -> np.ndarray:
        """The legal actions as booleans."""
        return self._position.action_mask().astype(bool) & self._running

    def render(self) -> Any:
        return common.render_position(self._position, self.render_mode)

    def close(self) -> None:
        if self._owns_opponent and self._opponent is not None:
            close_player(self._opponent)

    def _begin_game(self, start: Start) -> None:
        assert self._stream is not None
        self._running = False
        seed = self._game_seed = derive_seed(self._stream, self._games)
        self._games += 1
        self._seat = start.seat if start.seat >= 0 else derive_seed(seed, SEAT_DRAW) & 1
        self._position = start.position
        fewest, most = start.opening_plies
        if most:
            plies = fewest + derive_seed(seed, LENGTH_DRAW) % (most - fewest + 1)
            self._position = random_opening(start.position, plies, derive_seed(seed, OPENING_DRAW))
        if self._opponent is not None:
            if not isinstance(self._opponent, Bot):
                reset_player(self._opponent, seed)
            if self._position.to_move != self._seat:
                self._position = self._reply(self._position)

    def _reply(self, position: Position) -> Position:
        assert self._opponent is not None
        if isinstance(self._opponent, Bot):  # It may be shared with other environments, so the seed is ours.
            return position.play(self._opponent.pick(position, derive_seed(self._game_seed, len(position.moves))))
        return position.play(ask(self._opponent, position))

    def _forfeit(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        try:
            self.game.check_action(action)
        except IllegalActionError as error:
            raise InvalidActionError(str(error)) from None
        if self._raises:
            self._position.play(action)
        self._running = False
        observation, info = self._report(illegal=True)
        info["action_mask"][:] = 0
        return observation, -1.0, True, False, info

    def _report(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = observe(self._position)
        return observation, {"action_mask": mask, "to_move": self._position.to_move, "illegal": illegal}
