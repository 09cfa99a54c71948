import numpy as np
import pytest
from helpers import MUST_PASS, action_values, collected, dqn_actor, make_config, states_of

from plyground import load_player, make_game
from plyground.agents.networks.network import Frozen, Head, LegalValues
from plyground.agents.networks.torch.network import TorchNetwork
from plyground.games.kernels import play_all
from plyground.games.position import position_at
from plyground.games.state import ONGOING
from plyground.training.dqn import Exploration, explore
from plyground.training.replay import Replay, lambda_returns, ply_type
from plyground.training.settings import checked_settings


def test_targets_on_a_worked_case():
    # Black passes, White explores, Black wins. The next game's reset and first ply follow.
    best, chosen = np.array([[0.2, 0.1, 1.0, 0, 0.3]]).T, np.array([[0.2, -0.5, 1.0, 0, 0.3]]).T
    on_policy, ended = np.array([[1, 0, 1, 1, 1]], bool).T, np.array([[0, 0, 1, 0, 0]], bool).T
    values, actions = lambda_returns(
        best, chosen, on_policy, ended * 1.0, ended, -np.ones((5, 1)), trace=0.5, discount=1
    )
    assert values[[0, 1, 2, 4], 0] == pytest.approx([0.2 + 0.5 * (-0.1 - 0.2), 0.1, 1, 0.3])
    assert actions[:3, 0] == pytest.approx([-0.1, -1, 1])  # The loser sees its -1.


def test_one_step_targets_are_the_best_legal_value_passes_included():
    game = make_game("othello")
    config = make_config(
        game, checked_settings({"seed": 0, "envs": 64, "round_length": 130, "trace": 0, "margin_scale": 0})
    )
    network = load_player("dqn", game).network
    plies = collected(dqn_actor(game, config, learns_actions=False), Frozen(network, network), 0).plies
    boards = plies["state"].copy()
    values = action_values(network, boards)
    assert np.isfinite(values[np.arange(len(plies)), plies["action"]]).all()  # No reset step is among them.
    np.testing.assert_allclose(plies["target"], values.max(axis=1), atol=1e-6)
    assert (plies["action"] == 64).any()
    results, signs = np.empty((2, len(boards)), np.int64)
    play_all(game.rules, boards, plies["action"].astype(np.int64), results, signs)
    assert (results != ONGOING).sum() >= 64
    passing = game.parse(MUST_PASS)
    from_search = load_player("dqn:depth=1", game).analyze(passing).value
    assert action_values(network, states_of([passing]))[0, 64] == pytest.approx(from_search, abs=1e-3)


@pytest.mark.parametrize("learns_actions", [False, True])
def test_an_othello_games_last_target_is_its_margin(learns_actions):
    game = make_game("othello")
    settings = {"seed": 0, "envs": 64, "round_length": 70, "epsilon": 0, "temperature": 0, "opponent": "self"}
    config = make_config(game, checked_settings({**settings, "opening_plies": 40, "margin_scale": 20}))
    network, solver, margins = load_player("dqn", game).network, load_player("solver", game), []
    for ply in collected(dqn_actor(game, config, learns_actions), Frozen(network, network), 0).plies:
        position = position_at(game, ply["state"])
        if (final := position.play(int(ply["action"]))).is_over:
            margins.append(-solver.score(final))
            assert ply["target"] == pytest.approx(np.tanh(margins[-1] / 20), abs=1e-6)
    assert min(margins) < -10 and max(margins) > 10


def test_exploration_keeps_to_legal_actions():
    values, legal = (np.tile(row, (20_000, 1)) for row in (np.float32([0.5, 0.4, -0.9, 1]), np.int32([1, 3, 4, 0])))
    actions, greedy = np.empty((2, len(values)), np.int64)
    explore(LegalValues(np.full(len(values), 3), legal, values), Exploration(0.3, 0.1), 1, actions, greedy)
    softmax = 1 / (1 + np.exp(-1))
    assert np.bincount(actions) / len(values) == pytest.approx(
        [0, 0.1 + 0.7 * softmax, 0, 0.8 - 0.7 * softmax, 0.1], abs=0.01
    )
    assert (greedy == 1).all()


@pytest.mark.parametrize(("best", "epsilon", "temperature"), [(0.45, 0.1, 0.1), (0.55, 0.3, 0.3), (-0.8, 0.1, 0.1)])
def test_a_mover_in_the_lead_explores_more(best, epsilon, temperature):
    values, legal = (np.tile(row, (20_000, 1)) for row in (np.float32([best, best - 0.2]), np.int32([0, 1])))
    actions, greedy = np.empty((2, len(values)), np.int64)
    explore(LegalValues(np.full(len(values), 2), legal, values), Exploration(0.1, 0.1, 3.0), 1, actions, greedy)
    assert actions.mean() == pytest.approx(epsilon / 2 + (1 - epsilon) / (1 + np.exp(0.2 / temperature)), abs=0.01)


def test_replay_keeps_the_latest_plies():
    replay, plies = Replay(5, ply_type(2)), np.zeros(8, ply_type(2))
    plies["action"] = range(8)
    replay.add(plies[:4])
    assert len(replay.plies) == 4
    replay.add(plies[4:])
    assert sorted(replay.plies["action"]) == [3, 4, 5, 6, 7]
    larger = Replay(7, ply_type(2))
    larger.restore(replay.state())
    larger.add(plies[:3])
    assert sorted(larger.plies["action"]) == [0, 1, 2, 4, 5, 6, 7]


def test_a_discount_shrinks_a_result_with_each_ply():
    # A perfect network, and a win three plies from the first position.
    best = np.array([[0.81, -0.9, 1.0]]).T
    ended = np.array([[0, 0, 1]], bool).T
    for trace in (0, 0.5, 1):
        targets = lambda_returns(
            best, best, np.ones((3, 1), bool), ended * 1.0, ended, -np.ones((3, 1)), trace, discount=0.9
        )
        assert targets.values[:, 0] == pytest.approx([0.729, -0.81, 0.9])
        assert targets.actions[:, 0] == pytest.approx([0.81, -0.9, 1])


def test_a_runs_discount_reaches_its_targets():
    game = make_game("connect4")
    config = make_config(game, {"seed": 0, "envs": 16, "trace": 0, "discount": 0.8})
    network = load_player("dqn", game).network
    plies = collected(dqn_actor(game, config, learns_actions=False), Frozen(network, network), 0).plies
    values = action_values(network, plies["state"].copy())
    np.testing.assert_allclose(plies["target"], 0.8 * values.max(axis=1), atol=1e-6)


def test_double_dqn_values_the_acting_networks_choice_with_the_target_network():
    game = make_game("connect4")
    config = make_config(
        game, {"seed": 0, "envs": 16, "trace": 0, "discount": 0.9, "opponent": ("self",)}, Head.ACTION_VALUES
    )
    acting, target = (TorchNetwork.fresh(game, "mlp", 16, seed) for seed in (1, 2))
    plies = collected(dqn_actor(game, config, learns_actions=True), Frozen(acting, target), 0).plies
    disagreements = 0
    for ply in plies:
        after = position_at(game, ply["state"]).play(int(ply["action"]))
        expected = float(after.winner == 0)
        if not after.is_over:
            choices, values = (action_values(network, states_of([after]))[0] for network in (acting, target))
            expected = -0.9 * values[choices.argmax()]
            disagreements += choices.argmax() != values.argmax()
        assert ply["target"] == pytest.approx(expected, abs=1e-5)
    assert disagreements > 20
