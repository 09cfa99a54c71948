"""The one C function through which kernels ask a game's functions, with a check of all that those return.

It turns a state into the arrays that the functions take, and their answers into a state or a number.
"""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from ....core.errors import RulesError, quote
from ....core.kernels.bits import popcount
from ....core.kernels.jit import allocating, c_function, inline
from ....core.kernels.lanes import positive_bits, scratch, splat, viewed
from ...geometry import stride_of
from ...state import MAX_CELLS, MAX_LEGAL, NO_ACTION, ONGOING, STATE_WORDS
from ..cells import (
    CHUNK,
    MAX_MEMORY,
    MOST_REMEMBERED,
    Parts,
    Shape,
    cells_in,
    head_of,
    memory_in,
    negated_sizes,
    parts_of,
    player_in,
)
from ..rules import EVALUATE, FAILED, MARGIN, PLANES, PLAY, SETTLE
from .compiling import UNCOMPILED, Compiler
from .edits import place

EVALUATION_STEPS = 256  # Search sees an evaluation as an integer, times this.
NEVER, FORCED, ALWAYS = range(3)  # when a player passes
NOT_A_MASK = "Return the actions, not a mask: np.flatnonzero(mask) gives them"
_MOST_VALUE = 30_000.0
_STRAY = 127  # stands for a piece that a cell cannot hold
_TOO_MANY = f"legal_actions gave more than {MAX_LEGAL:,} actions: split a move into steps, with goes_again"
SIGNATURE = types.int64(types.int64, types.voidptr, types.int64, types.voidptr)

# What each function must return, in words and as a test of its compiled type.
_RETURNS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "legal_actions": (
        "a list or a flat array of action numbers",
        lambda kind: isinstance(getattr(kind, "dtype", None), types.Integer) and getattr(kind, "ndim", 1) == 1,
    ),
    "play": ("nothing, or the new board", lambda kind: kind is types.none or getattr(kind, "ndim", 0) == 2),
    "winner": (
        "1, -1, 0 or None",
        lambda kind: kind is types.none or isinstance(getattr(kind, "type", kind), types.Number),
    ),
    "goes_again": ("True or False", lambda kind: isinstance(kind, types.Boolean | types.Integer)),
    "evaluate": ("a number", lambda kind: isinstance(kind, types.Number)),
    "margin": ("a number", lambda kind: isinstance(kind, types.Number)),
    "plane": ("an array of the board's shape", lambda kind: getattr(kind, "ndim", 0) == 2),
}


class Actions(NamedTuple):
    listed: int  # how many there are, without the pass
    passing: int  # NEVER, FORCED or ALWAYS


class Functions(NamedTuple):
    legal_actions: Callable[..., Any]
    play: Callable[..., Any]
    winner: Callable[..., Any]
    goes_again: Callable[..., Any] | None
    evaluate: Callable[..., Any] | None
    margin: Callable[..., Any] | None
    planes: Sequence[Callable[..., Any]]
    classes: Sequence[int]  # for each of those: how many planes it sorts the pieces into, or 0 if it marks squares

    def each(self, change: Callable[[str, Any], Any]) -> "Functions":
        """With `change(role, function)` in the place of each. The planes' roles are "plane 1", "plane 2" and so on."""
        return Functions(
            change("legal_actions", self.legal_actions),
            change("play", self.play),
            change("winner", self.winner),
            None if self.goes_again is None else change("goes_again", self.goes_again),
            None if self.evaluate is None else change("evaluate", self.evaluate),
            None if self.margin is None else change("margin", self.margin),
            [change(f"plane {number}", plane) for number, plane in enumerate(self.planes, start=1)],
            self.classes,
        )


class CompiledRules(NamedTuple):
    entry: Any  # the C function, which has an `address`
    functions: Functions  # the compiled copies, which Python can call
    files: set[str]  # where the functions and their helpers were written


def compile_users_rules(functions: Functions, shape: Shape, actions: Actions) -> CompiledRules:
    """Each function is compiled or loaded now, so that a mistake in it is reported with its line."""
    compiler = Compiler()
    fingerprints = []

    def prepare(role: str, function: Any) -> None:
        check_arguments(role, function, shape)
        if not hasattr(getattr(function, "py_func", function), "__code__") or inspect.ismethod(function):
            raise RulesError(f"{_called(role)} must be a plain function, not {quote(function)}. {UNCOMPILED}")
        fingerprints.append((role, compiler.fingerprints[compiler.rule(function)]))

    def checked(role: str, function: Any) -> Any:
        takes = tuple(_argument_types(role, shape).values())
        compiled = compiler.compiled(function, *takes)
        _check_return(role, compiled.py_func, compiled.overloads[takes].signature.return_type)
        return compiled

    functions.each(prepare)  # One may call another, so each has its cache before any is compiled.
    copies = functions.each(checked)
    label = str(fingerprints) if all(fingerprint for _, fingerprint in fingerprints) else None
    return CompiledRules(_entry(copies, shape, actions, None, label), copies, compiler.files)


