"""What a network has learned: the squares that it likes, its openings, and its mistakes where a solver can tell."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..agents.networks.network import Network
from ..agents.networks.players import sampled_actions
from ..agents.specs import load_player
from ..games.batches import Turns, play_out
from ..games.position import Position, empty_squares, position_at, squares_of, state_of, turn_sign
from ..games.symmetry import state_symmetries, turned_states

RANDOM_SHARE = 0.1  # of the moves in the network's own games, so that it meets positions of every kind
_MOST_GAMES = 300
_MOST_VALUES = 2_000_000  # of legal actions, in all those games
_MOST_PLACED = 150_000  # legal actions whose squares are looked up

_OPENINGS = 8
_DEEPEST_OPENING = 4  # plies
_LINE = 8  # plies after an opening

_PHASES = 10
_NODES = 300_000  # that the solver may spend on a position of a game on bitboards
_UNSOLVED_SHARE = 0.05  # With more, the positions that the solver can tell would be the easy ones.
_FEWEST_SOLVED = 20


class Met(NamedTuple):
    """The different positions that a network met in games against itself, in random order."""

    games: np.ndarray  # which one each is from
    plies: np.ndarray  # how many came before it
    states: np.ndarray
    seats: np.ndarray


def own_games(network: Network, seed: int) -> Met:
    game = network.game
    known = game.knowledge
    values_a_game = known.game_length * known.branching_factor
    if not network.is_quick:
        values_a_game *= 10
    count = min(_MOST_GAMES, max(10, _MOST_VALUES // values_a_game))
    generator = np.random.default_rng(seed)
    plies = []

    def choose(turns: Turns) -> np.ndarray:
        plies.append(Met(turns.games, np.full(len(turns.games), turns.ply), turns.states.copy(), turns.sides))
        found = network.legal_values(turns.states)
        share = 1 if turns.ply < game.opening_plies else RANDOM_SHARE
        found.values[generator.random(len(turns.games)) < share] = 0  # A tie is broken at random.
        return sampled_actions(found, 0.0, generator.integers(2**63, size=len(turns.games)))

    play_out(game, state_of(game.start()).repeat(count, axis=0), choose)
    met = Met(*map(np.concatenate, zip(*plies, strict=True)))
    kept = generator.permutation(np.unique(met.states, axis=0, return_index=True)[1])
    return Met(*(part[kept] for part in met))


class Preferences(NamedTuple):
    """How much a move's value lies above the mean of its position's legal moves, on average. NaN where none was met."""

    by_square: np.ndarray  # (rows, columns), by where the move ends
    by_action: np.ndarray
    positions: int


def preferences(network: Network, met: Met) -> Preferences:
    game = network.game
    count = max(1, _MOST_PLACED // game.knowledge.branching_factor)
    found = network.legal_values(met.states[:count])
    squares = []
    actions = []
    leads = []
    with_a_choice = np.flatnonzero(found.counts > 1).tolist()
    for row in with_a_choice:
        position = position_at(game, met.states[row], int(met.seats[row]))
        values = found.by_action(row)
        mean = sum(values.values()) / len(values)
        for action, value in values.items():
            cell = squares_of(position, action)[1]
            squares.append(game.squares.size if cell is None else cell[0] * game.columns + cell[1])
            actions.append(action)
            leads.append(value - mean)
    by_square = _means(squares, leads, game.squares.size + 1)[:-1].reshape(game.rows, game.columns)
    return Preferences(by_square, _means(actions, leads, game.num_actions), len(with_a_choice))


def _means(groups: list[int], values: list[float], count: int) -> np.ndarray:
    numbers = np.array(groups, np.int64)
    sizes = np.bincount(numbers, minlength=count)
    return np.asarray(np.bincount(numbers, values, count) / np.where(sizes, sizes, np.nan))


class Opening(NamedTuple):
    position: Position
    value: float  # of its last move, for the first player
    given_up: float  # by all its moves together, beside the best ones
    line: tuple[int, ...]  # how the network would go on


def preferred_openings(network: Network) -> list[Opening]:
    """The best first. They are just long enough for there to be a choice, and mirror images count as one."""
    openings = [Opening(network.game.start(), 0.0, 0.0, ())]
    for _ in range(_DEEPEST_OPENING):
        longer = [one for opening in openings for one in _one_ply_on(network, opening)]
        distinct: dict[bytes, Opening] = {}
        for opening in sorted(longer, key=lambda one: one.given_up):
            distinct.setdefault(_likeness(opening.position), opening)
        openings = list(distinct.values())
        if len(openings) >= _OPENINGS // 2:
            break
    return [opening._replace(line=_line_from(network, opening.position)) for opening in openings[:_OPENINGS]]


def _values(network: Network, position: Position) -> dict[int, float]:
    return network.legal_values(state_of(position)).by_action(0)


def _best_action(network: Network, position: Position) -> int:
    values = _values(network, position)
    return max(values, key=values.__getitem__)


def _one_ply_on(network: Network, opening: Opening) -> list[Opening]:
    position = opening.position
    if position.is_over:
        return [opening]
    values = _values(network, position)
    best = max(values.values())
    sign = turn_sign(position.game.start(), position)
    return [
        Opening(position.play(action), sign * value, opening.given_up + best - value, ())
        for action, value in values.items()
    ]


def _likeness(position: Position) -> bytes:
    """The same for a position and its mirror images."""
    which = np.arange(state_symmetries(position.game))
    return min(map(bytes, turned_states(position.game, state_of(position).repeat(len(which), axis=0), which)))


def _line_from(network: Network, position: Position) -> tuple[int, ...]:
    start = len(position.moves)
    while not position.is_over and len(position.moves) < start + _LINE:
        position = position.play(_best_action(network, position))
    return position.moves[start:]


class Phase(NamedTuple):
    first_ply: int  # from 1
    last_ply: int
    positions: int  # that are won or drawn, and have more than one move. No two are from one game.
    mistakes: int  # moves there that worsen the exact result
    unsolved: int  # further positions, which the solver could not tell


def mistakes_by_phase(network: Network, met: Met) -> list[Phase]:
    """From the earliest phase that the solver reaches. It works backwards, since each phase is harder than the next."""
    solver = load_player("solver", network.game)
    length = int(met.plies.max()) + 1
    width = math.ceil(length / _PHASES)
    has_a_choice = network.game.inspect(met.states).counts > 1
    phases = []
    for first in reversed(range(0, length, width)):
        rows = np.flatnonzero(has_a_choice & (met.plies >= first) & (met.plies < first + width))
        rows = rows[np.unique(met.games[rows], return_index=True)[1]]
        positions = [position_at(network.game, met.states[row], int(met.seats[row])) for row in rows]
        phase = _judged(network, solver, positions, Phase(first + 1, min(length, first + width), 0, 0, 0))
        if phase is None:
            break
        if phase.positions >= _FEWEST_SOLVED:
            phases.append(phase)
    return phases[::-1]


def _judged(network: Network, solver: Any, positions: list[Position], phase: Phase) -> Phase | None:
    """None if the solver cannot tell nearly all of them."""
    counted = mistakes = unsolved = 0
    for position in positions:
        result = _exact_result(solver, position)
        if result == -1:  # No move can be a mistake.
            continue
        after = position.play(_best_action(network, position))
        kept = None if result is None else _exact_result(solver, after)
        if result is None or kept is None:
            unsolved += 1
            if unsolved > _UNSOLVED_SHARE * len(positions):
                return None
        else:
            counted += 1
            mistakes += turn_sign(position, after) * kept < result
    return phase._replace(positions=counted, mistakes=mistakes, unsolved=unsolved)


def _exact_result(solver: Any, position: Position) -> int | None:
    """1, 0 or -1 for the side to move, if the solver can tell quickly."""
    known = position.game.knowledge
    if empty_squares(position) > known.solvable.max_empty and not position.is_over:
        return None
    result: int | None = solver.quick_score(position, -1, 1, int(_NODES / max(1.0, known.ply_cost)))
    return result
