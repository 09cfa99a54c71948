"""`Game`: the facts about a game, and the ways in to its rules."""

import functools
import logging
import operator
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import IllegalActionError, PlygroundError, quote
from . import kernels
from .boards import position_on, split_memory
from .geometry import Symmetry, square_names, stride_of
from .notation import Notation
from .position import Position, position_at
from .position import replay as replay  # Positions that release 1af8277 pickled name it here.
from .state import MAX_LEGAL, Encoding, Rules


class Appearance(NamedTuple):
    """How a game's board is drawn."""

    style: str = "marks"  # of the pieces: "marks", "discs", "drop", "stones" or "seeds"
    grid: str = "squares"  # or "hexagons", where each row lies half a cell to the right, or "points" where lines cross
    edges: bool = False  # whether the top and bottom are the first player's, and the sides the second's


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Game:
    """A game, from `make_game` or `define_game`.

    Public: `name`, `rows`, `columns`, `num_actions`, `start`, `position`, `parse`, `parse_action` and `action_name`.
    """

    # Its rules.
    name: str
    rules: Rules
    encoding: Encoding
    # Makes its `Knowledge`. The file of this function implements `write_planes` for the rules, or imports one that
    # does, so a process that has the game can compile any kernel for it.
    make_knowledge: Callable[["Game"], Any]
    rows: int
    columns: int
    max_plies: int
    symmetries: tuple[Symmetry, ...]  # those that keep the rules, the identity first
    start_board: np.ndarray | None = None  # if it is not empty
    lines: tuple[tuple[int, ...], ...] = ()  # the squares of each winning line, in games that have them
    fills_up: bool = True  # whether each move but a pass is known to fill one square
    counts_discs: bool = False  # whether its score is each side's number of discs
    opening_plies: int = 4  # a match's default
    definition: Any = None  # of a game that is not on bitboards
    num_actions: int = field(init=False)

    # How people write it.
    action_names: tuple[str, ...]
    action_kind: str = "squares"  # what an action stands for: "squares", "columns", "moves" or "names"
    square_names: tuple[str, ...] = ()  # row by row, and empty for a square that is not used
    pieces: dict[str, str] = field(default_factory=dict)  # each kind's name, with its symbol or else nothing
    takes_board_lines: bool = False  # whether its files hold 8x8 boards, which may be any arrangement of discs
    variant_moves: dict[str, str] = field(default_factory=dict)  # moves that only a variant has, with its spec
    specs: list[str] = field(default_factory=list)  # each py: spec that a user's game has been loaded by

    # How it is shown.
    title: str
    seat_names: tuple[str, str]
    about: str = ""  # how it is won, in a sentence
    appearance: Appearance = field(default_factory=Appearance)

    def __post_init__(self) -> None:
        object.__setattr__(self, "num_actions", len(self.action_names))
        object.__setattr__(self, "square_names", self.square_names or square_names(self.rows, self.columns))

    def __repr__(self) -> str:
        return f"<game {self.name}>" if self.is_users and not self.specs else f"make_game({self.spec!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_users:
            return tuple(self.definition.reduced())
        # The registry imports this file, so this one cannot import it.
        return pkgutil.resolve_name(f"{__package__}.registry:make_game"), (self.name,)

    @property
    def is_users(self) -> bool:
        return self.definition is not None and not self.definition.is_built_in

    @property
    def is_compiled(self) -> bool:
        return self.definition is None or bool(self.definition.is_compiled)

    @property
    def is_small(self) -> bool:
        """Whether its board fits in 8x8."""
        return max(self.rows, self.columns) <= 8

    @property
    def memory_size(self) -> int:
        """How many numbers a position holds beside its board."""
        return int(self.definition.shape.memory) if self.definition else 0

    @functools.cached_property
    def knowledge(self) -> Any:
        """What the players know about it beyond its rules, as a `Knowledge`."""
        return self.make_knowledge(self)

    @functools.cached_property
    def notation(self) -> Notation:
        squares = self.square_names if self.action_kind == "moves" else ()
        return Notation(self.name, self.action_names, squares, self.max_plies, self.squares.shape, self.variant_moves)

    @property
    def family(self) -> str:
        """What a game and its variants have in common, such as othello."""
        return self.name.partition(":")[0]

    @property
    def spec(self) -> str:
        """What a command line calls it."""
        return self.specs[-1] if self.specs else self.name

    @property
    def most_opening_plies(self) -> int:
        return max(0, self.rows * self.columns - 2)

    def start(self) -> Position:
        return self._start

    def position(self, board: Any, to_move: int | None = None, memory: Any = None) -> Position:
        """The position with this board and memory, as `Position.board()` and `Position.memory` give them, and no moves.

        A memory that is left out is all zeros, as at the start, and a warning says so.
        Raises `PlygroundError` if no game leads there, or if `to_move` is needed to tell whose turn it is.
        """
        position = position_on(self, board, to_move, memory)
        if memory is None and self.memory_size and position != self.start():
            logging.getLogger("plyground").warning(
                "A board of %s does not show its memory, which is taken to be %s. Give memory=position.memory to keep "
                "that of a position, or give these zeros if you mean them.",
                self.name,
                position.memory,
            )
        return position

    def parse(self, text: str) -> Position:
        """The position after a list of moves, as people type it. Raises `PlygroundError`, naming the bad move."""
        text, memory = split_memory(self, text)
        board, moves = self.notation.split_position(text, self.takes_board_lines)
        if board is None and memory is not None:
            raise PlygroundError("memory= belongs after a board and its side to move, and this text has no board")
        if board is None:
            position = self.start()
        elif self.takes_board_lines:
            position = self.set_up(board[0], board[1] or 0)
        else:
            position = position_on(self, *board, memory, how_to_say="{mark} after the board")
        return self.notation.play(position, moves)

    def parse_action(self, text: str) -> int:
        return self.notation.parse_action(text)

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
        return self.action_names[-1] == "pass"

    @property
    def has_forced_pass(self) -> bool:
        """Whether it has a pass that is legal only when nothing else is."""
        return self.has_pass and not (self.definition and self.definition.passes_by_choice)

    @functools.cached_property
    def pass_action(self) -> int | None:
        return self.num_actions - 1 if self.has_pass else None

    @functools.cached_property
    def most_legal(self) -> int:
        """A bound on the legal actions of one position."""
        return min(self.num_actions, MAX_LEGAL)

    @functools.cached_property
    def stride(self) -> int:
        return stride_of(self.rows, self.columns)

    @functools.cached_property
    def squares(self) -> np.ndarray:
        """(rows, columns): each cell's number in lines, symmetries and patterns."""
        return self.stride * np.arange(self.rows)[:, None] + np.arange(self.columns)

    def set_up(self, board: np.ndarray, to_move: int, memory: tuple[int, ...] = ()) -> Position:
        """A position with no history."""
        seats = np.array([to_move])
        if memory:
            return position_at(self, self.definition.encoding.states_of(board[None], seats, memory))
        return position_at(self, self.encoding.states_of(board[None], seats), to_move)

    def inspect(self, states: np.ndarray) -> kernels.StateFacts:
        actions = np.empty((len(states), self.most_legal), np.int32)
        numbers = np.empty((3, len(states)), np.int64)
        self._list_actions(self.rules, np.ascontiguousarray(states), actions, numbers)
        return kernels.StateFacts(actions, numbers[0], numbers[1], numbers[2])

    def empty_squares(self, states: np.ndarray) -> np.ndarray:
        return self.rows * self.columns - self.inspect(states).pieces

    def observe(self, states: np.ndarray, with_masks: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each state's observation and action mask."""
        observations = np.empty((len(states), self.rows, self.columns, self.encoding.channels), np.int8)
        masks = np.empty((len(states) * with_masks, self.num_actions), np.int8)
        self._observe(self.rules, np.ascontiguousarray(states), observations, masks)
        return observations, masks

    @functools.cached_property
    def _start(self) -> Position:
        empty = np.zeros((self.rows, self.columns), np.int8)
        return self.set_up(empty if self.start_board is None else self.start_board, 0)

    @functools.cached_property
    def step(self) -> Callable[..., tuple[int, int]]:
        return kernels.bound(kernels.step, self.rules)

    @functools.cached_property
    def _list_actions(self) -> Callable[..., None]:
        return kernels.bound(kernels.list_actions, self.rules)

    @functools.cached_property
    def _observe(self) -> Callable[..., None]:
        return kernels.bound(kernels.observe, self.rules)
