"""A U-Net on graphs (Gao and Ji, 2019), coarsened by position."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, ModuleList
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import scatter

from pgot_pyg.models.baseline import GraphModel, SageBlock, affordable_width
from pgot_pyg.spec import Problem
from pgot_pyg.transforms.graph import GraphLevels, MeshEdges


class GraphUNet(GraphModel):
    """``SAGEConv`` layers down and up a hierarchy of graphs, each with a quarter of the points of the one before.

    Points are averaged into their nearest coarser point, and take its features back on the way up. The original's
    top-k pooling, as in PyG's ``GraphUNet``, can drop whole regions of a mesh, which then learn nothing from afar.

    Args:
        num_layers: Layers at each level, both on the way down and on the way up.
        depth: Coarser levels.
    """

    default_layers = 1

    def __init__(self, *sizes: Any, depth: int = 4, **options: Any) -> None:
        self.depth = depth
        super().__init__(*sizes, **options)

    def build(self, channels: int) -> None:
        self.keep_sizes(depth=self.depth)
        self.down, self.up = (
            ModuleList(ModuleList(SageBlock(channels) for _ in range(self.num_layers)) for _ in range(levels))
            for levels in (self.depth + 1, self.depth)
        )
        self.unpool = ModuleList(Linear(channels, channels) for _ in range(self.depth))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        depth = max(1, round(math.log(max(problem.points, 1) / 8, GraphLevels.stride)))  # Down to about 8 points.
        return {"hidden_channels": affordable_width(problem, cost=0.5), "depth": depth}

    def transforms(self) -> list[BaseTransform]:
        return [MeshEdges(), GraphLevels(self.depth)]

    def has_graph(self, data: Data) -> bool:
        return super().has_graph(data) and f"parent_index_{self.depth - 1}" in data

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        data = self.with_graph(data)
        return self._level(0, h, data.edge_index, data)

    def _level(self, level: int, h: Tensor, edges: Tensor, data: Data) -> Tensor:
        h = _through(self.down[level], h, edges)
        if level == self.depth:
            return h
        rows, parents = data[f"parent_index_{level}"].unique(return_inverse=True)
        pooled = scatter(h, parents, dim_size=len(rows), reduce="mean")
        coarse = self._level(level + 1, pooled, torch.searchsorted(rows, data[f"coarse_index_{level}"]), data)
        return _through(self.up[level], h + self.unpool[level](coarse).index_select(0, parents), edges)


def _through(blocks: Any, h: Tensor, edges: Tensor) -> Tensor:
    for block in blocks:
        h = block(h, edges)
    return h
