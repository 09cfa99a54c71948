"""Every kind of network, by the name that the `network` setting and a checkpoint give it."""

from .network import Kind, Network
from .pattern.kind import PatternKind
from .torch.kind import TorchKind, UsersKind

KINDS: dict[str, Kind] = {
    "pattern": PatternKind(),
    "value-mlp": TorchKind("value-mlp", 30_000),
    "value-conv": TorchKind("value-conv", 30_000),
    "mlp": TorchKind("mlp", 100_000),
    "conv": TorchKind("conv", 4_000),
    "policy-mlp": TorchKind("policy-mlp", 16_000),
    "resnet": TorchKind("resnet", 1_000),
    "custom": UsersKind("custom", 30_000),
}


def kind_of(network: Network) -> Kind:
    return KINDS[network.describe()["name"]]
