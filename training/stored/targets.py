"""Targets from stored plies: how each game went on, and that its moves were the ones to play, or else their labels."""

from typing import Any, NamedTuple

import numpy as np

from ...agents.networks.afterstates import LegalValues
from ...agents.networks.network import Network, has_policy
from ...games.histories import Labels
from ...games.kernels import play_all
from ...games.state import ONGOING
from ..replay import ply_type
from ..returns import lambda_returns
from ..rewards import Rewards
from ..settings import Config
from .labels import label_values
from .playback import Step

_POLICY_TEMPERATURE = 0.03  # of the softmax that turns labels into a policy


class Lesson(NamedTuple):
    plies: np.ndarray  # for the replay buffer
    explored: float  # the share of the stored moves that were not the network's best


class _View(NamedTuple):
    """What a network makes of some plies, for the mover."""

    chosen: np.ndarray  # its Q for the action played
    rivals: np.ndarray  # its best other action
    rival_values: np.ndarray  # that one's Q, which is -inf if there is no other


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *values.shape[2:])


def _view(network: Network, states: np.ndarray, actions: np.ndarray) -> _View:
    found, rows = network.legal_values(states), np.arange(len(states))
    values = found.padded()
    others = np.where(found.actions[:, : values.shape[1]] == actions[:, None], -np.inf, values)
    places = others.argmax(axis=1)
    return _View(found.at(actions), found.actions[rows, places].astype(np.int64), others[rows, places])


def most_plies(network: Network, config: Config, labels: Labels | None) -> int:
    """How many one stored ply may bring to the replay buffer: itself, and moves that were not played."""
    if labels is not None and not has_policy(network):
        return 3
    return 2 if config.imitation else 1


def lesson_of(
    network: Network, config: Config, steps: Step, pay: Rewards, labels: Labels | None = None, seed: int = 0
) -> Lesson:
    """Without labels, a value's target is the lambda-return along the game, so it is the value between its players."""
    game, states, actions = network.game, _flat(steps.states), _flat(steps.actions)
    view, everywhere = _view(network, states, actions), np.ones_like(steps.ended)
    paid_on = steps.states, steps.actions, steps.after, everywhere, steps.results, steps.ended, steps.signs
    rewards = np.stack([pay.paid(*ply) for ply in zip(*paid_on, steps.is_counted, strict=True)])
    bonuses = pay.bonuses(rewards, steps.is_last, ~everywhere, steps.signs)
    # Where a game breaks off with no result, the estimate stands for the rest of it.
    estimates, is_known = _estimates(network, steps, view)
    chosen = np.where(steps.ended, rewards, estimates)
    targets = lambda_returns(
        chosen, chosen, everywhere, chosen, steps.is_last, steps.signs, config.trace, config.discount, bonuses
    )

    plies = np.empty(len(states), ply_type(game.layout.words, game.most_legal * has_policy(network)))
    plies["state"], plies["action"] = states, actions
    plies["target"] = _flat(targets.actions if _has_q(network) else targets.values)
    if has_policy(network):
        legal, facts = game.survey(states)
        plies["policy"] = (legal == actions[:, None]) & (np.arange(game.most_legal) < facts[:, :1])
    places = _flat(steps.places)
    is_labelled = np.zeros(len(states), bool) if labels is None else labels.firsts[places] >= 0
    by_result = _flat(is_known) & ~is_labelled
    parts = [plies[by_result]]
    if config.imitation and not has_policy(network):
        # The best move that was not played is pushed down to this bound, wherever it is above it.
        bounds = _flat(chosen) - config.imitation
        rows = by_result & (view.rival_values > bounds)
        parts.append(_moves_worth(network, states[rows], view.rivals[rows], bounds[rows].clip(-1, 1)))
    if labels is not None and is_labelled.any():
        values = label_values(game, labels, states[is_labelled], places[is_labelled], config.margin_scale)
        parts += _from_labels(network, plies[is_labelled], values, view.rivals[is_labelled], seed)
    return Lesson(np.concatenate(parts), float((view.rival_values > view.chosen).mean()))


def _has_q(network: Network) -> bool:
    """Whether it learns each action's value, and not each position's."""
    return network.rates_actions and not has_policy(network)


def _estimates(network: Any, steps: Step, view: _View) -> tuple[np.ndarray, np.ndarray]:
    """What each move is worth, and whether that is known.

    A policy only ranks moves, so such a network values the position after the move. A network takes a finished board
    at its word, so where the file gives no result, the last move is worth what the move before it led to.
    """
    values = view.chosen.reshape(steps.signs.shape).copy()
    if has_policy(network):
        values = steps.signs * network.policy_and_value(_flat(steps.after))[1].reshape(steps.signs.shape)
    is_open = steps.is_over & ~steps.ended
    follows_on = np.zeros_like(is_open)
    follows_on[1:] = ~steps.is_last[:-1]
    values[1:] = np.where(is_open[1:], steps.signs[:-1] * values[:-1], values[1:])
    return values, follows_on | ~is_open


def _from_labels(
    network: Network, plies: np.ndarray, labels: LegalValues, rivals: np.ndarray, seed: int
) -> list[np.ndarray]:
    """The plies, with targets from their labels.

    A DQN learns two more moves: its own best one, which it may rate too high, and any one, which it may rate too low.
    """
    values, rows = labels.padded(), np.arange(len(plies))

    def label_of(actions: np.ndarray) -> np.ndarray:
        return np.asarray(values[rows, (labels.actions[:, : values.shape[1]] == actions[:, None]).argmax(axis=1)])

    plies["target"] = label_of(plies["action"]) if _has_q(network) else labels.best()
    if has_policy(network):
        weights = np.exp((values - labels.best()[:, None]) / _POLICY_TEMPERATURE)
        plies["policy"] = 0
        plies["policy"][:, : values.shape[1]] = weights / weights.sum(axis=1, keepdims=True)
        return [plies]
    drawn = labels.actions[rows, np.random.default_rng(seed % 2**63).integers(labels.counts)]
    return [plies, *(_moves_worth(network, plies["state"], moves, label_of(moves)) for moves in (rivals, drawn))]


def _moves_worth(network: Network, states: np.ndarray, actions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Plies that teach those moves' values: to a network of positions, by the positions that they lead to."""
    game = network.game
    plies = np.empty(len(states), ply_type(game.layout.words))
    plies["state"], plies["action"], plies["target"] = states, actions, values
    if _has_q(network):
        return plies
    after = states.copy()
    outcomes, signs = np.empty((2, len(states)), np.int64)
    play_all(game.rules, after, actions.astype(np.int64), outcomes, signs)
    plies["state"], plies["target"] = after, signs * plies["target"]
    return plies[outcomes == ONGOING]
