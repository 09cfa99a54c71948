"""Connect4's evaluation function, planes and patterns, and the `Game` that joins them to its rules.

Its variants are games of k in a row, in `lines/`.
"""

from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bitboard, popcount
from ...core.kernels.jit import implements, inline
from ...core.kernels.lanes import count_bits, load, splat
from ..bitboards import Bitboards, Discs
from ..game import Appearance, Game
from ..geometry import board_symmetries
from ..knowledge import Heuristic, Knowledge, Solvable, evaluate, write_first_planes, write_planes
from ..lines.knowledge import (
    EMPTY,
    OTHER_THREATS,
    OWN_THREATS,
    PLAYABLE,
    SECOND_TO_MOVE,
    column_threats,
    line_threats,
    with_side,
)
from ..patterns.patterns import OTHER, OWN, Pattern, count, digits, in_regions, product
from ..state import Rules
from .rules import BOARD, LINES, STEPS, Connect4, playable, threats
from .solver import TABLE_WORDS, Connect4Solver, GuidedConnect4
from .tactics import BLOCKING, FORCING, READY, WINNING, tactics

_TACTICS = 7  # the plane after those that the variants have too

# The first square of each window, for each step to its next square.
_STARTS = np.array([bitboard(line[0] for line in LINES if line[1] - line[0] == step) for step in STEPS])


class Windows(NamedTuple):
    """Each side's discs in the lines of four that it can still complete."""


@inline
def _window_discs(own: int, other: int) -> int:
    """Adds up each open window's discs in two bits, which is enough: an ongoing game has no window of four."""
    step = load(STEPS, 0, 4)
    double = step + step
    mine = splat(own, step)
    unblocked = splat(~other, step)
    unblocked = unblocked & (unblocked >> step)
    is_open = load(_STARTS, 0, 4) & unblocked & (unblocked >> double)
    one = mine ^ (mine >> step)  # among a square and the next
    two = mine & (mine >> step)
    ones = one ^ (one >> double)
    twos = two | (two >> double) | (one & (one >> double))
    return count_bits(is_open & ones) + 2 * count_bits(is_open & twos)


@implements(evaluate, Windows)
def _windows(evaluator: Windows, rules: Rules, state: Discs) -> int:
    own, other = state
    return _window_discs(own, other) - _window_discs(other, own)


@implements(write_planes, Connect4)
def _write_planes(rules: Connect4, state: Discs, planes: np.ndarray) -> None:
    write_first_planes(rules, state, planes, len(planes))


@implements(write_first_planes, Connect4)
def _write_first_planes(rules: Connect4, state: Discs, planes: np.ndarray, count: int) -> None:
    own, other = state
    discs = own | other
    planes[OWN] = own
    planes[OTHER] = other
    planes[PLAYABLE] = playable(discs)
    planes[EMPTY] = BOARD & ~discs
    planes[OWN_THREATS] = threats(own, other)
    planes[OTHER_THREATS] = threats(other, own)
    planes[SECOND_TO_MOVE] = popcount(discs) & 1
    if count > _TACTICS:
        planes[_TACTICS] = tactics(own, other, planes[OWN_THREATS], planes[OTHER_THREATS])


def _threat_counts(cells: list[int]) -> Pattern:
    return product(*(count("threats", cells, [plane], 3) for plane in (OWN_THREATS, OTHER_THREATS)))


def _by_column(fact: int, columns: int) -> Pattern:
    """Which of the first columns have this fact of `tactics.py`."""
    return digits(("tactics", fact), range(8 * fact, 8 * fact + columns), {_TACTICS: 1}, base=2)


def _patterns() -> list[Pattern]:
    """Each half of the board is a region, and both see the middle column. The patterns are written for the left."""
    cells = {OWN: 1, OTHER: 2, PLAYABLE: 3}
    falling = [range(16, 44, 9), range(8, 45, 9), range(0, 46, 9)]
    rising = [range(k, 8 * k + 1, 7) for k in (3, 4, 5)]
    rows = [range(8 * row, 8 * row + 5) for row in range(6)]
    blocks = [[at, at + 1, at + 2, at + 9, at + 10] for at in (17, 25, 33)]
    patterns = [digits(tuple(squares), squares, cells, base=4) for squares in [*falling, *rising, *rows, *blocks]]
    # Four in a row with a diagonal that shares a cell. Such shapes make one threat above another.
    diagonals = [(19, 26, 33), (26, 33, 40), (27, 34, 41), (26, 35, 44), (19, 10, 1), (20, 34, 41)]
    for start, diagonal in zip((9, 16, 17, 17, 25, 25), diagonals, strict=True):
        patterns.append(digits(("crossing", diagonal), [*range(start, start + 4), *diagonal]))
    patterns += [column_threats(range(column, 48, 8)) for column in range(4)]
    # Who gets a threat's cell in the end depends on whether its row is odd or even.
    odd, even = ([cell for row in chosen for cell in rows[row]] for chosen in ((1, 3), (0, 2, 4)))
    patterns.append(product(_threat_counts(odd), _threat_counts(even)))
    patterns += [product(*(_by_column(fact, 5) for fact in facts)) for facts in (READY, FORCING)]
    at_once = product(*(count(fact, range(8 * fact, 8 * fact + 7), [_TACTICS], 7) for fact in (BLOCKING, WINNING)))
    sided = map(with_side, [*in_regions(GAME.symmetries, ([0], patterns)), at_once])
    return [*sided, count("discs", range(48), [OWN, OTHER], 42)]


def make_knowledge(game: Game) -> Knowledge:
    return Knowledge(
        heuristics={"windows": Heuristic(Windows, unit=0.25, large_lead=8), "threats": line_threats(game)},
        patterns=_patterns,
        planes={
            "playable": PLAYABLE,
            "own_threats": OWN_THREATS,
            "other_threats": OTHER_THREATS,
            "second_to_move": SECOND_TO_MOVE,
        },
        flag_planes=(SECOND_TO_MOVE,),
        branching_factor=7,
        max_minimax_depth=12,
        max_alphabeta_depth=24,
        solvable=Solvable(
            Connect4Solver(),
            max_score=21,
            max_empty=42,
            table_words=TABLE_WORDS,
            usual_reach=(35, 1.5),
            guided=GuidedConnect4,
        ),
    )


GAME = Game(
    name="connect4",
    title="Connect4",
    about="Four in a row, a column or a diagonal wins.",
    rules=Connect4(),
    encoding=Bitboards(6, 7),
    make_knowledge=make_knowledge,
    rows=6,
    columns=7,
    action_names=tuple("1234567"),
    action_kind="columns",
    seat_names=("Red", "Yellow"),
    max_plies=42,
    symmetries=board_symmetries(6, 7)[:2],
    lines=LINES,
    appearance=Appearance("drop"),
)