def compile_built_in_rules(
    name: str, functions: Functions, shape: Shape, actions: Actions, winner_after: Callable[..., Any] | None
) -> CompiledRules:
    """Their code follows from the game's name and our own files, so nothing compiles unless the cache lacks it."""
    compiler = Compiler()
    copies = functions.each(lambda role, function: compiler.helper(function))
    quick_winner = winner_after and compiler.helper(winner_after)
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in sorted(compiler.files)))
    entry = _entry(copies, shape, actions, quick_winner, f"{name} {source.hexdigest()}")
    return CompiledRules(entry, copies, compiler.files)


def _called(role: str) -> str:
    return "a plane" if role.startswith("plane") else role


def _argument_types(role: str, shape: Shape) -> dict[str, Any]:
    takes = {"board": types.int8[:, ::1], "player": types.int64}
    if role == "play":
        takes["action"] = types.int64
    if shape.memory:
        takes["memory"] = types.int64[::1]
    return takes


def check_arguments(role: str, function: Any, shape: Shape) -> None:
    takes = _argument_types(role, shape)
    try:
        inspect.signature(function).bind(*takes)
    except (TypeError, ValueError):
        raise RulesError(
            f"{_called(role)} must be a plain function of ({', '.join(takes)}), not {quote(function)}"
        ) from None


def _check_return(role: str, function: Any, returned: Any) -> None:
    words, fits = _RETURNS[role.split()[0]]
    if not fits(returned):
        code = function.__code__
        problem = f"{place(code.co_filename, code.co_firstlineno)}: {_called(role)} must return {words}, not {returned}"
        may_be_mask = role == "legal_actions" and hasattr(returned, "dtype")
        raise RulesError(f"{problem}. {NOT_A_MASK}" if may_be_mask else problem)


def _keep(returned: Any, board: np.ndarray) -> None:
    """`play` may return a new board in place of changing the one it was given."""
    if returned is not None:
        _copy_board(np.asarray(returned), board)


@overload(_keep)
def _compiled_keep(returned, board):  # type: ignore[no-untyped-def]
    if returned is types.none:
        return lambda returned, board: None
    return lambda returned, board: _copy_board(returned, board)


@allocating
def _copy_board(source: np.ndarray, board: np.ndarray) -> None:
    if source.shape != board.shape:
        raise RulesError("play must change the board in place, or return one of the same shape")
    if source.ctypes.data == board.ctypes.data and source.strides == board.strides:
        return
    pieces = source.copy()  # It may be a view of the board, such as `board.T`.
    for row, column in np.ndindex(board.shape):
        piece = pieces[row, column]
        board[row, column] = piece if -_STRAY < piece < _STRAY and piece == int(piece) else _STRAY


@inline
def _copy(shape: Shape, source: np.ndarray, target: np.ndarray) -> None:
    for word in range(shape.words):
        target[word] = source[word]


@inline
def _count_pieces(shape: Shape, state: np.ndarray) -> int:
    """Or -1, if a cell holds what it may not."""
    cells = cells_in(shape, state)
    pieces = 0
    strays = 0
    for at in range(0, len(cells), CHUNK):
        sizes = negated_sizes(cells, at)
        pieces += popcount(positive_bits(splat(0, sizes) - sizes))
        strays |= positive_bits(splat(-shape.most, sizes) - sizes)
    return -1 if strays else pieces


@allocating
def _result(winner: Any, player: int) -> int:
    if winner is None:
        return ONGOING
    if winner != 1 and winner != -1 and winner != 0:
        raise RulesError("winner must return 1, -1, 0 for a draw, or None while the game goes on")
    return 0 if winner == 0 else 1 if winner == player else -1


