"""Any network as ONNX: float observations (n, rows, columns, 2) in, action values out, -inf where illegal."""

import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from ..agents.networks.afterstates import UNPROVEN
from ..agents.networks.kinds import kind_of
from ..agents.networks.network import has_policy
from ..core.errors import PlygroundError, quote
from .tensor_rules import tensor_rules


class _ActionValues(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.rules, self.padding = tensor_rules(network.game), (0, 8 - network.game.columns, 0, 8 - network.game.rows)
        self.rates_actions = network.rates_actions
        self.network = kind_of(network).on_planes(network)
        self.lacks_pass = network.describe().get("pass") is False and not has_policy(network)

    def forward(self, observation: Tensor) -> Tensor:
        own, other = (nn.functional.pad(observation[..., plane], self.padding).reshape(-1, 1, 64) for plane in (0, 1))
        next_own, next_other, legal = self.rules.after(own, other)
        if self.rates_actions:
            values = self.network(self.rules.planes(own, other), legal)
            if self.lacks_pass:
                values = torch.cat([values[:, :-1], self._pass_values(own, other)], dim=1)
        else:
            over, result = self.rules.status(next_own, next_other)
            values = torch.where(over, -result, -UNPROVEN * self.network(self.rules.planes(next_own, next_other)))
        return torch.where(legal & ~self.rules.status(own, other)[0], values, -torch.inf)

    def _pass_values(self, own: Tensor, other: Tensor) -> Tensor:
        """(n, 1): what the opponent's best reply to a pass leaves the mover."""
        legal = self.rules.after(other, own)[2]
        replies = torch.where(legal, self.network(self.rules.planes(other, own), legal), -torch.inf)
        return -UNPROVEN * replies.amax(dim=1, keepdim=True)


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
