"""The native vector environment: one compiled call steps all the boards."""

from collections.abc import Sequence
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..agents.lineup import Lineup
from ..agents.player import Bot, close_player
from ..agents.specs import PlayerLike, is_spec, load_player
from ..core.errors import IllegalActionError, PlygroundError, ResignedError, check_seed, whole_number
from ..games.game import Game
from ..games.position import Position, rewind, state_of
from ..games.registry import make_game
from ..games.state import ONGOING
from . import common, kernels
from .common import InvalidActionError, ResetNeededError, Start

MAX_ENVS = 1 << 20
_OPTIONS = (
    "num_envs",
    "opponent",
    "seat",
    "illegal",
    "opening_plies",
    "autoreset_mode",
    "threads",
    "render_mode",
    "max_episode_steps",
)

Info = dict[str, Any]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    modes = {known.value.lower(): known for known in AutoresetMode}
    return modes[common.one_of("autoreset mode", str(mode).replace("_", "").replace("-", ""), modes)]


def _start_args(start: Start) -> kernels.StartArgs:
    position = start.position
    fewest, most = map(int, start.opening_plies)
    return kernels.StartArgs(
        state_of(position),
        position.to_move,
        len(position.moves),
        fewest,
        most,
        start.in_turns,
        start.seat,
    )


