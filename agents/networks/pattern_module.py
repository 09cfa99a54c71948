"""The pattern network in torch, for GPUs, for ONNX, and to test the compiled one against."""

import torch
from torch import nn

from .pattern_network import PatternNetwork


class PatternModule(nn.Module):
    """The pattern network: (table rows, stages) to the logit of the value for the side to move."""

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.tensor(network.float_table()))
        self.body = nn.ParameterDict({name: torch.tensor(part) for name, part in network.body_parts().items()})

    def forward(self, rows: torch.Tensor, stages: torch.Tensor) -> torch.Tensor:
        sums = nn.functional.embedding(rows, self.table).sum(dim=1)
        hidden = (sums.relu().unsqueeze(1) @ self.body["hidden_weight"][stages]).squeeze(1)
        hidden = (hidden + self.body["hidden_bias"][stages]).relu()
        output = (hidden * self.body["output_weight"][stages]).sum(dim=1)
        return output + (sums * self.body["skip_weight"][stages]).sum(dim=1)

    def write_to(self, network: PatternNetwork) -> None:
        network.set_table(self.table.detach().cpu().numpy())
        for name, part in network.body_parts().items():
            part[:] = self.body[name].detach().cpu().numpy()
