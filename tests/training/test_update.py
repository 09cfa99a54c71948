import signal

import numpy as np
import pytest
import torch
from helpers import (
    action_values,
    after_rounds,
    make_config,
    model,
    noisy_network,
    random_position,
    states_of,
)

from plyground import PlygroundError, make_game, train
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.agents.networks.inputs import planes_of
from plyground.agents.networks.network import Frozen
from plyground.agents.networks.pattern.module import PatternModule
from plyground.games.symmetry import turned
from plyground.training.dqn import Dqn
from plyground.training.hooks import NO_HOOKS
from plyground.training.learners import pattern as pattern_learner
from plyground.training.learners.pattern import PatternLearner, twin_rows
from plyground.training.learners.pattern_update import LOSSES, Samples, Tables, learn_batches, merge_tables
from plyground.training.loop import Round
from plyground.training.opponents import Opponents
from plyground.training.replay import ply_type

pytestmark = pytest.mark.slow


LOSS_FUNCTIONS = {
    "cross_entropy": lambda logit, to: torch.nn.functional.binary_cross_entropy_with_logits(2 * logit, (to + 1) / 2),
    "huber": lambda logit, to: torch.nn.functional.smooth_l1_loss(logit.tanh(), to),
    "mse": lambda logit, to: torch.nn.functional.mse_loss(logit.tanh(), to),
}


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("target", "weight"), [(0.8, 1), (1, 0.5), (-1, 2)])
def test_the_compiled_gradient_equals_torchs(name, target, weight):
    game = make_game("connect4")
    network, boards = noisy_network(game), states_of([game.parse("44536")])
    module = PatternModule(network)
    logit = module(*map(torch.tensor, network.inputs(boards)))
    loss = weight * LOSS_FUNCTIONS[name](logit, torch.tensor([float(target)]))
    loss.backward()

    learner = PatternLearner(network, make_config(game, {"workers": 1}))
    ((arrays, optimiser),) = learner.copies
    optimiser.rows[:, 0] = 1
    before = arrays.table.copy()
    totals = np.zeros(2)
    samples = Samples(planes_of(game, boards), *np.float32([[target], [weight], [0]]), LOSSES.index(name))
    learn_batches(arrays, optimiser, samples, 1, 0, 0.0, totals)
    assert samples.errors[0] == pytest.approx(logit.tanh().item() - target, abs=1e-4)
    assert totals[0] == pytest.approx(loss.item(), rel=1e-4)
    np.testing.assert_allclose(before - arrays.table, module.table.grad.ravel(), atol=1e-5)
    body = torch.cat([module.body[name].grad.flatten(1) for name in network.body_parts()], dim=1)
    np.testing.assert_allclose(optimiser.mean / (1 - 0.9), body.ravel(), atol=1e-5)


@pytest.mark.parametrize(("size", "workers"), [(1, 1), (96, 1), (610, 4), (1000, 6)])
def test_every_ply_is_drawn_once_before_any_is_drawn_twice(monkeypatch, size, workers):
    game, drawn = make_game("connect4"), []
    plies = np.zeros(size, ply_type(2))
    plies["target"] = np.arange(size)
    monkeypatch.setattr(pattern_learner, "learn_batches", lambda *given: drawn.extend(given[2].targets))
    learner = PatternLearner(noisy_network(game), make_config(game, {"workers": workers, "batch_size": 16}))
    for _ in range(20):
        learner.update(plies, batches=6, schedule=1.0, seed=0)
        times = np.bincount(np.array(drawn, int), minlength=size)
        assert times.max() - times.min() <= 1
    assert len(drawn) == 20 * 6 * 16


def one_sample(game):
    boards = states_of([game.parse("44536")])
    return boards, np.array([(boards[0], 0.8, 0)], ply_type(2))


def loss_of(module, network, boards):
    logit = module(*map(torch.tensor, network.inputs(boards)))
    return torch.nn.functional.binary_cross_entropy_with_logits(2 * logit, torch.tensor([0.9]))


def test_the_compiled_adam_equals_torchs():
    game = make_game("connect4")
    network, (boards, plies) = noisy_network(game), one_sample(game)
    module, before = PatternModule(network), network.body.copy()
    learner = PatternLearner(
        network, make_config(game, {"workers": 1, "batch_size": 1, "table_rate": 0, "learning_rate": 0.001})
    )
    adam = torch.optim.Adam(module.body.parameters(), 0.001, betas=(0.9, 0.995))
    for step in range(1, 7):
        adam.param_groups[0]["eps"] = 1e-4 / (1 - 0.995**step) ** 0.5  # Ours is added before the bias correction.
        adam.zero_grad()
        loss_of(module, network, boards).backward()
        adam.step()
    for _ in range(2):
        learner.update(plies, batches=3, schedule=1.0, seed=0)
    expected = torch.cat([module.body[name].detach().flatten(1) for name in network.body_parts()], dim=1).numpy()
    assert np.abs(expected - before).max() > 0.004
    np.testing.assert_allclose(learner.network.body, expected, atol=2e-5)


