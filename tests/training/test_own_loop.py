"""`Learner`, and the example that is built on it."""

import ast
import copy
import pickle
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ROOT, python, random_game, random_position

import plyground
from plyground import Learner, PlygroundError, action_values, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.training.replay import lambda_returns

pytestmark = pytest.mark.slow

GAME = make_game("connect4")
POSITIONS = list(dict.fromkeys(random_position(GAME, seed) for seed in range(40)))[:32]
OBSERVATIONS = np.array([position.observation() for position in POSITIONS])
ACTIONS = np.array([position.legal_actions()[-1] for position in POSITIONS])
TARGETS = np.linspace(-0.8, 0.8, 32)


def small_module(game):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(84, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))


def weights_of(learner):
    return learner.player().checkpoint(steps=0)


@pytest.mark.parametrize("network", ["pattern", "value-mlp", "mlp", "conv", small_module])
def test_it_fits_its_targets_and_returns_the_errors_before_its_step(network, tmp_path):
    learner = Learner(GAME, network=network, batch_size=32, **({"width": 4} if network == "conv" else {}))
    given = {"actions": ACTIONS} if network in ("mlp", "conv") else {}
    for _ in range(150):
        learner.learn(OBSERVATIONS, TARGETS, **given)
    learner.save(tmp_path / "before")
    errors = learner.learn(OBSERVATIONS, -TARGETS, schedule=float(network != "pattern"), **given)
    module = plyground.load_network(tmp_path / "before", network=None if isinstance(network, str) else network)
    values = module(torch.tensor(OBSERVATIONS).float()).tanh().detach().numpy()[range(32), given.get("actions", 0)]
    assert errors.dtype == np.float32 and np.corrcoef(values, TARGETS)[0, 1] > 0.95
    np.testing.assert_allclose(errors, values + TARGETS, atol=0.03 if network == "pattern" else 1e-5)


def test_its_steps_are_torchs_own_on_the_samples_in_their_order(tmp_path):
    learner = Learner(GAME, network=small_module, optimizer="adam", loss="mse", learning_rate=0.01, batch_size=12)
    learner.save(tmp_path / "start")
    module = plyground.load_network(tmp_path / "start", network=small_module)
    adam, weights = torch.optim.Adam(module.parameters(), 0.005), np.linspace(0, 2, 32)
    expected = []
    for batch in (slice(0, 12), slice(12, 24), slice(24, 32)):
        errors = module(torch.tensor(OBSERVATIONS[batch]).float()).tanh()[:, 0] - torch.tensor(TARGETS[batch])
        adam.zero_grad()
        (torch.tensor(weights[batch]) * errors**2).mean().backward()
        adam.step()
        expected += errors.tolist()
    assert learner.learn(OBSERVATIONS, TARGETS, weights=weights, schedule=0.5) == pytest.approx(expected, abs=1e-5)


def test_a_weight_or_a_schedule_of_zero_learns_nothing_and_a_seed_repeats():
    def learned(seed=0, **options):
        learner = Learner(GAME, seed=seed)
        for _ in range(3):
            learner.learn(OBSERVATIONS, TARGETS, **options)
        return weights_of(learner)

    assert learned(schedule=0) == learned(weights=np.zeros(32)) == weights_of(Learner(GAME)) != learned()
    assert learned() == learned(weights=np.ones(32)) != learned(seed=1)


def changed(array, value):
    array = np.array(array, float)
    array.flat[-1] = value
    return array


FINISHED = np.array([*OBSERVATIONS[:-1], random_game(GAME, 0)[-1].observation()])


