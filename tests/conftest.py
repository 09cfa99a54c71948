import gc
import json
import os
import re
import signal
from types import SimpleNamespace

import pytest
from hypothesis import settings

import plyground
from plyground.cli.main import run
from plyground.games.registry import GAMES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["OMP_NUM_THREADS"] = "1"  # Several test processes share the cores.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C, and so would its children.
gc.set_threshold(100_000)  # Torch, JAX and the compiler make millions of objects, and searching those is slow.

_IS_SLOW_THROUGHOUT = re.compile(r"^pytestmark = .*pytest.mark.slow", re.MULTILINE)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_ignore_collect(collection_path, config):
    """The quick tier does not even import a file that is slow throughout, since some import large libraries."""
    is_quick = config.getoption("markexpr") == "not slow" and collection_path.name.startswith("test_")
    return (is_quick and _IS_SLOW_THROUGHOUT.search(collection_path.read_text()) is not None) or None


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _runs_draw_only_where_a_test_looks(request, monkeypatch):
    """Most runs here are shorter than the drawing of their curves.png."""
    if request.node.get_closest_marker("draws_curves") is None:
        monkeypatch.setattr("plyground.training.run.folder.RunFolder.write_curves", lambda *_: None)


@pytest.fixture(params=list(GAMES), scope="module")
def game(request):
    return plyground.make_game(request.param)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short Connect4 run. Tests must not change its folder."""
    return plyground.train("connect4", steps=300_000, seed=1, threads=1, out=tmp_path_factory.mktemp("trained") / "run")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in arguments and out else None)

    return call


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with status 2 and one line, and returns that line."""

    def call(*arguments):
        result = cli(*arguments, status=2)
        lines = [line for line in result.err.splitlines() if not line.startswith("Compiling")]
        assert len(lines) == 1 and lines[0].startswith("error: ") and result.out == "", result.err
        return lines[0]

    return call
