"""Time asleep is left out, and no other time is. The system's clocks are stand-ins, but for one real pause."""

import json
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest
from helpers import PLYGROUND, wait_until

from plyground.core import clock


@pytest.fixture
def passing(monkeypatch):
    """Lets wall and CPU seconds pass, and gives what a new clock counted of them."""
    times = SimpleNamespace(wall=100.0, cpu=3.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: times.wall, process_time=lambda: times.cpu))
    monkeypatch.setattr(clock._Clock, "_watch", lambda self: None)
    timer = clock._Clock()

    def call(wall, cpu, looks=1):
        before = timer.read()
        for _ in range(looks):
            times.wall += wall / looks
            times.cpu += cpu / looks
            timer._look()
        return timer.read() - before

    call.timer = timer
    return call


def test_a_night_asleep_counts_for_a_second(passing):
    assert passing(wall=8 * 3600, cpu=0.25) == 1.25
    assert passing(wall=0.5, cpu=0.5) == 0.5


def test_waiting_and_long_calls_that_hold_the_gil_count_in_full(passing):
    assert passing(wall=60, cpu=0, looks=240) == 60
    assert passing(wall=60, cpu=59.5) == 60


def test_a_forked_process_that_waited_before_it_asked_has_not_slept(passing):
    before = passing.timer.read()
    passing.timer.forget_thread()
    clock.time.perf_counter = lambda: 130.0
    assert passing.timer.read() - before == 30


@pytest.mark.slow
def test_a_run_that_is_paused_past_its_budget_goes_on(tmp_path):
    command = [*PLYGROUND, "train", "connect4", "--minutes", "0.06", "--threads", "1", "--out", tmp_path, "--json"]
    with subprocess.Popen([*command, "--set", "milestones=1"], stdout=subprocess.PIPE) as process:
        wait_until((tmp_path / "config.toml").exists)
        began = time.monotonic()
        psutil.Process(process.pid).suspend()
        time.sleep(6)
        psutil.Process(process.pid).resume()
        result = json.loads(process.communicate()[0])
    assert 3.6 <= result["seconds"] <= time.monotonic() - began - 4
