"""The PettingZoo environment, made to stand in for PettingZoo's own classic games."""

import copy
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

from ..games.game import Game
from ..games.openings import random_opening
from ..games.position import observe
from . import common

_FIRST_AGENT_NUMBER = {"tictactoe": 1}  # as in tictactoe_v3
_WINDOW_OPTIONS = ("screen_scaling", "screen_height")  # PettingZoo's own; taken so that its scripts run, and unused


class _Cells(list[int]):
    @property
    def squares(self) -> list[int]:
        """tictactoe_v3 keeps its list here."""
        return self


class BoardAecEnv(AECEnv):
    def __init__(self, game: Game, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self.position = game.start()
        self.metadata = {
            "name": f"plyground_{game.name}_v0",
            "render_modes": common.RENDER_MODES,
            "render_fps": common.RENDER_FPS,
            "is_parallelizable": False,
        }
        self.render_mode = common.check_render_mode(render_mode)
        first = _FIRST_AGENT_NUMBER.get(game.name, 0)
        self.possible_agents = [f"player_{first}", f"player_{first + 1}"]
        self.observation_spaces = {
            agent: spaces.Dict(
                {
                    "observation": common.observation_space(game),
                    "action_mask": spaces.Box(0, 1, (game.num_actions,), np.int8),
                }
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.Discrete(game.num_actions) for agent in self.possible_agents}
        self._generator = np.random.default_rng()

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    @property
    def board(self) -> list[int]:
        """As in PettingZoo's games: the cells row by row from the top, 1 for the first player and 2 for the second."""
        return _Cells((self.position.board().ravel() % 3).tolist())

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """It takes the options of the Gymnasium environment, and ignores others, as PettingZoo requires."""
        if seed is not None:
            self._generator = np.random.default_rng(seed)
        start = common.Start(self.game.start(), (0, 0), 0).with_options(options, also=tuple(options or ()))
        plies = int(self._generator.integers(*start.opening_plies, endpoint=True))
        self.position = random_opening(start.position, plies, int(self._generator.integers(2**63)))
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[self.position.to_move]

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        observation, mask = observe(self.position)
        if agent != self.possible_agents[self.position.to_move]:
            observation = self.game.encoding.from_other_side(observation)
            mask = np.zeros_like(mask)
        return {"observation": observation, "action_mask": mask}

    def step(self, action: Any) -> None:
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            return self._was_dead_step(action)
        self.position = position = self.position.play(action)
        if position.is_over:
            self.terminations = dict.fromkeys(self.agents, True)
            if position.winner is not None:
                self.rewards = {agent: 1 if seat == position.winner else -1 for seat, agent in enumerate(self.agents)}
            self._accumulate_rewards()
        self.agent_selection = self.possible_agents[position.to_move]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        return common.render_position(self.position, self.render_mode)

    def close(self) -> None:
        """It holds nothing to release, but PettingZoo requires this beside `render`."""


class _Outermost(wrappers.OrderEnforcingWrapper):
    def __str__(self) -> str:
        return str(self.env)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


def wrapped_env(game: Game, render_mode: str | None, options: dict[str, Any]) -> Any:
    common.reject_unknown({key: None for key in options if key not in _WINDOW_OPTIONS}, ("render_mode",))
    env = wrappers.TerminateIllegalWrapper(BoardAecEnv(game, render_mode), illegal_reward=-1)
    return _Outermost(wrappers.AssertOutOfBoundsWrapper(env))
