"""Learning from stored games: playing them back, and the targets that their plies get. The network plays no move.

It serves either algorithm, since the network's head settles the targets. `stored_games.py` reads the files.
"""

import logging
from typing import Any, NamedTuple

import numpy as np

from ..agents.networks.network import Head, LegalValues, Network, Tensors
from ..agents.networks.storage import prefixed, section
from ..core.kernels.bits import derive_seed
from ..evaluation.stored_games import label_values
from ..games.game import Game
from ..games.histories import Histories
from ..games.kernels import play_all
from ..games.state import ONGOING
from .boards import fill, stacked
from .hooks import Hooks, Rewards
from .loop import Played, Round
from .replay import Replay, lambda_returns, make_plies, ply_type
from .settings import Config
from .sizes import replay_capacity

_POLICY_TEMPERATURE = 0.03  # of the softmax that turns labels into a policy


class Step(NamedTuple):
    """One ply on every board; stacked, a round's plies as (plies, boards). Results are from the mover's side."""

    states: np.ndarray
    actions: np.ndarray
    after: np.ndarray
    signs: np.ndarray  # +1 where the mover goes again, and -1 where the turn changes
    is_last: np.ndarray  # of the plies that the file gives for its game
    ended: np.ndarray  # whether the game has a result there, which is the one that its file was read with
    is_over: np.ndarray  # by the rules
    is_counted: np.ndarray  # whether the rules give that same result, so that the board's margin holds too
    results: np.ndarray  # 0 until the game ends
    lengths: np.ndarray  # of each game so far
    places: np.ndarray  # of the ply, among those of all the games


