"""What the players know about a defined game: what its definition gives, and defaults for the rest."""

import dataclasses

import numpy as np

from ...core.kernels.jit import implements, inline
from ...core.kernels.lanes import load, positive_bits, smaller, splat
from ..batches import Turns, play_out
from ..game import Game
from ..knowledge import Heuristic, Knowledge, depth_limits, evaluate, plane_words, write_planes
from ..openings import WholeTurns
from ..patterns.patterns import MAX_PLANES, OTHER, OWN, Pattern
from ..patterns.recipes import Recipe
from ..position import state_of
from ..solving import final_score, tree_solver
from .cells import CHUNK, Shape, cells_in, lead_in, negated_sizes, pieces_in, player_in
from .compiler.bridge import EVALUATION_STEPS
from .rules import EVALUATE, PLANES, DefinedRules, ask_rules

# After the planes that the definition gives come the bits of each cell's size, and then the memory as it is stored.
SECOND_TO_MOVE = 2
_FIRST_GIVEN = 3
_MOST_WAYS = 1e6  # to play one turn, which keeps the estimate of a very long one finite
_MOST_PLACED = 36  # cells of a board on which shapes have a table for each place
_UNCOMPILED_COST = 300  # roughly, how many times as long plain Python takes over a ply
_MEMORY_BITS = 9  # that a pattern reads of each number, which is enough for any square


@implements(final_score, DefinedRules)
def _final_score(rules: DefinedRules, state: np.ndarray, result: int) -> int:
    shape = rules.shape
    if not rules.by_margin:
        return result
    return lead_in(shape, state) + result * (shape.rows * shape.columns - pieces_in(state[shape.head]))


@implements(evaluate, DefinedRules)
def _evaluate(evaluator: DefinedRules, rules: DefinedRules, state: np.ndarray) -> int:
    return ask_rules(rules, EVALUATE, state, 0, state)


@inline
def _by_squares(shape: Shape, cells: int) -> int:
    """A small board's bits, moved from its cells to its squares."""
    squares = 0
    for row in range(shape.rows):
        squares |= (cells >> row * shape.columns & (1 << shape.columns) - 1) << 8 * row
    return squares


@implements(write_planes, DefinedRules)
def _write_planes(rules: DefinedRules, state: np.ndarray, planes: np.ndarray) -> None:
    shape = rules.shape
    cells = cells_in(shape, state)
    words = (shape.head + 7) >> 3
    is_second = player_in(state[shape.head]) < 0
    first, second = (OTHER * words, OWN * words) if is_second else (OWN * words, OTHER * words)
    for at in range(0, len(cells), CHUNK):
        pieces = load(cells, at, CHUNK)
        planes[first + (at >> 6)] |= positive_bits(pieces) << (at & 63)
        planes[second + (at >> 6)] |= positive_bits(splat(0, pieces) - pieces) << (at & 63)
    sizes = _FIRST_GIVEN + rules.planes
    for bit in range(shape.size_bits):
        for at in range(0, len(cells), CHUNK):
            negated = negated_sizes(cells, at)
            above_one = splat(0, negated) - smaller(negated + splat(1, negated), splat(0, negated))
            has_bit = positive_bits(above_one & splat(1 << bit, negated))
            planes[(sizes + bit) * words + (at >> 6)] |= has_bit << (at & 63)
    if shape.rows <= 8 and shape.columns < 8:
        planes[OWN] = _by_squares(shape, planes[OWN])
        planes[OTHER] = _by_squares(shape, planes[OTHER])
        for plane in range(sizes, sizes + shape.size_bits):
            planes[plane] = _by_squares(shape, planes[plane])
    planes[SECOND_TO_MOVE * words] = is_second
    for word in range(shape.words - shape.head - 1):
        planes[(sizes + shape.size_bits) * words + word] = state[shape.head + 1 + word]
    if rules.planes:
        ask_rules(rules, PLANES, state, 0, planes[_FIRST_GIVEN * words :])