def test_the_compiled_rmsprop_equals_one_written_with_torchs_gradients():
    game = make_game("connect4")
    network, (boards, plies) = noisy_network(game), one_sample(game)
    module, before = PatternModule(network), network.float_table()
    learner = PatternLearner(
        network, make_config(game, {"workers": 1, "batch_size": 1, "table_rate": 0.05, "learning_rate": 0})
    )
    rows, uses = (torch.tensor(part) for part in np.unique(network.inputs(boards)[0], return_counts=True))
    mean_squares, typical = torch.zeros(len(rows)), 0.0
    for update in range(10):
        module.zero_grad()
        loss_of(module, network, boards).backward()
        gradient = module.table.grad[rows]
        rates = 0.05 * 0.5 * min(1, update / 8) / (mean_squares + 0.3 * typical + 1e-20).sqrt()
        module.table.data[rows] -= rates[:, None] * gradient
        square, share = gradient[-1].square().mean(), max(0.2, 1 / (update + 1))  # The last row is in no region.
        mean_squares += share * (1024 * uses * square - mean_squares)
        typical += share * (square - typical)
        learner.update(plies, batches=1, schedule=0.5, seed=0)
        learner.freeze()
    expected = module.table.detach().numpy()
    assert np.abs(expected - before).max() > 0.005
    np.testing.assert_allclose(learner.state()["table"], expected.ravel(), atol=2e-5)


def test_twin_rows_are_those_of_a_board_and_its_mirror_image():
    game = make_game("fourline")
    network, boards = noisy_network(game), states_of([random_position(game, seed) for seed in range(20)])
    mirrored = turned(game, boards, np.zeros(20, int), np.full(20, 1))[0]
    rows, images = (network.inputs(one)[0][:, :48:6] for one in (boards, mirrored))  # These read the rows.
    assert (twin_rows(network)[rows] == images).all() and (rows != images).any()


def test_a_merge_adds_up_rare_changes_and_averages_common_ones():
    agreed, changes = np.ones((3, 32), np.float32), np.array([0.5, 0.25], np.float32)
    tallies = np.array([[[0, 1e-6], [0, 1e6], [0, 0]]] * 2, np.float32)
    copies = agreed + changes[:, None, None] * (tallies[..., 1:] > 0)
    tables = Tables(
        agreed, np.zeros((3, 32), np.int16), copies, tallies, np.arange(3, dtype=np.int32), np.zeros(3, np.float32)
    )
    merge_tables(tables, 1.0, 1.0, 1.0, np.zeros(1, np.int64))
    np.testing.assert_allclose(agreed[:, 0], [1.75, 1.375, 1], atol=1e-4)
    assert (copies == agreed).all() and tables.frozen[:2, 0].tolist() == [896, 704]


def test_many_workers_give_the_same_bytes_on_any_threads_and_after_a_resume(tmp_path, monkeypatch):
    settings = {"steps": 60_000, "seed": 1, "workers": 6, "envs": 256, "milestones": 2, "score_games": 130}
    for threads in (1, 6):
        train("connect4", threads=threads, out=tmp_path / str(threads), **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_rounds(patch, 7, lambda: signal.raise_signal(signal.SIGINT))
        train("connect4", threads=3, out=tmp_path / "stopped", **settings)
    monkeypatch.setattr("plyground.training.sizes.core_count", lambda: 32)
    train("connect4", resume=tmp_path / "stopped")
    assert model(tmp_path / "1") == model(tmp_path / "6") == model(tmp_path / "stopped")
    long, short = (make_config(make_game("connect4"), budget) for budget in ({}, {"steps": 4_000_000}))
    assert (long.workers, long.envs, short.workers) == (32, 16 * 1024, 4)


def test_a_wider_run_starts_as_the_same_function_and_uses_its_new_columns(trained, tmp_path):
    game = make_game("connect4")
    narrow = read_checkpoint(trained.checkpoint).network(game)
    boards = states_of([random_position(game, seed) for seed in range(30)])
    wide = narrow.widened(96, np.random.default_rng(0))
    np.testing.assert_allclose(action_values(wide, boards), action_values(narrow, boards), atol=1e-4)

    train(game, init=trained.checkpoint, width=64, steps=30_000, seed=1, milestones=1, out=tmp_path / "wide")
    learned = read_checkpoint(*snapshots_of(tmp_path / "wide").values()).network(game)
    assert learned.width == 64 and (np.count_nonzero(learned.table[:, 32:], axis=0) > 500).all()
    with pytest.raises(PlygroundError, match="has width 64, so it cannot start a run with 32"):
        train(game, init=tmp_path / "wide", width=32, out=tmp_path / "narrow")


@pytest.mark.parametrize(
    ("opponent", "envs", "sizes"),
    [
        (["self@9", "random@1"], 402, [102, 100, 100, 100]),
        (["self", "random"], 400, [200, 100, 100]),
        (["random"], 400, [400]),
        (["self"], 2, [1, 1]),
    ],
)
def test_only_self_play_leaves_the_first_group(opponent, envs, sizes):
    game = make_game("connect4")
    config = make_config(game, {"workers": 8, "envs": envs, "opponent": tuple(opponent), "opening_plies": 8})
    opponents, network = Opponents(game, config, groups=4), noisy_network(game)
    groups = Dqn(network, config, opponents, NO_HOOKS)
    groups.collect(Round(Frozen(network, network), 0))
    assert opponents.group_sizes == sizes
    assert len(np.unique(groups.state()["actor/states"], axis=0)) > 0.8 * envs  # No group repeats another's games.
