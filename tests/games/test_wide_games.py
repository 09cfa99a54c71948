"""Every part of the product, on games with large boards, moving pieces, a memory and extra turns."""

import functools
import io
import random

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from helpers import (
    DATA,
    action_values,
    late_position,
    make_config,
    metrics,
    model,
    noisy_network,
    random_game,
    random_position,
    states_of,
)
from pettingzoo.test import api_test
from PIL import Image

import plyground
from plyground import CheckpointError, PlygroundError, load_player, make_game, match, train
from plyground.agents.networks.checkpoint import checkpoint_bytes, read_checkpoint
from plyground.agents.networks.inputs import planes_of
from plyground.agents.networks.pattern.module import PatternModule
from plyground.agents.networks.pattern.network import PatternNetwork
from plyground.agents.networks.storage import pack
from plyground.agents.networks.torch.kind import TorchSearchPlayer
from plyground.agents.search.values import WIN_VALUE
from plyground.games.position import turn_sign
from plyground.games.registry import FURTHER_GAMES
from plyground.games.symmetry import turned_states
from plyground.training.learners.pattern import PatternLearner
from plyground.training.learners.pattern_update import Samples, learn_batches

pytestmark = [pytest.mark.slow, pytest.mark.own_rules]

LARGE = [*FURTHER_GAMES, "othello:size=10"]


def minimax(position, depth, leaf, ply=1):
    """Each action's value."""

    def value(after):
        if after.is_over:
            return 0 if after.winner is None else (WIN_VALUE - ply) * (1 if after.winner == position.to_move else -1)
        below = leaf(after) if depth == 1 else max(minimax(after, depth - 1, leaf, ply + 1).values())
        return turn_sign(position, after) * below

    return {action: value(position.play(action)) for action in position.legal_actions()}


@functools.cache
def exact(position):
    if position.is_over:
        return 0 if position.winner is None else 1 if position.winner == position.to_move else -1
    return max(turn_sign(position, after) * exact(after) for after in map(position.play, position.legal_actions()))


@pytest.fixture(scope="module")
def endings():
    """Of Kalah, where one move gives another turn, and the moves differ in their results."""
    found = []
    for position in (p for seed in range(400) for p in random_game(make_game("kalah"), seed)[-8:-1]):
        played = list(map(position.play, position.legal_actions()))
        goes_again = any(after.to_move == position.to_move and not after.is_over for after in played)
        if goes_again and abs(position.board()[::2]).sum() <= 7:
            values = {after.moves[-1]: turn_sign(position, after) * exact(after) for after in played}
            found += [(position, values)] * (len(set(values.values())) > 1)
    assert len(found) > 8
    return found[:12]


@pytest.fixture(scope="module")
def kalah_run(tmp_path_factory):
    return train("kalah", steps=150_000, seed=1, milestones=2, out=tmp_path_factory.mktemp("kalah")).run


def test_searches_keep_the_sign_across_an_extra_turn(kalah_run):
    game = make_game("kalah")
    network = read_checkpoint(kalah_run).network(game)

    def lead(position):
        return int(position.board()[1].sum()) * (1 - 2 * position.to_move)

    def estimate(position):
        return float(network._values(states_of([position]))[0])

    for position in (random_position(game, seed) for seed in range(12)):
        for spec in ("minimax:depth=4", "alphabeta:depth=4"):
            assert load_player(spec, game).analyze(position).action_values == minimax(position, 4, lead)
        expected = pytest.approx(minimax(position, 3, estimate), abs=1e-3)
        assert load_player(f"dqn:depth=3,path={kalah_run}", game).analyze(position).action_values == expected
        assert TorchSearchPlayer(network, "", 3, None).analyze(position).action_values == expected


