"""AlphaZero: what it learns, its targets, and the run loop that it shares with the DQN."""

import dataclasses
import functools
import itertools
import signal

import numpy as np
import pytest
import torch
from helpers import after_rounds, make_config, metrics, model, random_game, scalars, states_of

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.networks.kinds import KINDS
from plyground.games.symmetry import state_symmetries, turned
from plyground.training.alphazero import AlphaZero, Share
from plyground.training.boards import Boards
from plyground.training.hooks import NO_HOOKS
from plyground.training.learners.torch import turned_actions
from plyground.training.opponents import Opponents

pytestmark = pytest.mark.slow

SHORT = {"steps": 3000, "seed": 1, "width": 16, "sims": 4, "envs": 24, "workers": 2, "milestones": 2, "score_games": 4}
train = functools.partial(plyground.train, algorithm="alphazero")


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return train("connect4", out=tmp_path_factory.mktemp("alphazero") / "run", threads=2, **SHORT)


def test_it_learns_tictactoe_until_it_never_loses(tmp_path):
    game = make_game("tictactoe")
    run = train(game, steps=200_000, seed=1, workers=1, milestones=1, out=tmp_path)
    player = load_player(run.run, game)

    @functools.cache
    def can_lose(position, seat):
        if position.is_over:
            return position.winner == 1 - seat
        actions = [player.act(position)] if position.to_move == seat else position.legal_actions()
        return any(can_lose(position.play(action), seat) for action in actions)

    assert not can_lose(game.start(), 0) and not can_lose(game.start(), 1)
    assert {"score_random", "loss"} <= metrics(run.run)[0].keys() and len(scalars(run.run)) >= 4


@pytest.mark.parametrize("name", ["othello", "kalah"])
def test_a_value_target_is_the_movers_result_after_a_pass_or_an_extra_turn(name):
    game = make_game(name)
    settings = {"algorithm": "alphazero", "sims": 2, "envs": 16, "round_length": 200, "trace": 1.0, "opening_plies": 0}
    config = dataclasses.replace(make_config(game, settings | {"replay_rounds": 1}), margin_scale=0)
    network = KINDS["policy-mlp"].fresh(game, 8, 0)
    steps = Share(Boards(game, config), network, config, 0).self_play().steps
    steps = steps._replace(values=steps.chosen)  # With no correction for exploring, a full trace gives the result.
    targets = AlphaZero(network, config, Opponents(game, config), NO_HOOKS).targets(steps)
    unusual = 0
    for actions, column, states in zip(steps.actions.T, targets.T, steps.states.swapaxes(0, 1), strict=True):
        positions = [game.start()]
        while not positions[-1].is_over:
            positions.append(positions[-1].play(int(actions[len(positions) - 1])))
        winner, moved = positions[-1].winner, positions[:-1]
        wanted = [0 if winner is None else 1 if winner == position.to_move else -1 for position in moved]
        assert column[: len(moved)].tolist() == pytest.approx(wanted, abs=1e-4)
        assert (states[: len(moved)] == states_of(moved)).all()
        unusual += sum(a.to_move == b.to_move or a.legal_actions() == [64] for a, b in itertools.pairwise(moved))
    assert unusual >= 3


def test_a_symmetry_moves_the_policy_with_the_board(game):
    positions = random_game(game, 0)[:-1]
    states, which = states_of(positions), np.arange(len(positions)) % state_symmetries(game)
    images, is_legal = turned_actions(game, states, which)
    for row, position in enumerate(positions):
        legal = np.array(position.legal_actions())
        wanted = turned(game, states[[row] * len(legal)], legal, which[[row] * len(legal)])[1]
        assert images[row][is_legal[row]].tolist() == wanted.tolist()


