"""How kernels reach a defined game's rules: through the address of one compiled function.

So one cached copy of each kernel serves every such game, and none holds code that an edit could make stale.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import RulesError
from ...core.kernels.bits import draw, shr, wrapping_add, wrapping_mul
from ...core.kernels.jit import implements, inline, kernel
from ...core.kernels.lanes import call_address, scratch, viewed
from .. import state as protocol
from ..state import MAX_CELLS, NO_ACTION, ONGOING
from .cells import MOST_REMEMBERED, Shape, cells_in, memory_in, parts_of, pieces_in, player_in, result_in

# What is asked of the rules. SETTLE finds a new state's result.
LEGAL, PLAY, SETTLE, EVALUATE, PLANES, MARGIN = range(6)
FAILED = -(1 << 62)  # an answer
# The compiled function goes from (question, state, action, where to write) to the answer.
Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)

# A number of the memory fills its plane, clipped to a byte. If it reaches a bound, the last two cells fall short of
# that bound by the two digits, in base 256, of 1 + its excess. So a plane that is all at a bound has lost its number.
LOWEST = -128
HIGHEST = 127
DIGIT_CELLS = 2

owners: dict[int, Any] = {}  # Each game's definition, by `on_failure`: games with the same code may share an address.
_failure = threading.local()


class DefinedRules(NamedTuple):
    address: int
    on_failure: int  # the address of a function that is asked the same, and notes it for the error's message
    planes: int  # how many the definition gives
    shape: Shape
    by_margin: int  # 1 if an exact score is a lead in pieces

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (owners[self.on_failure].game, "rules")  # An address means nothing in another process.


class FailedRuleError(RulesError):
    """Compiled code raises this with no message, and the definition finds the cause."""

    def __init__(self, message: str | None = None) -> None:
        super().__init__(message or _failure.explain())


def failure_hook(shape: Shape, explain: Callable[[int, np.ndarray, int], str]) -> Any:
    """Keep it alive for as long as its address is in use."""

    def note(question: int, address: int, action: int, answer: int) -> int:
        state = np.frombuffer(ctypes.string_at(address, 8 * shape.words), np.int64)
        _failure.explain = lambda: explain(question, state, action)
        return 0

    return Callback(note)


@inline
def ask_rules(rules: DefinedRules, question: int, state: np.ndarray, action: int, answer: np.ndarray) -> int:
    found: int = call_address(rules.address, question, state, action, answer)
    if found == FAILED:
        call_address(rules.on_failure, question, state, action, answer)
        raise FailedRuleError
    return found


@kernel
def _ask_of_each(rules: DefinedRules, question: int, states: np.ndarray, answers: np.ndarray) -> None:
    for i in range(len(states)):
        unread = scratch(np.int64, MAX_CELLS)
        answers[i] = ask_rules(rules, question, states[i], NO_ACTION, states[i] if question == SETTLE else unread)


def ask_of_each(rules: DefinedRules, question: int, states: np.ndarray) -> np.ndarray:
    """The number that each state is answered with. Of what the rules write, only SETTLE's is kept, in the states."""
    answers = np.empty(len(states), np.int64)
    _ask_of_each(rules, question, states, answers)
    return answers


@implements(protocol.state_at, DefinedRules)
def _state_at(rules: DefinedRules, states: np.ndarray, index: int) -> np.ndarray:
    return states[index]


@implements(protocol.put_state, DefinedRules)
def _put_state(rules: DefinedRules, states: np.ndarray, index: int, state: np.ndarray) -> None:
    for word in range(rules.shape.words):
        states[index, word] = state[word]


@implements(protocol.result_of, DefinedRules)
def _result_of(rules: DefinedRules, state: np.ndarray) -> int:
    return result_in(state[rules.shape.head])


@implements(protocol.piece_count, DefinedRules)
def _piece_count(rules: DefinedRules, state: np.ndarray) -> int:
    return pieces_in(state[rules.shape.head])


@implements(protocol.legal_actions, DefinedRules)
def _legal_actions(rules: DefinedRules, state: np.ndarray, room: np.ndarray) -> np.ndarray:
    is_ongoing = result_in(state[rules.shape.head]) == ONGOING
    return viewed(room, np.int32, (ask_rules(rules, LEGAL, state, 0, room) if is_ongoing else 0,))


@implements(protocol.legal_note, DefinedRules)
def _legal_note(rules: DefinedRules, state: np.ndarray) -> int:
    return 0


@implements(protocol.noted_legal, DefinedRules)
def _noted_legal(rules: DefinedRules, state: np.ndarray, note: int, is_ongoing: bool, room: np.ndarray) -> Any:
    return protocol.legal_actions(rules, state, room) if is_ongoing else viewed(room, np.int32, (0,))


@implements(protocol.play, DefinedRules)
def _play(rules: DefinedRules, state: np.ndarray, action: int, room: np.ndarray) -> tuple[np.ndarray, int]:
    sign = ask_rules(rules, PLAY, state, action, room)
    ask_rules(rules, SETTLE, room, action, room)
    return room, sign


@implements(protocol.key_of, DefinedRules)
def _key_of(rules: DefinedRules, state: np.ndarray) -> tuple[int, int]:
    first = second = 0
    for word in range(rules.shape.words):
        mixed = draw(state[word], word)
        first = first ^ mixed
        second = wrapping_add(second, wrapping_mul(mixed, shr(mixed, 31) | 1))
    return first, second


