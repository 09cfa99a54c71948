"""What the engine plans a move with: its share of the clock, the search's margins, and what the solver proves."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...games.batches import Turns, play_out
from ...games.position import Position, state_of
from ...games.state import MAX_CELLS
from ..networks.network import UNPROVEN
from ..networks.pattern.dense import SEARCH_SCALE
from ..networks.pattern.network import PatternNetwork
from ..networks.players import sampled_actions
from ..search.solver import Prover, UnfinishedError

_RESERVE = 0.05  # seconds that are never planned for, in case the machine stalls
_OVERHEAD = 0.004  # seconds that each move takes besides its search

_GAMES = 96
_OPEN = 1.5  # Past this logit a game is decided, and how far its value moves says nothing.
_BLUR = 4.0  # pieces


@dataclass(frozen=True)
class Clock:
    """It shares a game's time among its moves."""

    seconds: float  # what is left
    moves: int = 0  # how many moves that must last for; 0 for the rest of the game

    def share(self, empty: int) -> float:
        """The time for this move. The last moves of a game are solved at once, so they need no share."""
        moves = min(self.moves or empty, empty // 2 + 1)
        free = 0.95 * self.seconds - _RESERVE - _OVERHEAD * moves
        shares = max(1.5, moves) if self.moves else max(3.0, 0.7 * moves - 1)
        return max(0.0, free / shares)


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