def test_threads_change_nothing_and_an_interrupted_run_resumes_exactly(short, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="resume") as stopped:
        after_rounds(patch, 4, lambda: signal.raise_signal(signal.SIGINT))
        train("connect4", out=tmp_path, threads=1, **SHORT)
    assert 0 < stopped.value.result.steps < SHORT["steps"]
    assert plyground.train("connect4", resume=tmp_path, threads=1).steps == SHORT["steps"]
    assert model(tmp_path) == model(short.run) and metrics(tmp_path) == metrics(short.run)


def test_hooks_and_opponents_take_part(short, tmp_path):
    calls = dict.fromkeys(["callback", "optimizer", "loss", "reward", "opponent"], 0)

    def counted(name, function):
        def call(*arguments):
            calls[name] += 1
            return function(*arguments)

        return call

    class First:
        act = staticmethod(counted("opponent", lambda position: position.legal_actions()[0]))

    hooks = {
        "callback": lambda row, player: False,
        "optimizer": lambda parameters: torch.optim.SGD(parameters, 0.01),
        "loss": torch.nn.functional.mse_loss,
        "reward": lambda plies: plies.rewards / 2,
    }
    hooks = {name: counted(name, hook) for name, hook in hooks.items()}
    train("connect4", out=tmp_path, opponent=["self", "pool", "curriculum", First()], init=short.run, **hooks, **SHORT)
    assert all(calls.values()), calls


@pytest.mark.parametrize(
    ("name", "network"),
    [("kalah", "resnet"), ("checkers", "resnet"), ("checkers", "policy-mlp"), ("othello", "resnet")],
)
def test_each_network_plays_each_kind_of_action(name, network, tmp_path):
    settings = SHORT | {"steps": 800, "width": 8, "milestones": 1, "score_against": "random"}
    run = train(name, network=network, out=tmp_path, **settings)
    position = random_game(make_game(name), 0)[9]
    assert metrics(run.run)[-1]["loss"] < 5
    for spec in (run.run, f"mcts:sims=8,path={run.run}"):
        assert list(load_player(spec, name).analyze(position).action_values) == position.legal_actions()


def test_its_checkpoint_works_wherever_another_does(short, cli):
    for spec in (short.run, *(f"{head},path={short.run}" for head in ("dqn:level=3", "dqn:depth=2", "mcts:sims=16"))):
        assert cli("match", "connect4", spec, "random", "--games", 2, "--json").json["games"] == 2
    searching = f"mcts:sims=50,path={short.run}"
    assert load_player(searching, "connect4").act(make_game("connect4").parse("121212")) == 0
    for spec in (short.run, searching):
        assert "4" in cli("analyze", "connect4", "4455", "--player", spec).out
        assert cli("review", "connect4", "1212123", "--player", spec, "--json").json


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"epsilon": 0.2}, "alphazero has no use for it"),
        ({"temperature": 0.2}, "alphazero has no use for it"),
        ({"table_rate": 0.2}, "no use for it"),
        ({"network": "value-mlp"}, "dqn"),
        ({"network": "py:own_networks:plain"}, "policy"),
        ({"algorithm": "dqn", "sims": 8}, "dqn has no use for it"),
        ({"algorithm": "dqn", "network": "resnet"}, "alphazero"),
        ({"algorithm": "dqn", "cluster": "tcp://127.0.0.1:1"}, "no use for a cluster"),
        ({"algorithm": "alphago"}, "alphazero"),
        ({"algorithm": "py:own_algorithms:learn"}, "experiment"),
    ],
)
def test_what_does_not_apply_is_refused(keywords, message, tmp_path):
    with pytest.raises(PlygroundError, match=message):
        train("connect4", steps=100, out=tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_algorithm(short, trained, tmp_path):
    with pytest.raises(PlygroundError, match="algorithm"):
        plyground.train("connect4", resume=short.run, algorithm="dqn")
    with pytest.raises(PlygroundError, match="alphazero"):
        plyground.train("connect4", algorithm="dqn", init=short.run, steps=100, out=tmp_path)
    assert train("connect4", init=trained.run, steps=100, out=tmp_path).steps == 100  # The pattern network suits both.
