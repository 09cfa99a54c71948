"""The textbook's ingredients, each against a referee: Stable-Baselines3, or a plain version on `Position`s."""

import signal

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ROOT, action_values, after_rounds, collected, make_config, model, scalars, states_of

import plyground
from plyground import PlygroundError, make_game, train
from plyground.agents.networks.network import Frozen, Head
from plyground.agents.networks.torch.network import TorchNetwork
from plyground.games.position import position_at
from plyground.training.dqn import Actor
from plyground.training.hooks import NO_HOOKS
from plyground.training.learners.torch import MlpLearner, TorchLearner
from plyground.training.opponents import Opponents
from plyground.training.replay import Replay, Sample, ply_type, replayed_targets
from plyground.training.request import Request, fresh_start
from plyground.training.run.budget import Budget
from plyground.training.settings import SETTINGS
from plyground.training.train import dry_run, make_loop

QUICK = {"seed": 1, "milestones": 2, "score_games": 2, "score_against": "random", "envs": 16, "batch_size": 32}


def textbook_loop(game, **settings):
    start = fresh_start(game, Request.of(({"preset": "textbook", "seed": 0} | settings).items()))
    return make_loop(start.network, start.config, Opponents(game, start.config))


def q_of(network, position):
    return action_values(network, states_of([position]))[0]


@pytest.mark.slow
def test_the_targets_the_loss_and_the_updates_are_those_of_stable_baselines3(monkeypatch):
    from stable_baselines3 import DQN
    from stable_baselines3.common.type_aliases import ReplayBufferSamples

    game = make_game("connect4")
    loop = textbook_loop(game, envs=16, round_length=64, batch_size=256, reuse=0.25)
    loop.play_round(0.0)
    loop.target_network = TorchNetwork.fresh(game, "mlp", 128, 7, {"dueling": False, "output": "linear"})
    loop.target_network.module.layers[-1].weight.data *= 30  # Some errors then pass 1, where Huber's loss is linear.
    env = gymnasium.make("plyground/Connect4-v1")
    referee = DQN("MlpPolicy", env, 0.001, 1, gamma=0.99, policy_kwargs={"net_arch": [128, 128]}, device="cpu")
    referee._setup_learn(1)
    for ours, theirs in ((loop.network, referee.q_net), (loop.target_network, referee.q_net_target)):
        for source, copy in zip(ours.module.parameters(), theirs.parameters(), strict=True):
            copy.data.copy_(source.data)

    seen = {}
    huber = torch.nn.functional.smooth_l1_loss
    monkeypatch.setattr("torch.nn.functional.smooth_l1_loss", lambda q, to: seen.update(q=q, to=to) or huber(q, to))
    referee.q_net_target.register_forward_hook(lambda *given: given[2].masked_fill(seen["illegal"], -1e9))
    for start in (0, 300, 600):
        places = np.arange(start, start + 256)
        plies = loop.replay.plies[places]
        before = [position_at(game, state) for state in plies["state"]]
        after = [position.play(int(action)) for position, action in zip(before, plies["action"], strict=True)]
        seen["illegal"] = torch.tensor(np.array([one.action_mask() == 0 for one in after]))
        batch = ReplayBufferSamples(
            observations=torch.tensor(np.array([one.observation() for one in before])),
            actions=torch.tensor(plies["action"].copy())[:, None],
            next_observations=torch.tensor(np.array([one.observation() for one in after])),
            dones=torch.tensor([[float(one.is_over)] for one in after]),
            rewards=torch.tensor([[float(one.winner is not None)] for one in after]),
            discounts=torch.full((256, 1), -0.99),  # The next position's Q is the opponent's.
        )
        monkeypatch.setattr(referee.replay_buffer, "sample", lambda *_, batch=batch, **__: batch)
        referee.train(gradient_steps=1, batch_size=256)
        sample = Sample(places, plies, None)
        monkeypatch.setattr(loop.replay, "sample", lambda *_, sample=sample: sample)
        learned = loop.update(1.0, seed=0)

        errors = (seen["q"] - seen["to"]).detach()[:, 0]
        assert batch.dones.any() and seen["illegal"].any() and errors.abs().max() > 1
        np.testing.assert_allclose(plies["target"], seen["to"][:, 0], atol=1e-5)
        np.testing.assert_allclose(learned.errors, errors, atol=1e-4)
        assert learned.loss == pytest.approx(referee.logger.name_to_value["train/loss"], rel=1e-4)
        for ours, theirs in zip(loop.network.module.parameters(), referee.q_net.parameters(), strict=True):
            np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=2e-5)  # A step is 0.001.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("connect4", {"width": 40}),
        ("connect4", {"dueling": True, "loss": "mse", "symmetries": True}),
        ("othello", {"dueling": True, "loss": "cross_entropy", "symmetries": True, "width": 7}),
        ("kalah", {"output": "tanh"}),
        ("connect4", {"network": "value-mlp", "loss": "cross_entropy", "symmetries": True, "width": 50}),
    ],
)
def test_the_compiled_steps_of_an_mlp_are_torchs(name, settings):
    game = make_game(name)
    loop = textbook_loop(game, envs=8, round_length=50, batch_size=64, **settings)
    loop.play_round(0.0)
    referee = TorchLearner(loop.network.copy(), loop.config, torch.device("cpu"), NO_HOOKS)
    assert type(loop.learner) is MlpLearner
    generator = np.random.default_rng(0)
    plies = loop.replay.plies[:150]
    plies["target"] = generator.uniform(-1, 1, 150)
    for weights in (None, generator.random(150, np.float32)):
        ours, theirs = (learner.learn(plies, weights, 0.7, seed=3) for learner in (loop.learner, referee))
        assert ours.loss == pytest.approx(theirs.loss, rel=1e-4)
        np.testing.assert_allclose(ours.errors, theirs.errors, atol=1e-4)
    ours, theirs = loop.learner.state(), referee.state()
    assert ours.keys() == theirs.keys()
    for key, values in ours.items():
        np.testing.assert_allclose(values, theirs[key], rtol=1e-2, atol=1e-7 if "adam" in key else 2e-5, err_msg=key)


