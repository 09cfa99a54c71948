import io
import runpy

import numpy as np
import pytest
import torch
from helpers import MUST_PASS, ROOT, action_values, make_config, model, random_game, states_of
from own_networks import ByAction, Regularised, plain, smooth
from torch import nn

import plyground
from plyground import CheckpointError, PlygroundError, load_player, make_game
from plyground.agents.networks.inputs import Planes
from plyground.agents.networks.torch.kind import TorchSearchPlayer
from plyground.agents.networks.torch.network import TorchNetwork, torch_threads
from plyground.games.position import position_at
from plyground.games.symmetry import turned
from plyground.training.hooks import NO_HOOKS
from plyground.training.learners.learner import make_learner
from plyground.training.learners.optimizers import Soap
from plyground.training.replay import ply_type
from plyground.web.catalogue import Catalogue, Players

pytestmark = pytest.mark.slow

CONNECT4 = make_game("connect4")


@pytest.mark.parametrize(
    ("network", "width"),
    [("conv", 8), ("mlp", 64), (ByAction, None), ("value-mlp", 32), ("value-conv", 16), (plain, None)],
)
def test_each_kind_learns_saves_and_searches(tmp_path, network, width):
    plyground.train("tictactoe", network=network, width=width, steps=25_000, seed=0, out=tmp_path)
    own = None if isinstance(network, str) else network
    result = plyground.match("tictactoe", tmp_path, "random", opening_plies=0, network=own)
    assert result.score_first > 0.85 and result.score_second > 0.65
    searcher = load_player(f"dqn:depth=2,path={tmp_path}", "tictactoe", network=own)
    assert searcher.act(make_game("tictactoe").parse("a1 b2 a2")) == 6


def test_symmetries_keep_the_rules(game):
    positions = random_game(game, 0)[:-1] + ([game.parse(MUST_PASS)] if game.has_pass else [])
    boards, actions = states_of(positions), np.array([position.legal_actions()[-1] for position in positions])
    after = states_of([position.play(action) for position, action in zip(positions, actions, strict=True)])
    images = set()
    for k in range(len(game.symmetries)):
        which = np.full(len(boards), k)
        turned_boards, turned_actions = turned(game, boards, actions, which)
        played = [
            position_at(game, board).play(a) for board, a in zip(turned_boards.tolist(), turned_actions, strict=True)
        ]
        assert (states_of(played) == turned(game, after, actions, which)[0]).all()
        images.add(turned_boards.tobytes())
    assert len(images) == (2 if game is CONNECT4 else 8)


@pytest.mark.parametrize("network", ["value-mlp", "mlp"])
def test_one_ply_teaches_its_mirror_image_too(network):
    config = make_config(CONNECT4, {"network": network, "batch_size": 8, "optimizer": "adam", "learning_rate": 0.01})
    learner = make_learner(TorchNetwork.fresh(CONNECT4, network, 32, 0), config, "cpu", NO_HOOKS)
    plies = np.array(
        [(states_of([CONNECT4.parse(moves)])[0], target, 0) for moves, target in (("12", 0.8), ("21", -0.8))],
        ply_type(2),
    )
    learner.update(plies, batches=150, schedule=1, seed=0)
    logits = learner.network.logits(torch.tensor(learner.network.planes(states_of(map(CONNECT4.parse, ["76", "67"])))))
    assert (logits[:, 6] if network == "mlp" else logits).tanh().tolist() == pytest.approx([0.8, -0.8], abs=0.05)


def test_a_value_network_values_each_afterstate(game):
    network = TorchNetwork.fresh(game, plain, 0, 0)
    positions = random_game(game, 1)[-6:] + ([game.parse(MUST_PASS)] if game.has_pass else [])
    for position, row in zip(positions, action_values(network, states_of(positions)), strict=True):
        assert np.flatnonzero(np.isfinite(row)).tolist() == position.legal_actions()
        for after in map(position.play, position.legal_actions()):
            expected = {None: 0, position.to_move: 1, after.to_move: -1}[after.winner]
            if not after.is_over:
                expected = -network.module(torch.tensor(after.observation()[None]).float()).tanh().item()
            assert row[after.moves[-1]] == pytest.approx(expected, abs=1e-5)


def test_further_planes_come_in_the_order_asked_for():
    planes = Planes(CONNECT4, ["other_threats", "second_to_move", "playable"])(states_of([CONNECT4.parse("33445")]))[0]
    assert (planes[..., :2] == CONNECT4.parse("33445").observation()).all() and planes[..., 3].all()
    assert np.argwhere(planes[..., 2]).tolist() == [[5, 1], [5, 5]]
    assert planes[..., 4].argmax(axis=0).tolist() == [5, 5, 3, 3, 4, 5, 5]


def test_the_search_over_a_torch_network_batches_its_leaves():
    network, sizes = TorchNetwork.fresh(CONNECT4, plain, 0, 0), []
    player = TorchSearchPlayer(network, "", 4, None)
    network.module.register_forward_hook(lambda module, inputs, output: sizes.append(len(output)))
    player.analyze(CONNECT4.start())
    assert np.median(sizes) == 49


def test_soap_starts_as_adamw_and_then_finds_the_gradients_own_axes():
    generator = torch.Generator().manual_seed(0)
    axes = torch.linalg.qr(torch.randn(4, 4, generator=generator)).Q
    ours, theirs = (torch.ones(64, 4, requires_grad=True) for _ in range(2))
    soap, adamw = Soap([ours], lr=0.01), torch.optim.AdamW([theirs], 0.01, (0.9, 0.99), weight_decay=0.05)
    for step in range(240):
        ours.grad = theirs.grad = torch.randn(64, 4, generator=generator) * torch.tensor([27, 9, 3, 1]) @ axes.T
        soap.step(), adamw.step()
        assert step >= 7 or torch.allclose(ours, theirs, atol=1e-5)
    assert (soap.state[ours]["axes1"].T @ axes).diag().abs().min() > 0.99


