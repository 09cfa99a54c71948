"""A device that computes on the CPU, and refuses what a GPU refuses. Its tensors claim to be on torch's "meta"."""

import contextlib
import threading

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
_MAY_MIX = (torch.ops.aten.copy_.default, torch.ops.aten._to_copy.default)

threads = set()  # that have used it


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data):
        assert data.dtype != torch.float64, "Apple's GPU has no float64"
        shape = {"strides": data.stride(), "storage_offset": data.storage_offset()}
        made = cls._make_wrapper_subclass(cls, data.shape, dtype=data.dtype, device=DEVICE, **shape)
        made.on_cpu = data
        return made

    def __deepcopy__(self, memo):
        return OnDevice(self.on_cpu.clone()).requires_grad_(self.requires_grad)

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), keywords=None):
        return _compute(operation, arguments, dict(keywords or {}))


def _compute(operation, arguments, keywords):
    tensors = [one for one in tree_leaves((arguments, keywords)) if isinstance(one, torch.Tensor)]
    is_there = [isinstance(one, OnDevice) for one in tensors]
    target = keywords.get("device")
    if not any(is_there) and target != DEVICE:
        return operation(*arguments, **keywords)
    threads.add(threading.get_ident())
    if operation.overloadpacket is torch.ops.aten.to:  # In inference mode, it arrives before torch has simplified it.
        with _MakesTensors():
            return operation.decompose(*arguments, **keywords)
    strays = [one for one, there in zip(tensors, is_there, strict=True) if not there and one.ndim]
    assert not strays or operation in _MAY_MIX, f"{operation} mixes the CPU and the device"
    keywords |= {"device": torch.device("cpu")} if target else {}
    plain, named = tree_map(lambda one: getattr(one, "on_cpu", one), (arguments, keywords))
    result = operation(*plain, **named)
    if operation._schema.is_mutable:
        return arguments[0] if isinstance(result, torch.Tensor) else result
    if target and target != DEVICE:
        return result
    with torch.inference_mode(any(one.is_inference() for one in tensors[:1])):
        return tree_map(lambda one: OnDevice(one) if isinstance(one, torch.Tensor) else one, result)


class _MakesTensors(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        return _compute(operation, arguments, dict(keywords or {}))


@contextlib.contextmanager
def stand_in_gpu(monkeypatch):
    """Within the block, every device but the CPU is the stand-in. It shares the CPU's random generator."""
    from plyground.agents.networks.torch import network

    seeded = network.seeded
    monkeypatch.setattr(network, "find_device", lambda name: torch.device("cpu") if name == "cpu" else DEVICE)
    monkeypatch.setattr("plyground.training.learners.torch.seeded", lambda seed, device: seeded(seed))
    threads.clear()
    with _MakesTensors():
        yield threads
