"""What the engine plans a move with: its share of the clock, the search's margins, and what the solver proves."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...games.batches import Turns, play_out
from ...games.position import Position, state_of
from ...games.state import MAX_CELLS
from ..networks.network import UNPROVEN
from ..networks.pattern.dense import SEARCH_SCALE
from ..networks.pattern.network import PatternNetwork
from ..networks.players import sampled_actions
from ..search.solver import Prover, UnfinishedError
from .search import CUT, MAX_PLY

_RESERVE = 0.05  # seconds that are never planned for, in case the machine stalls
_OVERHEAD = 0.004  # seconds that each move takes besides its search

_STRETCH = 3  # times its share, that a hard move may take

_GAMES = 96
_OPEN = 1.5  # Past this logit a game is decided, and how far its value moves says nothing.
_BLUR = 4.0  # pieces

_STATIC_DEPTH = 3  # Up to this depth, the network's own estimate may stand in for a search.
_DEPTH_MARGINS = np.array([0, 0.75, 0.9, 1.05, 1])  # in typical errors, by depth. The last is for all deeper ones.
# Where the network predicts a lead, matches and solved endgames at Othello chose these:
_BOLDNESS = 0.65  # scales every margin
_GROWTH = 0.02  # of a margin, for each further ply that a shallow look stands in for
_GATE = 0.3  # of a margin
_FULL_GAIN = 1.45  # which falls to 1 over the last
_GAIN_EMPTY = 18  # so many squares
_ALWAYS_SOLVED = 8  # empty squares. Each further one costs the solver as much as two plies cost the search.
_MOST_SOLVED = 13
_CONFIDENCE_STEP = 0.15  # of a margin, for each ply of depth past the end


@dataclass(frozen=True)
class Clock:
    """It shares a game's time among its moves."""

    seconds: float  # what is left
    moves: int = 0  # how many moves that must last for; 0 for the rest of the game

    def share(self, empty: int) -> float:
        """The time for this move. The last moves of a game are solved at once, so they need no share."""
        moves = self._moves(empty)
        shares = max(1.5, moves) if self.moves else max(3.0, 0.7 * moves - 1)
        return self._free(empty) / shares

    def most(self, empty: int) -> float:
        """The time for this move, if it proves hard."""
        usual = self.share(empty)
        return max(usual, min(_STRETCH * usual, self._free(empty) / 4))

    def _moves(self, empty: int) -> int:
        return min(self.moves or empty, empty // 2 + 1)

    def _free(self, empty: int) -> float:
        return max(0.0, 0.95 * self.seconds - _RESERVE - _OVERHEAD * self._moves(empty))


class Depth(NamedTuple):
    """What one finished depth of the search found."""

    action: int
    first_share: float  # of its nodes, that went to the action that it tried first


class Pace:
    """Judges how much of its share of the clock a move deserves.

    Where the other moves are refuted cheaply, the best one is clear. Where the best one has just changed, it is not.
    """

    def __init__(self) -> None:
        self._action: int | None = None
        self._doubt = 0.5
        self._changes = 0.0

    def after(self, depth: Depth) -> float:
        """The part of the share past which no further depth is begun."""
        has_changed = self._action not in (None, depth.action)
        self._action = depth.action
        self._doubt += (1 - depth.first_share - self._doubt) / 2
        self._changes = self._changes / 2 + has_changed
        return (0.3 + 1.4 * self._doubt) * (1 + 0.7 * self._changes)


def typical_errors(network: PatternNetwork) -> np.ndarray:
    """By the number of pieces: the root mean square change of the best move's logit over two plies of self-play.

    That is how far a network's values move as a game goes on, and the search's margins are multiples of it.
    """
    game = network.game
    generator = np.random.default_rng(0)
    earlier = np.full((2, _GAMES), np.nan)
    squares = np.zeros(MAX_CELLS + 1)
    counts = np.zeros(MAX_CELLS + 1)

    def choose(turns: Turns) -> np.ndarray:
        found = network.legal_values(turns.states)
        random = turns.ply < game.opening_plies + 2
        logits = np.arctanh(found.best().clip(-UNPROVEN, UNPROVEN)) * (1 - 2 * turns.sides)
        before = earlier[turns.ply % 2, turns.games]
        is_open = abs(before) < _OPEN
        pieces = game.rows * game.columns - game.empty_squares(turns.states[is_open])
        np.add.at(squares, pieces, (logits - before)[is_open].clip(-1, 1) ** 2)
        np.add.at(counts, pieces, 1)
        earlier[turns.ply % 2, turns.games] = np.nan if random else logits
        temperature = np.inf if random else 0.0
        return sampled_actions(found, temperature, generator.integers(2**63, size=len(logits)))

    play_out(game, np.repeat(state_of(game.start()), _GAMES, axis=0), choose)
    pieces = np.arange(MAX_CELLS + 1)
    nearness = np.exp(-abs(pieces[:, None] - pieces + 2) / _BLUR)
    errors = np.sqrt((nearness @ squares + 1e-9) / (nearness @ counts + 1e-8))
    return np.asarray(SEARCH_SCALE * errors.clip(0.02, 1), np.int64)


def _empty_squares(network: PatternNetwork) -> np.ndarray:
    """By the number of pieces."""
    return network.game.rows * network.game.columns - np.arange(MAX_CELLS + 1)


def lead_gains(network: PatternNetwork, has_finisher: bool) -> np.ndarray:
    """By the number of pieces: what turns the network's lead into one that can stand beside the solver's.

    A network learns the tanh of a lead, from play that explores. Both pull its values towards 0, and the more so the
    more of the game is left. The gains were fitted to exact scores of positions from self-play.
    """
    return np.interp(_empty_squares(network), [0, _GAIN_EMPTY], [1, _FULL_GAIN if has_finisher else 1])


def planned_cuts(network: PatternNetwork, gains: np.ndarray, predicts_lead: bool, has_finisher: bool) -> np.ndarray:
    """The search's `cuts`, by the number of pieces and the depth."""
    empty = _empty_squares(network)[:, None]
    depth = np.arange(MAX_PLY + 1)[None, :]
    errors = (typical_errors(network) * gains)[:, None]
    cuts = np.zeros((MAX_CELLS + 1, MAX_PLY + 1), CUT)

    # Once every line reaches the solver, the search is a selective solve, and more depth only raises its confidence.
    reach = np.minimum(depth, np.maximum(_STATIC_DEPTH, empty - _ALWAYS_SOLVED)) if has_finisher else depth
    confidence = 1 + _CONFIDENCE_STEP * (depth - reach)
    cuts["solves"] = has_finisher & (empty <= np.minimum(_MOST_SOLVED, _ALWAYS_SOLVED + depth // 2))

    half = reach // 2
    shallow = np.where(reach > _STATIC_DEPTH, half - (half ^ reach) % 2, 0)  # Values swing from odd depths to even.
    cuts["shallow"] = shallow
    cuts["margin"] = errors * confidence * _DEPTH_MARGINS[np.minimum(reach, _STATIC_DEPTH + 1)]
    if predicts_lead:
        cuts["margin"] = cuts["margin"] * _BOLDNESS * (1 + _GROWTH * np.maximum(0, reach - _STATIC_DEPTH - 1))
        cuts["gate"] = np.where(shallow > 0, _GATE * cuts["margin"], 0)
    return cuts


class Ending:
    """What the solver proves about each move in the time that it gets: first the result, and then the score."""

    def __init__(self, position: Position, most: int) -> None:
        self._position = position
        self.bounds = dict.fromkeys(position.legal_actions(), (-most, most))  # on each action's exact score

    def solve(self, prover: Prover, order: Sequence[int], every: bool) -> None:
        """`order` is the search's, best first. With `every`, the actions that are not the best get their scores too."""
        with contextlib.suppress(UnfinishedError):
            for action in order:
                self._narrow(prover, action, -1 if every else max(-1, min(1, self._assured)), 1)
            for action in sorted(order, key=lambda action: -self.bounds[action][0]):
                low, high = self.bounds[action]
                if not every and low < self._assured < high:  # Most moves are no better, which is quick to show.
                    self._narrow(prover, action, self._assured, self._assured + 1)
                self._narrow(prover, action, low if every else self._assured, high)

    @property
    def _assured(self) -> int:
        return max(low for low, _ in self.bounds.values())

    @property
    def is_exact(self) -> bool:
        """Whether the best score is known."""
        return self._assured == max(high for _, high in self.bounds.values())

    @property
    def has_result(self) -> bool:
        best = max(high for _, high in self.bounds.values())
        return self._assured > 0 or best < 0 or self.is_exact

    def candidates(self, order: Sequence[int]) -> list[int]:
        """The actions that may still be best, and that keep a win if one is proven."""
        assured = self._assured
        if assured > 0 or self.is_exact:
            return [action for action in order if self.bounds[action][0] == assured]
        saving = [action for action in order if self.bounds[action][1] >= max(0, assured)]
        return saving or [action for action in order if self.bounds[action][1] >= assured]

    def _narrow(self, prover: Prover, action: int, least: int, most: int) -> None:
        """Find the action's score, clamped to [least, most]."""
        low, high = self.bounds[action]
        least = max(least, low)
        most = min(most, high)
        if least < most:
            score = prover.score_after(self._position, action, least, most)
            self.bounds[action] = (score if score > least else low, score if score < most else high)
