"""AlphaZero: self-play in which every move comes from a search, and the targets that the search gives.

`loop.py` has the update, and `agents/search/gumbel.py` the search. The pattern network has no policy of its own. Its
values for the afterstates guide the search, and it learns the search's values alone.
"""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..agents.networks.network import Head, Network, Tensors
from ..agents.networks.players import policy_and_value_of
from ..agents.networks.storage import prefixed, section
from ..agents.search.forest import MOST_CONSIDERED, Forest
from ..core.kernels.bits import derive_seed
from ..core.threads import Team, TimeCapError, check_time_cap
from ..evaluation.parallel.pools import Pool, Roster
from ..games.state import ONGOING
from .boards import Boards, fill, group_configs, joined_state, restore_groups, stacked
from .hooks import Hooks, Rewards, margin_rewards
from .learners.learner import usable_device, using_device
from .loop import Played, Round
from .opponents import Opponents
from .replay import Replay, lambda_returns, make_plies, ply_type
from .settings import Config
from .sizes import replay_capacity

_SHARPNESS = 100  # the logits that a unit of Q is worth, where a network's policy is made from its values


class Step(NamedTuple):
    """One ply in every game; stacked, a round's plies as (plies, games). Values are from the mover's side."""

    states: np.ndarray
    policies: np.ndarray  # the search's, with a place for each legal action
    values: np.ndarray  # the search's, of the position
    actions: np.ndarray
    chosen: np.ndarray  # the search's value of the action that it picked
    searched: np.ndarray  # whether that action was played, and not an opponent's
    explored: np.ndarray  # whether the action played was not the policy's best
    after: np.ndarray
    played: np.ndarray  # From here on, it is an `Outcome`.
    waiting: np.ndarray
    results: np.ndarray
    ended: np.ndarray
    signs: np.ndarray
    lengths: np.ndarray


class PlayedShare(NamedTuple):
    steps: Step
    boards: Boards  # as they stand afterwards, since another machine plays on a copy


