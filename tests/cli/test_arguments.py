"""Each argument is used or refused."""

import shutil
import signal
import tomllib

import numpy as np
import pytest
import torch
from helpers import DATA, after_rounds, make_config, model
from own_networks import ByAction, plain

import plyground
from plyground import CheckpointError, PlygroundError, load_player, make_game
from plyground.agents.networks.checkpoint import read_checkpoint
from plyground.training.request import resumed_config
from plyground.training.settings import as_dict

GAME = make_game("tictactoe")
SHORT = {"steps": 600, "seed": 0, "threads": 1, "batch_size": 64, "milestones": 1, "score_games": 2}
PLAIN = "py:own_networks:plain"


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    return plyground.train(GAME, network=plain, out=tmp_path_factory.mktemp("own"), **SHORT).run


TALLIES = []


class Last:
    closed = False

    def __init__(self):
        self.tally = len(TALLIES)
        TALLIES.append(0)

    @property
    def moves(self):
        """Its own, and those of its copies."""
        return TALLIES[self.tally]

    def act(self, position):
        TALLIES[self.tally] += 1
        return position.legal_actions()[-1]

    def reset(self, seed):
        self.seed = seed

    def close(self):
        self.closed = True


@pytest.mark.parametrize(
    ("stored", "given", "is_same"),
    [
        ("self@3 random", "random@0.25 self@0.75", True),
        ("self@3 random", "self random", False),
        ("self@3 random", "self@3 random@2", False),
        ("self@3 random", "random", False),
        ("self@3 random", "self@3 random first", False),
        ("self random random", "self random@2", True),
        ("self py:a:b@2 gtp:c", "py:a:b gtp:c", True),
        ("self py:a:b@2", "py:a:b@2", True),
        ("self py:a:b@2", "py:a:b@1", False),
        ("self py:a:b@2", "self py:a:b", False),
    ],
)
def test_a_resumed_run_takes_only_its_own_opponents_and_weights(stored, given, is_same):
    header = {"config": as_dict(make_config(GAME, {"opponent": tuple(stored.split())})), "steps": 0, "seconds": 0}
    if is_same:
        assert resumed_config(GAME, header, {"opponent": given.split()}).opponent == tuple(stored.split())
    else:
        with pytest.raises(PlygroundError, match="keeps its opponent"):
            resumed_config(GAME, header, {"opponent": given.split()})


@pytest.mark.parametrize(
    "player", ["mcts:sims=5", "dqn", "engine", "random", "py:a:b", DATA / "checkpoint-v1-mlp.safetensors", Last()]
)
def test_a_player_that_needs_no_network_refuses_one(player):
    with pytest.raises(PlygroundError, match="no player here"):
        load_player(player, GAME, network=plain)


def test_commands_refuse_a_flag_that_nothing_uses(refused, tmp_path):
    for words in (
        ("match", "tictactoe", "dqn", "random"),
        ("evaluate", "tictactoe", "dqn"),
        ("tournament", "tictactoe", "dqn", "random"),
        ("suite", "tictactoe", "dqn", "file"),
        ("play", "tictactoe", "dqn", "random"),
        ("analyze", "tictactoe"),
        ("review", "tictactoe", "a1"),
        ("review", "tictactoe", "a1", "--worst", 0),
        ("gtp", "random"),
        ("export", "connect4", "agent.py"),
        ("serve",),
    ):
        assert "--network" in refused(*words, "--network", PLAIN)
    assert "both players are bots" in refused("play", "tictactoe", "first", "first", "--hints", "solver")
    assert not list(tmp_path.iterdir())


def test_a_seed_reaches_a_player_object():
    assert load_player(Last(), GAME, seed=7).seed == 7


@pytest.mark.slow
def test_a_network_is_taken_if_one_player_of_the_call_fits_it(own_run):
    assert len(plyground.tournament(GAME, ["dqn", own_run, "random"], 2, network=plain).matches) == 3
    assert plyground.match(GAME, load_player(own_run, GAME, network=plain), "first", 2, network=plain).games == 2
    assert plyground.match(GAME, DATA / "checkpoint-v1-mlp.safetensors", "first", 2, network="mlp").games == 2
    with pytest.raises(PlygroundError, match="no player here"):
        plyground.match(GAME, DATA / "checkpoint-v1-mlp.safetensors", "first", 2, network="conv")
    with pytest.raises(CheckpointError, match="do not fit"):
        plyground.match(GAME, own_run, "first", 2, network=ByAction)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "name", "value"),
    [
        ({"network": "mlp"}, "table_rate", 0.1),
        ({"network": "value-mlp"}, "stored_rows", 9),
        ({"network": "conv"}, "workers", 4),
        ({"network": plain}, "width", 64),
        ({"network": plain, "optimizer": lambda parameters: torch.optim.SGD(parameters, 0.1)}, "learning_rate", 0.3),
        ({"opponent": "self"}, "curriculum_depth", 5),
    ],
)
def test_a_setting_that_would_change_nothing_is_refused(tmp_path, others, name, value):
    with pytest.raises(PlygroundError, match=f"{name} would change nothing"):
        plyground.train(GAME, out=tmp_path / "run", **others, **{name: value})
    with pytest.raises(PlygroundError, match=f"{name} would change nothing"):
        plyground.experiment(GAME, {name: [value, value + 1]}, out=tmp_path / "run", **others)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_stored_config_can_be_repeated_whatever_it_holds(own_run, tmp_path, caplog):
    shutil.copy(f"{own_run}/config.toml", file := tmp_path / "config.toml")
    keywords = {name: value for name, value in tomllib.loads(file.read_text()).items() if name != "version"}
    plyground.train(**keywords | {"network": plain}, out=tmp_path / "keywords")
    assert model(tmp_path / "keywords") == model(own_run) and "changes nothing" not in caplog.text
    file.write_text(file.read_text().replace("workers = 1", "workers = 4"))
    plyground.train(GAME, config=file, network=plain, out=tmp_path / "file")
    plyground.train(GAME, resume=tmp_path / "file", network=plain, workers=4, steps=700)
    assert caplog.text.count("workers changes nothing") == 1


