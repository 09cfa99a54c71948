"""A run's logic on a GPU, with a stand-in for one."""

import signal
import threading

import pytest
import torch
from helpers import after_rounds, model
from stand_in_gpu import DEVICE, stand_in_gpu

import plyground

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*to a meta parameter")]

BRIEF = {"steps": 400, "envs": 8, "round_length": 8, "batch_size": 32, "milestones": 2, "score_games": 2, "seed": 0}


def test_the_stand_in_refuses_what_a_gpu_does(monkeypatch):
    with stand_in_gpu(monkeypatch):
        there = torch.ones(3).to(DEVICE)
        assert (there + there).cpu().tolist() == [2, 2, 2]
        for mistake in (lambda: there + torch.ones(3), there.double, there.numpy):
            with pytest.raises((AssertionError, RuntimeError, TypeError)):
                mistake()


@pytest.mark.parametrize(
    "settings",
    [
        {"network": "pattern"},
        {"network": "mlp", "width": 8, "priority": 0.6, "target_period": 100, "opponent": ["self", "pool"]},
        {"algorithm": "alphazero", "width": 8, "sims": 2, "workers": 2},
    ],
    ids=["pattern", "mlp", "alphazero"],
)
def test_one_thread_uses_apples_gpu_and_a_stopped_run_resumes_exactly(settings, tmp_path, monkeypatch):
    options = BRIEF | settings | {"device": "mps", "threads": 3}
    with stand_in_gpu(monkeypatch) as threads:
        plyground.train("tictactoe", out=tmp_path / "whole", **options)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            after_rounds(patch, 3, lambda: signal.raise_signal(signal.SIGINT))
            plyground.train("tictactoe", out=tmp_path / "stopped", **options)
        plyground.train("tictactoe", resume=tmp_path / "stopped", threads=3)
    assert threads == {threading.get_ident()}
    assert model(tmp_path / "stopped") == model(tmp_path / "whole")
    assert plyground.match("tictactoe", tmp_path / "whole", "random", 2).games == 2  # without the device


def test_cuda_is_asked_to_be_repeatable_for_the_length_of_a_run(tmp_path, monkeypatch):
    def flags():
        cudnn = torch.backends.cudnn
        return torch.are_deterministic_algorithms_enabled(), cudnn.deterministic, cudnn.benchmark

    seen = []
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    options = BRIEF | {"network": "conv", "width": 8, "device": "cuda", "threads": 1}
    with stand_in_gpu(monkeypatch) as threads:
        plyground.train("tictactoe", out=tmp_path, callback=lambda *_: seen.append(flags()), **options)
    assert threads and seen == [(True, True, False)] * 2 and flags() == (False, False, True)
