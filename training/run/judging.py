"""Judging a run's snapshots: their scores against fixed opponents, their rating, and which is the best."""

from typing import Any, NamedTuple

import numpy as np

from ...agents.builders import RUNS_PROGRAMS
from ...agents.knowledge.contract import knowledge_of
from ...agents.networks.greedy_player import NetworkPlayer
from ...agents.networks.kinds import KINDS
from ...agents.networks.network import Network, Tensors
from ...agents.networks.storage import section
from ...agents.specs import load_one_of, parse_spec
from ...core.bits import derive_seed
from ...core.errors import PlygroundError, quote
from ...core.team import ALONE, Team
from ...evaluation.intervals import score_interval
from ...games.game import Game
from ..config import expected_size
from ..opponent_mix import seconds_a_move
from ..settings import Config
from .rating import ANCHOR, PROMOTION_SCORE, Match, Rating, rating_of
from .scoring import pair_scores

FIRST_SNAPSHOT = "first_snapshot"  # an opponent that no game makes too weak or too slow
_SHARE = 0.005  # of a run's time, for one opponent at one milestone


def yardstick(game: Game) -> str:
    """The alpha-beta that a run is scored against: four plies, or two where four would slow the run."""
    return knowledge_of(game).yardstick or f"alphabeta:depth={4 if knowledge_of(game).wide <= 20 else 2}"


def can_score_against(spec: str) -> bool:
    """Scoring plays all its games at once, which only a built-in bot can do."""
    return parse_spec(spec).name not in (*RUNS_PROGRAMS, "human")


class Best(NamedTuple):
    network: Network
    steps: int


class Judge:
    def __init__(self, game: Game, config: Config, user_network: Any, team: Team = ALONE) -> None:
        self._game, self._config, self._team = game, config, team
        specs = config.score_against or ("random", yardstick(game))
        if refused := [spec for spec in specs if not can_score_against(spec)]:
            raise PlygroundError(f"score_against takes built-in bots and checkpoints, not {quote(refused[0])}")
        self.opponents = {spec: load_one_of(spec, game, user_network) for spec in specs}
        # Games cost training time, so a short run or a slow network gets fewer, and a very long run gets more.
        expected = round(expected_size(game, config)[1])
        known = knowledge_of(game)
        pairs = max(16, int(known.pace * min(100 if KINDS[config.network].is_compiled else 32, expected)))
        asked = (config.score_games + 1) // 2 if config.score_games else None
        self._challenge_pairs = max(3 * pairs, asked or 0, min(2000, expected // 2))
        self._pairs = dict.fromkeys(specs, asked or pairs)
        if game.definition is not None and not asked:
            seconds = {spec: seconds_a_move(game, spec) * known.plies / 2 + 1e-9 for spec in specs}  # for a pair
            self._pairs = {spec: min(pairs, max(2, int(_SHARE * expected / seconds[spec]))) for spec in specs}
        if game.definition is not None and not config.score_against:
            self._pairs[FIRST_SNAPSHOT] = asked or pairs
        self._first: int | None = None  # Networks are known by their steps, and the one that a run starts from has 0.
        self._references: list[int] = []  # the anchor of the rating, and then each stronger one
        self._matches: list[Match] = []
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
        return {
            spec: float(pair_scores(player, bot, self._pairs[spec], plies, seed, self._team.threads).mean())
            for spec, bot in bots.items()
        }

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
        return {"first": self._first, "references": list(self._references), "matches": list(self._matches)}

    def tensors(self) -> Tensors:
        return {
            f"{steps}/{name}": values for steps, kept in self._kept.items() for name, values in kept.tensors().items()
        }

    def restore(self, header: dict[str, Any], tensors: Tensors, like: Network) -> None:
        self._first = header["first"]
        self._references = header["references"]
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
