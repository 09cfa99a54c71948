"""`Position`, and what the rest of the package does with one. Only the class is public."""

import io
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.errors import IllegalActionError
from .defined.cells import parts_of
from .drawing.scene import Cell, Look, Scene, caption, filled_lines
from .drawing.text import diagram
from .state import MAX_PLIES, ONGOING, check_length

_MOST_ROUTES = 1000
_MOST_LISTED = 40
Game = Any  # Its file makes positions, and so imports this one.
Origin = tuple[int, ...]  # where a position's moves start: the state's words, and then the seat to move


class Position:
    """A board, the side to move and any memory. Get one from `game.start()`, `game.parse(...)` or `play`."""

    __slots__ = ("_game", "_legal", "_moves", "_origin", "_result", "_state", "_to_move")

    def __init__(
        self, game: Game, state: np.ndarray, result: int, to_move: int, moves: tuple[int, ...], origin: Origin
    ) -> None:
        self._game = game
        self._state = state  # a batch of one, which is never changed
        self._result = result
        self._to_move = to_move
        self._moves = moves
        self._origin = origin
        self._legal: list[int] | None = None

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
    def memory(self) -> tuple[int, ...]:
        """The numbers that the rules keep beside the board, such as a ko point. Most games have none."""
        if not self._game.memory_size:
            return ()
        return tuple(parts_of(self._game.definition.shape, self._state[0])[2].tolist())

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
        if self._legal is None:
            facts = self._game.inspect(self._state)
            self._legal = facts.actions[0, : facts.counts[0]].tolist()
        return self._legal.copy()

    def play(self, action: int) -> "Position":
        """The position after `action`. Raises `IllegalActionError` if it is not legal."""
        game = self._game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.check_action(action)
        state = self._state.copy()
        result, sign = game.step(game.rules, state, action, state)
        if not sign:
            actions = self.legal_actions()
            legal = move_list(game, actions[:_MOST_LISTED])
            if len(actions) > _MOST_LISTED:
                legal += " ..."
            reason = f"the legal moves are {legal}" if legal else "the game is over"
            if legal and (why := why_illegal(self, action)):
                reason = f"{why}; {reason}"
            raise IllegalActionError(f"{game.action_names[action]} (action {action}) is illegal: {reason}")
        if len(self._moves) >= MAX_PLIES:
            check_length(len(self._moves) + 1)
        return Position(game, state, result, self._to_move ^ (sign < 0), (*self._moves, action), self._origin)

    def board(self) -> np.ndarray:
        """int8 (rows, columns), top row first: positive for the first player, negative for the second, 0 for empty."""
        board: np.ndarray = self._game.encoding.board_of(self._state, self._to_move)
        return board

    def observation(self) -> np.ndarray:
        """int8 (rows, columns, channels), top row first: the pieces of the side to move, then the other side's."""
        return observe(self)[0]

    def action_mask(self) -> np.ndarray:
        """int8 (num_actions,): 1 for each legal action."""
        return observe(self)[1]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Position):
            return NotImplemented
        return self._game is other._game and self._key() == other._key()

    def __hash__(self) -> int:
        return hash((self._game.name, self._key()))

    def _key(self) -> tuple[bytes, int]:
        return self._state.tobytes(), self._to_move

    def __reduce__(self) -> tuple[Any, ...]:
        return replay, (self._game, self._origin, self._moves)

    def __repr__(self) -> str:
        return diagram(scene_of(self))

    def _repr_png_(self) -> bytes:
        from .drawing.picture import picture

        file = io.BytesIO()
        picture(scene_of(self)).save(file, "PNG")
        return file.getvalue()


def state_of(position: Position) -> np.ndarray:
    """A batch of one, as kernels take it. It must not be changed."""
    return position._state


def origin_of(position: Position) -> Origin:
    return position._origin


def position_at(game: Game, state: np.ndarray, to_move: int = 0) -> Position:
    """A position with no history. `to_move` counts only if the state does not say."""
    state = np.array(state, np.int64).reshape(1, game.encoding.words)
    seat = game.encoding.seat_in(state)
    to_move = to_move if seat is None else seat
    return Position(game, state, int(game.inspect(state).results[0]), to_move, (), (*state[0].tolist(), to_move))


def observe(position: Position) -> tuple[np.ndarray, np.ndarray]:
    observations, masks = position.game.observe(position._state)
    return observations[0], masks[0]


def why_illegal(position: Position, action: int) -> str:
    """For an illegal action in an unfinished game: the rule that forbids it, if the game's definition says."""
    definition = position.game.definition
    return str(definition.forbidden(position, action)) if definition else ""


def turn_sign(before: Position, after: Position) -> int:
    """What turns a value of one position into the view of the side to move in the other."""
    return 1 if before.to_move == after.to_move else -1


def empty_squares(position: Position) -> int:
    return int(position.game.empty_squares(position._state)[0])


def replay(game: Game, origin: Origin, moves: Sequence[int]) -> Position:
    position = position_at(game, np.array(origin[:-1]), origin[-1])
    for action in moves:
        position = position.play(action)
    return position


_replay = replay  # Positions that release 8ddcb88 pickled name it so.


def rewind(position: Position, plies: int) -> Position:
    """The position after only the first `plies` of its moves."""
    return replay(position.game, position._origin, position.moves[:plies])


def must_pass(position: Position) -> bool:
    """Whether the rules leave the player only the pass."""
    return position.game.has_pass and position.legal_actions() == [position.game.pass_action]


