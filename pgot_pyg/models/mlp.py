"""A network that sees one point at a time."""

from typing import Any

from torch import Tensor
from torch.nn import LayerNorm, ModuleList, Sequential
from torch_geometric.data import Data

from pgot_pyg.models.baseline import Baseline, affordable_width, perceptron
from pgot_pyg.spec import Problem


class MLP(Baseline):
    """Residual perceptrons on each point's inputs and position. What a model gains over it comes from other points."""

    def build(self, channels: int) -> None:
        self.blocks = ModuleList(
            Sequential(LayerNorm(channels), *perceptron(channels, channels, channels)) for _ in range(self.num_layers)
        )

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=0.2)}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        for block in self.blocks:
            h = h + block(h)
        return h
