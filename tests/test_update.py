import numpy as np
import pytest
import torch
from helpers import boards_of, noisy_network

from plyground import make_game
from plyground.agents.networks.pattern_module import PatternModule
from plyground.training.config import make_config
from plyground.training.pattern_learner import PatternLearner
from plyground.training.pattern_update import learn_samples
from plyground.training.replay import PLY

pytestmark = pytest.mark.slow


def test_the_compiled_gradient_equals_torchs():
    game = make_game("connect4")
    network, boards = noisy_network(game), boards_of([game.parse("44536")])
    module = PatternModule(network)
    logit = module(*map(torch.tensor, network.inputs(boards)))
    loss = torch.nn.functional.binary_cross_entropy_with_logits(2 * logit, torch.tensor([0.9]))
    loss.backward()

    learner = PatternLearner(network, make_config(game, {}))
    learner.optimiser.rows[:, 0] = 1
    before = learner.arrays.table.copy()
    found, _ = learn_samples(learner.arrays, learner.optimiser, np.array([(*boards[0], 0.8, 0)], PLY), 1, 0)
    assert found == pytest.approx(loss.item(), rel=1e-4)
    np.testing.assert_allclose(before - learner.arrays.table, module.table.grad.ravel(), atol=1e-5)
    body = torch.cat([module.body[name].grad.flatten(1) for name in network.body_parts()], dim=1)
    np.testing.assert_allclose(learner.optimiser.gradient, body.ravel(), atol=1e-5)


def one_sample(game):
    boards = boards_of([game.parse("44536")])
    return boards, np.array([(*boards[0], 0.8, 0)], PLY)


def loss_of(module, network, boards):
    logit = module(*map(torch.tensor, network.inputs(boards)))
    return torch.nn.functional.binary_cross_entropy_with_logits(2 * logit, torch.tensor([0.9]))


def test_the_compiled_adam_equals_torchs():
    game = make_game("connect4")
    network, (boards, plies) = noisy_network(game), one_sample(game)
    module, before = PatternModule(network), network.body.copy()
    learner = PatternLearner(network, make_config(game, {"batch_size": 1, "table_rate": 0, "learning_rate": 0.001}))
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
    learner = PatternLearner(network, make_config(game, {"batch_size": 1, "table_rate": 0.05, "learning_rate": 0}))
    rows, uses = (torch.tensor(part) for part in np.unique(network.inputs(boards)[0], return_counts=True))
    mean_squares, typical = torch.zeros(len(rows)), 0.0
    for update in range(10):
        module.zero_grad()
        loss_of(module, network, boards).backward()
        gradient = module.table.grad[rows]
        rates = 0.05 * 0.5 * min(1, update / 8) / (mean_squares + 0.3 * typical + 1e-20).sqrt()
        module.table.data[rows] -= rates[:, None] * gradient
        square, share = (gradient[0] / uses[0]).square().mean(), max(0.2, 1 / (update + 1))
        mean_squares += share * (1024 * uses * square - mean_squares)
        typical += share * (square - typical)
        learner.update(plies, batches=1, schedule=0.5, seed=0)
    expected = module.table.detach().numpy()
    assert np.abs(expected - before).max() > 0.005
    np.testing.assert_allclose(learner.arrays.table, expected.ravel(), atol=2e-5)