def test_the_solver_the_engine_and_mcts_find_the_true_results(endings, kalah_run):
    specs = "solver", f"engine:nodes=100000,path={kalah_run}", "mcts:sims=5000"
    solver, engine, mcts = (load_player(spec, "kalah", seed=0) for spec in specs)
    for position, values in endings:
        assert solver.analyze(position).action_values == values
        assert values[engine.act(position)] == values[mcts.act(position)] == max(values.values())


def test_large_othello_is_played_for_the_lead_in_discs(tmp_path):
    game = make_game("othello:size=10")
    run, position = train(game, steps=3000, milestones=1, score_games=2, out=tmp_path), late_position(game, 0, 5)
    engine, solver = (
        load_player(spec, game).analyze(position) for spec in (f"engine:nodes=99999,path={run.run}", "solver")
    )
    assert engine.exact and engine.action_values == solver.action_values and abs(solver.value) > 1
    final, middle = random_game(game, 0)[-1], random_position(game, 1)
    assert game.knowledge.final_margins(states_of([final])) == final.board().sum() * (1 - 2 * final.to_move)
    leads = minimax(middle, 2, lambda one: one.board().sum() * (1 - 2 * one.to_move))
    assert load_player("alphabeta:depth=2,eval=discs", game).analyze(middle).action_values == leads


def test_a_run_learns_to_seek_the_extra_turn_and_its_milestones_leave_room(kalah_run):
    assert match("kalah", kalah_run, "random", 200).score > 0.9
    assert match("kalah", f"dqn:level=3,path={kalah_run}", kalah_run, 100).score < 0.35
    assert 0.5 < metrics(kalah_run)[-1]["score_first_snapshot"] < 1


def test_records_and_reviews(kalah_run, cli, refused):
    alone, shared = (match("kalah", kalah_run, "random", 6, jobs=jobs, record=f"{jobs}.jsonl") for jobs in (1, 2))
    reviews = cli("review", "kalah", "2.jsonl", "--player", kalah_run, "--json").json
    assert alone == shared and reviews["games"] == 6
    assert "has none for kalah" in refused("export", kalah_run, "kalah.onnx")
    assert "no network is shipped for go" in refused("match", "go", "dqn", "random")


