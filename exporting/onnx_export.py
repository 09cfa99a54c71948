"""Any network as ONNX: float observations (n, rows, columns, 2) in, action values out, -inf where illegal."""

import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from ..agents.knowledge.contract import knowledge_of
from ..agents.networks.pattern_kernels import UNPROVEN
from ..agents.networks.pattern_module import PatternModule
from ..agents.networks.pattern_network import PatternNetwork
from ..agents.networks.torch_networks import TorchNetwork
from ..core.errors import PlygroundError, quote
from .tensor_rules import tensor_rules


class _PatternValues(nn.Module):
    """Boards (n, actions, 64) to their values."""

    weights: Tensor
    starts: Tensor
    last: Tensor
    stages: Tensor

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        layout = {name: torch.tensor(values.astype("int64")) for name, values in network.layout.items()}
        self.module = PatternModule(network)
        self.register_buffer("weights", layout["pattern_weights"].flatten(1).T.float())
        self.register_buffer("starts", layout["pattern_starts"])
        self.register_buffer("last", layout["pattern_sizes"] - 1)
        self.register_buffer("stages", layout["stages"])

    def forward(self, planes: list[Tensor]) -> Tensor:
        indices = (torch.cat(planes, dim=-1) @ self.weights[: 64 * len(planes)]).long()
        rows, discs = self.starts + torch.minimum(indices, self.last), (planes[0] + planes[1]).sum(dim=-1).long()
        return self.module(rows.flatten(0, 1), self.stages[discs.flatten()]).tanh().reshape(-1, rows.shape[1])


class _ModuleValues(nn.Module):
    """The rules' planes, each (..., 64), to a torch network's values."""

    def __init__(self, network: TorchNetwork) -> None:
        super().__init__()
        self.module, self.numbers, self.size = network.module, network.planes.numbers.tolist(), network.planes.shape
        self.flags = knowledge_of(network.game).flag_planes

    def forward(self, planes: list[Tensor]) -> Tensor:
        chosen = [planes[k][..., :1].expand_as(planes[k]) if k in self.flags else planes[k] for k in self.numbers]
        inputs = torch.stack(chosen, dim=-1).reshape(-1, 8, 8, len(chosen))[:, : self.size[0], : self.size[1]]
        return self.module(inputs.contiguous()).tanh().reshape(planes[0].shape[0], -1)


class _ActionValues(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.rules, self.padding = tensor_rules(network.game), (0, 8 - network.game.columns, 0, 8 - network.game.rows)
        self.rates_actions = network.rates_actions
        self.network = _PatternValues(network) if isinstance(network, PatternNetwork) else _ModuleValues(network)

    def forward(self, observation: Tensor) -> Tensor:
        own, other = (nn.functional.pad(observation[..., plane], self.padding).reshape(-1, 1, 64) for plane in (0, 1))
        next_own, next_other, legal = self.rules.after(own, other)
        if self.rates_actions:
            values = self.network(self.rules.planes(own, other))
        else:
            over, result = self.rules.status(next_own, next_other)
            values = torch.where(over, -result, -UNPROVEN * self.network(self.rules.planes(next_own, next_other)))
        return torch.where(legal & ~self.rules.status(own, other)[0], values, -torch.inf)


def onnx_bytes(network: Any) -> bytes:
    example = torch.zeros(2, network.game.rows, network.game.columns, 2)
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)  # It reports each library of operators that is not installed.
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _ActionValues(network).eval(),
                (example,),
                input_names=["observation"],
                output_names=["action_values"],
                dynamic_shapes=({0: "boards"},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise PlygroundError(f"torch cannot turn this network into ONNX: {quote(error.__cause__ or error)}") from error
    finally:
        log.setLevel(level)
    model = program.model_proto
    for node in model.graph.node:  # Stack traces, which name folders of this machine.
        del node.metadata_props[:]
    return bytes(model.SerializeToString())
