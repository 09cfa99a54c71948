"""An immutable position."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import IllegalActionError
from .rules import ONGOING, PASS

if TYPE_CHECKING:
    from .game import Game


class Position:
    """A board and the side to move. Get one from `game.start()`, `game.parse(...)` or `play`."""

    __slots__ = ("_game", "_moves", "_origin", "_state", "_to_move")

    def __init__(
        self,
        game: "Game",
        state: tuple[int, int, int, int],
        to_move: int,
        moves: tuple[int, ...],
        origin: tuple[int, int, int],
    ) -> None:
        self._game = game
        self._state = state  # own, other, moves and result, as in rules.py
        self._to_move = to_move
        self._moves = moves
        self._origin = origin  # own, other and the side to move, before `moves`

    @property
    def game(self) -> "Game":
        return self._game

    @property
    def moves(self) -> tuple[int, ...]:
        """The actions played since the start, or since a board line."""
        return self._moves

    @property
    def to_move(self) -> int:
        """0 for the first player, 1 for the second."""
        return self._to_move

    @property
    def is_over(self) -> bool:
        return self._state[3] != ONGOING

    @property
    def winner(self) -> int | None:
        """0 or 1; None for a draw or an unfinished game."""
        result = self._state[3]
        return self._to_move if result == 1 else 1 - self._to_move if result == -1 else None

    def legal_actions(self) -> list[int]:
        """In ascending order; empty when the game is over."""
        _, _, moves, result = self._state
        if moves == 0:
            return [PASS] if result == ONGOING else []
        actions = []
        moves &= 2**64 - 1
        while moves:
            actions.append((moves & -moves).bit_length() - 1)
            moves &= moves - 1
        return actions

    def play(self, action: int) -> "Position":
        """The position after `action`. Raises `IllegalActionError` if it is not legal."""
        game = self._game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.check_action(action)
        own, other, moves, result = self._state
        if not (action < PASS and moves >> action & 1 if moves else action == PASS and result == ONGOING):
            legal = " ".join(game.action_names[a] for a in self.legal_actions())
            reason = f"the legal moves are {legal}" if legal else "the game is over"
            raise IllegalActionError(f"{game.action_names[action]} (action {action}) is illegal: {reason}")
        state = game.successor(game.rules, own, other, action)
        return Position(game, state, 1 - self._to_move, (*self._moves, action), self._origin)

    def board(self) -> np.ndarray:
        """int8 (rows, columns), top row first: +1 for the first player, -1 for the second, 0 for empty."""
        planes = self.observation()
        difference = planes[..., 0] - planes[..., 1]
        return -difference if self._to_move else difference

    def observation(self) -> np.ndarray:
        """int8 (rows, columns, 2), top row first: the discs of the side to move, then the other side's."""
        return self._observe()[0]

    def action_mask(self) -> np.ndarray:
        """int8 (num_actions,): 1 for each legal action."""
        return self._observe()[1]

    def _observe(self) -> tuple[np.ndarray, np.ndarray]:
        game = self._game
        observation = np.empty((game.rows, game.columns, 2), np.int8)
        mask = np.empty(game.num_actions, np.int8)
        game.observe(*self._state, observation, mask)
        return observation, mask

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return self._game is other._game and self._state == other._state and self._to_move == other._to_move

    def __hash__(self) -> int:
        return hash((self._game.name, self._state[0], self._state[1], self._to_move))

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self._game, self._origin, self._moves)

    def __repr__(self) -> str:
        from .diagram import diagram

        return diagram(self)

    def _repr_png_(self) -> bytes:
        from .picture import picture

        file = io.BytesIO()
        picture(self).save(file, "PNG")
        return file.getvalue()


def _replay(game: "Game", origin: tuple[int, int, int], moves: tuple[int, ...]) -> Position:
    position = game.from_board(*origin)
    for action in moves:
        position = position.play(action)
    return position


# For the rest of the package; none of these is public.


def bitboards(position: Position) -> tuple[int, int]:
    """(own, other), as kernels take them."""
    return position._state[0], position._state[1]


def legal_bits(position: Position) -> int:
    return position._state[2]


def empty_squares(position: Position) -> int:
    own, other = bitboards(position)
    return position.game.rows * position.game.columns - ((own | other) & (2**64 - 1)).bit_count()


def rewind(position: Position, plies: int) -> Position:
    """The position after only the first `plies` of its moves."""
    return _replay(position.game, position._origin, position.moves[:plies])


observe = Position._observe