@pytest.mark.parametrize("name", ["gomoku", "mnk:rows=4,columns=8,k=4", "connect4", "connect4:rows=3,columns=19,k=3"])
def test_threats_and_windows_follow_their_definitions(name):
    game = make_game(name)
    cells = np.divmod(np.array(game.lines), game.stride)

    def total(weight, position):
        pieces = position.board()[cells] * (1 - 2 * position.to_move)
        own, other = (pieces > 0).sum(axis=1), (pieces < 0).sum(axis=1)
        return (weight(own) * (other == 0)).sum() - (weight(other) * (own == 0)).sum()

    for heuristic, weight in (("threats", lambda n: 8**n // 8), ("windows", lambda n: n / 4)):
        for position in (random_position(game, seed) for seed in range(4)):
            found = load_player(f"alphabeta:depth=1,eval={heuristic}", game).analyze(position).action_values
            assert found == minimax(position, 1, functools.partial(total, weight))


@pytest.mark.parametrize("name", LARGE)
def test_values_by_difference_are_those_of_the_whole_board(name):
    game = make_game(name)
    network, positions = noisy_network(game), [random_position(game, seed) for seed in range(5)]
    found, module = action_values(network, states_of(positions)), PatternModule(network)
    for row, position in zip(found, positions, strict=True):
        played = [after for after in map(position.play, position.legal_actions()) if not after.is_over][::3]
        with torch.no_grad():
            whole = module(*map(torch.tensor, network.inputs(states_of([position, *played])))).tanh().numpy()[1:]
        expected = whole * [turn_sign(position, after) for after in played]
        np.testing.assert_allclose(row[[after.moves[-1] for after in played]], expected, atol=2e-4)
    assert (found == np.concatenate([action_values(network, states_of([one])) for one in positions])).all()


def rows_of(network, positions):
    return np.sort(network.inputs(states_of(positions))[0], axis=1)


def test_a_shape_has_one_table_wherever_and_however_it_lies():
    game = make_game("gomoku")
    network = noisy_network(game)
    middle, shifted, edge = rows_of(network, list(map(game.parse, ("g7 h8 g8", "h6 i7 h7", "a7 b8 a8"))))
    assert (middle == shifted).all() and (middle != edge).any()
    states = states_of([random_position(game, 1)] * 8)
    assert len(np.unique(np.sort(network.inputs(turned_states(game, states, np.arange(8)))[0]), axis=0)) == 1


@pytest.mark.parametrize("name", ["checkers", "kalah", "go"])
def test_patterns_tell_kinds_counts_and_the_memory_apart(name):
    game = make_game(name)
    network, positions = noisy_network(game), list({p for seed in range(4) for p in random_game(game, seed)})
    assert len(np.unique(rows_of(network, positions), axis=0)) > 0.99 * len(positions)
    changed = states_of(positions[:1]).repeat(4, axis=0)
    changed[1, -1] += 1 if name == "kalah" else 1 << 16  # one of the numbers in the memory
    changed.view(np.int8)[2:, 1] = [0, -1] if name == "go" else [-1, -2]
    rows = np.sort(network.inputs(changed)[0])
    assert (rows[0] != rows[1]).any() and (rows[2] != rows[3]).any()


def test_the_sparse_gradient_equals_torchs():
    game = make_game("go")
    network, states = noisy_network(game), states_of([random_position(game, 2)])
    module = PatternModule(network)
    logit = module(*map(torch.tensor, network.inputs(states)))
    torch.nn.functional.binary_cross_entropy_with_logits(2 * logit, torch.tensor([0.9])).backward()
    ((arrays, optimiser),) = PatternLearner(network, make_config(game, {"workers": 1})).copies
    optimiser.rows[:, 0], before = 1, arrays.table.copy()
    samples = Samples(planes_of(game, states), *np.float32([[0.8], [1], [0]]), loss=0)
    learn_batches(arrays, optimiser, samples, 1, 0, 0.0, np.zeros(2))
    assert module.table.grad.abs().max() > 0.01
    np.testing.assert_allclose(before - arrays.table, module.table.grad.ravel(), atol=1e-4)


def test_no_pattern_is_dropped_and_a_bad_recipe_is_refused(tmp_path):
    game, generator = make_game("mnk"), np.random.default_rng(0)
    assert PatternNetwork.fresh(game, 32, generator, "Placed + line2 + line3").describe()["patterns"] == 210 + 168 + 2
    for name, recipe, cause in [
        ("mnk", "2x3+rign", "did you mean 'ring'"),
        ("mnk", "4x4", "each reads at most 10 cells"),
        ("mnk", "shared+placed", "one of placed"),
        ("gomoku", "regions", "up to 8x8"),
        ("connect4", "shared", "written for it"),
    ]:
        with pytest.raises(PlygroundError, match=cause):
            train(name, patterns=recipe, steps=10, out=tmp_path)


def test_a_sparse_checkpoint_keeps_its_values_and_a_hostile_one_is_refused(tmp_path):
    path, game = DATA / "checkpoint-v3-sparse.safetensors", make_game("go:size=5")
    view = load_player(path, game).analyze(game.parse("c3 b3 b2"))
    assert [view.action_values[action] for action in (0, 7, 25)] == pytest.approx(
        [-0.01517, -0.08188, -0.26726], abs=1e-4
    )
    stored = read_checkpoint(path)
    for name in ("pattern_terms", "row_map", "pattern_starts", "stages"):
        for change in (1 << 20, -(1 << 20)):
            (tmp_path / "bad").write_bytes(
                pack("checkpoint", 3, stored.header, stored.tensors | {name: stored.tensors[name] + change})
            )
            with pytest.raises(CheckpointError, match="do not form a pattern network"):
                load_player(tmp_path / "bad", game)


def test_a_stopped_run_ends_as_an_unbroken_one_and_can_be_widened(tmp_path):
    settings = {"steps": 4000, "seed": 2, "milestones": 3, "score_games": 4}
    train("checkers", out=tmp_path / "whole", **settings)
    train("checkers", out=tmp_path / "broken", callback=lambda row, player: True, **settings)
    train("checkers", resume=tmp_path / "broken", callback=lambda row, player: False, threads=1)
    assert (model(tmp_path / "whole"), metrics(tmp_path / "whole")) == (
        model(tmp_path / "broken"),
        metrics(tmp_path / "broken"),
    )
    game = make_game("checkers")
    network, states = read_checkpoint(tmp_path / "whole").network(game), states_of([random_position(game, 0)])
    (tmp_path / "wide").write_bytes(checkpoint_bytes(network.widened(64, np.random.default_rng(0)), {}, 0, 0))
    wide = read_checkpoint(tmp_path / "wide").network(game)
    np.testing.assert_allclose(action_values(wide, states), action_values(network, states), atol=1e-4)


@pytest.mark.parametrize("name, network", [("kalah", "mlp"), ("breakthrough", "conv"), ("go:size=5", "value-conv")])
def test_torch_networks_train(name, network, tmp_path):
    run = train(name, network=network, steps=800, width=8, out=tmp_path, milestones=1, score_games=2)
    assert match(name, run.checkpoint, "random", 2).games == 2 and metrics(tmp_path)[0]["loss"] > 0


@pytest.mark.parametrize("name", ["kalah", "checkers", "go:size=5"])
def test_the_environments_follow_the_turn(name):
    env, generator = gymnasium.make("plyground/Game-v1", game=name, opponent="random").unwrapped, random.Random(0)
    check_env(env)
    api_test(plyground.pettingzoo_env(name), num_cycles=40)
    for seed in range(6):
        seat, ended = env.reset(seed=seed)[1]["to_move"], False
        while not ended:
            assert env.position.to_move == seat
            observation, reward, ended, _, _ = env.step(generator.choice(env.position.legal_actions()))
            assert observation in env.observation_space
        assert reward == {seat: 1, 1 - seat: -1, None: 0}[env.position.winner]
    envs = gymnasium.make_vec("plyground/Game-v1", 3, game=name, opponent=None)
    info = envs.reset(seed=0)[1]
    for _ in range(120):
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        assert (observations[1] == envs.position(1).observation()).all() and info["to_move"][1] == envs.position(
            1
        ).to_move


def test_an_experiment_varies_the_patterns(tmp_path):
    options = {"steps": 600, "milestones": 1, "score_games": 2, "games": 4, "against": "random", "seeds": 1}
    result = plyground.experiment("go:size=5", {"patterns": ["shared+2x2", "placed+ring"]}, out=tmp_path, **options)
    counts = [read_checkpoint(arm.runs[0]).header["network"]["patterns"] for arm in result.arms]
    assert counts[0] - counts[1] == 6 * 6 - 3 * 3


def test_drawings_show_kings_seeds_and_hexagons(cli, monkeypatch):
    positions = (position for seed in range(9) for position in random_game(make_game("checkers"), seed))
    kings = next(position for position in positions if {2, -2} <= set(position.board().flat))
    assert {"K", "k", "32"} <= set(repr(kings).replace("[", " ").replace("]", " ").split())
    colours = {colour for _, colour in Image.open(io.BytesIO(kings._repr_png_())).getcolors(1 << 20)}
    assert (0xE0, 0xA8, 0x1C) in colours
    assert repr(make_game("hex").parse("a2")).splitlines()[2].startswith("  2 [X]")
    monkeypatch.setattr("sys.stdin", io.StringIO("3\nhelp\n7\n6\n"))
    out = cli("play", "kalah", "human", "human").out
    assert (
        "store wins. The legal moves are 1 2 4 5 6" in out and "South (X) to move again" in out and "Moves: 3 6" in out
    )
