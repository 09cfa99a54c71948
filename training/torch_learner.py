"""The update by torch: for conv, mlp and users' networks, and for the pattern network on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..agents.networks.pattern_network import PatternNetwork, Tensors
from ..agents.networks.storage import section
from ..agents.networks.torch_networks import PatternModule, TorchNetwork
from .settings import Config


class _AdamLearner:
    """Adam on the cross-entropy between (tanh(logit) + 1) / 2 and (target + 1) / 2."""

    overlaps = False  # torch uses the threads itself

    def __init__(self, module: nn.Module, groups: list[dict[str, Any]], config: Config, device: torch.device) -> None:
        self._module, self._config, self._device = module, config, device
        self._rates = [group["lr"] for group in groups]
        self._adam = torch.optim.Adam(groups)

    def _logits(self, boards: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(np.ascontiguousarray(values), device=self._device)

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> float:
        for group, rate in zip(self._adam.param_groups, self._rates, strict=True):
            group["lr"] = rate * schedule
        picks = np.random.default_rng(seed % 2**63).integers(len(plies), size=(batches, self._config.batch_size))
        total = torch.zeros((), device=self._device)
        self._module.train()
        with torch.random.fork_rng(devices=[]):  # A user's network may have dropout.
            torch.manual_seed(seed % 2**63)
            for batch in plies[picks]:
                logits = self._logits(np.stack([batch["own"], batch["other"]], axis=1), batch["action"])
                loss = nn.functional.binary_cross_entropy_with_logits(
                    2 * logits, (self._tensor(batch["target"]) + 1) / 2
                )
                self._adam.zero_grad()
                loss.backward()
                self._adam.step()
                total += loss.detach()
        self._module.eval()
        return float(total) / batches

    def state(self) -> Tensors:
        moments = self._adam.state_dict()["state"]
        tensors = {f"adam/{k}/{name}": value for k, entry in moments.items() for name, value in entry.items()}
        tensors |= {f"module/{name}": value for name, value in self._module.state_dict().items()}
        return {name: value.detach().cpu().numpy() for name, value in tensors.items()}

    def restore(self, state: Tensors) -> None:
        tensors = {name: torch.tensor(values) for name, values in state.items()}
        self._module.load_state_dict(section(tensors, "module"))
        moments = section(tensors, "adam")
        indices = {int(name.partition("/")[0]) for name in moments}
        self._adam.load_state_dict({**self._adam.state_dict(), "state": {k: section(moments, str(k)) for k in indices}})


class ActionLearner(_AdamLearner):
    """Double DQN for a network with one output for each action."""

    learns_actions = True

    def __init__(self, network: TorchNetwork, config: Config, device: torch.device) -> None:
        self.network = network
        module = network.module.to(device)
        super().__init__(module, [{"params": module.parameters(), "lr": config.learning_rate}], config, device)

    def freeze(self) -> tuple[TorchNetwork, TorchNetwork]:
        return self.network, self.network.copy()

    def rebuild(self, tensors: Tensors) -> TorchNetwork:
        network = self.network.copy()
        network.load(tensors)
        return network

    def _logits(self, boards: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        observations = self._tensor(self.network.game.observe_boards(boards)[0]).float()
        return self._module(observations).gather(1, self._tensor(actions).long()[:, None])[:, 0]


class PatternModuleLearner(_AdamLearner):
    """The pattern network learns on the device, and still acts through the compiled forward pass."""

    learns_actions = False

    def __init__(self, network: PatternNetwork, config: Config, device: torch.device) -> None:
        self.network, self._pattern = network, PatternModule(network).to(device)
        groups: list[dict[str, Any]] = [
            {"params": [self._pattern.table], "lr": config.table_rate},
            {"params": self._pattern.body.parameters(), "lr": config.learning_rate},
        ]
        super().__init__(self._pattern, groups, config, device)

    def freeze(self) -> tuple[PatternNetwork, PatternNetwork]:
        frozen = self.network.copy()
        return frozen, frozen

    def rebuild(self, tensors: Tensors) -> PatternNetwork:
        return PatternNetwork.from_tensors(self.network.game, tensors)

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> float:
        loss = super().update(plies, batches, schedule, seed)
        self._pattern.write_to(self.network)
        return loss

    def restore(self, state: Tensors) -> None:
        """From a run that learned in compiled code, only the weights carry over. The optimiser starts afresh."""
        if "table" in state:
            self.network.arrays.body[:] = state["body"]
            weights = {f"module/body.{name}": part for name, part in self.network.body_parts().items()}
            state = {**weights, "module/table": state["table"].reshape(self.network.table.shape)}
        super().restore(state)
        self._pattern.write_to(self.network)

    def _logits(self, boards: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        return self._pattern(*map(self._tensor, self.network.inputs(boards)))