def _sampled(game: Game) -> tuple[int, int]:
    """From a few random games: the legal moves of a wide position, and a game's usual length."""
    generator = np.random.default_rng(0)
    games = 8
    counts: list[int] = []

    def choose(turns: Turns) -> np.ndarray:
        facts = game.inspect(turns.states)
        actions = facts.actions
        counts.extend(facts.counts)
        return np.asarray(actions[range(len(actions)), generator.integers(facts.counts)], np.int64)

    play_out(game, state_of(game.start()).repeat(games, axis=0), choose)
    return int(np.percentile(counts, 90)), max(1, len(counts) // games)


def _ways_to_play_a_turn(game: Game) -> int:
    """Knuth's estimate, from random games: the mean of the product of the choices at each step of a turn."""
    generator = np.random.default_rng(0)
    games = 32
    ways = np.ones(games)
    sides = np.zeros(games, np.int64)
    whole_turns: list[float] = []

    def choose(turns: Turns) -> np.ndarray:
        changed = turns.games[turns.sides != sides[turns.games]]
        whole_turns.extend(ways[changed])
        ways[changed] = 1
        sides[turns.games] = turns.sides
        facts = game.inspect(turns.states)
        actions = facts.actions
        choices = facts.counts
        ways[turns.games] = np.minimum(ways[turns.games] * choices, _MOST_WAYS)
        return np.asarray(actions[range(len(actions)), generator.integers(choices)], np.int64)

    play_out(game, state_of(game.start()).repeat(games, axis=0), choose)
    return int(np.mean([*whole_turns, *ways]))


def _first_classes(counts: list[int]) -> range:
    """The planes of the first function that sorts the pieces, if one does. Those before it have a plane each."""
    before = next((number for number, count in enumerate(counts) if count), None)
    return range(0) if before is None else range(_FIRST_GIVEN + before, _FIRST_GIVEN + before + counts[before])


def _recipe(game: Game, given: list[int], is_plain: bool) -> Recipe:
    """The default patterns: the definition's own, else its winning lines, else the largest blocks that fit."""
    shape = game.definition.shape
    own = game.definition.patterns
    sizes = _FIRST_GIVEN + len(given)
    cell = {OWN: 1, OTHER: 1 + shape.most} | {sizes + bit: 1 << bit for bit in range(shape.size_bits)}
    numbers = [
        [(sizes + shape.size_bits, 16 * k + bit, 1 << bit) for bit in range(_MEMORY_BITS)] for k in range(shape.memory)
    ]
    memory = [Pattern(("memory", k), 1 << _MEMORY_BITS, tuple(terms)) for k, terms in enumerate(numbers)]
    classes = _first_classes(game.definition.plane_classes)
    counted = (*(plane for plane in given if plane not in classes), OWN, OTHER)
    recipe = Recipe(game, "", cell, 1 + 2 * shape.most, None, counted, SECOND_TO_MOVE, given, own, memory, classes)
    if own or (game.lines and recipe.fitting(["wins"], most_cells=9) == "wins"):
        shapes = "own" if own else "wins"
        is_placed = (game.is_small and shape.most == 1) or game.squares.size <= _MOST_PLACED
    else:
        has_counts = shape.most > shape.kinds
        is_placed = game.squares.size <= _MOST_PLACED and (is_plain or has_counts)
        shapes = recipe.fitting(["2x2", "1x2"] if classes else ["3x3", "2x3", "2x2", "1x2"], most_cells=6)
        if is_plain and is_placed:
            shapes += "+whole"
    return dataclasses.replace(
        recipe, words=f"placed+{shapes}+planes" if is_placed else f"shared+{shapes}+cells+planes"
    )


def make_knowledge(game: Game) -> Knowledge:
    definition = game.definition
    shape = game.definition.shape
    cells = game.squares.size
    given = {name: _FIRST_GIVEN + number for number, name in enumerate(definition.plane_names)}
    puts_down = game.action_kind in ("squares", "columns") or set(game.square_names) <= set(game.action_names)
    slowness = 1 if game.is_compiled else _UNCOMPILED_COST
    is_plain = game.is_small and shape.channels == 2
    branching_factor, plies = (game.num_actions, cells) if puts_down else _sampled(game)
    memory_planes = -(-(shape.words - shape.head - 1) // plane_words(game))
    planes = _FIRST_GIVEN + len(given) + shape.size_bits + memory_planes
    solvable = tree_solver(game.rules, max_empty=64 if puts_down else cells, is_slow=not is_plain)
    turn_branching_factor = (
        max(branching_factor, _ways_to_play_a_turn(game)) if isinstance(game.opening_plies, WholeTurns) else None
    )
    is_narrow = (turn_branching_factor or branching_factor) <= 20
    yardstick = f"alphabeta:turns={4 if is_narrow else 2}" if turn_branching_factor else None
    return Knowledge(
        heuristics={
            "own" if definition.has_evaluation else "none": Heuristic(
                lambda: game.rules, 1 / EVALUATION_STEPS, large_lead=10
            )
        },
        patterns=_recipe(game, list(given.values()), is_plain),
        planes={"second_to_move": SECOND_TO_MOVE, **given},
        plane_count=max(planes, MAX_PLANES if game.is_small else 0),
        later_planes=range(planes - memory_planes - shape.size_bits, planes) if shape.memory else range(0),
        flag_planes=(SECOND_TO_MOVE,),
        # Where pieces move, the empty squares say nothing of how much of the game is left.
        solvable=solvable if puts_down else dataclasses.replace(solvable, usual_reach=(-2, 2.5)),
        ply_cost=(4 + cells / 8) * slowness,
        training_speed=min(1.0, 14 / branching_factor) / slowness,  # Every legal move is valued at every ply.
        game_length=plies,
        turn_branching_factor=turn_branching_factor,
        yardstick=yardstick if game.is_compiled else f"alphabeta:{'turns' if turn_branching_factor else 'depth'}=2",
        final_margins=definition.margins if definition.has_margin else None,
        **depth_limits(branching_factor),
    )