@pytest.mark.parametrize("network", ["pattern", "mlp"])
def test_bad_samples_are_refused_before_a_weight_changes(network):
    learner = Learner(GAME, network=network, batch_size=4)
    good = {"observations": OBSERVATIONS, "targets": TARGETS} | ({"actions": ACTIONS} if network == "mlp" else {})
    learner.learn(**good)
    before = weights_of(learner)
    cases = [
        ({"targets": changed(TARGETS, np.nan)}, r"targets\[31\] is nan"),
        ({"targets": changed(TARGETS, 1.5)}, "from -1 to 1"),
        ({"targets": TARGETS[:, None]}, r"shape \(32,\).*\(32, 1\)"),
        ({"targets": TARGETS[1:]}, r"shape \(32,\)"),
        ({"targets": ["a"] * 32}, "a number for each"),
        ({"weights": changed(np.ones(32), -1)}, r"weights\[31\]"),
        ({"weights": changed(np.ones(32), np.inf)}, r"weights\[31\]"),
        ({"schedule": np.nan}, "schedule must be"),
        ({"observations": changed(OBSERVATIONS, np.nan)}, "observation 31 is not one"),
        ({"observations": OBSERVATIONS.transpose(0, 3, 1, 2)}, r"shape \(n, 6, 7, 2\)"),
        ({"observations": FINISHED}, "observation 31 is of a finished game"),
    ]
    if network == "mlp":
        full = np.array([*OBSERVATIONS[:-1], GAME.parse("777777").observation()])
        cases += [({"actions": None}, "give the actions"), ({"actions": changed(ACTIONS, 7)}, "from 0 to 6")]
        cases += [({"observations": full, "actions": changed(ACTIONS, 6)}, "not legal in observation 31")]
    else:
        cases += [({"actions": ACTIONS}, "takes no actions")]
    for change, message in cases:
        with pytest.raises(PlygroundError, match=message):
            learner.learn(**good | change)
    assert learner.learn(**{name: values[:0] for name, values in good.items()}).shape == (0,)
    assert weights_of(learner) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epsilon": 0.1}, "for your own loop to settle"),
        ({"lr": 0.1}, "ours is 'learning_rate'"),
        ({"dueling": True}, "no use for it"),
        ({"network": "resnet"}, "policy"),
        ({"init": "nowhere"}, "no checkpoint"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(PlygroundError, match=message):
        Learner(GAME, **settings)


def test_a_player_is_frozen_and_works_everywhere(tmp_path):
    learner = Learner(GAME, init="dqn")
    player = learner.player()
    shipped = action_values(GAME, "dqn", OBSERVATIONS)
    for _ in range(3):
        learner.learn(OBSERVATIONS, TARGETS, schedule=100)
    assert (action_values(GAME, player, OBSERVATIONS) == shipped).all()
    assert (action_values(GAME, learner.player(), OBSERVATIONS) != shipped).any()
    assert (action_values(GAME, pickle.loads(pickle.dumps(player)), OBSERVATIONS) == shipped).all()
    assert plyground.match(GAME, player, "random", 10).score == 1
    env = gymnasium.make("plyground/Connect4-v1", opponent=copy.copy(player), seat="second")
    assert env.reset(seed=0)[0][5, 3, 1] == 1

    learner.save(tmp_path / "mine.safetensors")
    values = action_values(GAME, tmp_path / "mine.safetensors", OBSERVATIONS)
    assert (values == action_values(GAME, learner.player(), OBSERVATIONS)).all()
    settings = {"steps": 500, "milestones": 1, "score_games": 2, "score_against": "random", "opponent": player}
    assert plyground.train(GAME, init=tmp_path / "mine.safetensors", out=tmp_path / "run", **settings).steps == 500
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(PlygroundError, match="is not a checkpoint"):
        learner.save(tmp_path / "notes.txt")


def test_the_pattern_network_needs_no_torch():
    code = "import plyground, sys; learner = plyground.Learner('connect4'); learner.learn(['44'], [0.5])"
    assert python(code + "; print('torch' in sys.modules)") == "False\n"


def test_an_experiment_gives_progress_and_keeps_the_players(tmp_path):
    shares = []

    def learn(game, seed, progress):
        learner = Learner(game, seed=seed)
        for steps in range(100, 10_000, 100):
            shares.append(progress())
            learner.learn(OBSERVATIONS, TARGETS)
            yield steps, learner.player()

    options = {"seeds": 1, "games": 20, "against": "random", "milestones": 2, "score_games": 2}
    (arm,) = plyground.experiment(GAME, algorithm=learn, steps=400, out=tmp_path, **options).arms
    run = Path(arm.runs[0])
    assert shares == [0, 0.25, 0.5, 0.75] and list(snapshots_of(run)) == [200, 400]
    assert read_checkpoint(run).header["steps"] == 400
    assert plyground.match(GAME, run, "random", 20).score == arm.scores[0]


EXAMPLE = ROOT / "examples/dqn.py"


def test_the_example_uses_public_names_and_computes_our_targets():
    nodes = list(ast.walk(ast.parse(EXAMPLE.read_text())))
    used = {n.attr for n in nodes if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "plyground"}
    assert "Learner" in used and used <= set(plyground.__all__) and "from plyground" not in EXAMPLE.read_text()

    example = runpy.run_path(str(EXAMPLE))
    generator = np.random.default_rng(0)
    best, gaps, rewards = generator.uniform(-1, 1, (3, 16, 50))
    chosen, ended, signs = best - gaps.clip(0) / 5, generator.random((16, 50)) < 0.1, np.sign(gaps[::-1] - 0.5)
    plies = [
        example["Ply"](None, None, None, *parts) for parts in zip(best, chosen, rewards, ended, signs, strict=True)
    ]
    ours = lambda_returns(best, chosen, best - chosen <= 0.05, rewards, ended, signs, example["TRACE"], 1)
    np.testing.assert_allclose(example["lambda_returns"](plies), ours.values)


def test_the_example_learns_in_an_experiment_and_as_a_script(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.chdir(tmp_path)
    options = {"seeds": 1, "games": 100, "against": "alphabeta:depth=2", "milestones": 1, "score_games": 2}
    result = plyground.experiment(GAME, algorithm="py:examples.dqn:learn", steps=700_000, **options)
    assert result.arms[0].mean > 0.6
    runpy.run_path(str(EXAMPLE))["main"]("tictactoe", "0.002")
    (saved,) = Path("runs").glob("example-*")
    assert str(saved) in capsys.readouterr().out and read_checkpoint(saved).game.name == "tictactoe"