@allocating
def _list_legal(given: Any, actions: Actions, listed: np.ndarray) -> int:
    """Write the actions in ascending order, each once, and with the pass where it is due. Returns their number."""
    count = 0
    has_pass = False
    for action in given:
        if not 0 <= action < actions.listed + (actions.passing != NEVER) or action != int(action):
            raise RulesError("legal_actions gave an action out of range")
        at = count
        has_pass = has_pass or action == actions.listed
        while at and listed[at - 1] > action:
            at -= 1
        if action == actions.listed or (at and listed[at - 1] == action):
            continue
        if count + (actions.passing == ALWAYS) == MAX_LEGAL:
            raise RulesError(_TOO_MANY)
        for later in range(count, at, -1):
            listed[later] = listed[later - 1]
        listed[at] = action
        count = count + 1
    if has_pass and count and actions.passing == FORCED:
        raise RulesError('legal_actions gave the pass beside other actions, which needs can_pass="always"')
    if count and actions.passing != ALWAYS:
        return count
    if actions.passing == NEVER:
        raise RulesError("legal_actions gave no move in an unfinished game: let winner end it, or give can_pass=True")
    listed[count] = actions.listed
    return count + 1


@allocating
def _remember(memory: np.ndarray, stored: np.ndarray) -> None:
    for index in range(len(stored)):
        if abs(memory[index]) > MOST_REMEMBERED:
            raise RulesError("play put a number past 32,767 in the memory")
        stored[index] = memory[index]


@allocating
def _value(value: Any) -> int:
    if not abs(value) <= _MOST_VALUE:
        raise RulesError("evaluate and margin must each return a number from -30,000 to 30,000")
    return round(value * EVALUATION_STEPS)


@allocating
def _write_plane(marks: np.ndarray, shape: Shape, stride: int, classes: int, cells: np.ndarray, words: Any) -> None:
    """With `classes`, a piece's mark says which of so many planes it goes to, counted from 1."""
    if marks.shape != (shape.rows, shape.columns):
        raise RulesError("a plane must have the board's shape")
    length = _plane_words(shape, stride)
    for row in range(shape.rows):
        for column in range(shape.columns):
            mark = marks[row, column]
            if (1 <= mark <= classes and cells[row * shape.columns + column] != 0) if classes else mark != 0:
                square = stride * row + column
                words[(int(mark) - 1 if classes else 0) * length + (square >> 6)] |= np.int64(1) << (square & 63)


@inline
def _plane_words(shape: Shape, stride: int) -> int:
    return 1 + (stride * (shape.rows - 1) + shape.columns - 1) // 64


def _first_word(shape: Shape, classes_before: Sequence[int]) -> int:
    """Where a function's planes begin."""
    return sum(max(1, count) for count in classes_before) * _plane_words(shape, stride_of(shape.rows, shape.columns))


def _plane_writer(planes: Sequence[Any], classes: Sequence[int], shape: Shape, given: Any) -> Any:
    """Compiled code cannot loop over functions, so each plane's writer calls that of the planes before it."""
    if not planes:
        return allocating(lambda state, paper, memory, words: None)
    before = _plane_writer(planes[:-1], classes[:-1], shape, given)
    last = planes[-1]
    count = classes[-1]
    stride = stride_of(shape.rows, shape.columns)
    first = _first_word(shape, classes[:-1])

    def write(state: np.ndarray, paper: np.ndarray, memory: np.ndarray, words: np.ndarray) -> None:
        before(state, paper, memory, words)
        board, more = given(state, paper, memory)
        marks = last(board, player_in(state[shape.head]), *more)
        _write_plane(marks, shape, stride, count, cells_in(shape, state), words[first:])

    return allocating(write)


