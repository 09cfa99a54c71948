import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from helpers import (
    DATA,
    PLYGROUND,
    WINDOWS,
    action_values,
    after_rounds,
    close_terminal,
    collected,
    dqn_actor,
    fake_engine,
    is_running,
    make_config,
    metrics,
    model,
    not_on_windows,
    scalars,
    states_of,
    wait_until,
)

import plyground
from plyground import PlygroundError, load_player, make_game
from plyground.agents.networks.checkpoint import read_checkpoint, snapshots_of
from plyground.agents.networks.network import Frozen, Head
from plyground.games.position import position_at
from plyground.training.learners.learner import usable_device
from plyground.training.loop import Loop
from plyground.training.request import resumed_config
from plyground.training.run.folder import state_header
from plyground.training.settings import as_dict, read_settings

pytestmark = pytest.mark.slow

MIX = ["self", "pool", "curriculum", "random", "mcts:sims=4@0.1"]


@pytest.mark.parametrize("network", ["pattern", "mlp", "value-mlp"])
@pytest.mark.parametrize("fault", ["ctrl-c", "full disk"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, network, fault):
    settings = {
        "steps": 8000,
        "seed": 2,
        "threads": 2,
        "opponent": MIX,
        "network": network,
        "width": 32,
        "batch_size": 128,
    }
    plyground.train("connect4", out=tmp_path / "whole", **settings)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        ctrl_c = fault == "ctrl-c"
        after_rounds(
            patch, 22, lambda: signal.raise_signal(signal.SIGINT) if ctrl_c else patch.setattr(os, "fsync", full)
        )
        with pytest.raises(KeyboardInterrupt if ctrl_c else PlygroundError, match="resume=" if ctrl_c else "No space"):
            plyground.train("connect4", out=tmp_path / "broken", **settings)
    assert read_checkpoint(tmp_path / "broken").header["steps"] < 8000
    assert plyground.train("connect4", resume=tmp_path / "broken", threads=1).steps == 8000
    assert model(tmp_path / "broken") == model(tmp_path / "whole")
    assert metrics(tmp_path / "broken") == metrics(tmp_path / "whole") != []
    steps = [event.step for event in scalars(tmp_path / "broken")["train/loss"]]
    assert steps == sorted(set(steps))


@pytest.fixture
def hang_ups_count():
    """Under nohup, a trainer would rightly ignore them."""
    inherited = {number: signal.signal(number, signal.SIG_DFL) for number in ([] if WINDOWS else [signal.SIGHUP])}
    yield
    for number, handler in inherited.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("stop", [close_terminal, subprocess.Popen.kill])
def test_a_real_process_is_stopped_and_resumed(tmp_path, trained, cli, refused, hang_ups_count, stop):
    command = [*PLYGROUND, "train", "connect4", "--steps", "300000", "--seed", "1", "--threads", "1", "--out", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        while not snapshots_of(tmp_path / "run"):
            assert process.poll() is None
            time.sleep(0.005)
        psutil.Process(process.pid).suspend()
        assert "another trainer" in refused("train", "connect4", "--resume", "run")
        stop(process)
        said = process.communicate()[1]
    if stop is close_terminal:
        assert (tmp_path / "run/model.safetensors").exists() and "Traceback" not in said
        saved = state_header(tmp_path / "run")["steps"]
        assert saved > max(snapshots_of(tmp_path / "run")) or saved == 300_000  # It saved where it stopped.
    if stop is close_terminal and not WINDOWS:
        assert process.returncode == 130 and "Saved run/model.safetensors" in said
        assert said.endswith("continue with: plyground train connect4 --resume run\n")
    assert cli("train", "connect4", "--resume", "run", "--json").json["steps"] == 300_000
    assert model(tmp_path / "run") == model(trained.run)


def test_a_run_stored_without_a_margin_resumes_without_one():
    game = make_game("othello")
    stored = as_dict(make_config(game, {}))
    header = {"config": stored, "steps": 0, "seconds": 0}
    assert resumed_config(game, header, {}, Head.VALUE).margin_scale == stored.pop("margin_scale") > 0
    assert resumed_config(game, header, {}, Head.VALUE).margin_scale is None


def test_minutes_end_a_run_even_against_a_slow_opponent(tmp_path):
    result = plyground.train("connect4", minutes=0.001, opponent="solver", out=tmp_path, opening_plies=0)
    assert read_checkpoint(result.checkpoint).header["steps"] == result.steps < 1000


def test_a_run_goes_on_when_nobody_reads_its_output(tmp_path, trained):
    command = [*PLYGROUND, "train", "connect4", "--steps", "300000", "--seed", "1", "--out", "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=tmp_path) as process:
        process.stdout.readline()
        process.stdout.close()
    assert model(tmp_path / "run") == model(trained.run)


def test_a_slow_opponent_gets_rounds_of_seconds():
    game = make_game("connect4")
    for budget in ({}, {"steps": 10**7}):
        config = make_config(game, {"opponent": ("self", "mcts:time=0.05"), **budget})
        assert config.envs * config.round_length / 4 * 0.05 <= 2
    assert make_config(game, {"opponent": ("self", "alphabeta:depth=2")}).envs == 2048


@pytest.mark.parametrize("learns_actions", [False, True])
def test_games_wait_for_an_opponent_that_overruns_the_round(monkeypatch, caplog, learns_actions):
    game, network = make_game("connect4"), load_player("dqn", "connect4").network
    config = make_config(game, {"seed": 0, "envs": 32, "opponent": ("self", "first"), "trace": 0})
    actor = dqn_actor(game, config, learns_actions)
    for seconds, least, most in ((-1, 200, 16 * 16 + 16), (10, 400, 32 * 16)):
        monkeypatch.setattr("plyground.training.opponents.OPPONENT_SECONDS", seconds)
        plies = collected(actor, Frozen(network, network), 0).plies
        assert least < len(plies) <= most
        for ply in plies:
            position = position_at(game, ply["state"])
            after = position.play(int(ply["action"])) if learns_actions else position
            best = -(after.winner is not None) if after.is_over else action_values(network, states_of([after])).max()
            assert ply["target"] == pytest.approx(-best if learns_actions else best, abs=1e-5)
        actor.restore({name: values.copy() for name, values in actor.state().items()})  # It checks every game's moves.
    assert caplog.text.count("play less than their share") == 1


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "strftime", lambda form: "now")
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda seed: plyground.train("connect4", steps=100, seed=seed), range(3)))
    assert [read_checkpoint(run.run).header["seed"] for run in runs] == [0, 1, 2]