class BoardVectorEnv(gymnasium.vector.VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """`num_envs` copies of `BoardEnv`. `threads` is for a search opponent. See docs/environments.md."""

    metadata = {  # noqa: RUF012 (Gymnasium's form)
        "render_modes": common.RENDER_MODES,
        "render_fps": common.RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        opponent: PlayerLike | None = "random",
        seat: str = "random",
        illegal: str = "lose",
        opening_plies: int | tuple[int, int] = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **unknown: Any,
    ) -> None:
        common.reject_unknown(unknown, _OPTIONS)
        self.game = game = make_game(game)
        self.num_envs = count = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.single_observation_space = common.observation_space(game)
        self.single_action_space = gymnasium.spaces.Discrete(game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self.render_mode = common.check_render_mode(render_mode)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._start, self._raises = common.game_options(game, seat, opening_plies, illegal)
        self._start_args = _start_args(self._start)
        self._threads = whole_number("threads", threads, 1, 256)
        self._opponent = None if opponent is None else load_player(opponent, game)
        self._lineup = common.lineup_of(self._opponent, count)
        self._owns_opponent = is_spec(opponent)
        self._batch = kernels.new_batch(game, count)
        self._states = self._batch.states
        self._slots = self._batch.slots
        self._every = np.arange(count)
        self._origins: dict[int, tuple[int, Position]] = {}  # by board: (game number, where its history starts)
        self._all = np.ones(count, bool)
        self._seeded = False
        self._running = False
        unlimited = max_episode_steps in (None, -1)  # Gymnasium's `make` takes -1 for no limit.
        self._max_steps = None if unlimited else whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        self._steps = np.zeros(count, np.int64)  # in each board's game; counted only if there is a limit
        self._truncated = np.zeros(count, bool)

    def __copy__(self) -> Self:
        return common.independent_copy(self, self._opponent)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        start = self._start.with_options(options, also=("reset_mask",))
        chosen = (options or {}).get("reset_mask", self._all)
        if not isinstance(chosen, np.ndarray) or chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise PlygroundError(f"reset_mask must be a boolean array of shape ({self.num_envs},)")
        if not self._running and not chosen.all():
            raise ResetNeededError("the first reset() must reset every board")
        self._seed(seed, chosen)
        self._running = False
        self._begin_games(np.flatnonzero(chosen), start)
        self._running = True
        observations, _, _, _, info = self._report()
        return observations, info

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        actions = self._checked(actions)
        if self._max_steps is not None:
            self._slots["result"][self._truncated] = 0  # so that this step restarts them
            self._steps = np.where(self._slots["result"] == ONGOING, self._steps + 1, 0)
            self._truncated = self._steps >= self._max_steps
        if self._opponent is None:
            self._advance(self._every, actions, trusted=False)
        else:
            self._step_with_opponent(actions)
        observations, rewards, terminated, truncated, info = self._report()
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (terminated | truncated).any():
            return self._reset_within_step(observations, rewards, terminated, truncated, info)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The legal actions as booleans, (num_envs, num_actions)."""
        return self.game.observe(self._states)[1].astype(bool) & (self._slots["result"] == ONGOING)[:, None]

    def position(self, index: int) -> Position:
        """The position on one board."""
        index = whole_number("index", index, 0, self.num_envs - 1)
        slot = self._slots[index]
        game_number, position = self._origins.get(index, (-1, self.game.start()))
        position = position if game_number == slot["games"] else self.game.start()
        for action in self._batch.history[index, : slot["plies"]].tolist():
            position = position.play(action)
        return position

    def render(self) -> Any:
        frames = tuple(common.render_position(self.position(i), self.render_mode) for i in range(self.num_envs))
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        if self._lineup is not None:
            self._lineup.close()
        if self._owns_opponent and self._opponent is not None:
            close_player(self._opponent)

    def _seed(self, seed: Any, chosen: np.ndarray) -> None:
        slots = self._slots
        if not self._seeded:
            slots["stream"] = np.random.default_rng().integers(2**63, size=self.num_envs)
        self._seeded = True
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise PlygroundError(f"a list of seeds must have {self.num_envs} entries, not {len(seed)}")
            streams = np.array([0 if one is None else check_seed(one) for one in seed])
            chosen = chosen & np.array([one is not None for one in seed])
        elif seed is not None:
            streams = check_seed(seed) + np.arange(self.num_envs)
            super().reset(seed=int(seed))
        else:
            return
        slots["stream"][chosen] = streams[chosen]
        slots["games"][chosen] = 0

    def _checked(self, actions: Any) -> np.ndarray:
        """Refuse a bad array before any board changes."""
        if not self._running:
            raise ResetNeededError("call reset() before step()")
        if (
            self.autoreset_mode is AutoresetMode.DISABLED
            and ((self._slots["result"] != ONGOING) | self._truncated).any()
        ):
            raise ResetNeededError("a game has ended and autoreset is off: call reset(options={'reset_mask': ...})")
        try:
            array = np.asarray(actions)
        except ValueError:
            array = np.asarray(None)
        if array.shape != (self.num_envs,) or array.dtype.kind not in "iu":
            raise InvalidActionError(
                f"actions must be integers of shape ({self.num_envs},), not {array.dtype} of shape {array.shape}"
            )
        array = np.ascontiguousarray(array, np.int64)
        if not self._raises and array.view(np.uint64).max() < self.game.num_actions:  # Unsigned, a negative is huge.
            return array
        allowed = (array >= 0) & (array < self.game.num_actions)
        if self._raises:
            allowed &= self.action_masks()[self._every, np.where(allowed, array, 0)]
        refused = np.flatnonzero(~allowed & (self._slots["result"] == ONGOING) & ~self._truncated)
        if len(refused):
            index = int(refused[0])
            kind = IllegalActionError if 0 <= array[index] < self.game.num_actions else InvalidActionError
            try:
                self.position(index).play(int(array[index]))
            except IllegalActionError as error:
                raise kind(f"board {index}: {error}") from None
        return array

    def _advance(self, indices: np.ndarray, actions: np.ndarray, trusted: bool, start: Start | None = None) -> None:
        start_args = self._start_args if start is None else _start_args(start)
        kernels.bound_advance(self.game)(self.game.rules, self._batch, indices, actions, start_args, trusted)

    def _step_with_opponent(self, actions: np.ndarray) -> None:
        self._running = False  # If the opponent fails, the boards are left between two moves.
        restarted = np.flatnonzero(self._slots["result"] != ONGOING)
        self._advance(self._every, actions, trusted=False)
        self._reset_opponent(restarted)
        self._reply()
        self._begin_games(restarted[self._slots["result"][restarted] != ONGOING], self._start)
        self._running = True

    def _begin_games(self, indices: np.ndarray, start: Start) -> None:
        self._steps[indices] = 0
        self._truncated[indices] = False
        for _ in range(common.MAX_RESTARTS):
            if len(indices) == 0:
                return
            self._slots["result"][indices] = 0
            self._advance(indices, indices, trusted=True, start=start)
            self._note_origin(indices, start.position)
            if self._opponent is not None:
                self._reset_opponent(indices)
                self._reply()
            indices = indices[self._slots["result"][indices] != ONGOING]
        raise common.no_move_for_agent()

    def _note_origin(self, indices: np.ndarray, position: Position) -> None:
        if position is not self._start.position or self._origins:
            self._batch.history[indices, : len(position.moves)] = position.moves
            origin = rewind(position, 0)
            self._origins.update({i: (int(self._slots["games"][i]), origin) for i in indices.tolist()})

    def _reset_opponent(self, indices: np.ndarray) -> None:
        if self._lineup is not None:
            for index in indices.tolist():
                self._lineup.begin(index, int(self._slots["game_seed"][index]))

    def _reply(self) -> None:
        slots = self._slots
        opponent = self._opponent
        while len(waiting := np.flatnonzero((slots["result"] == ONGOING) & (slots["to_move"] != slots["seat"]))):
            if self._lineup is None:
                assert isinstance(opponent, Bot)
                seeds = np.empty(len(waiting), np.int64)
                kernels.reply_seeds(slots, waiting, seeds)
                actions = opponent.act_on_states(self._states.take(waiting, axis=0), seeds, self._threads)
            else:
                actions = np.array([self._ask(self._lineup, i) for i in waiting.tolist()], np.int64)
                slots["result"][waiting[actions < 0]] = -1
                waiting = waiting[actions >= 0]
                actions = actions[actions >= 0]
            self._advance(waiting, actions, trusted=True)

    def _ask(self, lineup: Lineup, index: int) -> int:
        """Its action, or -1 if it resigns or forfeits."""
        try:
            return lineup.ask(index, self.position(index))
        except ResignedError:
            return -1

    def _report(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        count = self.num_envs
        game = self.game
        observations = np.empty((count, game.rows, game.columns, game.encoding.channels), np.int8)
        masks = np.empty((count, game.num_actions), np.int8)
        rewards = np.empty(count)
        terminated = np.empty(count, bool)
        to_move = np.empty(count, np.int64)
        illegal = np.empty(count, bool)
        kernels.bound_report(game)(
            game.rules,
            self._batch,
            self._opponent is None,
            observations,
            masks,
            kernels.Outcomes(rewards, terminated, to_move, illegal),
        )
        if self.render_mode == "human":
            self.render()
        info = self._info({"action_mask": masks, "to_move": to_move, "illegal": illegal}, self._all)
        return observations, rewards, terminated, self._truncated.copy(), info

    @staticmethod
    def _info(values: Info, present: np.ndarray) -> Info:
        """Gymnasium's form: `_key` says which boards have `key`."""
        return {**values, **{f"_{key}": present.copy() for key in values}}

    def _reset_within_step(
        self, last: np.ndarray, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, last_info: Info
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        ended = terminated | truncated
        indices = np.flatnonzero(ended)
        final_observations = np.full(self.num_envs, None, object)
        for i in indices:
            final_observations[i] = last[i]
        final_values = {key: last_info[key] for key in ("action_mask", "to_move", "illegal")}
        for values in final_values.values():
            values[~ended] = 0
        self._begin_games(indices, self._start)
        observations, _, _, _, info = self._report()
        info |= self._info({"final_obs": final_observations, "final_info": self._info(final_values, ended)}, ended)
        return observations, rewards, terminated, truncated, info


def batch_of(env: BoardVectorEnv) -> kernels.Batch:
    """The environment's live state, for the trainer, which moves bots itself and saves games in progress."""
    return env._batch


def opening_plies_on(env: BoardVectorEnv, index: int) -> int:
    """How many random plies began the game on this board."""
    return len(env._start.opening(int(env._slots["game_seed"][index])).moves)


def advance_unseen(env: BoardVectorEnv, indices: np.ndarray, actions: np.ndarray) -> None:
    """A step of these boards for the trainer, whose actions are legal, and which needs no observations."""
    env._advance(indices, actions, trusted=True)
