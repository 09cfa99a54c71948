"""Users' modules: last functions, flat inputs, a missing pass, and the advice for a module that does not fit."""

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import MUST_PASS, random_game, states_of
from torch import nn

import plyground
from plyground import CheckpointError, PlygroundError, action_values, make_game
from plyground.agents.networks.checkpoint import checkpoint_bytes, upgrade_description
from plyground.agents.networks.kinds import KINDS
from plyground.agents.networks.players import NetworkPlayer
from plyground.agents.networks.torch.network import TorchNetwork

CONNECT4 = make_game("connect4")
OTHELLO = make_game("othello")
POSITIONS = random_game(CONNECT4, 3)[:-1]


def observed(positions):
    return torch.tensor(np.stack([position.observation() for position in positions])).float()


def saved(network, path):
    path.write_bytes(checkpoint_bytes(network, {}, 0, 0))
    return path


def values_of(network, positions):
    return action_values(network.game, NetworkPlayer(network, "own"), positions)


class Ends(nn.Module):
    def __init__(self, last, outputs=1, inputs=84, first=lambda x: x.flatten(1)):
        super().__init__()
        self.first = first
        self.layer = nn.Linear(inputs, outputs)
        self.last = last

    def raw(self, x):
        return self.layer(self.first(x))

    def forward(self, x):
        return self.last(self.raw(x))


@pytest.mark.parametrize("outputs", [1, 7])
@pytest.mark.parametrize(
    ("last", "meant"),
    [
        (nn.Sigmoid(), lambda raw: 2 * raw.sigmoid() - 1),
        (lambda raw: torch.sigmoid(raw).squeeze(-1), lambda raw: 2 * raw.sigmoid() - 1),
        (torch.Tensor.sigmoid_, lambda raw: 2 * raw.sigmoid() - 1),
        (nn.Tanh(), torch.tanh),
        (nn.Identity(), torch.tanh),
    ],
)
def test_a_last_function_is_allowed_for_and_stored(last, meant, outputs, tmp_path):
    module = Ends(last, outputs)
    network = TorchNetwork.fresh(CONNECT4, module, 1, 0)
    planes = observed(POSITIONS)
    assert torch.allclose(network.logits(planes).tanh(), meant(module.raw(planes)).squeeze(-1), atol=1e-5)
    frozen = Ends(last, outputs).requires_grad_(False)
    with torch.no_grad():
        loaded = action_values(CONNECT4, saved(network, tmp_path / "a"), POSITIONS, network=frozen)
    assert np.array_equal(loaded, values_of(network, POSITIONS))


def test_a_module_that_has_lost_its_sigmoid_since_training_is_refused(tmp_path):
    path = saved(TorchNetwork.fresh(CONNECT4, Ends(nn.Sigmoid()), 1, 0), tmp_path / "a")
    with pytest.raises(CheckpointError, match="trained with values that end in a sigmoid"):
        plyground.load_network(path, network=Ends(nn.Identity()))


@pytest.mark.parametrize(("last", "outputs"), [(nn.Sigmoid(), 1), (nn.Tanh(), 1), (nn.Softmax(1), 7)])
def test_a_checkpoint_that_names_no_last_function_plays_as_it_was_trained(last, outputs):
    module = Ends(last, outputs)
    description = {"name": "custom", "class": "Ends", "inputs": "planes_last"}
    tensors = {name: values.numpy() for name, values in module.state_dict().items()}
    network = KINDS["custom"].load(CONNECT4, tensors, upgrade_description(description, tensors), [module])
    assert torch.equal(network.logits(observed(POSITIONS)), module(observed(POSITIONS)).squeeze(-1))
    assert network.describe() == description


@pytest.mark.parametrize(
    "last",
    [
        nn.Softmax(1),
        nn.LogSoftmax(1),
        lambda raw: raw.softmax(0),
        lambda raw: raw.softmax(1).log(),
        lambda raw: raw.exp() / raw.exp().sum(1, keepdim=True),
    ],
)
def test_a_softmax_on_q_is_refused(last):
    with pytest.raises(PlygroundError, match=r"remove the (log-)?softmax"):
        TorchNetwork.fresh(CONNECT4, Ends(last, 7), 1, 0)


@pytest.mark.parametrize(("inputs", "layout"), [(42, "flat_board"), (84, "flat")])
def test_a_flat_input_is_the_cells_row_by_row(inputs, layout):
    module = nn.Linear(inputs, 7)
    network = TorchNetwork.fresh(CONNECT4, module, 1, 0)
    boards = torch.tensor(np.stack([one.board() * (1 - 2 * one.to_move) for one in POSITIONS])).float()
    rows = (boards if inputs == 42 else observed(POSITIONS)).flatten(1)
    assert network.describe()["inputs"] == layout
    assert torch.equal(network.logits(observed(POSITIONS)), module(rows))


def no_pass_q():
    return nn.Linear(64, 64)


def no_pass_policy():
    return Ends(lambda raw: (raw[:, :64].softmax(1), raw[:, 64].sigmoid()), 65, 128)


