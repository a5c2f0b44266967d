"""A network that sees one point at a time."""

from typing import Any

from torch import Tensor
from torch.nn import LayerNorm, ModuleList, Sequential
from torch_geometric.data import Data

from pgot_pyg.models.baseline import Baseline, Center, affordable_width, perceptron
from pgot_pyg.spec import Problem


class MLP(Baseline):
    """Residual perceptrons on each point's inputs and position. What a model gains over it comes from other points."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 3,
        hidden_channels: int = 128,
        num_layers: int = 4,
        pos_center: Center = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        frame = {"pos_center": pos_center, "pos_scale": pos_scale}
        super().__init__(in_channels, out_channels, pos_dim, hidden_channels, num_layers=num_layers, **frame)
        width = hidden_channels
        self.blocks = ModuleList(
            Sequential(LayerNorm(width), *perceptron(width, width, width)) for _ in range(num_layers)
        )

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=0.2)}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        for block in self.blocks:
            h = h + block(h)
        return h
