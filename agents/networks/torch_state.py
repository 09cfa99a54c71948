"""Torch's devices, and its global state, which belongs to the user's program and is left as it was found."""

import contextlib
import threading
from collections.abc import Iterator

import torch

from ...core.errors import PlygroundError, unknown


def find_device(name: str) -> torch.device:
    kind, _, number = name.strip().lower().partition(":")
    counts = {"cpu": lambda: 1, "cuda": torch.cuda.device_count, "mps": lambda: int(torch.backends.mps.is_available())}
    if kind not in counts or (number and not number.isdecimal()):
        raise unknown("device", name, counts)
    if int(number or 0) >= counts[kind]():
        raise PlygroundError(f"device {name} is not available to torch {torch.__version__} on this machine: use cpu")
    return torch.device(kind, int(number)) if number else torch.device(kind)


_seeding = threading.RLock()  # The generators are shared by every thread.


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the generators of the CPU and of one device. `torch.manual_seed` would seed every GPU's, for good."""
    gpus = [] if device is None or device.type == "cpu" else [device]
    with _seeding, torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.get_device_module(gpu).set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        yield


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