class Playback:
    """Stored games played back on a run's boards, side by side. They come in a new random order on each pass."""

    def __init__(self, game: Game, games: Histories, config: Config) -> None:
        self._game = game
        self._games = games
        self._seed = derive_seed(config.seed, -1)
        self._drawn = np.zeros(1, np.int64)  # games, over all passes
        self._ordered_pass = -1
        self._order = np.empty(0, np.int64)  # of the games in that pass
        self._numbers = self._draw(config.envs)
        # The first games are joined part-way, or games of one length would keep in step.
        self._plies = np.random.default_rng(self._seed % 2**63).integers(games.lengths[self._numbers])
        self._set_up()

    @property
    def passes(self) -> float:
        return float(self._drawn[0] / len(self._games.starts))

    def step(self) -> Step:
        games = self._games
        states = self._states.copy()
        stated = games.results[self._numbers] * (1 - 2 * self._seats)
        places = games.bounds[self._numbers] + self._plies
        actions, outcomes, signs = self._play(slice(None), places)
        is_last = places + 1 == games.bounds[self._numbers + 1]
        is_over = outcomes != ONGOING
        ended = is_last & ~np.isnan(stated)
        step = Step(
            states=states,
            actions=actions,
            after=self._states.copy(),
            signs=signs,
            is_last=is_last,
            ended=ended,
            is_over=is_over,
            is_counted=is_over & (signs * outcomes == stated),
            results=np.where(ended, stated, 0.0),
            lengths=self._plies + 1,
            places=places,
        )
        self._plies = np.where(is_last, 0, step.lengths)
        self._numbers[is_last] = self._draw(int(is_last.sum()))
        self._states[is_last], self._seats[is_last] = self._origins(self._numbers[is_last])
        return step

    def _play(self, boards: slice | np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states = self._states[boards]
        actions = self._games.actions[places].astype(np.int64)
        outcomes, signs = np.empty((2, len(actions)), np.int64)
        play_all(self._game.rules, states, actions, outcomes, signs)
        self._states[boards] = states
        self._seats[boards] ^= signs < 0
        return actions, outcomes, signs

    def _origins(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state that each of these games starts from, and who is to move there."""
        origins = self._games.origins[self._games.starts[numbers]]
        return origins[:, :-1].copy(), origins[:, -1].copy()

    def _set_up(self) -> None:
        """Bring each board to its ply."""
        self._states, self._seats = self._origins(self._numbers)
        for ply in range(self._plies.max()):
            behind = np.flatnonzero(self._plies > ply)
            self._play(behind, self._games.bounds[self._numbers[behind]] + ply)

    def _draw(self, count: int) -> np.ndarray:
        """The numbers of the next games."""
        total = len(self._games.starts)
        passes, places = np.divmod(self._drawn[0] + np.arange(count), total)
        self._drawn += count
        for number in np.unique(passes).tolist():
            if number != self._ordered_pass:
                self._order = np.random.default_rng(derive_seed(self._seed, number) % 2**63).permutation(total)
                self._ordered_pass = number
            places[passes == number] = self._order[places[passes == number]]
        return places

    def state(self) -> Tensors:
        return {"drawn": self._drawn, "games": self._numbers, "plies": self._plies}

    def restore(self, state: Tensors) -> None:
        fill(self.state(), state)
        if ((self._plies < 0) | (self._plies >= self._games.lengths[self._numbers]) | (self._numbers < 0)).any():
            raise ValueError("a board is not within its game")
        self._set_up()


class _Opinion(NamedTuple):
    """What a network makes of some plies, for the mover."""

    chosen: np.ndarray  # its Q for the action played
    rivals: np.ndarray  # its best other action
    rival_values: np.ndarray  # that one's Q, which is -inf if there is no other


class Targeted(NamedTuple):
    plies: np.ndarray  # with their targets
    explored: float  # the share of the stored moves that were not the network's best


class FromGames:
    plays = False

    def __init__(self, network: Network, config: Config, games: Histories, hooks: Hooks) -> None:
        self._game = network.game
        self._head = network.head
        self._config = config
        self._labels = games.labels
        self._places = self._game.most_legal if self._head is Head.POLICY else 0  # of a ply's policy
        self._playback = Playback(self._game, games, config)
        self._rewards = Rewards(self._game, config, hooks.reward)
        if self._labels is not None and hooks.reward is not None:
            logging.getLogger("plyground").warning("The reward hook does not change the plies that have labels.")

    def make_replay(self) -> Replay:
        """A stored ply may bring others with it, for moves that were not played."""
        each = 2 if self._config.imitation else 1
        if self._labels is not None and self._head is not Head.POLICY:
            each = 3
        return Replay(each * replay_capacity(self._config), ply_type(self._game.encoding.words, self._places))

    def collect(self, this_round: Round) -> Played:
        frozen, seed, _, steps_left, _ = this_round
        steps = stacked([self._playback.step() for _ in range(self._config.round_length)])
        plies, explored = self.targets(frozen.acting, steps, seed)
        return Played(
            plies=plies,
            steps=steps.actions.size if steps_left is None else min(steps.actions.size, steps_left),
            game_lengths=steps.lengths[steps.is_last],
            explored=explored,
            curves={"passes": self._playback.passes},
        )

    def targets(self, network: Network, steps: Step, seed: int) -> Targeted:
        """Without labels, a target is the lambda-return along the game, so it is the value between its players."""
        config = self._config
        states = _flat(steps.states)
        actions = _flat(steps.actions)
        opinion = _opinion(network, states, actions)
        everywhere = np.ones_like(steps.ended)
        paid_on = steps.states, steps.actions, steps.after, everywhere, steps.results, steps.ended, steps.signs
        rewards = np.stack([self._rewards.paid(*ply) for ply in zip(*paid_on, steps.is_counted, strict=True)])
        # Where a game breaks off with no result, the estimate stands for the rest of it.
        estimates, is_known = _estimates(network, steps, opinion)
        chosen = np.where(steps.ended, rewards, estimates)
        returns = lambda_returns(
            best=chosen,
            chosen=chosen,
            on_policy=everywhere,
            rewards=chosen,
            ended=steps.is_last,
            signs=steps.signs,
            trace=config.trace,
            discount=config.discount,
            bonuses=self._rewards.bonuses(rewards, steps.is_last, ~everywhere, steps.signs),
        )
        targets = returns.actions if self._head is Head.ACTION_VALUES else returns.values
        plies = make_plies(states, actions, _flat(targets), self._places)
        if self._head is Head.POLICY:
            legal = self._game.inspect(states)
            plies["policy"] = (legal.actions == actions[:, None]) & (np.arange(self._places) < legal.counts[:, None])

        places = _flat(steps.places)
        is_labelled = np.zeros(len(states), bool) if self._labels is None else self._labels.firsts[places] >= 0
        by_result = _flat(is_known) & ~is_labelled
        parts = [plies[by_result]]
        if config.imitation and self._head is not Head.POLICY:
            # The best move that was not played is pushed down to this bound, wherever it is above it.
            bounds = _flat(chosen) - config.imitation
            rows = by_result & (opinion.rival_values > bounds)
            parts.append(self._moves_worth(states[rows], opinion.rivals[rows], bounds[rows].clip(-1, 1)))
        if self._labels is not None and is_labelled.any():
            labels = label_values(
                self._game, self._labels, states[is_labelled], places[is_labelled], config.margin_scale
            )
            parts += self._from_labels(plies[is_labelled], labels, opinion.rivals[is_labelled], seed)
        return Targeted(np.concatenate(parts), float((opinion.rival_values > opinion.chosen).mean()))

    def _from_labels(self, plies: np.ndarray, labels: LegalValues, rivals: np.ndarray, seed: int) -> list[np.ndarray]:
        """The plies, with targets from their labels.

        A DQN learns two more moves: its own best one, which it may rate too high, and any one, which it may rate too
        low.
        """
        values = labels.padded()
        rows = np.arange(len(plies))

        def label_of(actions: np.ndarray) -> np.ndarray:
            return np.asarray(values[rows, (labels.actions[:, : values.shape[1]] == actions[:, None]).argmax(axis=1)])

        plies["target"] = label_of(plies["action"]) if self._head is Head.ACTION_VALUES else labels.best()
        if self._head is Head.POLICY:
            weights = np.exp((values - labels.best()[:, None]) / _POLICY_TEMPERATURE)
            plies["policy"] = 0
            plies["policy"][:, : values.shape[1]] = weights / weights.sum(axis=1, keepdims=True)
            return [plies]
        drawn = labels.actions[rows, np.random.default_rng(seed % 2**63).integers(labels.counts)]
        return [plies, *(self._moves_worth(plies["state"], moves, label_of(moves)) for moves in (rivals, drawn))]

    def _moves_worth(self, states: np.ndarray, actions: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Plies that teach those moves' values: to a network of positions, by the positions that they lead to."""
        plies = make_plies(states, actions, values)
        if self._head is Head.ACTION_VALUES:
            return plies
        after = states.copy()
        outcomes, signs = np.empty((2, len(states)), np.int64)
        play_all(self._game.rules, after, actions.astype(np.int64), outcomes, signs)
        plies["state"] = after
        plies["target"] = signs * plies["target"]
        return plies[outcomes == ONGOING]

    def state(self) -> Tensors:
        return prefixed("playback", self._playback.state()) | prefixed("rewards", self._rewards.state())

    def restore(self, state: Tensors) -> None:
        self._playback.restore(section(state, "playback"))
        fill(self._rewards.state(), section(state, "rewards"))


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *values.shape[2:])


def _opinion(network: Network, states: np.ndarray, actions: np.ndarray) -> _Opinion:
    q = network.legal_values(states)
    values = q.padded()
    others = np.where(q.actions[:, : values.shape[1]] == actions[:, None], -np.inf, values)
    rows = np.arange(len(states))
    places = others.argmax(axis=1)
    return _Opinion(q.at(actions), q.actions[rows, places].astype(np.int64), others[rows, places])


def _estimates(network: Any, steps: Step, opinion: _Opinion) -> tuple[np.ndarray, np.ndarray]:
    """What each move is worth, and whether that is known.

    A policy only ranks moves, so such a network values the position after the move. A network takes a finished board
    at its word, so where the file gives no result, the last move is worth what the move before it led to.
    """
    values = opinion.chosen.reshape(steps.signs.shape).copy()
    if network.head is Head.POLICY:
        values = steps.signs * network.policy_and_value(_flat(steps.after))[1].reshape(steps.signs.shape)
    is_open = steps.is_over & ~steps.ended
    follows_on = np.zeros_like(is_open)
    follows_on[1:] = ~steps.is_last[:-1]
    values[1:] = np.where(is_open[1:], steps.signs[:-1] * values[:-1], values[1:])
    return values, follows_on | ~is_open