def plain_target(positions, at, n, discount, later_value):
    """The n-step return of one game's ply, from its mover's side."""
    mover = positions[at].to_move
    end = min(at + n, len(positions) - 1)
    last = positions[end]
    if last.is_over:
        return discount ** (end - at - 1) * {mover: 1, 1 - mover: -1, None: 0}[last.winner]
    return discount ** (end - at) * (1 if last.to_move == mover else -1) * later_value(last)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["othello:size=4", "kalah"])
@pytest.mark.parametrize("kind", ["mlp", "value-mlp"])
@pytest.mark.parametrize(("n", "double"), [(1, False), (1, True), (3, False), (5, True)])
def test_n_step_and_double_targets_across_a_pass_and_an_extra_turn(name, kind, n, double):
    game = make_game(name)
    learning, target = (TorchNetwork.fresh(game, kind, 16, seed) for seed in (1, 2))
    settings = {"preset": "textbook", "network": kind, "envs": 1, "round_length": 4, "n_step": n, "discount": 0.9}
    actor = Actor(learning, make_config(game, settings, learning.head), None, NO_HOOKS)
    plies = np.concatenate([collected(actor, Frozen(learning, learning), seed).plies for seed in range(60)])
    found = iter(replayed_targets(plies, target, learning if double else None))

    def later_value(position):
        return q_of(target, position)[q_of(learning if double else target, position).argmax()]

    games = [[game.start()]]
    for ply in plies:
        assert (ply["state"] == states_of(games[-1][-1:])[0]).all()  # No ply is lost between two rounds.
        games[-1].append(games[-1][-1].play(int(ply["action"])))
        if games[-1][-1].is_over:
            games.append([game.start()])
    unusual = 0
    for positions in games[:-1]:
        for at, position in enumerate(positions[:-1]):
            if learning.head is Head.ACTION_VALUES:
                expected = plain_target(positions, at, n, 0.9, later_value)
            else:  # A position's value is the discounted best Q, which already looks one ply ahead.
                expected = 0.9 * plain_target(positions, at, n - 1, 0.9, later_value)
            assert next(found) == pytest.approx(expected, abs=1e-5)
            unusual += positions[at + 1].to_move == position.to_move or position.legal_actions() == [game.pass_action]
    assert unusual >= 3


def test_prioritised_sampling_agrees_with_a_plain_version():
    generator = np.random.default_rng(0)
    replay, plain, highest = Replay(37, ply_type(2), priority=0.6), np.zeros(37), 1.0
    for start in range(0, 100, 10):  # The ring goes round, and new plies take the highest priority so far.
        plies = np.zeros(10, ply_type(2))
        plies["action"] = np.arange(start, start + 10)
        replay.add(plies)
        plain[plies["action"] % 37] = highest
        chances = plain / plain.sum()
        sample = replay.sample(500, np.random.default_rng(start), progress=start / 100)
        expected = np.searchsorted(np.cumsum(chances), np.random.default_rng(start).random(500), side="right")
        assert sample.places.tolist() == expected.tolist() == (sample.plies["action"] % 37).tolist()
        weights = (len(replay.plies) * chances[expected]) ** -(0.4 + 0.6 * start / 100)
        np.testing.assert_allclose(sample.weights, weights / weights.max(), rtol=1e-5)
        places = np.unique(sample.places[:6])
        errors = generator.normal(0, 1.5, len(places))
        replay.note_errors(places, errors)
        plain[places] = (abs(errors) + 0.001) ** 0.6
        highest = max(highest, plain.max())
    assert highest > 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["othello:size=4", "kalah"])
