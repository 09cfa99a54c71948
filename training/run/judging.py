"""Judging a run's snapshots: their scores against fixed opponents, their rating, and which is the best.

For its rating, each snapshot plays fixed references, and the matches are fitted together. The anchor is the first
snapshot, or the network that the run started from, and its rating is 0. A match against a much weaker player says
little, so a snapshot that clearly beats the latest reference becomes the next one.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...agents.builders import RUNS_PROGRAMS
from ...agents.networks.network import Network, Tensors
from ...agents.networks.players import NetworkPlayer
from ...agents.networks.storage import section
from ...agents.player import Bot
from ...agents.specs import load_one_of, parse_spec
from ...core.errors import PlygroundError, quote
from ...core.kernels.bits import derive_seed
from ...core.threads import ALONE, Team
from ...envs.vector import BoardVectorEnv, batch_of
from ...evaluation.statistics import effective_games, fit_lead, score_interval
from ...games.batches import Turns, play_out
from ...games.game import Game
from ..settings import Config
from ..sizes import FIRST_SNAPSHOT, scoring_pairs


def pair_scores(player: Bot, opponent: Bot, pairs: int, opening_plies: int, seed: int, threads: int = 1) -> np.ndarray:
    """The player's mean score on each random opening, played once from each seat."""
    env = BoardVectorEnv(player.game, pairs, opponent=None, opening_plies=opening_plies)
    env.reset(seed=seed % 2**63)
    generator = np.random.default_rng(seed % 2**63)

    def choose(bots: tuple[Bot, Bot], turns: Turns) -> np.ndarray:
        seeds = generator.integers(-(2**63), 2**63, size=len(turns.games))
        actions = np.empty_like(turns.games)
        for side in np.unique(turns.sides).tolist():
            due = np.flatnonzero(turns.sides == side)
            actions[due] = bots[side].act_on_states(turns.states[due], seeds[due], min(threads, 1 + len(due) // 32))
        return actions

    first, second = (
        play_out(player.game, batch_of(env).states, functools.partial(choose, bots))
        for bots in ((player, opponent), (opponent, player))
    )
    return (2 + first - second) / 4


PROMOTION_SCORE = 0.75  # against the latest reference
_RECENT = 50  # snapshots in a fit, besides the references. Older ones would slow it, and hardly move it.


class Rating(NamedTuple):
    elo: float
    low: float  # of its 95% interval
    high: float


ANCHOR = Rating(0.0, 0.0, 0.0)


class Match(NamedTuple):
    """Between two of a run's networks, each known by its steps."""

    player: int
    opponent: int
    score: float
    games: int
    effective_games: float

    @classmethod
    def of(cls, player: int, opponent: int, pair_scores: np.ndarray) -> "Match":
        return cls(player, opponent, float(pair_scores.mean()), 2 * len(pair_scores), effective_games(pair_scores))


def rating_of(player: int, references: list[int], matches: list[Match]) -> Rating:
    """Above the first of the references."""
    recent = sorted({match.player for match in matches})[-_RECENT:]
    among = {*references, *recent}
    fitted = [match for match in matches if len({match.player, match.opponent} & among) == 2]
    players = sorted({steps for match in fitted for steps in (match.player, match.opponent)})
    scores, games, effective = np.zeros((3, len(players), len(players)))
    for match in fitted:
        a = players.index(match.player)
        b = players.index(match.opponent)
        scores[a, b] = match.score
        scores[b, a] = 1 - match.score
        games[a, b] = games[b, a] = match.games
        effective[a, b] = effective[b, a] = match.effective_games
    return Rating(*fit_lead(scores, games, effective, players.index(player), players.index(references[0])))


def can_score_against(spec: str) -> bool:
    """Scoring plays all its games at once, which only a built-in bot can do."""
    return parse_spec(spec).name not in (*RUNS_PROGRAMS, "human")


Intervals = dict[str, dict[str, tuple[float, float]]]  # of the milestones' scores, by their steps and their opponents


class Best(NamedTuple):
    network: Network
    steps: int


class Judge:
    def __init__(self, game: Game, config: Config, user_network: Any, team: Team = ALONE) -> None:
        self._game = game
        self._config = config
        self._team = team
        if refused := [spec for spec in config.score_against or () if not can_score_against(spec)]:
            raise PlygroundError(f"score_against takes built-in bots and checkpoints, not {quote(refused[0])}")
        self._pairs, self._challenge_pairs = scoring_pairs(game, config)
        specs = config.score_against or [spec for spec in self._pairs if spec != FIRST_SNAPSHOT]
        self.opponents = {spec: load_one_of(spec, game, user_network) for spec in specs}
        self._first: int | None = None  # Networks are known by their steps, and the one that a run starts from has 0.
        self._references: list[int] = []  # the anchor of the rating, and then each stronger one
        self._matches: list[Match] = []
        self.intervals: Intervals = {}
        self._kept: dict[int, Network] = {}  # those that later snapshots will play

    @property
    def names(self) -> list[str]:
        return list(self._pairs)

    def scores(self, snapshot: Network, steps: int) -> dict[str, float]:
        bots = dict(self.opponents)
        if FIRST_SNAPSHOT in self._pairs:
            if self._first is None:
                self._first = steps
                self._kept[steps] = snapshot
            bots[FIRST_SNAPSHOT] = NetworkPlayer(self._kept[self._first], FIRST_SNAPSHOT)
        player = NetworkPlayer(snapshot, "snapshot")
        plies = self._game.opening_plies
        seed = self._seed(steps)
        pairs = {
            spec: pair_scores(player, bot, self._pairs[spec], plies, seed, self._team.threads)
            for spec, bot in bots.items()
        }
        self.intervals[str(steps)] = {spec: score_interval(scores) for spec, scores in pairs.items()}
        return {spec: float(scores.mean()) for spec, scores in pairs.items()}

    def challenge(self, snapshot: Network, steps: int, best: Best) -> Best:
        """The new best. Later weights are usually better, so only a clear loss counts."""
        if not best.steps and not self._config.init:
            return Best(snapshot, steps)
        pairs = self._play(snapshot, best.network, self._challenge_pairs, self._seed(steps))
        if best.steps not in self._opposed():  # `rate` plays a reference for longer.
            self._matches.append(Match.of(steps, best.steps, pairs))
        return best if score_interval(pairs)[1] < 0.5 else Best(snapshot, steps)

    def anchor(self, network: Network, steps: int) -> None:
        """Make this the network that ratings count from."""
        self._references = [steps]
        self._kept[steps] = network

    def rate(self, snapshot: Network, steps: int) -> Rating:
        if not self._references:
            self.anchor(snapshot, steps)
        if steps == self._references[0]:
            return ANCHOR
        for reference in self._opposed():
            seed = derive_seed(self._seed(steps), reference)
            pairs = self._play(snapshot, self._kept[reference], 2 * self._challenge_pairs, seed)
            self._matches.append(Match.of(steps, reference, pairs))
        rating = rating_of(steps, self._references, self._matches)
        if self._matches[-1].score >= PROMOTION_SCORE:
            self._references.append(steps)
            self._kept[steps] = snapshot
            self._kept = {kept: self._kept[kept] for kept in self._kept if kept in (self._first, *self._opposed())}
        return rating

    def header(self) -> dict[str, Any]:
        return {
            "first": self._first,
            "references": list(self._references),
            "matches": list(self._matches),
            "intervals": dict(self.intervals),
        }

    def tensors(self) -> Tensors:
        return {
            f"{steps}/{name}": values for steps, kept in self._kept.items() for name, values in kept.tensors().items()
        }

    def restore(self, header: dict[str, Any], tensors: Tensors, like: Network) -> None:
        self._first = header["first"]
        self._references = header["references"]
        self.intervals = header["intervals"]
        self._matches = [Match(*match) for match in header["matches"]]
        kept = {self._first, *self._opposed()} - {None}
        self._kept = {steps: like.with_tensors(section(tensors, str(steps))) for steps in kept}

    def _opposed(self) -> list[int]:
        """The references that a snapshot plays: the anchor, and the latest."""
        return sorted({*self._references[:1], *self._references[-1:]})

    def _seed(self, steps: int) -> int:
        return derive_seed(self._config.seed, -2 - steps)

    def _play(self, snapshot: Network, other: Network, pairs: int, seed: int) -> np.ndarray:
        # Networks repeat a game from a repeated opening, and Othello has only 60 unlike openings of four plies.
        plies = min(2 * self._game.opening_plies, self._game.most_opening_plies)
        player = NetworkPlayer(snapshot, "snapshot")
        return pair_scores(player, NetworkPlayer(other, "reference"), pairs, plies, seed, self._team.threads)