def play_while_legal(position: Position, actions: Sequence[Any]) -> tuple[Position, int]:
    """The position before the first action that is illegal or None, and how many were played. It is quick."""
    game = position.game
    state = position._state.copy()
    result = position._result
    seat = position.to_move
    count = 0
    step = game.step
    rules = game.rules
    for action in actions[: MAX_PLIES - len(position.moves)]:
        outcome, sign = (ONGOING, 0) if action is None else step(rules, state, action, state)
        if not sign:
            break
        result = outcome
        seat ^= sign < 0
        count += 1
    if not count:
        return position, 0
    moves = (*position.moves, *actions[:count])
    return Position(game, state, result, seat, moves, position._origin), count


def play_written(position: Position, action: int) -> Position:
    """Play an action from a record that may leave forced passes out."""
    if action != position.game.pass_action and must_pass(position):
        position = position.play(position.legal_actions()[0])
    try:
        return position.play(action)
    except IllegalActionError as error:  # Whoever wrote the move knows its name, and not its number.
        raise IllegalActionError(str(error).replace(f" (action {action})", "")) from None


def play_route(position: Position, action: int) -> Position:
    """As `play_written`. A move may also name only the ends of a turn of several steps, if one way leads there."""
    game = position.game
    cells = game.squares.size
    if game.action_kind != "moves" or action == game.pass_action or action in position.legal_actions():
        return play_written(position, action)
    origin, target = divmod(action, cells)
    ends = set()
    waiting = [(position, origin)]
    for reached, square in itertools.islice(waiting, _MOST_ROUTES):
        for step in (step for step in reached.legal_actions() if step // cells == square):
            after = reached.play(step)
            if after.to_move == position.to_move and not after.is_over:
                waiting.append((after, step % cells))
            elif step % cells == target:
                ends.add(after)
    if len(ends) > 1:
        raise IllegalActionError(f"{game.action_names[action]} can be played in {len(ends)} ways: name each step")
    return ends.pop() if ends else play_written(position, action)


def squares_of(position: Position, action: int) -> tuple[Cell | None, Cell | None]:
    """Where a person sees a legal action start and end. Only a move has a start, and some have no square at all."""
    game = position.game
    cells = game.squares.size
    if action == game.pass_action:
        return None, None
    if game.action_kind == "moves":
        origin, target = divmod(action, cells)
        is_lone = origin == target and sum(other // cells == origin for other in position.legal_actions()) == 1
        return None if is_lone else divmod(origin, game.columns), divmod(target, game.columns)
    if game.action_kind == "squares":
        return None, divmod(action, game.columns)
    if game.action_kind == "columns":
        changed = np.flatnonzero((position.board() != position.play(action).board())[:, action])
        return None, (int(changed[0]) if len(changed) else 0, action)
    named = [cell for cell, name in enumerate(game.square_names) if name == game.action_names[action]]
    if len(named) > 1:
        named = [cell for cell in named if position.board().flat[cell] * (1 - 2 * position.to_move) > 0]
    return None, divmod(named[0], game.columns) if len(named) == 1 else None


def move_list(game: Game, actions: Sequence[int]) -> str:
    return game.notation.separator.join(game.action_names[action] for action in actions)


def position_text(position: Position) -> str:
    """Text that `parse` turns back into this position."""
    moves = move_list(position.game, position.moves)
    if position._origin == position.game.start()._origin:
        return moves
    origin = rewind(position, 0)
    cells = "".join("-XO"[cell] if abs(cell) <= 1 else f"({cell})" for cell in origin.board().flat)
    line = f"{cells} {'XO'[origin.to_move]}"
    if any(origin.memory):
        line += f" memory={':'.join(map(str, origin.memory))}"
    return f"{line} {moves}".strip()


def describe(position: Position) -> str:
    """For error messages."""
    text = position_text(position)
    return f"the position '{text}'" if text else "the starting position"


def look_of(game: Game) -> Look:
    names = np.array(game.square_names).reshape(game.rows, game.columns).tolist()
    is_dark_first = game.seat_names[0].lower() != "white"
    style, grid, edges = game.appearance
    return Look(style, grid, edges, game.pieces, names, game.action_kind, is_dark_first)


def margin_of(position: Position) -> float:
    """By how much a finished game was won, if its definition gives a margin. Otherwise 0."""
    definition = position.game.definition
    if not (position.is_over and definition and definition.has_margin):
        return 0.0
    return abs(float(definition.margins(position._state)[0]))


def scene_of(position: Position) -> Scene:
    """What a drawing of the position shows."""
    game = position.game
    board = position.board()
    winner = position.winner
    before = rewind(position, -1) if position.moves else None
    origin, last = (None, None) if before is None else squares_of(before, position.moves[-1])
    winning = [] if winner is None else filled_lines(board * (1 - 2 * winner) > 0, game.lines, game.stride)
    to_move = None if position.is_over else position.to_move
    again = before is not None and before.to_move == position.to_move
    words = caption(game.seat_names, to_move, winner, board if game.counts_discs else None, again, margin_of(position))
    reason, marks = game.definition.ending(position) if game.definition and position.is_over else ("", 0 * board)
    marked = [(row, column) for row, column in np.argwhere(marks).tolist()]
    territory = {cell: int(marks[cell]) for cell in marked if not board[cell]}
    winning += [cell for cell in marked if board[cell]]
    return Scene(board, look_of(game), origin, last, winning, words, reason, territory)