def test_the_loop_gives_each_drawn_ply_its_td_error_as_its_priority(name):
    game = make_game(name)
    loop = textbook_loop(game, envs=4, round_length=40, batch_size=64, reuse=0.4, priority=0.5, n_step=2)
    loop.play_round(0.0)
    plies = loop.replay.plies
    values = action_values(loop.network, plies["state"].copy())[np.arange(len(plies)), plies["action"]]
    errors = values - replayed_targets(plies, loop.target_network)
    loop.update(0.0, seed=0)
    priorities = loop.replay.state()["priorities"]
    drawn = priorities != 1
    assert 30 < drawn.sum() <= 64
    np.testing.assert_allclose(priorities[drawn], (abs(errors[drawn]) + 0.001) ** 0.5, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("period", "refreshes"), [(30, 31), (100, 9), (400, 2), (5000, 0)])
def test_the_target_network_is_refreshed_once_a_period_even_within_a_round(period, refreshes, monkeypatch):
    loop = textbook_loop(make_game("connect4"), envs=8, batch_size=16, target_period=period, steps=10**6)
    targets = [loop.target_network]
    compute = loop._targets
    monkeypatch.setattr(loop, "_targets", lambda plies: targets.append(loop.target_network) or compute(plies))
    while loop.steps < 930:
        loop.play_round(1.0)
    loop.update(1.0, seed=0)
    assert len({id(target) for target in targets}) - 1 == loop.steps // period >= refreshes


EVERYTHING = {"target_period": 200, "n_step": 3, "double": True, "priority": 0.6, "buffer": 500, "epsilon_start": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "textbook"},
        EVERYTHING | {"preset": "textbook", "dueling": True},
        EVERYTHING | {"network": "value-mlp", "width": 16, "symmetries": False, "loss": "mse"},
        EVERYTHING | {"workers": 4, "loss": "huber"},
        {"double": True, "priority": 1},
    ],
    ids=["textbook", "mlp", "value-mlp", "pattern", "pattern with fixed targets"],
)
def test_a_run_with_the_ingredients_resumes_exactly_on_any_threads(settings, tmp_path, monkeypatch):
    settings = QUICK | settings | {"steps": 2500}
    train("tictactoe", out=tmp_path / "whole", threads=1, **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_rounds(patch, 7, lambda: signal.raise_signal(signal.SIGINT))
        train("tictactoe", out=tmp_path / "stopped", threads=2, **settings)
    train("tictactoe", resume=tmp_path / "stopped", threads=2)
    assert model(tmp_path / "whole") == model(tmp_path / "stopped")


CHANGES = {
    "target_period": 100,
    "double": True,
    "priority": 0.6,
    "buffer": 300,
    "epsilon_start": 0.5,
    "loss": "mse",
    "final_rate": 0.5,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "changes"),
    [
        (
            {"preset": "textbook", "target_period": 400},
            CHANGES | {"n_step": 2, "dueling": True, "symmetries": True, "epsilon_fraction": 0.9, "output": "tanh"},
        ),
        ({}, CHANGES),
        ({"target_period": 400}, {"n_step": 2, "double": True}),
    ],
    ids=["mlp", "pattern", "pattern with a target network"],
)
def test_each_ingredient_changes_what_is_learned(base, changes):
    def values(**change):
        game = make_game("tictactoe")
        start = fresh_start(game, Request.of((QUICK | base | change).items()))
        loop = make_loop(start.network, start.config, Opponents(game, start.config))
        for progress in np.linspace(0, 0.9, 10):
            loop.play_round(Budget(game, start.config).rate(progress), progress=progress)
        return q_of(loop.network, game.start()).tolist()

    usual = values()
    assert values() == usual
    assert [name for name, value in changes.items() if values(**{name: value}) == usual] == []


@pytest.mark.slow
def test_the_textbook_learns_and_tensorboard_shows_what_a_course_asks_about(tmp_path):
    settings = {"preset": "textbook", "steps": 40_000, "target_period": 1000, "buffer": 20_000, "envs": 64}
    run = train("tictactoe", out=tmp_path, **QUICK | settings | {"batch_size": 128})
    assert plyground.match("tictactoe", run, "random", 400, opening_plies=0).score > 0.85
    curves = {tag: {one.step: one.value for one in events} for tag, events in scalars(tmp_path).items()}
    for step, epsilon in curves["train/epsilon"].items():  # A round has 512 plies, and shows the value at its start.
        assert epsilon == pytest.approx(max(0.1, 1 - 0.9 * (step - 450) / 12_000), abs=0.01)
    for step, fill in curves["train/buffer_fill"].items():
        assert fill == pytest.approx(min(1, step / 20_000), abs=0.004)
    assert all(abs(q) < 1 for q in curves["train/mean_q"].values()) and len(set(curves["train/mean_q"].values())) > 50
    assert all(0 < error < 1 for error in curves["train/td_error"].values()) and len(curves["train/td_error"]) > 50