@inline
def _write_number(number: int, planes: np.ndarray, channel: int) -> None:
    clipped = max(LOWEST, min(HIGHEST, number))
    cells = len(planes)
    for cell in range(cells):
        planes[cell, channel] = clipped
    if not LOWEST < number < HIGHEST and cells > DIGIT_CELLS:
        digits = 1 + abs(number - clipped)
        inwards = -1 if number > 0 else 1
        planes[cells - 2, channel] = clipped + inwards * (digits >> 8)
        planes[cells - 1, channel] = clipped + inwards * (digits & 255)


def _read_numbers(planes: np.ndarray) -> np.ndarray:
    """(n, numbers), from planes (n, cells, numbers) that `_write_number` filled."""
    clipped = planes[:, 0].astype(np.int64)
    if planes.shape[1] <= DIGIT_CELLS:
        return clipped
    digits = 256 * abs(planes[:, -2] - clipped) + abs(planes[:, -1] - clipped)
    numbers = clipped + np.sign(clipped) * np.maximum(digits - 1, 0)
    return np.asarray(numbers.clip(-MOST_REMEMBERED, MOST_REMEMBERED))


@implements(protocol.write_observation, DefinedRules)
def _write_observation(rules: DefinedRules, state: np.ndarray, for_mover: bool, out: np.ndarray, index: int) -> None:
    shape = rules.shape
    cells = cells_in(shape, state)
    memory = memory_in(shape, state)
    kinds = shape.kinds
    planes = viewed(out[index], np.int8, (shape.rows * shape.columns, shape.channels))
    viewer = player_in(state[shape.head]) * (1 if for_mover else -1)
    for kind in range(kinds):
        for cell in range(len(planes)):
            piece = cells[cell] * viewer
            planes[cell, kind] = max(0, piece) if kinds == 1 else piece == 1 + kind
            planes[cell, kinds + kind] = max(0, -piece) if kinds == 1 else piece == -1 - kind
    for extra in range(shape.channels - 2 * kinds):
        _write_number(memory[extra - 1] if extra else int(viewer < 0), planes, 2 * kinds + extra)


@implements(protocol.write_mask, DefinedRules)
def _write_mask(rules: DefinedRules, legal: np.ndarray, masks: np.ndarray, index: int) -> None:
    for action in range(masks.shape[1]):
        masks[index, action] = 0
    for action in legal:
        masks[index, action] = 1


class Cells:
    """The encoding of a defined game's states: how they turn into boards and observations, and back."""

    def __init__(self, rules: DefinedRules, actions: int) -> None:
        self._rules = rules
        self._shape = rules.shape
        self.action_type = np.min_scalar_type(actions).type
        self.words = rules.shape.words
        self.channels = rules.shape.channels
        if rules.shape.memory:
            self.bounds = (LOWEST, HIGHEST)
        else:
            self.bounds = (0, rules.shape.most if rules.shape.kinds == 1 else 1)

    def states_of(self, boards: np.ndarray, seats: np.ndarray, memory: Any = 0) -> np.ndarray:
        shape = self._shape
        states = np.zeros((len(boards), self.words), np.int64)
        cells = shape.rows * shape.columns
        states.view(np.int8)[:, :cells] = boards.reshape(-1, cells)
        states[:, shape.head] = seats
        states.view(np.int16)[:, 4 * (shape.head + 1) :][:, : shape.memory] = memory
        ask_of_each(self._rules, SETTLE, states)
        return states

    def states_seen(self, observations: np.ndarray, seats: np.ndarray) -> np.ndarray:
        kinds = self._shape.kinds
        most = self._shape.most
        seen = sum((1 + kind) * (observations[..., kind] - observations[..., kinds + kind]) for kind in range(kinds))
        players = (1 - 2 * seats[:, None, None]).astype(np.int8)
        pieces = seen * players
        planes = observations.reshape(len(observations), self._shape.rows * self._shape.columns, self.channels)
        return self.states_of(np.clip(pieces, -most, most), seats, _read_numbers(planes[..., 2 * kinds + 1 :]))

    def seats_shown(self, observations: np.ndarray) -> np.ndarray | None:
        plane = 2 * self._shape.kinds
        return (observations[:, 0, 0, plane] != 0).astype(np.int64) if plane < self.channels else None

    def board_of(self, state: np.ndarray, to_move: int) -> np.ndarray:
        return parts_of(self._shape, state[0]).board

    def seat_in(self, state: np.ndarray) -> int:
        return int(player_in(state[0, self._shape.head]) < 0)

    def turned(self, states: np.ndarray, images: np.ndarray, which: np.ndarray) -> np.ndarray:
        found = states.copy()
        cells = found.view(np.int8)[:, : images.shape[1]]
        np.put_along_axis(cells, images[which], cells.copy(), axis=1)
        return found

    def from_other_side(self, observations: np.ndarray) -> np.ndarray:
        kinds = self._shape.kinds
        seen = observations[..., [*range(kinds, 2 * kinds), *range(kinds), *range(2 * kinds, self.channels)]].copy()
        seen[..., 2 * kinds : 2 * kinds + 1] ^= 1
        return np.asarray(seen)
