import random

import numpy as np
import pytest
from helpers import bitboards, late_position

from plyground import load_player, make_game
from plyground.agents.search.solver import Prover, UnfinishedError
from plyground.core.kernels.bits import signed
from plyground.core.kernels.jit import kernel
from plyground.core.kernels.lanes import load, splat, store
from plyground.games.othello.rules import _RAYS, flips, reach_by_counting, reach_by_shifting
from plyground.games.othello.solver import last_flips, stable_discs
from plyground.games.sharing import MARKS, abandon_task, enter_task, finish_task, is_overtaken, is_taken
from plyground.games.solving import SOLVER_WORK

pytestmark = pytest.mark.slow

OTHELLO, CONNECT4 = make_game("othello"), make_game("connect4")


@kernel
def both_reaches(square, stops, found):
    ray = load(_RAYS, 8 * square + 4, 4)
    store(found, 0, reach_by_counting(ray, splat(stops, ray)))
    store(found, 4, reach_by_shifting(ray, splat(stops, ray)))


@kernel
def counts(own, other, square):
    return last_flips(own, square), stable_discs(own, own | other), flips(own, other, square)


def test_every_processor_follows_a_ray_to_the_same_square():
    generator, found = random.Random(0), np.zeros(8, np.int64)
    for square in [*range(64)] * 20:
        stops = generator.getrandbits(64) & generator.getrandbits(64)
        both_reaches(square, signed(stops), found)
        rays = _RAYS[8 * square + 4 : 8 * square + 8].tolist()
        nearest = [max(0, (ray & stops).bit_length() - 1) for ray in rays]
        assert found.tolist() == 2 * [ray >> end << end for ray, end in zip(rays, nearest, strict=True)]


def test_the_last_square_flips_as_many_as_the_rules_say():
    generator = random.Random(0)
    for square in [*range(64)] * 50:
        own = signed(generator.getrandbits(64) & ~(1 << square))
        count, _, flipped = counts(own, ~own ^ signed(1 << square), square)
        assert count == (flipped % 2**64).bit_count()


def can_be_flipped(position):
    """The squares whose discs change sides in any line of play."""
    changed = np.zeros((8, 8), bool)
    for after in map(position.play, position.legal_actions()):
        changed |= (position.board() * after.board() < 0) | can_be_flipped(after)
    return changed


def test_no_line_of_play_flips_a_stable_disc():
    found = 0
    for position in (late_position(OTHELLO, seed, 5) for seed in range(40)):
        own, other = bitboards(position)
        stable = counts(own, other, 0)[1] | counts(other, own, 0)[1]
        squares = [square for square in range(64) if stable >> square & 1]
        assert not can_be_flipped(position).ravel()[squares].any()
        found += len(squares)
    assert found > 40 * 20


@pytest.mark.parametrize(("game", "empty", "count"), [(OTHELLO, 19, 6), (CONNECT4, 30, 150)])
def test_a_network_and_rough_searches_change_no_score(game, empty, count):
    solver, plain = load_player("solver", game), Prover(game.knowledge.solvable)
    plain.work["limit"] = 2**62
    for position in (late_position(game, seed, empty) for seed in range(count)):
        score = plain.score(position)
        assert (solver.score(position), solver.outcome(position)) == (score, np.sign(score))


def test_a_rough_search_that_is_cut_short_leaves_nothing_false():
    guided, plain = Prover(load_player("solver", OTHELLO)._solvable), Prover(OTHELLO.knowledge.solvable)
    position, plain.work["limit"], stops = late_position(OTHELLO, 7, 19), 2**62, 0
    while True:
        guided.work["nodes"], guided.work["limit"] = 0, 3000 << stops
        try:
            score = guided.score(position)
            break
        except UnfinishedError:
            stops += 1
    assert stops > 2 and score == plain.score(position)


def test_the_guided_connect4_solver_takes_a_finished_game():
    solver = load_player("solver", CONNECT4)
    assert solver.score(CONNECT4.parse("1212121")) == -18


@pytest.mark.parametrize(
    ("name", "empty", "count"), [("othello", 18, 8), ("connect4", 32, 40), ("othello:size=6", 16, 8)]
)
def test_threads_change_no_score(name, empty, count):
    game = make_game(name)
    alone, together = (load_player(f"solver:threads={threads}", game) for threads in (1, 4))
    for position in (late_position(game, seed, empty) for seed in range(count)):
        assert together.score(position) == alone.score(position)
    prover = together._idle[0]
    assert all(helper["shared"] for helper in prover._helpers) and prover.work["level"] == 0


@kernel
def _overtake(first, second, table, seen):
    """The first thread is two tasks deep when the second finishes the outer one."""
    for task in (11, 12):
        enter_task(first[0], table, task)
    enter_task(second[0], table, 11)
    seen[0] = is_taken(table, 12) and not is_taken(table, 13) and not is_overtaken(first[0], table)
    finish_task(second[0], table)
    seen[1] = is_overtaken(first[0], table) and not abandon_task(first[0], table) and not is_taken(table, 12)
    table[:] = 0  # Once it is unwinding, a lost mark must not stop that.
    seen[2] = is_overtaken(first[0], table) and abandon_task(first[0], table) and not is_overtaken(first[0], table)


def test_a_thread_unwinds_to_the_task_that_another_has_finished():
    seen = np.zeros(3, bool)
    _overtake(np.zeros(1, SOLVER_WORK), np.zeros(1, SOLVER_WORK), np.zeros(MARKS, np.int64), seen)
    assert seen.all()
