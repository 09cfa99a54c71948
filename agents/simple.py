"""The players that do not think."""

import numpy as np

from ..games.game import Position
from ..games.position import legal_bits
from ..games.rules import random_action, simple_actions
from .player import Bot


class FirstPlayer(Bot):
    """The lowest legal action."""

    _at_random = False

    def act_with_seed(self, position: Position, seed: int) -> int:
        return position.legal_actions()[0]

    def act_on_boards(self, boards: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        actions = np.empty(len(boards), np.int64)
        simple_actions(self.game.rules, boards, seeds, self._at_random, actions)
        return actions


class RandomPlayer(FirstPlayer):
    """A uniformly random legal action."""

    _at_random = True

    def act_with_seed(self, position: Position, seed: int) -> int:
        return random_action(legal_bits(position), seed)
