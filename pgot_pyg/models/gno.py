"""The graph neural operator (Li et al., 2020): a learned matrix kernel, averaged over each point's neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import GELU, LayerNorm, Linear, ModuleList, Sequential
from torch.nn.functional import pad
from torch.utils.checkpoint import checkpoint
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import sort_edge_index, to_dense_batch

from pgot_pyg.models.baseline import GraphModel, affordable_width, edge_features
from pgot_pyg.spec import Problem
from pgot_pyg.transforms.graph import NeighborGraph

TILE = 2048
RECOMPUTE_ABOVE = 32_768


class _Block(torch.nn.Module):
    """``h + W' GELU(W u + mean_j K_ij u_j)`` with ``u = LayerNorm(h)`` and ``K_ij = sum_r basis_ijr A_r``.

    The sum over neighbours is taken before the one over ``r``, so no edge's ``[C, C]`` kernel is ever formed,
    and the matrices ``A_r`` are applied once per point rather than once per edge.
    """

    def __init__(self, channels: int, rank: int) -> None:
        super().__init__()
        self.norm = LayerNorm(channels)
        self.local = Linear(channels, channels)
        self.kernel = Linear(rank * channels, channels, bias=False)
        self.out = Sequential(GELU(), Linear(channels, channels))

    def forward(self, h: Tensor, sources: Tensor, basis: Tensor) -> Tensor:
        u = self.norm(h)
        integrate: Callable[..., Tensor] = self._integrate
        if len(h) > RECOMPUTE_ABOVE:
            integrate = partial(checkpoint, integrate, use_reentrant=False)
        # Each tile's gradient has the size of all of u, so their number is capped.
        size = max(TILE, len(h) // 16 + 1) if u.requires_grad else TILE
        integral = torch.cat([integrate(u, *tile) for tile in zip(sources.split(size), basis.split(size), strict=True)])
        return h + self.out(self.local(u) + integral)

    def _integrate(self, u: Tensor, sources: Tensor, basis: Tensor) -> Tensor:
        near = u.index_select(0, sources.flatten()).view(*sources.shape, u.size(1))
        return self.kernel((basis.mT @ near).flatten(1))


class GNO(GraphModel):
    """Residual kernel integrals. The kernel is a network of each edge's geometry and of the inputs at its two ends.

    The layers share that network's hidden part, and each has its own last matrix.

    Args:
        kernel_channels: Width of the kernel network.
        num_neighbors: The most neighbours of a point.
        radius: How far they may lie, in positions divided by ``pos_scale``. No limit by default.
    """

    default_layers = 6

    def __init__(
        self,
        *sizes: Any,
        kernel_channels: int = 16,
        num_neighbors: int = 16,
        radius: float | None = None,
        **options: Any,
    ) -> None:
        self.kernel_channels, self.num_neighbors, self.radius = kernel_channels, num_neighbors, radius
        super().__init__(*sizes, **options)

    def build(self, channels: int) -> None:
        rank = self.kernel_channels
        self.keep_sizes(kernel_channels=rank, num_neighbors=self.num_neighbors, radius=self.radius)
        self.edge = Linear(self.pos_dim + 2, rank)
        self.source = Linear(channels, rank, bias=False)
        self.target = Linear(channels, rank, bias=False)
        self.basis = Sequential(GELU(), Linear(rank, rank), GELU())
        self.blocks = ModuleList(_Block(channels, rank + 1) for _ in range(self.num_layers))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=3)}

    def transforms(self) -> list[BaseTransform]:
        return [NeighborGraph(self.num_neighbors, self.radius and self.radius * float(self.frame.scale.max()))]

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        edges = self.with_graph(data).edge_index
        if (edges[1].diff() < 0).any():
            edges = sort_edge_index(edges, num_nodes=len(h), sort_by_row=False)
        source, target = edges
        hidden = self.edge(edge_features(pos, edges))
        hidden = hidden + self.source(h).index_select(0, source) + self.target(h).index_select(0, target)
        # The column of ones gives the kernel its bias.
        basis = pad(self.basis(hidden), (0, 1), value=1.0) / torch.bincount(target)[target, None]
        basis, sources = (to_dense_batch(item, target, batch_size=len(h))[0] for item in (basis, source))
        for block in self.blocks:
            h = block(h, sources, basis)
        return h
