"""Modules as people write them: how they take a board, and what their outputs mean."""

import numpy as np
import pytest
import torch
from helpers import random_game, states_of
from torch import nn

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, upgrade_description
from plyground.agents.networks.kinds import KINDS
from plyground.agents.networks.torch.network import TorchNetwork

pytestmark = pytest.mark.slow

GAME = make_game("connect4")
POSITIONS = random_game(GAME, 3)[:-1]
PLANES = torch.tensor(np.array([position.observation() for position in POSITIONS]), dtype=torch.float32)
FIRST = PLANES.permute(0, 3, 1, 2).contiguous()
BOARDS = FIRST[:, 0] - FIRST[:, 1]


class Net(nn.Module):
    def __init__(self, shaped=lambda x: x, flat=lambda x: x.flatten(1), heads=lambda policy, value: value, planes=2):
        super().__init__()
        self.shaped, self.flat, self.heads = shaped, flat, heads
        self.body, self.policy, self.value = nn.Conv2d(planes, 4, 4), nn.Linear(48, 7), nn.Linear(48, 1)

    def raw(self, x):
        features = self.flat(self.body(self.shaped(x)).relu())
        return self.policy(features), self.value(features)

    def forward(self, x):
        return self.heads(*self.raw(x))


def reshaping():
    return Net(lambda x: x.reshape(-1, 2, 6, 7))


@pytest.mark.parametrize(
    ("module", "layout", "meant"),
    [
        (Net(), "planes_first", FIRST),
        (reshaping(), "planes_first", FIRST),
        (Net(lambda x: x.view(-1, 6, 7, 2).permute(0, 3, 1, 2)), "planes_last", PLANES),
        (Net(lambda x: x.permute(0, 3, 1, 2), lambda x: x.view(len(x), -1)), "planes_last", PLANES),
        (Net(planes=1), "board_plane", BOARDS[:, None]),
        (Net(lambda x: x.view(-1, 1, 6, 7), planes=1), "board", BOARDS),
    ],
)
def test_a_module_gets_the_board_that_it_means(module, layout, meant):
    network = TorchNetwork.fresh(GAME, module, 1, 0)
    module.flat = lambda x: x.flatten(1)
    assert network.describe()["inputs"] == layout
    assert torch.allclose(network.logits(PLANES), module(meant)[:, 0], atol=1e-6)


@pytest.mark.parametrize(
    "heads",
    [
        lambda policy, value: (policy, value),
        lambda policy, value: (policy.log_softmax(1), value.tanh()),
        lambda policy, value: [value.tanh().view(-1), policy.softmax(1)],
        lambda policy, value: {"value": value.squeeze(), "policy": policy},
        lambda policy, value: {"logits": policy, "v": (2 * value).sigmoid()},
    ],
)
def test_two_heads_mean_the_same_in_every_form(heads):
    module = Net(heads=heads)
    logits, values = TorchNetwork.fresh(GAME, module, 1, 0).policy_and_value(states_of(POSITIONS))
    policy, value = module.raw(FIRST)
    assert torch.allclose(torch.tensor(logits).softmax(1), policy.softmax(1), atol=1e-5)
    assert torch.allclose(torch.tensor(values), value.tanh()[:, 0], atol=1e-5)


def test_the_choice_is_said_and_stored_and_an_attribute_settles_it(tmp_path, capsys):
    settings = {"steps": 600, "milestones": 1, "score_games": 2, "seed": 1}
    plyground.train(GAME, network=reshaping, out=tmp_path / "found", progress=True, **settings)
    assert "planes_first" in capsys.readouterr().err
    (told := reshaping()).input_layout = "planes_last"
    plyground.train(GAME, network=told, out=tmp_path / "told", **settings)
    for name, layout in (("found", "planes_first"), ("told", "planes_last")):
        assert read_checkpoint(tmp_path / name).network(GAME, reshaping).convention.inputs == layout
    told.input_layout = "sideways"
    with pytest.raises(PlygroundError, match="planes_first"):
        plyground.train(GAME, network=told, out=tmp_path / "bad", **settings)


def test_a_checkpoint_that_names_no_layout_keeps_its_planes_last():
    module = reshaping()
    tensors = {name: values.numpy() for name, values in module.state_dict().items()}
    network = KINDS["custom"].load(
        GAME, tensors, upgrade_description({"name": "custom", "class": "Net"}, tensors), [reshaping]
    )
    assert torch.allclose(network.logits(PLANES), module(PLANES)[:, 0], atol=1e-6)


def test_a_module_with_two_heads_trains_with_alphazero_only(tmp_path):
    def make():
        return Net(
            flat=lambda x: x.permute(0, 2, 3, 1).view(len(x), -1), heads=lambda p, v: (p.log_softmax(1), v.tanh())
        )

    with pytest.raises(PlygroundError, match="alphazero"):
        plyground.train(GAME, network=make, steps=100, out=tmp_path)
    settings = {"steps": 6000, "sims": 8, "envs": 64, "workers": 1, "milestones": 1, "score_games": 2, "seed": 1}
    run = plyground.train(GAME, algorithm="alphazero", network=make, out=tmp_path, **settings)
    assert plyground.match(GAME, load_player(run.run, GAME, network=make), "random").score > 0.65
