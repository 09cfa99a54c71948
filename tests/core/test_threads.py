import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import DATA, fake_engine, late_position, random_position

from plyground import load_player, make_game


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