@pytest.mark.parametrize(("first", "then"), [("cpu:0", None), ("cpu:0", "cpu"), ("cpu", "cpu:0")])
def test_a_run_resumes_on_its_own_device_or_on_another(tmp_path, monkeypatch, first, then):
    settings = {"init": DATA / "checkpoint-v1-pattern.safetensors", "steps": 1500, "seed": 0, "batch_size": 64}
    plyground.train("tictactoe", out=tmp_path / "whole", device=first, **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_rounds(patch, 4, lambda: signal.raise_signal(signal.SIGINT))
        plyground.train("tictactoe", out=tmp_path / "broken", device=first, **settings)
    assert plyground.train("tictactoe", resume=tmp_path / "broken", device=then).steps == 1500
    whole, broken = (read_checkpoint(snapshots_of(tmp_path / name)[1500]).tensors for name in ("whole", "broken"))
    for name in ("hidden_weight", "skip_weight"):
        np.testing.assert_allclose(broken[name], whole[name], atol=0.02 if then else 0)


def test_a_run_whose_gpu_is_missing_goes_on_on_the_cpu(caplog):
    assert usable_device("cuda:99") == "cpu" and "no device cuda:99" in caplog.text


@pytest.mark.parametrize("jobs", [1, 2])
def test_workers_and_engines_die_with_a_killed_parent(tmp_path, jobs):
    pids = tmp_path / "pids"
    command = [*PLYGROUND, "match", "othello", fake_engine("hang", 0, pids), "random", "--jobs", str(jobs)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: pids.exists() and pids.read_text().count("hanging") >= jobs)
        family = {int(word) for word in pids.read_text().split() if word.isdigit()}
        process.kill()
    assert len(family) == {1: 2, 2: 5}[jobs]  # each engine, and whoever started it
    wait_until(lambda: not any(map(is_running, family)))


@not_on_windows("has no setrlimit")
def test_running_out_of_memory_is_one_line(tmp_path):
    code = (
        "import resource, sys, plyground; from plyground.cli.main import main\n"
        "plyground.load_player('dqn', 'tictactoe'); import plyground.training.train\n"
        "size = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + 300_000_000\n"
        "resource.setrlimit(resource.RLIMIT_AS, (size, size)); main()"
    )
    command = [sys.executable, "-c", code, "train", "othello", "--set", "width=512"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith("error: out of memory")
    assert "Traceback" not in done.stderr and not list(tmp_path.iterdir())


@not_on_windows("names files in UTF-16")
def test_paths_that_are_not_utf8(cli, refused, trained, tmp_path):
    name = os.fsdecode(b"r\xe9seau")
    shutil.copy(trained.checkpoint, tmp_path / name)
    for flags in (["--init", name], ["--opponent", f"./{name}"]):
        assert "must be UTF-8" in refused("train", "connect4", "--steps", 50, *flags)
    cli("train", "connect4", "--steps", 50, "--out", f"{name}-run")
    cli(
        "tournament",
        "connect4",
        f"./{name}",
        f"./{name}-run",
        "--games",
        2,
        "--csv",
        "c",
        "--plot",
        "c.png",
        "--record",
        "g",
    )


def test_a_released_torch_run_resumes_with_its_own_optimiser(tmp_path):
    shutil.unpack_archive(DATA / "run-v1-mlp.zip", tmp_path)
    before = state_header(tmp_path)
    assert plyground.train("tictactoe", resume=tmp_path, steps=2 * before["steps"]).steps == 2 * before["steps"]
    added = {"steps": 2 * before["steps"], "workers": 1, "algorithm": "dqn"}
    added |= {"buffer": 0, "double": True, "final_rate": 0.0, "loss": "cross_entropy", "symmetries": True}
    assert state_header(tmp_path)["config"] == before["config"] | added


def test_an_extended_run_gets_more_games_and_a_rate_that_never_jumps(tmp_path, monkeypatch):
    rates, play_round = [], Loop.play_round

    def noted(self, rate, *rest):
        if self.config.envs > 2:  # The warm-up has two games.
            rates.append(rate)
        return play_round(self, rate, *rest)

    monkeypatch.setattr(Loop, "play_round", noted)
    plyground.train("connect4", steps=20_000, seed=0, out=tmp_path / "fitted")
    short = len(rates)
    plyground.train("connect4", steps=200_000, resume=tmp_path / "fitted")
    assert rates[short] == 0 and np.abs(np.diff(rates)).max() < 0.06 and max(rates[short:]) > 0.8 and rates[-1] < 0.01
    assert (
        read_settings(tmp_path / "fitted/config.toml")["envs"]
        == make_config(make_game("connect4"), {"steps": 200_000}).envs
        > 16
    )
    assert [row["steps"] for row in metrics(tmp_path / "fitted")] == [
        *range(5000, 20_001, 5000),
        *range(50_000, 200_001, 50_000),
    ]
    plyground.train("connect4", steps=500, envs=16, out=tmp_path / "fixed")
    plyground.train("connect4", steps=60_000, resume=tmp_path / "fixed")
    assert read_settings(tmp_path / "fixed/config.toml")["envs"] == 16
