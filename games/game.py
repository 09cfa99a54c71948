"""`Game` and `Position`. They share a file because each makes and names the other."""

import functools
import io
import operator
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import IllegalActionError, quote
from ..core.jit import bind
from . import notation
from .drawing.diagram import diagram
from .drawing.scene import Scene, caption, changes, filled_lines, labels
from .geometry import Symmetry
from .rules import MAX_PLIES, ONGOING, PASS, Rules, check_length, observe, observe_all, status_of, successor


class Origin(NamedTuple):
    """The board that a position's moves start from."""

    own: int
    other: int
    to_move: int


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """A game, from `make_game` or `define_game`.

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
    symmetries: tuple[Symmetry, ...]  # those that keep the rules, the identity first
    start_board: tuple[int, int] = (0, 0)
    opening_plies: int = 4  # a match's default
    lines: tuple[tuple[int, ...], ...] = ()  # the squares of each winning line, in games that have them
    takes_board_lines: bool = False  # whether any arrangement of discs is a position
    about: str = ""  # how it is won, in a sentence
    style: str = "marks"  # how pictures show it: "marks", "discs" or "drop"
    definition: Any = None  # of a user's game
    specs: list[str] = field(default_factory=list)  # each py: spec that a user's game has been loaded by
    num_actions: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "num_actions", len(self.action_names))

    def __repr__(self) -> str:
        return f"<game {self.name}>" if self.is_own and not self.specs else f"make_game({self.spec!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_own:
            return tuple(self.definition.reduced())
        return pkgutil.resolve_name(f"{__package__}.registry:make_game"), (self.name,)

    @property
    def is_own(self) -> bool:
        return self.definition is not None

    @property
    def fills_up(self) -> bool:
        """Whether each move but a pass is known to fill one square."""
        return not self.is_own

    @property
    def spec(self) -> str:
        """What a command line calls it."""
        return self.specs[-1] if self.specs else self.name

    @property
    def most_opening_plies(self) -> int:
        return max(0, self.rows * self.columns - 2)

    def start(self) -> "Position":
        return self._start

    def parse(self, text: str) -> "Position":
        """The position after a list of moves, as people type it. Raises `PlygroundError`, naming the bad move."""
        board, words = notation.split_position(text, self.action_names, self.takes_board_lines)
        position = self.start() if board is None else self.from_board(*board)
        for index, word in enumerate(words):
            try:
                position = play_written(position, self.parse_action(word))
            except IllegalActionError as error:
                number = notation.move_number(text, index, self.action_names)
                raise IllegalActionError(f"move {number}: {error}") from None
        return position

    def parse_action(self, text: str) -> int:
        return notation.parse_action(text, self.action_names, self.name)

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

    @functools.cached_property
    def pass_action(self) -> int | None:
        return self.num_actions - 1 if self.has_pass else None

    @functools.cached_property
    def squares(self) -> np.ndarray:
        """(rows, columns): each cell's bit."""
        return 8 * np.arange(self.rows)[:, None] + np.arange(self.columns)

    def from_board(self, own: int, other: int, to_move: int) -> "Position":
        """A position with no history."""
        return Position(
            self, (own, other, *status_of(self.rules, own, other)), to_move, (), Origin(own, other, to_move)
        )

    def observe_boards(self, boards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The observations and action masks of an (n, 2) array of boards."""
        observations = np.empty((len(boards), self.rows, self.columns, 2), np.int8)
        masks = np.empty((len(boards), self.num_actions), np.int8)
        observe_all(self.rules, np.ascontiguousarray(boards), observations, masks)
        return observations, masks

    @functools.cached_property
    def _start(self) -> "Position":
        return self.from_board(*self.start_board, 0)

    @functools.cached_property
    def successor(self) -> Callable[..., tuple[int, int, int, int]]:
        return bind(successor, self.rules, 0, 0, 0)

    @functools.cached_property
    def observe(self) -> Callable[..., None]:
        return bind(observe, 0, 0, 0, 0, np.empty((1, 1, 2), np.int8), np.empty(1, np.int8))


class Position:
    """A board and the side to move. Get one from `game.start()`, `game.parse(...)` or `play`."""

    __slots__ = ("_game", "_legal", "_moves", "_origin", "_other", "_own", "_result", "_to_move")

    def __init__(
        self,
        game: Game,
        state: tuple[int, int, int, int],
        to_move: int,
        moves: tuple[int, ...],
        origin: Origin,
    ) -> None:
        self._game = game
        self._own, self._other, self._legal, self._result = state  # as `successor` gives them
        self._to_move = to_move
        self._moves = moves
        self._origin = origin

    @property
    def game(self) -> Game:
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
        return self._result != ONGOING

    @property
    def winner(self) -> int | None:
        """0 or 1; None for a draw or an unfinished game."""
        result = self._result
        return self._to_move if result == 1 else 1 - self._to_move if result == -1 else None

    def legal_actions(self) -> list[int]:
        """In ascending order; empty when the game is over."""
        if self._legal == 0:
            return [PASS] if self._result == ONGOING else []
        actions, legal = [], self._legal & 2**64 - 1
        while legal:
            actions.append((legal & -legal).bit_length() - 1)
            legal &= legal - 1
        return actions

    def play(self, action: int) -> "Position":
        """The position after `action`. Raises `IllegalActionError` if it is not legal."""
        game = self._game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.check_action(action)
        if not (action < PASS and self._legal >> action & 1 if self._legal else action == PASS and not self.is_over):
            legal = " ".join(game.action_names[a] for a in self.legal_actions())
            reason = f"the legal moves are {legal}" if legal else "the game is over"
            raise IllegalActionError(f"{game.action_names[action]} (action {action}) is illegal: {reason}")
        if len(self._moves) >= MAX_PLIES:
            check_length(len(self._moves) + 1)
        state = game.successor(game.rules, self._own, self._other, action)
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
        game.observe(self._own, self._other, self._legal, self._result, observation, mask)
        return observation, mask

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return self._game is other._game and self._key() == other._key()

    def __hash__(self) -> int:
        return hash((self._game.name, self._key()))

    def _key(self) -> tuple[int, int, int]:
        return self._own, self._other, self._to_move

    def __reduce__(self) -> tuple[Any, ...]:
        return replay, (self._game, tuple(self._origin), self._moves)

    def __repr__(self) -> str:
        return diagram(scene_of(self))

    def _repr_png_(self) -> bytes:
        from .drawing.picture import picture

        file = io.BytesIO()
        picture(scene_of(self)).save(file, "PNG")
        return file.getvalue()


def replay(game: Game, origin: Origin, moves: Sequence[int]) -> Position:
    position = game.from_board(*origin)
    for action in moves:
        position = position.play(action)
    return position


def rewind(position: Position, plies: int) -> Position:
    """The position after only the first `plies` of its moves."""
    return replay(position.game, position._origin, position.moves[:plies])


def must_pass(position: Position) -> bool:
    return position.game.has_pass and position.legal_actions() == [position.game.pass_action]


def play_written(position: Position, action: int) -> Position:
    """Play an action from a record that may leave forced passes out."""
    if action != position.game.pass_action and must_pass(position):
        position = position.play(position.legal_actions()[0])
    try:
        return position.play(action)
    except IllegalActionError as error:  # Whoever wrote the move knows its name, and not its number.
        raise IllegalActionError(str(error).replace(f" (action {action})", "")) from None


def scene_of(position: Position) -> Scene:
    """What a drawing of the position shows."""
    game, board, winner = position.game, position.board(), position.winner
    last = changes(rewind(position, -1).board(), board)[0] if position.moves else None
    winning = [] if winner is None else filled_lines(board == 1 - 2 * winner, game.lines)
    to_move = None if position.is_over else position.to_move
    words = caption(game.seat_names, to_move, winner, board if game.style == "discs" else None)
    return Scene(board, game.style, *labels(board, game.style), last, winning, words)
