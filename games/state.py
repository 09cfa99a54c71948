"""A game's state, as the rest of the package sees it. Only the game looks inside one.

To Python, a batch of states is an int64 array with a row for each. In a kernel, `state_at` gives a row in whatever form
suits the game. `rules` is a NamedTuple whose class selects the game's code at compile time. A variant's holds its
sizes, so one compile serves a whole family.

No kernel allocates, so a function that makes a state or a list takes `room` for it, as `scratch(np.int64, STATE_WORDS)`
or `scratch(np.int32, MAX_LEGAL)`. What it returns lasts until that room is used again. A bitboard game ignores it.
"""

from typing import Any, Protocol

import numpy as np

from ..core.errors import RulesError
from ..core.kernels.jit import generic, inline

Rules = Any
State = Any
Legal = Any  # actions in ascending order: it has a length, and takes `for`, `in` and an index

ONGOING = 2  # a result; the others are +1, 0 and -1, for the side to move

MAX_SIDE = 19  # of any board
MAX_CELLS = MAX_SIDE * MAX_SIDE
MAX_PLIES = 2000
MAX_LEGAL = 1024  # in one position
ACTION_BITS = 17  # enough for a move from any square to any other
NO_ACTION = (1 << ACTION_BITS) - 1
STATE_WORDS = 64
_ENDLESS = f"a game did not end within {MAX_PLIES:,} plies: plyground check looks for one that shows it"


class Encoding(Protocol):
    """How a game stores its states, for Python. A board is as `Position.board` gives it."""

    words: int  # in a row
    channels: int  # of an observation
    bounds: tuple[int, int]  # on its values
    action_type: Any  # that holds any action

    def states_of(self, boards: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """`seats` says who is to move on each board."""

    def states_seen(self, observations: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """The states that give these int8 observations. One that no state gives gets a state that gives another."""

    def seats_shown(self, observations: np.ndarray) -> np.ndarray | None:
        """Who is to move in each, or None if no plane says."""

    def board_of(self, state: np.ndarray, to_move: int) -> np.ndarray: ...

    def seat_in(self, state: np.ndarray) -> int | None:
        """Who is to move, or None if the rules treat both players alike and so need not know."""

    def turned(self, states: np.ndarray, images: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Each state with its pieces moved by the symmetry in `which`. `images` is as `cell_images` gives it."""

    def from_other_side(self, observations: np.ndarray) -> np.ndarray: ...


@generic
def state_at(rules: Rules, states: np.ndarray, index: int) -> State:
    raise NotImplementedError


@generic
def put_state(rules: Rules, states: np.ndarray, index: int, state: State) -> None:
    raise NotImplementedError


@generic
def result_of(rules: Rules, state: State) -> int:
    raise NotImplementedError


@generic
def legal_actions(rules: Rules, state: State, room: np.ndarray) -> Legal:
    """Empty once the game is over, and never before: a pass is an action like any other."""
    raise NotImplementedError


@generic
def play(rules: Rules, state: State, action: int, room: np.ndarray) -> tuple[State, int]:
    """The state after a legal action, and whose turn it then is, as a sign. `room` may be where `state` lies.

    The sign is +1 if the mover goes again, and -1 if not. A value of the new state, times the sign, is the mover's.
    """
    raise NotImplementedError


@generic
def key_of(rules: Rules, state: State) -> tuple[int, int]:
    """Two words that tell states apart: the state itself if it fits, or else a hash of it."""
    raise NotImplementedError


@generic
def piece_count(rules: Rules, state: State) -> int:
    """The cells that are not empty."""
    raise NotImplementedError


@generic
def legal_note(rules: Rules, state: State) -> int:
    """A word to keep beside a stored state, from which `noted_legal` may be quicker than `legal_actions`.

    It is 0 if the game is over, and may always be.
    """
    raise NotImplementedError


@generic
def noted_legal(rules: Rules, state: State, note: int, is_ongoing: bool, room: np.ndarray) -> Legal:
    """`is_ongoing` is false for a game that was given up, too."""
    raise NotImplementedError


@generic
def write_observation(rules: Rules, state: State, for_mover: bool, observations: np.ndarray, index: int) -> None:
    """Fill one (rows, columns, channels) block. It may spill into the next, so fill them in order."""
    raise NotImplementedError


@generic
def write_mask(rules: Rules, legal: Legal, masks: np.ndarray, index: int) -> None:
    """Fill one row. It may spill into those after it, so fill them in order."""
    raise NotImplementedError


@inline
def check_length(plies: int) -> None:
    if plies > MAX_PLIES:
        raise RulesError(_ENDLESS)
