"""The pattern network in torch, for GPUs, for ONNX, and to test the compiled one against."""

import itertools

import torch
from torch import nn

from .pattern_kernels import BENT, LANES
from .pattern_network import PatternNetwork


class PatternModule(nn.Module):
    """The pattern network: (table rows, stages) to the logit of the value for the side to move."""

    bent: torch.Tensor

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.tensor(network.float_table()))
        self.body = nn.ParameterDict({name: torch.tensor(part) for name, part in network.body_parts().items()})
        self.region_ends = network.layout["region_ends"].tolist()
        self.register_buffer("bent", torch.tensor(BENT).repeat(network.width // LANES), persistent=False)

    def forward(self, rows: torch.Tensor, stages: torch.Tensor) -> torch.Tensor:
        chosen, starts = nn.functional.embedding(rows, self.table), [0, *self.region_ends]
        sums = chosen[:, starts[-1] :].sum(dim=1)
        for start, end in itertools.pairwise(starts):
            total = chosen[:, start:end].sum(dim=1)
            sums = sums + total + self.bent * (-total).relu()  # Unlike relu(total), this lets a row of zeros learn.
        hidden = (sums.relu().unsqueeze(1) @ self.body["hidden_weight"][stages]).squeeze(1)
        hidden = (hidden + self.body["hidden_bias"][stages]).relu()
        output = (hidden * self.body["output_weight"][stages]).sum(dim=1)
        return output + (sums * self.body["skip_weight"][stages]).sum(dim=1)

    def write_to(self, network: PatternNetwork) -> None:
        network.set_table(self.table.detach().cpu().numpy())
        for name, part in network.body_parts().items():
            part[:] = self.body[name].detach().cpu().numpy()
