"""The pattern network in torch, for GPUs, for ONNX, and to test the compiled one against."""

import itertools

import torch
from torch import nn

from .dense import BENT, LANES
from .network import PatternNetwork
from .storage import is_sparse


class PatternModule(nn.Module):
    """The pattern network: (table rows, stages) to the logit of the value for the side to move."""

    bent: torch.Tensor

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.tensor(network.float_table()))
        self.body = nn.ParameterDict({name: torch.tensor(part) for name, part in network.body_parts().items()})
        self.empty_row = 0 if is_sparse(network.indexing) else None  # It stays all zeros.
        self.region_ends = network.indexing["region_ends"].tolist()
        self.register_buffer("bent", torch.tensor(BENT).repeat(network.width // LANES), persistent=False)
        self.sums = nn.Identity()  # This and the next are modules so that a hook can read them.
        self.hidden = nn.ReLU()

    def forward(self, rows: torch.Tensor, stages: torch.Tensor) -> torch.Tensor:
        chosen = nn.functional.embedding(rows, self.table, self.empty_row)
        starts = [0, *self.region_ends]
        sums = chosen[:, starts[-1] :].sum(dim=1)
        for start, end in itertools.pairwise(starts):
            total = chosen[:, start:end].sum(dim=1)
            sums = sums + total + self.bent * (-total).relu()  # Unlike relu(total), this lets a row of zeros learn.
        sums = self.sums(sums)
        hidden = (sums.relu().unsqueeze(1) @ self.body["hidden_weight"][stages]).squeeze(1)
        hidden = self.hidden(hidden + self.body["hidden_bias"][stages])
        output = (hidden * self.body["output_weight"][stages]).sum(dim=1)
        return output + (sums * self.body["skip_weight"][stages]).sum(dim=1)

    def write_to(self, network: PatternNetwork) -> None:
        network.set_table(self.table.detach().cpu().numpy())
        for name, part in network.body_parts().items():
            part[:] = self.body[name].detach().cpu().numpy()


class PatternOnPlanes(nn.Module):
    """The rules' planes, each (n, boards, 64), to those boards' values."""

    weights: torch.Tensor
    starts: torch.Tensor
    last: torch.Tensor
    stages: torch.Tensor

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        indexing = {name: torch.tensor(values.astype("int64")) for name, values in network.indexing.items()}
        self.module = PatternModule(network)
        self.register_buffer("weights", indexing["pattern_weights"].flatten(1).T.float())
        self.register_buffer("starts", indexing["pattern_starts"])
        self.register_buffer("last", indexing["pattern_sizes"] - 1)
        self.register_buffer("stages", indexing["stages"])

    def forward(self, planes: list[torch.Tensor]) -> torch.Tensor:
        indices = (torch.cat(planes, dim=-1) @ self.weights[: 64 * len(planes)]).long()
        rows = self.starts + torch.minimum(indices, self.last)
        discs = (planes[0] + planes[1]).sum(dim=-1).long()
        return self.module(rows.flatten(0, 1), self.stages[discs.flatten()]).tanh().reshape(-1, rows.shape[1])