@dataclass
class Share:
    """All that one round of some games depends on, so it comes out the same on any thread or machine."""

    boards: Boards
    network: Network
    config: Config
    seed: int
    opponents: Opponents | None = None

    def self_play(self) -> PlayedShare:
        network = self.network.copy()  # A module may keep state.
        generator = np.random.default_rng(self.seed % 2**63)
        if self.opponents is not None:
            self.opponents.begin_round()
        steps = [self._search_and_play(network, generator) for _ in range(self.config.round_length)]
        return PlayedShare(stacked(steps), self.boards)

    def _search_and_play(self, network: Network, generator: np.random.Generator) -> Step:
        game = network.game
        sims = self.config.sims or 1
        scale = self.config.margin_scale
        states = self.boards.states.copy()
        gumbel_noise = -np.log(generator.standard_exponential((len(states), game.most_legal), np.float32) + 1e-30)
        payoff = functools.partial(margin_rewards, game, scale) if scale else None
        forest = Forest(game, states, policy_and_value_of(network, _SHARPNESS), gumbel_noise, payoff)
        found = forest.search(sims, considered=min(MOST_CONSIDERED, max(2, sims // 2)))

        actions = found.chosen
        outcome = self.boards.play(actions, self.opponents)
        after = self.boards.states.copy()
        self.boards.restart_finished()
        rows = np.arange(len(states))
        return Step(
            states=states,
            policies=found.policies.astype(np.float16),
            values=np.einsum("ij,ij->i", found.policies, found.values),
            actions=actions,
            chosen=found.values[rows, found.places],
            searched=outcome.played & (actions == found.chosen),
            explored=actions != found.actions[rows, found.policies.argmax(axis=1)],
            after=after,
            **outcome._asdict(),
        )


class AlphaZero:
    plays = True

    def __init__(
        self,
        network: Network,
        config: Config,
        opponents: Opponents,
        hooks: Hooks,
        device: str = "cpu",
        pool: Pool | None = None,
    ) -> None:
        """With a `pool`, self-play runs on its workers, and they use `device` if they have it."""
        self._network = network
        self._config = config
        self._opponents = opponents
        self._device = device
        self._pool = pool
        self._boards = [Boards(network.game, group) for group in group_configs(config, opponents.group_sizes)]
        self._rewards = Rewards(network.game, config, hooks.reward)
        self._places = network.game.most_legal if network.head is Head.POLICY else 0  # of a ply's stored policy

    def make_replay(self) -> Replay:
        return Replay(replay_capacity(self._config), ply_type(self._network.game.encoding.words, self._places))

    def collect(self, this_round: Round) -> Played:
        frozen, seed, _, steps_left, team = this_round
        shares = [
            Share(boards, frozen.acting, self._config, derive_seed(seed, number))
            for number, boards in enumerate(self._boards)
        ]
        if not self._opponents.are_none:
            shares[0].opponents = self._opponents
        done = self._play_shares(shares, team)
        self._boards = [share.boards for share in done]
        by_field = zip(*(share.steps for share in done), strict=True)
        steps = Step(*(np.concatenate(parts, axis=1) for parts in by_field))

        plies = make_plies(steps.states, steps.actions, self.targets(steps), self._places)
        if self._places:
            plies["policy"] = steps.policies
        plies = plies.ravel().compress(steps.played.ravel())
        explored = float(steps.explored[steps.played].sum() / max(1, len(plies)))
        plies = plies[:steps_left]
        return Played(plies, len(plies), steps.lengths[steps.ended], explored, {})

    def targets(self, steps: Step) -> np.ndarray:
        """For each position's value: the search's own, mixed with how the game went on."""
        paid_on = steps.states, steps.actions, steps.after, steps.played, steps.results, steps.ended, steps.signs
        rewards = np.stack([self._rewards.paid(*ply) for ply in zip(*paid_on, strict=True)])
        returns = lambda_returns(
            best=steps.values,
            chosen=steps.chosen,
            on_policy=steps.searched,
            rewards=rewards,
            ended=steps.ended,
            signs=steps.signs,
            trace=self._config.trace,
            discount=self._config.discount,
            bonuses=self._rewards.bonuses(rewards, steps.ended, steps.waiting, steps.signs),
        )
        return returns.values

    def state(self) -> Tensors:
        games = joined_state(self._boards) | self._rewards.state()
        return prefixed("actor", games) | prefixed("opponents", self._opponents.state())

    def restore(self, state: Tensors) -> None:
        games = section(state, "actor")
        restore_groups(self._boards, self._opponents.group_sizes, games)
        if (games["result"] != ONGOING).any():
            raise ValueError("a game is over")
        fill(self._rewards.state(), games)
        self._opponents.restore(section(state, "opponents"), self._network.with_tensors)

    def warm_up_pool(self, team: Team) -> None:
        """Have the pool's workers import and compile, before the run's clock starts."""
        brief = dataclasses.replace(self._config, envs=2, round_length=2, sims=2)
        share = Share(Boards(self._network.game, brief), self._network, brief, seed=0)
        self._play_shares([share] * self._config.workers, team)

    def _play_shares(self, shares: Sequence[Share], team: Team) -> list[PlayedShare]:
        """On this machine's threads, or on the pool. A share that has opponents stays on the caller's thread."""
        pool = self._pool
        done: dict[int, PlayedShare] = {}

        def play_here(numbers: list[int]) -> None:
            if numbers:
                done.update(zip(numbers, team.each([shares[number].self_play for number in numbers]), strict=True))

        tickets = {
            number: pool.submit(_play_on_worker, [(_moved(share, "cpu"), self._device)])
            for number, share in enumerate(shares)
            if pool is not None and share.opponents is None
        }
        play_here([number for number in range(len(shares)) if number not in tickets])
        while pool is not None and tickets:
            ready = pool.ready(list(tickets.values()))
            for number in [number for number, ticket in tickets.items() if ticket in ready]:
                (done[number],) = pool.result(tickets.pop(number)).unpacked()
            if _is_given_up(pool):
                play_here(list(tickets))
                break
        return [done[number] for number in range(len(shares))]


def _moved(share: Share, device: str) -> Share:
    """The pattern network acts on the CPU, wherever it learns."""
    network: Any = share.network.copy()
    if network.head is Head.POLICY:
        network.module.to(device)
    return dataclasses.replace(share, network=network)


def _play_on_worker(task: tuple[Share, str], roster: Roster) -> PlayedShare:
    share, wanted = task
    device = usable_device(wanted)
    with using_device(share.network, device, None):
        return _moved(share, device).self_play()


def _is_given_up(pool: Pool) -> bool:
    """A run that must stop does not wait for a cluster that has no workers."""
    try:
        check_time_cap()
    except TimeCapError:
        return not pool.has_workers()
    return False
