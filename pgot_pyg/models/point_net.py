"""PointNet (Qi et al., 2017): points see each other through a maximum over the mesh."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import GELU, LayerNorm, Linear, ModuleList, Sequential
from torch_geometric.data import Data
from torch_geometric.nn import global_max_pool

from pgot_pyg.models.baseline import Baseline, affordable_width, perceptron
from pgot_pyg.spec import Problem


class _Block(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = LayerNorm(channels)
        self.detect = perceptron(channels, channels, channels)
        self.local = Linear(channels, channels)
        self.shared = Linear(channels, channels, bias=False)
        self.out = Sequential(GELU(), Linear(channels, channels))

    def forward(self, h: Tensor, batch: Tensor | None) -> Tensor:
        u = self.norm(h)
        shared = self.shared(global_max_pool(self.detect(u), batch))
        return h + self.out(self.local(u) + (shared if batch is None else shared.index_select(0, batch)))


class PointNet(Baseline):
    """PointNet's segmentation step as a residual layer: each point meets the maximum of a perceptron over its mesh.

    There is no learned alignment, since a flow depends on how the body is turned.
    """

    def build(self, channels: int) -> None:
        self.blocks = ModuleList(_Block(channels) for _ in range(self.num_layers))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=0.5)}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        for block in self.blocks:
            h = block(h, data.batch)
        return h
