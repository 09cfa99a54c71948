"""What the players know about a game beyond its rules. Each game's `make_knowledge` fills it in."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.kernels.jit import generic, implements
from .game import Game
from .patterns.patterns import MAX_PLANES, Pattern
from .state import Rules, State

Evaluator = Any  # a NamedTuple that `evaluate` is implemented for
Solver = Any  # a NamedTuple that `probe_score` is implemented for
NO_GUESS = 1000


@generic
def evaluate(evaluator: Evaluator, rules: Rules, state: State) -> int:
    """The value of an ongoing state for the side to move, well within 2**24 either way."""
    raise NotImplementedError


@generic
def write_planes(rules: Rules, state: State, planes: np.ndarray) -> None:
    """Into zeros, write the planes that networks read, each `plane_words` long and with a bit for each square.

    Checkpoints refer to them by number, so only append. `Knowledge.later_planes` is the one exception.
    """
    raise NotImplementedError


@generic
def write_first_planes(rules: Rules, state: State, planes: np.ndarray, count: int) -> None:
    """At least `count` of them. A search need not pay for costly planes that its network does not read."""
    raise NotImplementedError


@implements(write_first_planes, object)
def _write_every_plane(rules: Rules, state: State, planes: np.ndarray, count: int) -> None:
    write_planes(rules, state, planes)


@generic
def probe_score(solver: Solver, work: Any, table: np.ndarray, state: State, beta: int) -> int:
    """A lower bound on the exact score that is at least `beta`, or else an upper bound below it.

    The game may be finished. Count in `work.nodes`, and once that passes `work.limit`, return and store nothing.
    """
    raise NotImplementedError


@generic
def guess_score(solver: Solver, work: Any, table: np.ndarray, state: State) -> int:
    """Where to start looking for the exact score, or `NO_GUESS`."""
    raise NotImplementedError


@implements(guess_score, object)
def _guess_score(solver: Solver, work: Any, table: np.ndarray, state: State) -> int:
    return NO_GUESS


@dataclass(frozen=True)
class Heuristic:
    """An evaluation function that was written by hand."""

    make: Callable[[], Evaluator]
    unit: float = 1.0  # what 1 from `evaluate` is worth
    large_lead: float = 4.0  # a value at which a game is about decided


@dataclass(frozen=True)
class Solvable:
    """A game's exact solver, and how far it reaches."""

    solver: Solver
    max_score: int
    max_empty: int  # the most empty squares that are in reach
    table_words: int
    usual_reach: tuple[float, float]  # the empty squares that a million nodes may settle, and each further one's factor
    guided: Callable[[Evaluator], Solver] | None = None  # makes a quicker solver from the shipped network
    max_nodes: int | None = None  # where it gives up, if the empty squares say little about the work
    is_quick: bool = False  # whether it solves the last dozen squares sooner than a network searches them


@dataclass(frozen=True)
class Knowledge:
    heuristics: dict[str, Heuristic]  # the first is the default
    patterns: Callable[[], list[Pattern]]
    branching_factor: int  # the number of legal moves in a wide position
    max_minimax_depth: int  # with these, one move can take minutes; past them, hours or days
    max_alphabeta_depth: int
    solvable: Solvable
    planes: dict[str, int] = field(default_factory=dict)  # those after OWN and OTHER that a torch network may ask for
    plane_count: int = MAX_PLANES
    later_planes: range = range(0)  # those after `planes`, which end with a memory, and move up when a plane is added
    flag_planes: tuple[int, ...] = ()  # planes that hold one fact about the whole board, in square 0
    default_depth: int | None = None
    turn_branching_factor: int | None = None  # if a turn may take several steps: roughly, the ways to play a whole one
    ply_cost: float = 1.0  # roughly, what a ply of its rules costs beside one on bitboards
    training_speed: float = 1.0  # roughly, the speed of its training beside a standard game's
    game_length: int = 40  # in a game of random moves, roughly
    yardstick: str | None = None  # the bot that scores a run, if it is not the plain alpha-beta
    # For a game that is won by a margin: that of each finished state, for the side to move.
    final_margins: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether a turn has so few ways to go that a search of four turns is quick."""
        return (self.turn_branching_factor or self.branching_factor) <= 20


def alphabeta_spec(game: Game, turns: int) -> str:
    """The alpha-beta that looks this many whole turns ahead."""
    return f"alphabeta:{'turns' if game.knowledge.turn_branching_factor else 'depth'}={turns}"


def plane_words(game: Game) -> int:
    """The length of one plane."""
    return game.squares.max().item() // 64 + 1


def depth_limits(branching_factor: int) -> dict[str, Any]:
    """The fields of `Knowledge` that bound a search's depth, for a game whose limits have not been measured."""
    plies = 1 / math.log10(max(2, branching_factor))  # that make a tree ten times as large
    return {
        "branching_factor": branching_factor,
        "max_minimax_depth": int(10 * plies),
        "max_alphabeta_depth": int(18 * plies),
    }
