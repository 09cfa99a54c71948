import contextlib
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import DATA, fake_engine, late_position, random_position
from hypothesis import given
from hypothesis import strategies as st

from plyground import load_player, make_game
from plyground.core.threads import Team


@pytest.mark.parametrize(
    ("name", "spec", "empty"),
    [
        ("connect4", "solver", 26),
        ("othello", "solver", 13),
        ("connect4", "dqn:depth=4,solve=26", 26),
        ("connect4", "alphabeta:depth=6", 30),
        ("connect4", "dqn", 30),
    ],
)
def test_one_player_is_right_on_four_threads(name, spec, empty):
    positions = [late_position(make_game(name), seed, empty + seed % 2) for seed in range(60)]
    alone, shared = load_player(spec, name), load_player(spec, name)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(shared.analyze, positions))
    assert [view.action_values for view in together] == [alone.analyze(p).action_values for p in positions]


def test_a_search_over_a_torch_network_counts_each_threads_nodes_apart():
    player = load_player(f"dqn:depth=3,path={DATA / 'checkpoint-v1-mlp.safetensors'}", "tictactoe")
    positions = [late_position(make_game("tictactoe"), seed, 7) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(player.analyze, positions))
    assert [view.nodes for view in together] == [player.analyze(position).nodes for position in positions]


def test_an_engine_answers_each_thread_for_its_own_position():
    positions = [random_position(make_game("othello"), seed) for seed in range(16)]
    with contextlib.closing(load_player(fake_engine(), "othello")) as engine, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(engine.act, positions)) == [position.legal_actions()[0] for position in positions]


def counting(number, steps, log):
    for step in range(steps):
        log.append((number, step, threading.get_ident()))
        time.sleep(0.001)
        yield
    return number


@given(st.lists(st.integers(0, 5), min_size=1, max_size=6), st.integers(1, 4), st.booleans())
def test_every_step_is_taken_once_and_in_its_order_beside_other_jobs(lengths, threads, first_here):
    log = []
    with Team(threads) as team:
        wait = team.start(lambda: team.each([lambda: time.sleep(0.002)] * 3))
        jobs = [counting(number, steps, log) for number, steps in enumerate(lengths)]
        assert team.in_steps(jobs, first_here) == list(range(len(lengths)))
        wait()
    for number, steps in enumerate(lengths):
        assert [step for job, step, _ in log if job == number] == list(range(steps))
    assert not first_here or {thread for job, _, thread in log if job == 0} <= {threading.get_ident()}


def test_a_helper_that_comes_late_takes_steps_and_its_error_reaches_the_caller():
    caller = threading.get_ident()
    is_free = threading.Event()

    def job():
        while threading.get_ident() == caller and not failed:
            is_free.set()
            yield
        if threading.get_ident() != caller:
            failed.append(True)
            raise KeyError("on the helper")

    failed = []
    with Team(2) as team, pytest.raises(KeyError, match="on the helper"):
        team.start(is_free.wait)
        team.in_steps([job(), job()])


@pytest.mark.parametrize("threads", [1, 2])
def test_the_results_of_steps_are_freed_without_the_garbage_collector(threads):
    """The command line collects seldom, and a round's plies are megabytes."""

    def job():
        yield
        return set()

    gc.disable()
    try:
        with Team(threads) as team:
            results = list(map(weakref.ref, team.in_steps([job(), job()])))
        assert [result() for result in results] == [None, None]
    finally:
        gc.enable()
