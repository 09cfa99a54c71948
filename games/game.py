"""A game: its board, its notation and its compiled rules."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import notation
from .errors import IllegalActionError, quote
from .jit import bind
from .position import Position
from .registry import make_game
from .rules import PASS, Rules, observe, observe_all, status_of, successor


def square_names(rows: int, columns: int) -> tuple[str, ...]:
    return tuple(f"{'abcdefgh'[column]}{row + 1}" for row in range(rows) for column in range(columns))


def straight_lines(rows: int, columns: int, length: int, diagonals: bool) -> tuple[tuple[int, ...], ...]:
    """The squares of every straight line of `length` cells."""
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)] if diagonals else [(0, 1), (1, 0)]
    return tuple(
        tuple(8 * (row + down * k) + column + right * k for k in range(length))
        for down, right in steps
        for column in range(columns)
        for row in range(rows)
        if row + down * (length - 1) < rows and 0 <= column + right * (length - 1) < columns
    )


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """One of the games that `make_game` gives.

    Public: `name`, `rows`, `columns`, `num_actions`, `start`, `parse`, `parse_action` and `action_name`.
    """

    name: str
    title: str
    rules: Rules
    rows: int
    columns: int
    action_names: tuple[str, ...]
    seat_names: tuple[str, str]
    max_plies: int
    start_board: tuple[int, int] = (0, 0)
    opening_plies: int = 4  # a match's default
    lines: tuple[tuple[int, ...], ...] = ()  # the squares of each winning line, in games that have them
    takes_board_lines: bool = False  # whether any arrangement of discs is a position
    style: str = "marks"  # how pictures show it: "marks", "discs" or "drop"
    num_actions: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "num_actions", len(self.action_names))

    def __repr__(self) -> str:
        return f"make_game({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return make_game, (self.name,)

    def start(self) -> Position:
        return self._start

    def parse(self, text: str) -> Position:
        """The position after a list of moves, as people type it. Raises `PlygroundError`, naming the bad move."""
        return notation.parse_position(self, text)

    def parse_action(self, text: str) -> int:
        return notation.parse_action(self, text)

    def action_name(self, action: int) -> str:
        return self.action_names[self.check_action(action)]

    def check_action(self, action: Any) -> int:
        """Any integer type as an `int` within the action space."""
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self.num_actions or isinstance(action, bool):
            raise IllegalActionError(
                f"{quote(action)} is not an action of {self.name}: they are integers from 0 to {self.num_actions - 1}"
            )
        return number

    @property
    def has_pass(self) -> bool:
        return self.num_actions > PASS

    @functools.cached_property
    def squares(self) -> np.ndarray:
        """(rows, columns): each cell's bit."""
        return 8 * np.arange(self.rows)[:, None] + np.arange(self.columns)

    def from_board(self, own: int, other: int, to_move: int) -> Position:
        """A position with no history."""
        return Position(self, (own, other, *status_of(self.rules, own, other)), to_move, (), (own, other, to_move))

    def observe_boards(self, boards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The observations and action masks of an (n, 2) array of boards."""
        observations = np.empty((len(boards), self.rows, self.columns, 2), np.int8)
        masks = np.empty((len(boards), self.num_actions), np.int8)
        observe_all(self.rules, np.ascontiguousarray(boards), observations, masks)
        return observations, masks

    @functools.cached_property
    def _start(self) -> Position:
        return self.from_board(*self.start_board, 0)

    @functools.cached_property
    def successor(self) -> Callable[..., tuple[int, int, int, int]]:
        return bind(successor, self.rules, 0, 0, 0)

    @functools.cached_property
    def observe(self) -> Callable[..., None]:
        return bind(observe, 0, 0, 0, 0, np.empty((1, 1, 2), np.int8), np.empty(1, np.int8))
