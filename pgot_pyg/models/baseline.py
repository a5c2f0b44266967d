"""What the point and graph baselines share: the lifting, the head, and their graph."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import GELU, LayerNorm, Linear, Sequential
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv
from torch_geometric.transforms import BaseTransform, Compose
from torch_geometric.utils import scatter

from pgot_pyg.errors import InputError
from pgot_pyg.models.base import MeshModel
from pgot_pyg.spec import Problem
from pgot_pyg.transforms.graph import MeshEdges

_TINY = 1e-9


def perceptron(in_channels: int, hidden_channels: int, out_channels: int) -> Sequential:
    return Sequential(Linear(in_channels, hidden_channels), GELU(), Linear(hidden_channels, out_channels))


def affordable_width(problem: Problem, cost: float) -> int:
    """The widest of 32, 64 and 128 channels that the budget trains well.

    Args:
        problem: Gives the budget.
        cost: The model's time per point at 64 channels, relative to a small slice model's.
    """
    passes = problem.work / cost
    return 32 if passes < 1e6 else 64 if passes < 3e7 else 128


def edge_features(pos: Tensor, edges: Tensor) -> Tensor:
    """``[E, D + 2]``: each edge's vector and length over the mean length at its target, and that mean's logarithm.

    They are of unit size however fine or graded the mesh is, with no statistics to fit.
    """
    source, target = edges
    offset = pos[source] - pos[target]
    length = offset.norm(dim=1, keepdim=True)
    spacing = scatter(length, target, dim_size=pos.size(0), reduce="mean")[target] + _TINY
    return torch.cat([offset / spacing, length / spacing, 1 + spacing.log() / 4], dim=1)


class Baseline(MeshModel):
    """Lifts ``[x, pos]`` to ``hidden_channels``, applies the subclass's ``process``, and reads the output off.

    Args:
        in_channels: Columns of ``data.x``; 0 for geometry alone.
        out_channels: Columns of the output.
        pos_dim: Columns of ``data.pos``.
        hidden_channels: Width of the features.
        num_layers: How many layers. The subclass's ``default_layers`` by default.
        pos_center: Subtracted from positions, in float64.
        pos_scale: Positions are then divided by it.
    """

    default_layers = 4

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 3,
        hidden_channels: int = 128,
        num_layers: int | None = None,
        *,
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        super().__init__(in_channels, out_channels, pos_dim, pos_center, pos_scale)
        self.num_layers = self.default_layers if num_layers is None else num_layers
        self.keep_sizes(hidden_channels=hidden_channels, num_layers=self.num_layers)
        self.lift = perceptron(in_channels + pos_dim, hidden_channels, hidden_channels)
        self.head = Sequential(LayerNorm(hidden_channels), *perceptron(hidden_channels, hidden_channels, out_channels))
        self.build(hidden_channels)

    def keep_sizes(self, **sizes: float | None) -> None:
        """Check constructor arguments, and add them to those that the model file holds."""
        for name, value in sizes.items():
            if value is not None and not value > 0:
                raise InputError(f"{type(self).__name__} needs a positive {name}, not {value}.")
        self.arguments |= sizes

    def build(self, channels: int) -> None:
        """Make the ``num_layers`` layers that ``process`` applies."""
        raise NotImplementedError

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        """The layers between the lifting and the head, ``[N, C]`` to ``[N, C]``."""
        raise NotImplementedError

    def forward(self, data: Data) -> Tensor:
        x, pos, _ = self.unpack(data)
        h = self.process(self.lift(torch.cat([x, pos], dim=1)).to(pos.dtype), pos, data)
        with torch.autocast(pos.device.type, enabled=False):
            return self.head(h)


class GraphModel(Baseline):
    """A baseline that passes messages. Given a ``Data`` without its graph, it builds one on each call.

    Its reach is counted in edges, so it should predict on points as dense as those it was trained on.
    """

    def transforms(self) -> list[BaseTransform]:
        return [MeshEdges()]

    def has_graph(self, data: Data) -> bool:
        return data.edge_index is not None

    def with_graph(self, data: Data) -> Data:
        return data if self.has_graph(data) else Compose(self.transforms())(data)


class SageBlock(torch.nn.Module):
    """``h + W GELU(SAGEConv(LayerNorm(h)))``."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = LayerNorm(channels)
        self.conv = SAGEConv(channels, channels)
        self.out = Sequential(GELU(), Linear(channels, channels))

    def forward(self, h: Tensor, edges: Tensor) -> Tensor:
        return h + self.out(self.conv(self.norm(h), edges))