def test_torchs_global_state_is_left_alone_and_threads_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("every GPU was seeded"))
    with torch_threads(3):
        before = torch.get_rng_state()
        for threads in (1, 2):
            plyground.train(
                CONNECT4, network=Regularised, steps=2000, seed=0, threads=threads, out=tmp_path / str(threads)
            )
        load_player(tmp_path / "1", CONNECT4, network=Regularised).act(CONNECT4.start())
        assert torch.get_num_threads() == 3 and torch.equal(before, torch.get_rng_state())
    assert model(tmp_path / "1") == model(tmp_path / "2")


class Odd(nn.Module):
    def __init__(self, answer, further_planes=()):
        super().__init__()
        self.layer, self.answer, self.further_planes = nn.Linear(84, 7), answer, further_planes

    def forward(self, planes):
        return self.answer(self.layer(planes.flatten(1)))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (ByAction, "must map.*raised RuntimeError"),
        (Odd(lambda out: out[:, :3]), r"must map.*gives the shape \(2, 3\)"),
        (Odd(lambda out: (out, out)), "must map.*gives the shape .* and the shape"),
        (Odd(lambda out: out.argmax(dim=1)), "must map.*gives torch.int64"),
        (Odd(lambda out: out[:, 0] * torch.nan), "not numbers"),
        (Odd(lambda out: out, ["threats"]), "did you mean 'own_threats'"),
        (Odd(lambda out: out, "playable"), "list of names"),
        (lambda game: 1 / 0, "ZeroDivisionError"),
        (lambda: 3, "torch module"),
    ],
)
def test_a_network_that_cannot_work_gets_one_line(tmp_path, network, message):
    with pytest.raises(PlygroundError, match=message) as caught:
        plyground.train(CONNECT4, network=network, steps=1000, out=tmp_path / "run")
    assert "\n" not in str(caught.value) and not list(tmp_path.iterdir())


def test_a_py_network_works_on_every_command(cli, refused, tmp_path, monkeypatch):
    flag = ("--network", "py:own_networks:plain")
    cli("train", "othello", *flag, "--steps", 300, "--out", "run")
    (tmp_path / "games").write_text("f5 d6\n")
    (tmp_path / "suite").write_text("-XO" + "-" * 61 + " X; D1:+64;\n")
    for words in (
        ("train", "othello", "--resume", "run", "--steps", 500),
        ("evaluate", "othello", "run", "--against", "first", "--games", 2),
        ("match", "othello", "dqn:depth=2,path=run", "first", "--games", 2, "--jobs", 2),
        ("tournament", "othello", "--snapshots", "run", "--games", 2),
        ("suite", "othello", "run", "suite"),
        ("review", "othello", "games", "--player", "run"),
        ("analyze", "othello", "--player", "run"),
        ("play", "othello", "run", "first"),
        ("gtp", "run"),
    ):
        monkeypatch.setattr("sys.stdin", io.StringIO("genmove b\n"))
        assert "add --network py:MODULE:plain" in refused(*words)
        assert cli(*words, *flag).out
    assert "--network py:MODULE" in refused("export", "run", "net.onnx")
    with Players(Catalogue([tmp_path / "run"]), flag[1:]).borrowed(
        make_game("othello"), "dqn", "run/model.safetensors"
    ) as served:
        assert served.act(served.game.start()) in served.game.start().legal_actions()
    (tmp_path / "c.toml").write_text(f'network = "{flag[1]}"\nsteps = 100')
    assert "repeat it with --network" in refused("train", "othello", "--config", "c.toml")
    assert "--network py:MODULE:NAME" in refused("train", "othello", "--config", "run/config.toml")


def test_each_checkpoint_gets_its_own_of_several_networks(tmp_path):
    for network in (plain, smooth):
        plyground.train(CONNECT4, network=network, steps=100, out=tmp_path / network.__name__)
        loaded = load_player(tmp_path / network.__name__, CONNECT4, network=[smooth, Regularised, plain]).network
        assert type(loaded.module[2]) is type(network(CONNECT4)[2])
    with pytest.raises(CheckpointError, match="fit several"):
        load_player(tmp_path / "plain", CONNECT4, network=[plain(CONNECT4), smooth(CONNECT4)])
    with pytest.raises(CheckpointError, match="further planes"):
        load_player(tmp_path / "plain", CONNECT4, network=Regularised)


@pytest.mark.parametrize("name", ["own_network", "shaped_reward", "callback"])
def test_the_examples_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")["run"]
    assert run.steps < 1_000_000 if name == "callback" else float(capsys.readouterr().out.split()[-1]) > 0.9


def test_soap_takes_no_wild_step_when_its_axes_turn():
    generator, weights = torch.Generator().manual_seed(0), torch.zeros(16, 16, requires_grad=True)
    optimizer = Soap([weights], lr=0.01)
    for step in range(130):  # Each row and column has no gradient at all until its turn comes.
        weights.grad, used, before = torch.zeros(16, 16), 2 + step // 10, weights.detach().clone()
        weights.grad[:used, :used] = torch.randn(used, used, generator=generator)
        optimizer.step()
        assert (weights - before).norm() < 0.01 * 16 * 3
