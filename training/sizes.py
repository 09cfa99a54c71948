"""How large a run is, and the defaults that are fitted to that.

Sizes come from the settings alone, never from a clock, so that a run is repeatable.
"""

import dataclasses
import math
from typing import NamedTuple

from ..agents.networks.kinds import KINDS
from ..agents.specs import seconds_a_move
from ..core.machine import core_count
from ..games.game import Game
from ..games.knowledge import alphabeta_spec
from .opponents import seconds_a_ply
from .replay import ply_type
from .settings import MAX_ENVS, MAX_REPLAY, MAX_WORKERS, Config

FIRST_SNAPSHOT = "first_snapshot"  # an opponent that no game makes too weak or too slow
_MAX_POLICY_REPLAY_BYTES = 500_000_000
_PLIES_A_WORKER = {"dqn": 1_000_000, "alphazero": 20_000}  # the fewest that a run has for each, by default
_USUAL_CELLS = 42  # at which a policy network's `plies_a_second` holds
_USUAL_SIMS = 16
_LEAST_ROUNDS = 200
_LEAST_GROUP = 64  # games
_ROUND_SECONDS = 2  # the most that opponents should be expected to take in a round
_SCORING_SHARE = 0.005  # of a run's time, for one opponent at one milestone


class Size(NamedTuple):
    steps: float
    seconds: float


def expected_size(game: Game, config: Config) -> Size:
    speed = 1 / (1 / _self_play_speed(game, config) + seconds_a_ply(game, config.opponent))
    steps = min(config.steps or math.inf, 60 * speed * (config.minutes or math.inf))
    return Size(steps, steps / speed)


def _self_play_speed(game: Game, config: Config) -> float:
    """Roughly, in plies a second, learning included."""
    kind = KINDS[config.network]
    if config.algorithm == "dqn":
        return copy_count(config) * kind.plies_a_second * game.knowledge.training_speed
    if config.network == "pattern":  # Each simulation costs what a DQN's ply does.
        return copy_count(config) * kind.plies_a_second * game.knowledge.training_speed / (1 + (config.sims or 0))
    if kind.is_users:
        kind = KINDS["resnet"]
    cost = max(1, game.squares.size / _USUAL_CELLS) * (config.sims or _USUAL_SIMS) / _USUAL_SIMS
    return config.workers * kind.plies_a_second / 2 / cost


def copy_count(config: Config) -> int:
    """How many copies of a network learn side by side. Learning is under half of the work, and a copy takes memory."""
    return (config.workers + 1) // 2 if config.network == "pattern" else 1


def group_count(config: Config) -> int:
    """How many groups of games are played side by side."""
    if config.algorithm == "alphazero":
        return config.workers
    if config.network == "pattern":  # In a small group, Python's part of a ply would outweigh the kernels'.
        return max(copy_count(config), min(config.workers, config.envs // _LEAST_GROUP))
    return 1


def batches_a_round(config: Config) -> int:
    return math.ceil(config.reuse * config.envs * config.round_length / config.batch_size)


def replay_capacity(config: Config) -> int:
    return config.buffer or config.envs * config.round_length * config.replay_rounds


def most_replay(game: Game, config: Config) -> int:
    """The plies that a replay buffer may hold. AlphaZero's are larger, since each has a policy."""
    if config.algorithm == "alphazero":
        return min(MAX_REPLAY, _MAX_POLICY_REPLAY_BYTES // ply_type(game.encoding.words, game.most_legal).itemsize)
    return MAX_REPLAY


def fitted_workers(game: Game, config: Config) -> int:
    """One for each core. A short run has too few rounds for many copies to pay, so it gets fewer."""
    cores = min(core_count(), MAX_WORKERS)
    steps = expected_size(game, dataclasses.replace(config, workers=cores)).steps
    return min(cores, max(2, int(steps) // _PLIES_A_WORKER[config.algorithm]))


def fitted_envs(game: Game, config: Config) -> int:
    """`config.envs` for each share. A short run needs many rounds more than full ones, as does one with slow bots."""
    shares = config.workers if config.algorithm == "alphazero" else copy_count(config)
    usual = min(config.envs * shares, MAX_ENVS)
    for_budget = max(16, int(expected_size(game, config).steps) // (_LEAST_ROUNDS * config.round_length))
    for_opponents = _ROUND_SECONDS / max(1e-9, config.round_length * seconds_a_ply(game, config.opponent))
    for_replay = (config.buffer or most_replay(game, config) // config.replay_rounds) // config.round_length
    return max(len(config.opponent), min(usual, for_budget, int(for_opponents), for_replay))


def milestone_count(game: Game, config: Config) -> int:
    """By default, about one in twelve seconds. Off bitboards, scoring takes longer, so there are half as many."""
    apart = 12 if game.definition is None else 24
    return config.milestones or max(4, min(20, round(expected_size(game, config).seconds / apart)))


def yardstick(game: Game) -> str:
    """The alpha-beta that a run is scored against: four turns, or two where four would slow the run."""
    knowledge = game.knowledge
    return knowledge.yardstick or alphabeta_spec(game, 4 if knowledge.is_narrow else 2)


class Scoring(NamedTuple):
    """The pairs of games that a milestone plays."""

    by_opponent: dict[str, int]
    against_best: int


def scoring_pairs(game: Game, config: Config) -> Scoring:
    """Games cost training time, so a short run or a slow network gets fewer, and a very long run gets more."""
    seconds = round(expected_size(game, config).seconds)
    is_quick = config.network == "pattern" and game.definition is None
    most = 100 if is_quick else 32
    usual = max(16, int(game.knowledge.training_speed * min(most, seconds)))
    asked = (config.score_games + 1) // 2 if config.score_games else 0
    by_opponent = dict.fromkeys(config.score_against or ("random", yardstick(game)), asked or usual)
    if game.definition is not None and not asked:
        for spec in by_opponent:
            seconds_a_pair = seconds_a_move(game, spec) * game.knowledge.game_length / 2 + 1e-9
            by_opponent[spec] = min(usual, max(2, int(_SCORING_SHARE * seconds / seconds_a_pair)))
    if game.definition is not None and not config.score_against:
        by_opponent[FIRST_SNAPSHOT] = asked or usual
    against_best = max(3 * usual, seconds // 2) if game.definition is None else max(3 * usual // 2, seconds // 8)
    return Scoring(by_opponent, max(asked, min(2000, against_best)))
