"""A real scheduler and worker processes, on loopback. They run in another folder, away from the client's."""

import contextlib
import importlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import distributed
import pytest
from helpers import KILLED, WINE, metrics, model, wait_until

import plyground
from plyground.core.documents import Picture
from plyground.training.run.run import Run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(WINE, reason="Dask never ends its calibration of Wine's clock")]
shares_the_cluster = pytest.mark.xdist_group("cluster")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
BOT = """
class Last:
    def __init__(self, game): pass
    def act(self, position): return position.legal_actions()[-1]
def learn(game, seed): yield 10, Last(game)
def halved(plies): return plies.rewards / 2
class Slow(Last):
    def act(self, position):
        import os, time
        while os.path.exists("hold"):
            open("busy", "w").close()
            time.sleep(0.01)
        return super().act(position)
class Crash(Last):
    def act(self, position):
        import os
        os._exit(7)
"""


class Cluster:
    def __init__(self, folder, *flags, **environment):
        self.folder, self.processes, self.workers = folder, [], {}
        self.flags, self.environment = flags, environment
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        wait_until(
            lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text().endswith("}")
        )
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]

    def start(self, kind, *words, cwd=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *words, *self.flags, *LOOPBACK]
        environment = {**os.environ, **self.environment, "TMPDIR": str(cwd or self.folder)}
        self.processes.append(
            subprocess.Popen(command, cwd=cwd or self.folder, env=environment, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def add_worker(self, cwd=None):
        worker = self.start("worker", self.address, "--nthreads", "1", "--no-nanny", cwd=cwd)
        self.workers[worker] = cwd or self.folder
        return worker

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def workers_with(self, files):
        return [worker for worker, folder in self.workers.items() if worker.poll() is None and any(folder.glob(files))]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.add_worker()
        with distributed.Client(made.address, set_as_default=False) as made.client:
            made.client.wait_for_workers(1)
            yield made
    finally:
        made.close()


@pytest.fixture
def own_files(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "client_only", raising=False)
    monkeypatch.setattr(
        "plyground.experiments.files.curves_picture", lambda *_: Picture("", b"", "")
    )  # It is slow, and unused.
    shutil.copy(trained.checkpoint, "net.safetensors")
    (tmp_path / "client_only.py").write_text(BOT)
    return importlib.import_module("client_only")


@shares_the_cluster
def test_an_experiment_is_the_same_on_any_jobs_and_on_a_cluster_that_loses_a_worker(cluster, own_files, tmp_path):
    def run(out, **where):
        options = {"init": "net.safetensors", "steps": 8000, "milestones": 2, "score_games": 10, "games": 40}
        vary = {"reward": [None, own_files.halved]}
        result = plyground.experiment("connect4", vary, seeds=2, against="net.safetensors", out=out, **options, **where)
        return [(arm.scores, [(model(run), metrics(run)) for run in arm.runs]) for arm in result.arms]

    def kill_in_a_run():  # Either worker may get all the runs, so the first that is seen at one is killed.
        busy = wait_until(lambda: cluster.workers_with("plyground-*/config.toml"))
        busy[0].kill()

    (tmp_path / "second").mkdir()
    cluster.add_worker(tmp_path / "second")
    alone = run("one")
    assert run("two", jobs=2) == alone
    cluster.client.wait_for_workers(2)
    threading.Thread(target=kill_in_a_run, daemon=True).start()
    assert run("cluster", cluster=cluster.address) == alone
    assert {worker.poll() for worker in cluster.workers} == {None, KILLED}


@shares_the_cluster
def test_a_cluster_continues_a_run_that_was_stopped_here(cluster, own_files, tmp_path, monkeypatch):
    def run(out, **where):
        options = {"steps": 8000, "milestones": 4, "score_games": 2, "games": 10, "seeds": 1, "against": "random"}
        return Path(plyground.experiment("connect4", out=out, **options, **where).arms[0].runs[0])

    def stopping(self, *arguments):
        if self.loop.steps > 3000:
            signal.raise_signal(signal.SIGINT)
        return milestone(self, *arguments)

    milestone = Run._milestone
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "_milestone", stopping)
        run("stopped")
    begun = Path("stopped/arm-1/seed-1")
    rows = (begun / "metrics.csv").read_text()  # Its seconds would differ in a run that began again.
    (begun / "notes.txt").write_text("mine")
    far, near = run("stopped", cluster=cluster.address), run("whole")
    assert rows.count("\n") == 3 and (far / "metrics.csv").read_text().startswith(rows)
    assert (model(far), metrics(far)) == (model(near), metrics(near))
    assert len(list(far.glob("snapshots/*"))) == 4 and (far / "notes.txt").read_text() == "mine"


@shares_the_cluster
def test_self_play_is_the_same_on_a_cluster_that_loses_a_worker(cluster, own_files, tmp_path):
    settings = {"algorithm": "alphazero", "steps": 6000, "seed": 1, "width": 8, "sims": 4, "envs": 24, "workers": 3}
    settings |= {"opponent": ["self@5", "first"], "milestones": 3, "score_games": 4}
    (tmp_path / "second").mkdir()
    second = cluster.add_worker(tmp_path / "second")
    cluster.client.wait_for_workers(2)
    far = plyground.train("connect4", out="far", cluster=cluster.address, callback=lambda *_: second.kill(), **settings)
    near = plyground.train("connect4", out="near", **settings)
    assert (model(far.run), metrics(far.run)) == (model(near.run), metrics(near.run))
    assert second.wait() == KILLED


@shares_the_cluster
def test_a_users_algorithm_and_a_submission_reach_the_workers(cluster, own_files, tmp_path):
    (tmp_path / "sent.py").write_text("def agent(obs, config): return obs.board.index(0)")
    options = {"algorithm": "py:client_only:learn", "against": "kaggle:sent.py", "steps": 10, "seeds": 1, "games": 20}
    (far,), (near,) = (plyground.experiment("connect4", cluster=one, **options).arms for one in (cluster.address, None))
    assert (far.scores, metrics(far.runs[0])) == (near.scores, metrics(near.runs[0]))


@shares_the_cluster
def test_an_experiments_stored_games_reach_the_workers(cluster, own_files, tmp_path):
    def run(out, **where):
        options = {"steps": 2000, "milestones": 1, "score_games": 2, "games": 10, "seeds": 1, "against": "random"}
        result = plyground.experiment("connect4", data=["a/games.npz", "b/games.txt"], out=out, **options, **where)
        return Path(result.arms[0].runs[0])

    for folder in "ab":
        (tmp_path / folder).mkdir()
    plyground.dataset("connect4", "a/games.npz", 20)
    (tmp_path / "b/games.txt").write_text("1212121\n4455667\n")
    far = run("far", cluster=cluster.address)
    near = run("near")
    assert model(far) == model(near)
    assert (far / "config.toml").read_text() == (near / "config.toml").read_text()
    assert plyground.train("connect4", resume=far, steps=2500).steps >= 2500  # The worker's copies are gone by now.


@shares_the_cluster
def test_matches_and_suites_on_a_cluster(cluster, own_files, cli, tmp_path):
    (tmp_path / "suite").write_text("121314 18\n4455 18\n")
    for words in (
        ("match", "connect4", "net.safetensors", "py:client_only:Last", "--games", 40),
        ("match", "connect4", "net.safetensors", "random", "--sprt", "0,50"),
        ("evaluate", "connect4", "dqn:depth=2,path=net.safetensors", "--against", "first", "--games", 4),
        ("tournament", "connect4", "net.safetensors", "first", "random", "--games", 4),
        ("suite", "connect4", "net.safetensors", "suite"),
    ):
        assert cli(*words, "--json", "--cluster", cluster.address).json == cli(*words, "--json", "--jobs", 1).json
    words = ("--games", 40, "--player", "py:client_only:Last", "--player", "random", "--label", "net.safetensors")
    cli("dataset", "connect4", "far.npz", *words, "--cluster", cluster.address)
    cli("dataset", "connect4", "near.npz", *words)
    assert (tmp_path / "far.npz").read_bytes() == (tmp_path / "near.npz").read_bytes()
    players = ("connect4", own_files.Last(None), "random", 4)
    assert plyground.match(*players, cluster=cluster.client) == plyground.match(*players)
    wait_until(lambda: not cluster.workers_with("plyground-*"))  # The workers clear away what they were sent.


@shares_the_cluster
def test_a_checkpoint_is_sent_once_and_not_with_each_task(cluster, own_files, monkeypatch):
    sizes, submit = [], distributed.Client.submit

    def measured(self, function, *arguments, **options):
        sizes.append(sum(len(one) for one in arguments if isinstance(one, bytes)))
        return submit(self, function, *arguments, **options)

    monkeypatch.setattr(distributed.Client, "submit", measured)
    plyground.match("connect4", "net.safetensors", "random", 20, cluster=cluster.client)
    assert len(sizes) > 5 and sizes[0] > Path("net.safetensors").stat().st_size > 50 * max(sizes[1:])


@shares_the_cluster
def test_a_worker_with_another_release_is_named(cluster, refused, monkeypatch):
    monkeypatch.setattr(plyground, "__version__", "9.9")
    error = refused("match", "connect4", "first", "random", "--cluster", cluster.address)
    assert re.search(r"the worker tcp://127.0.0.1:\d+ has Plyground 0.* and this is Plyground 9.9", error)


def test_an_address_that_does_not_answer(refused, monkeypatch):
    monkeypatch.setattr("plyground.evaluation.parallel.cluster._CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refused("match", "connect4", "first", "random", "--cluster", address)
    assert "such as tcp://" in refused("match", "connect4", "first", "random", "--cluster", "")


def test_lost_workers_are_waited_for_and_only_a_crash_is_blamed(own_files, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("plyground.evaluation.parallel.cluster._LOOK_SECONDS", 0.05)
    monkeypatch.setattr("plyground.evaluation.parallel.cluster._FIRST_NOTE_SECONDS", 0.1)
    monkeypatch.setattr("plyground.evaluation.parallel.cluster._MOST_NOTE_SECONDS", 0.1)
    (folder := tmp_path / "queue").mkdir()
    (folder / "hold").touch()
    made = Cluster(folder, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    with ThreadPoolExecutor(1) as thread, contextlib.closing(made):

        def start(bot):
            return thread.submit(
                plyground.match, "tictactoe", f"py:client_only:{bot}", "first", 2, cluster=made.address
            )

        playing, worker = start("Slow"), made.add_worker()
        wait_until((folder / "busy").exists)
        caplog.clear()
        worker.kill()
        wait_until(lambda: caplog.text.count("has had no workers for 0:00:") >= 2)
        (folder / "hold").unlink()
        worker = made.add_worker()
        assert playing.result() == plyground.match("tictactoe", "py:client_only:Slow", "first", 2)
        assert "Trying it again" in caplog.text and "has workers now" in caplog.text

        playing = start("Crash")
        assert worker.wait() == 7
        worker = made.add_worker()
        with pytest.raises(plyground.PlayerError, match=r"exit status 7.*a player crashed it"):
            playing.result()
        assert worker.poll() is None

        worker.kill()
        caplog.clear()
        playing = start("Last")
        wait_until(lambda: "has had no workers" in caplog.text)
        made.close()
        with pytest.raises(plyground.PlygroundError, match="scheduler was lost"):
            playing.result()


def test_a_cluster_with_tls(cli, refused, tmp_path):
    def certificate(name):
        cert, key = str(tmp_path / f"{name}.pem"), str(tmp_path / f"{name}.key")
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -days 1".split()
        subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
        return cert, key

    def using(cert, key):
        return dask.config.set(
            {"distributed.comm.tls.ca-file": cert, "distributed.comm.tls.client": {"cert": cert, "key": key}}
        )

    cert, key = certificate("ours")
    flags = ("--protocol", "tls", "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key)
    with contextlib.closing(Cluster(tmp_path, *flags)) as made:
        made.add_worker()
        words = ("match", "tictactoe", "first", "random", "--games", 4, "--json")
        assert made.address.startswith("tls://") and "needs certificates" in refused(*words, "--cluster", made.address)
        with using(*certificate("theirs")):
            assert "certificate" in refused(*words, "--cluster", made.address)
        with using("nowhere.pem", key):
            assert "cannot use the certificates" in refused(*words, "--cluster", made.address)
        with using(cert, key):
            assert cli(*words, "--cluster", made.address).json == cli(*words, "--jobs", 1).json
