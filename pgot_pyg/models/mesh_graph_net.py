"""MeshGraphNet (Pfaff et al., 2021): features on the edges as well as on the points."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import GELU, LayerNorm, Linear, ModuleList, Sequential
from torch_geometric.data import Data
from torch_geometric.utils import scatter

from pgot_pyg.models.baseline import GraphModel, affordable_width, edge_features, perceptron
from pgot_pyg.spec import Problem


class _Block(torch.nn.Module):
    """``e += f([e, h_source, h_target])``, then ``h += g([h, sum of incoming e])``.

    The columns of ``f``'s first matrix that act on points are applied once per point, rather than once per edge.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.edge = Linear(channels, channels)
        self.source = Linear(channels, channels, bias=False)
        self.target = Linear(channels, channels, bias=False)
        self.edge_out = Sequential(GELU(), Linear(channels, channels), LayerNorm(channels))
        self.node = Sequential(*perceptron(2 * channels, channels, channels), LayerNorm(channels))

    def forward(self, h: Tensor, e: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.edge(e)
        hidden += self.source(h).index_select(0, edges[0])
        hidden += self.target(h).index_select(0, edges[1])
        e = e + self.edge_out(hidden)
        return h + self.node(torch.cat([h, scatter(e, edges[1], dim_size=h.size(0))], dim=1)), e


class MeshGraphNet(GraphModel):
    """Encodes points and edges, updates both in ``num_layers`` rounds of message passing, and decodes the points.

    Positions are inputs too, as a steady field depends on more than the few rings of cells that messages cross.
    """

    default_layers = 15

    def build(self, channels: int) -> None:
        self.lift.append(LayerNorm(channels))
        self.lift_edges = Sequential(*perceptron(self.pos_dim + 2, channels, channels), LayerNorm(channels))
        self.blocks = ModuleList(_Block(channels) for _ in range(self.num_layers))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        width = affordable_width(problem, cost=4)
        return {"hidden_channels": width, "num_layers": {32: 6, 64: 10, 128: 15}[width]}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        edges = self.with_graph(data).edge_index
        e = self.lift_edges(edge_features(pos, edges)).to(h.dtype)
        for block in self.blocks:
            h, e = block(h, e, edges)
        return h