@pytest.mark.slow
def test_an_experiment_takes_a_setting_that_one_arm_uses_and_a_player_object(tmp_path):
    last, settings = Last(), {"steps": 300, "table_rate": 0.01, "milestones": 1, "score_games": 2}
    result = plyground.experiment(
        GAME, {"network": ["pattern", plain]}, opponent=["self", (last, 2)], seeds=1, games=2, out=tmp_path, **settings
    )
    assert len(result.arms) == 2 and last.moves > 100
    assert read_checkpoint(tmp_path / "arm-1/seed-1").header["config"]["table_rate"] == 0.01


@pytest.mark.slow
def test_a_loaded_player_trains_the_same_weights_as_its_spec(tmp_path):
    spec = "alphabeta:depth=2"
    for name, opponent in (("spec", f"{spec}@3"), ("object", (load_player(spec, GAME), 3))):
        plyground.train(GAME, opponent=["self", opponent], out=tmp_path / name, **SHORT)
    assert (
        read_checkpoint(tmp_path / "spec").tensors["table"] == read_checkpoint(tmp_path / "object").tensors["table"]
    ).all()


@pytest.mark.slow
def test_a_run_against_player_objects_resumes_with_them(tmp_path, monkeypatch, refused):
    one, other, settings = Last(), Last(), SHORT | {"steps": 1500}
    plyground.train(GAME, opponent=["self", one, (other, 2)], out=tmp_path / "whole", **settings)
    assert other.moves > one.moves > 0 and not one.closed
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=r"train\(\.\.\., resume="):
        after_rounds(patch, 4, lambda: signal.raise_signal(signal.SIGINT))
        plyground.train(GAME, opponent=["self", one, (other, 2)], out=tmp_path / "broken", **settings)
    for flags in (["--resume", "broken"], ["--config", "broken/config.toml"]):
        assert "repeat it in Python" in refused("train", "tictactoe", *flags)
    plyground.train(GAME, resume=tmp_path / "broken", opponent=[Last(), Last()])
    assert model(tmp_path / "broken") == model(tmp_path / "whole")
    with pytest.raises(PlygroundError, match="an act method"):
        plyground.train(GAME, opponent=Last)


@pytest.mark.slow
def test_export_takes_a_game_as_the_command_does(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("numpy.savez_compressed", np.savez)  # Compressing the shipped network takes seconds.
    cli("export", "connect4", "command.py")
    for number, game in enumerate(["Connect4", make_game("connect4")]):
        plyground.export(game, f"{number}.py")
        assert (tmp_path / f"{number}.py").read_bytes() == (tmp_path / "command.py").read_bytes()
    shutil.copy(DATA / "checkpoint-v2-pattern.safetensors", "connect4")
    with pytest.raises(PlygroundError, match="checkpoint for tictactoe"):  # A checkpoint of that name comes first.
        plyground.export("connect4", "own.py")


def compiled(game):
    return torch.compile(plain(game), backend="eager")


def partly_compiled(game):
    module = plain(game)
    module[1] = torch.compile(module[1], backend="eager")
    return module


@pytest.mark.slow
def test_weights_load_whether_or_not_the_module_is_compiled(own_run, tmp_path):
    plyground.train(GAME, network=compiled, out=tmp_path, **SHORT)
    assert all(name.startswith("_orig_mod.") for name in read_checkpoint(tmp_path).tensors)
    expected = load_player(own_run, GAME, network=plain).analyze(GAME.start()).action_values
    for run, network in ((tmp_path, plain), (tmp_path, compiled), (tmp_path, partly_compiled), (own_run, compiled)):
        values = load_player(run, GAME, network=network).analyze(GAME.start()).action_values
        assert values == pytest.approx(expected, abs=1e-5)
    assert plyground.train(GAME, resume=tmp_path, network=plain, steps=900).steps == 900