def _copier(shape: Shape) -> Any:
    """What gives each call a board and a memory of its own, on which it may scribble."""
    last = allocating((lambda memory: (memory,)) if shape.memory else (lambda memory: ()))

    def given(state: np.ndarray, paper: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        _copy(shape, state, paper)
        for index, number in enumerate(memory_in(shape, paper)):
            memory[index] = number
        return viewed(paper, np.int8, (shape.rows, shape.columns)), last(memory)

    return inline(given)


def _entry(functions: Functions, shape: Shape, actions: Actions, winner_after: Any, label: str | None) -> Any:
    """One C function that answers every question, from the game's compiled functions.

    `winner_after`, if there is one, is a quicker `winner` that is told the last action.
    `label` stands for the functions' code. Without one, the C function is not cached.
    """
    legal_actions, play, winner, goes_again, evaluate, margin, planes, classes = functions
    nothing = allocating(lambda board, player, memory=None: 0)
    given = _copier(shape)
    is_again = goes_again or nothing
    value_of = evaluate or nothing
    margin_of = margin or nothing
    write_planes = _plane_writer(planes, classes, shape, given)
    any_winner = allocating(lambda board, player, action, more: winner(board, player, *more))
    quick_winner = allocating(
        lambda board, player, action, more: (
            winner(board, player) if action == NO_ACTION else winner_after(board, player, action)
        )
    )
    winner_of = quick_winner if winner_after else any_winner
    played = actions.listed + (actions.passing == ALWAYS)  # `play` is not called for a forced pass.

    @allocating
    def reply(question: int, source: Any, action: int, target: Any) -> int:
        state = viewed(source, np.int64, (shape.words,))
        answer = viewed(target, np.int64, (MAX_CELLS,))
        paper = scratch(np.int64, STATE_WORDS)
        memory = viewed(scratch(np.int64, MAX_MEMORY), np.int64, (shape.memory,))
        board, more = given(state, paper, memory)
        player = player_in(state[shape.head])
        if question == PLAY:
            sign = -1
            if action < played:
                _keep(play(board, player, action, *more), board)
                _remember(memory, memory_in(shape, paper))
                if _count_pieces(shape, paper) < 0:
                    return FAILED
                board, more = given(paper, scratch(np.int64, STATE_WORDS), memory)
                sign = 1 if is_again(board, player, *more) else -1
            _copy(shape, paper, answer)
            answer[shape.head] = sign * player < 0
            return sign
        if question == SETTLE:
            result = _result(winner_of(board, player, action, more), player)
            answer[shape.head] = head_of(player < 0, result, _count_pieces(shape, state))
        elif question == EVALUATE:
            return _value(value_of(board, player, *more))
        elif question == MARGIN:
            return _value(margin_of(board, player, *more))
        elif question == PLANES:
            write_planes(state, paper, memory, answer)
        else:
            return _list_legal(legal_actions(board, player, *more), actions, viewed(target, np.int32, (MAX_LEGAL,)))
        return 0

    def entry(question: int, source: Any, action: int, target: Any) -> int:
        try:
            return int(reply(question, source, action, target))
        except Exception:
            return FAILED

    if label is not None:
        label += f" {shape} {actions} {classes} {stride_of(shape.rows, shape.columns)}"
    return c_function(entry, SIGNATURE, _entry, label)


def reply_in_python(
    functions: Functions, shape: Shape, actions: Actions, question: int, state: np.ndarray, action: int, answer: Any
) -> int:
    """What `_entry` replies, but in plain Python, where a failure has a traceback. `answer` is an array of words."""
    parts = parts_of(shape, state)
    board = parts.board
    player = parts.player
    if question == PLAY:
        return _play_in_python(functions, shape, actions, parts, action, answer)
    if question == SETTLE:
        pieces = int(np.count_nonzero(board))
        answer[shape.head] = head_of(player < 0, _result(functions.winner(*parts.arguments()), player), pieces)
    elif question in (EVALUATE, MARGIN):
        function = functions.evaluate if question == EVALUATE else functions.margin
        return int(_value(function(*parts.arguments()))) if function else 0
    elif question == PLANES:
        stride = stride_of(shape.rows, shape.columns)
        for number, (plane, count) in enumerate(zip(functions.planes, functions.classes, strict=True)):
            words = answer[_first_word(shape, functions.classes[:number]) :]
            _write_plane(np.asarray(plane(*parts.copied().arguments())), shape, stride, count, board.ravel(), words)
    else:
        given = list(functions.legal_actions(*parts.arguments()))
        if strays := [one for one in given if not 0 <= one < actions.listed + (actions.passing != NEVER)]:
            raise RulesError(
                f"legal_actions gave the action {strays[0]}, which is out of range: "
                f"they run from 0 to {actions.listed - 1}"
            )
        return int(_list_legal(given, actions, answer.view(np.int32)))
    return 0


def _play_in_python(
    functions: Functions, shape: Shape, actions: Actions, parts: Parts, action: int, answer: Any
) -> int:
    board = parts.board
    memory = np.array(parts.memory, np.int16)
    sign = -1
    if action < actions.listed + (actions.passing == ALWAYS):
        _keep(functions.play(*parts.arguments(action)), board)
        _remember(parts.memory, memory)
        if (abs(board.astype(int)) > shape.most).any():
            values = "1, -1 or 0" if shape.most == 1 else f"the numbers from {-shape.most} to {shape.most}"
            raise RulesError(f"play put something other than {values} on the board")
        if functions.goes_again and functions.goes_again(*parts.copied().arguments()):
            sign = 1
    answer[: shape.words] = 0
    answer.view(np.int8)[: board.size] = board.ravel()
    answer[shape.head] = sign * parts.player < 0
    answer[shape.head + 1 :].view(np.int16)[: shape.memory] = memory
    return sign
