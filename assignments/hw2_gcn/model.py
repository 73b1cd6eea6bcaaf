"""A two-layer graph convolutional network that classifies whole graphs. Given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from graphs import Graph
from torch import nn

BATCH_GRAPHS, BATCH_NODES = 16, 1024


@dataclass(frozen=True)
class Kernels:
    matmul: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    relu: Callable[[torch.Tensor], torch.Tensor]
    max_pool: Callable[[torch.Tensor], torch.Tensor]


def kernels(kind: str) -> Kernels:
    if kind == "torch":
        return Kernels(torch.matmul, torch.relu, lambda x: torch.max(x, dim=0).values)
    from matmul_kernel import custom_matmul
    from max_pool_kernel import custom_max_pool
    from relu_kernel import custom_relu

    return Kernels(custom_matmul, custom_relu, custom_max_pool)


@dataclass(frozen=True)
class Batch:
    """Several graphs as one, with no edge between them: small graphs alone leave a GPU idle."""

    features: torch.Tensor  # (nodes, features)
    adjacency: torch.Tensor  # (nodes, nodes), normalised and block-diagonal
    members: torch.Tensor  # (most nodes, graphs): each graph's rows, the last repeated as padding
    labels: torch.Tensor  # (graphs,)


def normalised(adjacency: torch.Tensor) -> torch.Tensor:
    """D^-1/2 (A + I) D^-1/2, where D holds the row sums of A + I."""
    looped = adjacency + torch.eye(len(adjacency))
    scale = looped.sum(1).rsqrt()
    return scale[:, None] * looped * scale[None, :]


def batches(graphs: Sequence[Graph], device: str) -> list[Batch]:
    groups: list[list[Graph]] = []
    for graph in graphs:
        group = [*groups[-1], graph] if groups else []
        if 0 < len(group) <= BATCH_GRAPHS and sum(len(g.features) for g in group) <= BATCH_NODES:
            groups[-1] = group
        else:
            groups.append([graph])
    return [_batch(group, device) for group in groups]


def _batch(graphs: Sequence[Graph], device: str) -> Batch:
    sizes = torch.tensor([len(graph.features) for graph in graphs])
    members = (
        sizes.cumsum(0) - sizes + torch.arange(max(2, sizes.max()))[:, None].minimum(sizes - 1)
    )
    # Triton compiles anew for sizes that 16 does not divide. Lone, blank nodes avoid that.
    spare = -int(sizes.sum()) % 16
    features = nn.functional.pad(torch.cat([graph.features for graph in graphs]), (0, 0, 0, spare))
    blocks = [normalised(graph.adjacency) for graph in graphs]
    adjacency = torch.block_diag(*blocks, torch.eye(spare))
    labels = torch.tensor([graph.label for graph in graphs])
    return Batch(*(tensor.to(device) for tensor in (features, adjacency, members, labels)))


class GCN(nn.Module):
    """H' = relu(Ã H W) twice, each feature's maximum over a graph's nodes, and a linear layer."""

    def __init__(self, num_features: int, hidden_units: int, num_classes: int, ops: Kernels):
        super().__init__()
        self.ops = ops
        self.first = _weights(num_features, hidden_units)
        self.second = _weights(hidden_units, hidden_units)
        self.classifier = _weights(hidden_units, num_classes)
        self.bias = nn.Parameter(torch.zeros(num_classes))

    def forward(self, batch: Batch) -> torch.Tensor:
        ops, h = self.ops, batch.features
        for weights in (self.first, self.second):
            h = ops.relu(ops.matmul(batch.adjacency, ops.matmul(h, weights)))
        # With the graphs side by side, one call pools them all.
        pooled = ops.max_pool(h[batch.members].flatten(1)).view(len(batch.labels), -1)
        return ops.matmul(pooled, self.classifier) + self.bias


def _weights(rows: int, cols: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, cols)))
