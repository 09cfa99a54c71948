import numpy as np
import pytest
import torch
from helpers import action_values, collected, dqn_actor, make_config, metrics, model, states_of
from own_networks import plain
from torch import nn

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.agents.networks.network import Frozen
from plyground.experiments.runs import read_metrics

pytestmark = pytest.mark.slow

CONNECT4 = make_game("connect4")
SHORT = {"steps": 4000, "seed": 0, "batch_size": 64}


def test_a_callback_sees_each_milestone_changes_nothing_and_can_stop_the_run(tmp_path):
    seen = []

    def callback(row, player):
        seen.append(row)
        assert (
            player.analyze(CONNECT4.start()).action_values
            == load_player(snapshots_of(tmp_path / "hooked")[row["steps"]], CONNECT4)
            .analyze(CONNECT4.start())
            .action_values
        )
        return row["steps"] == 2000

    plyground.train(CONNECT4, out=tmp_path / "plain", **SHORT)
    assert 2000 <= plyground.train(CONNECT4, callback=callback, out=tmp_path / "hooked", **SHORT).steps < 3000
    with pytest.raises(PlygroundError, match=r"resume=\.\.\., callback=\.\.\."):
        plyground.train(CONNECT4, resume=tmp_path / "hooked")
    plyground.train(CONNECT4, resume=tmp_path / "hooked", callback=callback)
    assert seen == read_metrics(tmp_path / "hooked") and [row["steps"] for row in seen] == [1000, 2000, 3000, 4000]
    assert model(tmp_path / "hooked") == model(tmp_path / "plain")


def centre_bonus(plies):
    return plies.rewards + 0.25 * (plies.actions == 3)


@pytest.mark.parametrize("learns_actions", [False, True])
def test_a_shaped_reward_reaches_the_targets_across_rounds(learns_actions):
    config = make_config(
        CONNECT4, {"seed": 0, "envs": 1, "round_length": 5, "trace": 0, "opening_plies": 0, "opponent": ("self",)}
    )
    network = load_player("dqn", CONNECT4).network
    actor, position = (
        dqn_actor(CONNECT4, config, learns_actions, centre_bonus),
        CONNECT4.start(),
    )
    plies = np.concatenate(
        [collected(actor, Frozen(network, network), seed).plies for seed in range(1 if learns_actions else 3)]
    )
    for ply in plies:
        valued, position = position, position.play(int(ply["action"]))
        valued = position if learns_actions else valued
        expected = np.clip(
            action_values(network, states_of([valued])).max() - 0.25 * (valued.moves[-1:] == (3,)), -1, 1
        )
        assert ply["target"] == pytest.approx(-expected if learns_actions else expected, abs=1e-5)
    assert 3 in position.moves


def test_a_reward_hook_sees_both_boards_from_the_movers_side_and_can_turn_the_game_round(tmp_path):
    def lose(plies):
        added = plies.after - plies.before
        assert (added[..., 0].sum(axis=1).argmax(axis=1) == plies.actions).all() and not added[..., 1].any()
        assert not plies.rewards[~plies.ended].any()
        return -plies.rewards - 0.2 * (plies.actions == 3)

    plyground.train(CONNECT4, reward=lose, steps=60_000, seed=0, out=tmp_path)
    player = load_player(snapshots_of(tmp_path)[60_000], CONNECT4)
    values = player.analyze(CONNECT4.start()).action_values
    assert min(values, key=values.get) == 3


def test_the_optimizer_and_the_loss_are_used_and_resume_exactly(tmp_path):
    made, calls = [], []

    def optimizer(parameters, lr):
        made.append(torch.optim.SGD(parameters, lr, momentum=0.9))
        return made[-1]

    def loss(values, targets):
        calls.append(float(values.detach().abs().max()))
        if failing and len(calls) > 70:
            raise KeyError("the user's own mistake")
        return 1000 + nn.functional.mse_loss(values, targets)

    hooks, failing = {"network": plain, "optimizer": optimizer, "loss": loss, "reward": centre_bonus}, True
    with pytest.raises(KeyError, match="own mistake"):
        plyground.train(CONNECT4, out=tmp_path / "broken", learning_rate=0.1, **hooks, **SHORT)
    assert 0 < read_checkpoint(tmp_path / "broken").header["steps"] < 4000 and 0 < made[0].param_groups[0]["lr"] < 0.1
    failing = False
    plyground.train(CONNECT4, resume=tmp_path / "broken", **hooks)
    plyground.train(CONNECT4, out=tmp_path / "whole", learning_rate=0.1, **hooks, **SHORT)
    assert model(tmp_path / "broken") == model(tmp_path / "whole") and max(calls) <= 1
    assert metrics(tmp_path / "whole")[-1]["loss"] > 1000


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"loss": nn.MSELoss()}, "cannot use loss="),
        ({"optimizer": torch.optim.SGD}, "cannot use optimizer="),
        ({"callback": 3}, "must be a function"),
        ({"reward": lambda plies: 0.0}, "one for each ply"),
        ({"reward": lambda plies: plies.rewards * np.nan}, "finite numbers"),
        ({"network": plain, "loss": lambda values, targets: values - targets}, "one number"),
        ({"network": plain, "optimizer": lambda parameters: None}, "must return a torch optimizer"),
        (
            {"network": plain, "optimizer": lambda parameters: torch.optim.Adam(plain(CONNECT4).parameters())},
            "copy of yours",
        ),
    ],
)
def test_a_hook_that_cannot_be_honoured_is_refused(tmp_path, hooks, message):
    with pytest.raises(PlygroundError, match=message):
        plyground.train(CONNECT4, out=tmp_path, **hooks, **SHORT)
