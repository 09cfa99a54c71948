"""A run loses nothing, hands on nothing private, and never goes on under other rules."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from helpers import DATA, fake_engine, make_config, model

import plyground
from plyground import CheckpointError, PlygroundError, make_game
from plyground.agents.networks.checkpoint import (
    behaviour_of,
    changed_part,
    checkpoint_bytes,
    read_checkpoint,
    snapshots_of,
)
from plyground.agents.specs import public_name
from plyground.training.request import Request, fresh_start
from plyground.training.run.budget import Budget, needs_of
from plyground.training.run.folder import RunFolder
from plyground.training.run.run import public_settings
from plyground.training.settings import read_settings


def test_no_snapshot_is_deleted(tmp_path):
    with RunFolder(tmp_path, resuming=False) as folder:
        folder.add_snapshot(1, b"")
        with snapshots_of(tmp_path)[1].open("wb") as file:
            file.truncate(10**9)  # a hole, which takes no room
        for steps in (2, 3):
            folder.add_snapshot(steps, bytes(10))
    assert list(snapshots_of(tmp_path)) == [1, 2, 3]


def test_a_run_that_cannot_fit_is_refused_before_it_starts(refused, monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    message = refused("train", "connect4", "--minutes", 600, "--set", "milestones=1000")
    assert "with its 1,000 snapshots, and the disk has 1.0 GB free" in message
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**9))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    message = refused("train", "connect4", "--set", "width=128", "--set", "workers=32")
    assert "of memory, and this machine has 1.0 GB" in message
    assert not list(tmp_path.iterdir())


def test_the_room_that_a_run_is_said_to_need_is_a_little_below_what_it_takes(trained):
    game = make_game("connect4")
    config, _, network, _ = fresh_start(game, Request(read_settings(Path(trained.run, "config.toml"))))
    needs = needs_of(network, Budget(game, config))
    assert 0.5 < needs.state / Path(trained.run, "resume.safetensors").stat().st_size < 1
    assert 0.02 < needs.snapshot / Path(trained.checkpoint).stat().st_size < 1


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("alphabeta:depth=4", "alphabeta:depth=4"),
        ("GTP:ssh ann@host /opt/edax --key 7", "gtp"),
        ("/home/ann/runs/a/", "a"),
        ("C:\\Users\\ann\\best.safetensors", "best.safetensors"),
        ("mcts:sims=9, Path = /home/ann/a,b", "mcts:sims=9, Path =a,b"),
        ("kaggle:/home/ann/bot.py", "kaggle:bot.py"),
        ("py:bots.greedy:Bot", "py:bots.greedy:Bot"),
    ],
)
def test_a_public_name_has_no_folder_and_no_command(spec, name):
    assert public_name(spec) == name


def test_a_checkpoints_settings_have_no_folder_and_no_command():
    settings = {
        "init": "/home/ann/start.safetensors",
        "data": ("/home/ann/club.sgf",),
        "opponent": ("self@2", fake_engine("/home/ann") + "@0.5", "<dqn:path=/home/ann/old>"),
        "score_against": ("/home/ann/old",),
    }
    public = public_settings(make_config(make_game("othello"), settings))
    assert public["opponent"] == ["self@2", "gtp@0.5", "<dqn:path=old>"] and public["data"] == ["club.sgf"]
    assert "/" not in json.dumps(public)


@pytest.mark.slow
def test_a_run_from_a_checkpoint_names_only_its_file_and_counts_its_plies(tmp_path):
    source = shutil.copy(DATA / "checkpoint-v2-pattern.safetensors", tmp_path / "start.safetensors")
    plyground.train("tictactoe", init=source, steps=500, out=tmp_path / "a")
    plyground.train("tictactoe", resume=tmp_path / "a", steps=600)
    header = read_checkpoint(snapshots_of(tmp_path / "a")[600]).header
    assert header["config"]["init"] == "start.safetensors" and tmp_path.name.encode() not in model(tmp_path / "a")
    assert header["init_steps"] == read_checkpoint(source).header["steps"]


def test_init_keeps_what_the_values_mean_and_lowers_the_rates_of_a_strong_network(tmp_path):
    game = make_game("othello")
    usual = make_config(game, {"steps": 20_000_000})
    config, _, network, steps = fresh_start(game, Request({"init": "dqn", "steps": 20_000_000}))
    assert config.table_rate == pytest.approx(usual.table_rate * 20 / 680, rel=0.01)
    assert config.learning_rate == pytest.approx(usual.learning_rate * 20 / 680, rel=0.01)
    assert fresh_start(game, Request({"init": "dqn", "table_rate": 0.5})).config.table_rate == 0.5
    assert fresh_start(make_game("connect4"), Request({"init": "dqn"})).config.discount == 0.99
    for stored, scale in (({"margin_scale": 4.0}, 4), ({}, 0)):
        path = tmp_path / "source.safetensors"
        path.write_bytes(checkpoint_bytes(network, stored, steps, 0))
        assert fresh_start(game, Request({"init": str(path)})).config.margin_scale == scale


def nim(last_wins=True, is_tidy=False):
    def legal_actions(board, player):
        return [take - 1 for take in (1, 2, 3) if take <= board[0, 0]]

    def tidier(board, player):
        return range(min(3, board[0, 0]))

    def play(board, player, action):
        board[0, 0] -= action + 1

    def winner(board, player):
        return (-player if last_wins else player) if board[0, 0] == 0 else None

    extras = {"actions": ["one", "two", "three"], "counts": 21, "start": [[21]]}
    return plyground.define_game("nim", 1, 1, tidier if is_tidy else legal_actions, play, winner, **extras)


@pytest.mark.slow
def test_edited_rules_are_refused_and_tidier_ones_fit(tmp_path):
    game, edited, tidy = nim(), nim(last_wins=False), nim(is_tidy=True)
    run = plyground.train(game, steps=400, milestones=1, out=tmp_path / "a").run
    before = model(run)
    with pytest.raises(CheckpointError, match=r"rules have changed.*init="):
        plyground.load_player(run, edited)
    with pytest.raises(PlygroundError, match=r"rules have changed.*init="):
        plyground.train(edited, resume=run, steps=800)
    assert model(run) == before
    assert plyground.train(tidy, resume=run, steps=800).steps == 800
    carried = plyground.train(edited, init=run, steps=400, milestones=1, out=tmp_path / "b")
    assert plyground.match(edited, carried.checkpoint, "random", 2).games == 2

    header = read_checkpoint(run).header
    assert header["rules"] == "298991fb8a5ad97d"  # Stored files hold it, so it may never change.
    planes = behaviour_of(game).planes
    assert changed_part(game, header | {"planes": planes[:-1]}) is None
    assert changed_part(game, header | {"planes": [*planes[:-1], "other"]}) == "planes"
