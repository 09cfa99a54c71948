"""From a board to a position: whose turn it is, and whether any game could have led there."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.errors import PlygroundError, quote, whole_number
from .batches import Turns, watch_random_games
from .defined.cells import MOST_REMEMBERED
from .position import Game, Position
from .state import ONGOING

_MOST_HEIGHTS = 30_000  # that a search for an order of moves tries, before it gives the board the benefit of the doubt
_MEMORY = re.compile(r"(?<=[\s;])memory ?= ?(-?\d{1,9}(?:[:,]-?\d{1,9})*)(?![^\s;])", re.IGNORECASE)


class ImpossibleBoardError(PlygroundError):
    def __init__(self, game: Game, reason: str) -> None:
        super().__init__(f"no game of {game.name} leads to this board: {reason}")
        self.game = game
        self.reason = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return ImpossibleBoardError, (self.game, self.reason)


class Placement(NamedTuple):
    """What every move of a game does to its board. Each holds only with those before it.

    This is what lets a board tell whose turn it is, or that no game leads to it.
    """

    adds: bool  # The players take turns, and each ply adds one piece.
    places: bool  # That piece is the mover's, and no other changes.
    drops: bool  # It rests on the bottom row, or on another piece.


@functools.cache
def placement_of(game: Game) -> Placement:
    """Where the game does not say, this is what holds in every ply of some random games."""
    if game.has_pass or game.encoding.channels > 2:
        return Placement(adds=False, places=False, drops=False)
    if game.fills_up:
        return Placement(adds=True, places=True, drops=game.action_kind == "columns")
    adds = places = drops = True
    last_games = last_planes = np.empty(0)

    def see(turns: Turns) -> None:
        nonlocal adds, places, drops, last_games, last_planes
        planes = game.observe(turns.states, with_masks=False)[0]
        if turns.ply:
            change = planes[..., ::-1] - last_planes[np.searchsorted(last_games, turns.games)]
            adds &= bool((change.sum(axis=(1, 2, 3)) == 1).all())
            places &= bool((change >= 0).all()) and not change[..., 1].any()
            drops &= not _floating(planes.any(axis=3)).any()
        last_games = turns.games
        last_planes = planes

    watch_random_games(game, see)
    return Placement(adds, adds and places, adds and places and drops)


def _floating(filled: np.ndarray) -> np.ndarray:
    """Of (..., rows, columns) flags, those with an empty cell below. The bottom row is left off."""
    return np.asarray(filled[..., :-1, :] & ~filled[..., 1:, :])


def split_memory(game: Game, text: str) -> tuple[str, list[int] | None]:
    """The text without the `memory=` that may follow a board line, and its numbers."""
    found = _MEMORY.search(text) if game.memory_size and isinstance(text, str) else None
    if found is None:
        return text, None
    return text[: found.start()] + text[found.end() :], [int(number) for number in re.split("[:,]", found[1])]


def position_on(
    game: Game, given: Any, to_move: Any, memory: Any = None, how_to_say: str = "to_move={seat}"
) -> Position:
    """`how_to_say` shows a caller how to name the side to move, from its `seat` or its `mark`."""
    board = _checked(game, given)
    numbers = () if memory is None else _checked_memory(game, memory)
    wanted = None if to_move is None else whole_number("to_move", to_move, 0, 1)
    if reason := _flaw(game, board):
        raise ImpossibleBoardError(game, reason)
    reasons = {seat: flaw_of_turn(game, board, seat) for seat in _seats_by_count(game, board)}
    seats = [seat for seat, reason in reasons.items() if not reason]
    if not seats or (wanted is not None and reasons.get(wanted)):
        raise ImpossibleBoardError(game, reasons.get(wanted or 0) or next(iter(reasons.values())))
    if wanted is not None and wanted not in seats:
        raise PlygroundError(f"on this board {game.seat_names[seats[0]]} is to move, not {game.seat_names[wanted]}")
    if wanted is None and len(seats) > 1 and (board != game.start().board()).any():
        ways = (f"{how_to_say.format(seat=seat, mark='XO'[seat])} for {game.seat_names[seat]}" for seat in seats)
        raise PlygroundError(f"this board does not tell whose turn it is: give {' or '.join(ways)}")
    position: Position = game.set_up(board, seats[0] if wanted is None else wanted, numbers)
    position.legal_actions()  # Rules that cannot cope with the board say so now.
    return position


def _checked(game: Game, given: Any) -> np.ndarray:
    try:
        board = np.asarray(given)
    except (ValueError, TypeError, RuntimeError):
        board = np.asarray(None)
    if board.dtype.kind not in "iuf" or board.shape != (game.rows, game.columns):
        found = f"one of shape {board.shape}" if board.dtype.kind in "iuf" and board.ndim else quote(given)
        raise PlygroundError(f"a board of {game.name} is an array of shape {game.rows, game.columns}, not {found}")
    most = game.definition.shape.most if game.definition else 1
    is_valid = (board >= -most) & (board <= most) & (board == board.round())
    if not is_valid.all():
        stray = board[~is_valid][0].item()
        first, second = ("1", "-1") if most == 1 else (f"1 to {most}", f"-1 to -{most}")
        raise PlygroundError(
            f"a cell holds {first} for the first player, {second} for the second, or 0 if it is empty, not {stray:g}"
        )
    return board.astype(np.int8)


def _checked_memory(game: Game, given: Any) -> tuple[int, ...]:
    try:
        numbers = np.atleast_1d(given)
    except (ValueError, TypeError, RuntimeError):
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "biuf" or numbers.shape != (game.memory_size,):
        if not game.memory_size:
            raise PlygroundError(f"{game.name} has no memory, so it cannot take {quote(given)}")
        raise PlygroundError(
            f"a memory of {game.name} is a list of length {game.memory_size}, as Position.memory gives it, "
            f"not {quote(given)}"
        )
    numbers = numbers.astype(float)
    if not ((abs(numbers) <= MOST_REMEMBERED) & (numbers == numbers.round())).all():
        raise PlygroundError(f"a memory holds whole numbers within {MOST_REMEMBERED:,} either way, not {quote(given)}")
    return tuple(map(int, numbers))


def _place(cells: np.ndarray) -> str:
    """The first cell that is marked."""
    row, column = np.argwhere(cells)[0]
    return f"row {row + 1} from the top, column {column + 1}"


def _flaw(game: Game, board: np.ndarray) -> str:
    """Why the board cannot be, whoever is to move."""
    placement = placement_of(game)
    start = game.start().board()
    filled = board != 0
    if not all(game.square_names) and (unused := filled & (np.reshape(game.square_names, board.shape) == "")).any():
        return f"there is a piece on a square that is not used, in {_place(unused)}"
    if placement.drops and _floating(filled).any():
        return f"the disc in {_place(_floating(filled))}, is floating"
    if (placement.places or game.fills_up) and start.any():
        gone = (start != 0) & (board != start if placement.places else ~filled)
        if gone.any():
            return f"the piece that starts in {_place(gone)}, is gone"
    if game.counts_discs and (apart := filled & ~_joined(start != 0, filled)).any():
        return f"the disc in {_place(apart)}, is cut off from those in the centre"
    return ""


def _joined(reached: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """The filled cells to which a chain of neighbours leads."""
    while True:
        wider = sliding_window_view(np.pad(reached, 1), (3, 3)).any(axis=(2, 3)) & filled
        if (wider == reached).all():
            return reached
        reached = wider


def _seats_by_count(game: Game, board: np.ndarray) -> tuple[int, ...]:
    placement = placement_of(game)
    start = game.start().board()
    if placement.places and board.sum() - start.sum() not in (0, 1):
        first, second = game.seat_names
        raise ImpossibleBoardError(
            game,
            f"{first} has {(board > 0).sum()} pieces and {second} has {(board < 0).sum()}, though they take turns and "
            f"{first} goes first",
        )
    return (int(np.count_nonzero(board) - np.count_nonzero(start)) % 2,) if placement.adds else (0, 1)


def flaw_of_turn(game: Game, board: np.ndarray, seat: int) -> str:
    """Why the board cannot be with this seat to move. The numbers of pieces must fit that seat."""
    if game.definition and (reason := game.definition.impossible(board, 1 - 2 * seat)):
        return str(reason)
    placement = placement_of(game)
    start = game.start().board()
    if not placement.places or (board == start).all():
        return ""
    last = (board == 2 * seat - 1) & (start == 0)  # where the last move may have been
    if placement.drops:
        last[1:] &= board[:-1] == 0
    if last.any() and not _goes_on(game, board[None], (0, 1)).all():
        cells = np.flatnonzero(last)
        before = board.ravel() * (np.arange(board.size) != cells[:, None])
        # Rules may look only for a win by the side that has just moved, so a win on the board takes both turns to find.
        seats = (0, 1) if game.lines or game.appearance.edges else (1 - seat,)
        last.flat[cells] = _goes_on(game, before.reshape(-1, *board.shape), seats)
        if not last.any():
            return "the game would have ended before its last move"
    if (
        placement.drops
        and not start.any()
        and not _can_be_stacked(board, seat, np.flatnonzero(last.any(axis=0)).tolist())
    ):
        return "there is no order in which the players could have taken turns to drop these discs"
    return ""


def _goes_on(game: Game, boards: np.ndarray, seats: Sequence[int]) -> np.ndarray:
    """For each board, whether the game is unfinished with each of the seats to move."""
    states = game.encoding.states_of(np.repeat(boards, len(seats), axis=0), np.tile(seats, len(boards)))
    return np.asarray((game.inspect(states).results == ONGOING).reshape(len(boards), -1).all(axis=1))


def _can_be_stacked(board: np.ndarray, seat: int, last_columns: list[int]) -> bool:
    """A dead end shows soonest from the end of the game that is nearer to it, so it is looked for from both."""
    stacks = [[disc for disc in column if disc] for column in board.T.tolist()]
    found = _can_take_in_turn(stacks, 2 * seat - 1, last_columns)
    if found is None:
        found = _can_take_in_turn([stack[::-1] for stack in stacks], 1, range(len(stacks)))
    return found is not False


def _can_take_in_turn(stacks: list[list[int]], piece: int, first_stacks: Iterable[int]) -> bool | None:
    """Whether all can be taken from the stacks' fronts, `piece` and its opposite in turn. None if it is undecided."""
    sizes = tuple(map(len, stacks))
    seen = set[tuple[int, ...]]()
    waiting = [((0,) * len(stacks), piece, first_stacks)]
    while waiting and len(seen) < _MOST_HEIGHTS:
        taken, piece, choices = waiting.pop()
        if taken == sizes:
            return True
        for k in sorted(choices, key=lambda k: sizes[k] - taken[k]):  # The tallest is tried first.
            if taken[k] < sizes[k] and stacks[k][taken[k]] == piece:
                after = (*taken[:k], taken[k] + 1, *taken[k + 1 :])
                if after not in seen:
                    seen.add(after)
                    waiting.append((after, -piece, range(len(stacks))))
    return None if waiting else False