def test_a_pass_with_no_output_is_worth_what_follows_it():
    network = TorchNetwork.fresh(OTHELLO, no_pass_q, 1, 0)
    stuck = OTHELLO.parse(MUST_PASS)
    after = stuck.play(64)
    values = values_of(network, [stuck, after])
    own = network.module(torch.tensor(after.board() * (1 - 2 * after.to_move)).float().flatten()).tanh().detach()
    assert values[1, after.legal_actions()] == pytest.approx(own[after.legal_actions()].numpy(), abs=1e-5)
    assert values[0, 64] == pytest.approx(-values[1].max(), abs=1e-5)


def test_a_policy_with_no_pass_gives_it_the_positions_value():
    network = TorchNetwork.fresh(OTHELLO, no_pass_policy, 1, 0)
    stuck = OTHELLO.parse(MUST_PASS)
    policy, value = network.module(observed([stuck]))
    assert values_of(network, [stuck])[0, 64] == pytest.approx(2 * value.item() - 1, abs=1e-5)
    logits = network.policy_and_value(states_of([stuck]))[0]
    assert np.exp(logits[:, :64]) == pytest.approx(policy.detach().numpy(), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("make", [no_pass_q, no_pass_policy])
def test_onnx_agrees_where_a_module_has_no_pass(make, tmp_path):
    network = TorchNetwork.fresh(OTHELLO, make, 1, 0)
    plyground.export(saved(network, tmp_path / "a"), tmp_path / "a.onnx", network=make)
    positions = [OTHELLO.parse(MUST_PASS), *random_game(OTHELLO, 0)[:-1:6]]
    (found,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"observation": observed(positions).numpy()})
    assert found == pytest.approx(values_of(network, positions), abs=1e-4)


def stack(*layers):
    return nn.Sequential(*layers)


class Masked(Ends):
    def forward(self, x, mask):
        return self.raw(x) * mask


@pytest.mark.parametrize(
    ("name", "module", "message"),
    [
        ("connect4", stack(nn.Conv2d(3, 1, 1), nn.Flatten()), r"wants 3 planes and gets 2.*further_planes = \['"),
        ("connect4", Ends(nn.Identity(), 7, 126), "wants 3 planes and gets 2"),
        ("connect4", stack(nn.Conv2d(17, 1, 1), nn.Flatten()), r"wants 17 planes and gets 2.*torch\.cat"),
        ("connect4", nn.Linear(43, 7), r"row of 43 numbers and gets 84.*nn\.Linear\(84, 7\)"),
        ("connect4", stack(nn.Conv2d(2, 2, 1), nn.Flatten(), nn.Linear(128, 7)), "wants 128 numbers and gets 84"),
        ("connect4", Ends(nn.Identity(), 1, 84, lambda x: x.view(1, 84)), r"fails on a batch.*x\.flatten\(1\)"),
        ("connect4", Ends(nn.Identity(), 7, 42, torch.flatten), "fails on a batch"),
        ("connect4", stack(nn.Conv2d(1, 1, 1), nn.Flatten(0), nn.Linear(42, 1)), 'fails on a batch.*"board_plane"'),
        ("connect4", Ends(nn.Identity(), 42), "42 outputs for each board, and the game has 7 actions"),
        ("connect4", Ends(nn.Identity(), 6), "6 outputs for each board"),
        ("connect4", Masked(nn.Identity(), 7), "wants x and mask"),
        ("connect4", nn.Embedding(3, 7), r"form of its own.*input_layout.*shape \(2, 2, 6, 7\)"),
        ("go:size=9", Ends(nn.Identity(), 81, 486), "no output for the pass, which a player may choose"),
        ("go:size=9", nn.Linear(81, 1), 'wants 1 plane and gets 6.*input_layout = "flat_board"'),
    ],
)
def test_a_module_that_does_not_fit_is_told_what_it_got_and_what_to_do(name, module, message):
    with pytest.raises(PlygroundError, match=message) as caught:
        TorchNetwork.fresh(make_game(name), module, 1, 0)
    assert "It was given floats of shape" in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("kind", ["mlp", "value-mlp", "custom"])
def test_late_in_go_a_loaded_module_sees_the_memory_as_it_did_in_training(kind, is_whole, tmp_path):
    game = make_game("go:size=9")
    own = stack(nn.Conv2d(6, 1, 1), nn.Flatten(), nn.Linear(81, 1)) if kind == "custom" else None
    made = KINDS[kind].fresh(game, 8, 0, own)
    assert made.describe()["whole_memory"]
    if not is_whole:
        del made.describe()["whole_memory"]
    network = KINDS[kind].load(game, made.tensors(), upgrade_description(made.describe(), made.tensors()), [own])
    late = [game.position(np.zeros((9, 9)), 0, (0, 0, plies)) for plies in (130, 160)]
    logits = network.logits(torch.tensor(network.planes(states_of(late))))
    assert torch.allclose(logits[0], logits[1], atol=1e-6) != is_whole
    module = plyground.load_network(saved(network, tmp_path / "a"), network=own)
    given = observed(late).permute(0, 3, 1, 2) if own else observed(late)
    assert torch.allclose(module(given).squeeze(-1), logits, atol=1e-5)