def test_the_mean_q_is_that_of_the_best_moves_in_the_positions_played():
    game = make_game("connect4")
    network = plyground.load_player("dqn", game).network
    played = collected(Actor(network, make_config(game, {"envs": 16}), None, NO_HOOKS), Frozen(network, network), 0)
    best = action_values(network, played.plies["state"].copy()).max(axis=1)
    assert played.curves["mean_q"] == pytest.approx(best.mean(), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["mlp", "conv"])
def test_a_plain_linear_head_is_stored_started_from_and_exported(network, tmp_path):
    import onnxruntime

    game = make_game("tictactoe")
    settings = QUICK | {"preset": "textbook", "network": network, "width": 8, "steps": 400, "learning_rate": 0.03}
    run = train(game, out=tmp_path / "run", **settings)
    module = plyground.load_network(run)
    observations = game.start().observation()[None]
    outputs = module(torch.tensor(observations).float()).detach().numpy()
    assert module.value is None and abs(np.tanh(outputs) - outputs).max() > 1e-4
    np.testing.assert_allclose(plyground.action_values(game, run, observations), outputs, atol=1e-6)
    started = dry_run(game, {"init": run}, None, None, None).config
    assert (started.dueling, started.output, started.loss) == (False, "linear", "huber")
    with pytest.raises(PlygroundError, match="has dueling False"):
        dry_run(game, {"init": run, "dueling": True}, None, None, None)
    if network == "mlp":
        plyground.export(run, tmp_path / "q.onnx")
        session = onnxruntime.InferenceSession(tmp_path / "q.onnx")
        (given,) = session.get_inputs()
        np.testing.assert_allclose(session.run(None, {given.name: np.float32(observations)})[0], outputs, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["dueling=true"], "the pattern network has no use for it"),
        (["network=value-mlp", "dueling=true"], "the value-mlp network has no use for it"),
        (["symmetries=false"], "the pattern network has no use for it"),
        (["n_step=3"], "only with target_period"),
        (["target_period=100", "trace=0.3"], "returns have n_step plies"),
        (["epsilon_fraction=0.5"], "only with epsilon_start"),
        (["buffer=50000", "replay_rounds=5"], "buffer gives the size"),
        (["buffer=100", "envs=64"], "buffer must hold one round"),
        (["algorithm=alphazero", "double=true"], "alphazero has no use for it"),
        (["algorithm=alphazero", "preset=textbook"], "preset=textbook is a DQN"),
        (["network=mlp", "output=linear"], "needs loss=huber or loss=mse"),
        (["double=maybe"], "must be true or false"),
        (["loss=hubber"], "did you mean 'huber'"),
        (["preset=textbok"], "did you mean 'textbook'"),
        (["gamma=0.9"], "ours is 'discount'"),
        (["LR=0.1"], "ours is 'learning_rate'"),
        (["buffer-size=1000"], "ours is 'buffer'"),
        (["target_update_interval=10"], "ours is 'target_period'"),
        (["exploration_final_eps=0.1"], "ours is 'epsilon'"),
    ],
)
def test_what_cannot_apply_is_refused(refused, settings, message):
    assert message in refused("train", "tictactoe", "--dry-run", *(w for one in settings for w in ("--set", one)))


def test_every_learning_argument_of_stable_baselines3_is_ours_or_leads_to_ours():
    names = "learning_rate buffer_size learning_starts batch_size tau gamma train_freq gradient_steps n_steps"
    names += " target_update_interval exploration_fraction exploration_initial_eps exploration_final_eps"
    for name in set(names.split()) - SETTINGS.keys():
        with pytest.raises(PlygroundError, match=f"'{name}': ours is '({'|'.join(SETTINGS)})'"):
            train("tictactoe", **{name: 1})


def test_the_ladder_ends_at_the_default_and_each_rung_changes_a_setting_that_counts(caplog):
    rungs = sorted((ROOT / "examples/ladder").glob("*.toml"))
    configs = [dry_run("connect4", {"seed": 0}, rung, None, None).config for rung in [*rungs, None]]
    assert configs[-1] == configs[-2] and len(set(configs)) == len(rungs) > 5
    assert "changes nothing" not in caplog.text
    assert all(rung.stem in (ROOT / "docs/ladder.md").read_text() for rung in rungs)
