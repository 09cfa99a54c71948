"""What the games of k in a row share: the evaluation function `threats`, the numbers of their planes, and patterns.

For `threats`, a winning line with n of one side's pieces, and none of the other's, counts 8 ** (n - 1). The planes and
patterns are for boards up to 8x8.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bitboard, popcount
from ...core.kernels.jit import implements
from ..bitboards import Discs
from ..game import Game
from ..knowledge import Heuristic, evaluate
from ..patterns.patterns import OTHER, OWN, Pattern, count, digits, distinct_images, product
from ..patterns.recipes import whole_lines
from ..state import MAX_SIDE, Rules

MOST_VALUE = 1 << 23  # Only lines longer than eight can reach it.
THREAT_WEIGHTS = np.array([0, *(8 ** min(n, 12) for n in range(MAX_SIDE))])  # by the number of pieces
LARGE_LEAD = 200

# The planes after OWN and OTHER.
PLAYABLE = 2
EMPTY = 3
OWN_THREATS = 4
OTHER_THREATS = 5
SECOND_TO_MOVE = 6
# These two exist only where pieces do not drop. `PLAYABLE` has the empty cells there.
OWN_FORCING = 7
OTHER_FORCING = EMPTY

_DISCS = {OWN: 1, OTHER: 2, PLAYABLE: 3}


class LineThreats(NamedTuple):
    lines: np.ndarray  # as bitboards


@implements(evaluate, LineThreats)
def _evaluate(evaluator: LineThreats, rules: Rules, state: Discs) -> int:
    own, other = state
    total = 0
    for line in evaluator.lines:
        ours = popcount(own & line)
        theirs = popcount(other & line)
        total += THREAT_WEIGHTS[ours] * (theirs == 0) - THREAT_WEIGHTS[theirs] * (ours == 0)
    return max(-MOST_VALUE, min(MOST_VALUE, total))


def line_threats(game: Game) -> Heuristic:
    return Heuristic(lambda: LineThreats(np.array(list(map(bitboard, game.lines)))), large_lead=LARGE_LEAD)


def column_threats(squares: Sequence[int]) -> Pattern:
    """From the top down. An empty cell is a digit from 1 to 4, by whose threat it is, and those are the top ones."""
    marks = digits(("threats", *squares), squares, {EMPTY: 1, OWN_THREATS: 1, OTHER_THREATS: 2}, base=4)
    return dataclasses.replace(marks, size=(4 ** (len(squares) + 1) - 1) // 3)


def with_side(pattern: Pattern) -> Pattern:
    """Odd and even rows mean different things to the two players."""
    return product(pattern, count("side", [0], [SECOND_TO_MOVE], 1))


def _lines(game: Game) -> list[list[int]]:
    return [line for line in whole_lines(game) if len(line) >= game.rules.k]


def drop_patterns(game: Game) -> list[Pattern]:
    """Each half of the board is a region."""
    columns = game.squares.T.tolist()
    board = game.squares.ravel().tolist()
    parts = [part for line in _lines(game) if line not in columns for part in (line[:6], line[-6:])]
    parts += [part for column in columns for part in (column[:7], column[-7:])]
    patterns = [digits(tuple(part), part, _DISCS, base=4) for part in parts]
    patterns += [column_threats(one[-7:]) for one in columns]
    halves: dict[int | None, list[Pattern]] = {0: [], 1: [], None: []}
    for pattern in distinct_images(patterns, game.symmetries):
        right = sum(2 * (square % game.stride) + 1 - game.columns for _, square, _ in pattern.terms)
        half = int(right > 0) if right else None
        halves[half].append(with_side(dataclasses.replace(pattern, region=half)))
    return [*(pattern for half in halves.values() for pattern in half), count("discs", board, [OWN, OTHER], len(board))]


def free_patterns(game: Game) -> list[Pattern]:
    """Each line is read whole. Its ends are read again on shared tables, with who can force a reply on each cell."""
    board = game.squares.ravel().tolist()
    crossed = {OWN_FORCING: 1, OTHER_FORCING: 2, OWN: 4, OTHER: 5}
    patterns = distinct_images([digits(tuple(line), line) for line in _lines(game)], game.symmetries)
    for line in _lines(game):
        ends = (line[:6], line[::-1][:6]) if len(line) > 6 else (line,)
        patterns += [digits(("crossed", len(ends), len(end)), end, crossed, base=6) for end in ends]
    for planes in ((OWN_THREATS, OTHER_THREATS), (OWN_FORCING, OTHER_FORCING)):
        patterns.append(product(*(count(planes, board, [plane], len(board)) for plane in planes)))
    return [*patterns, count("discs", board, [OWN, OTHER], len(board))]
