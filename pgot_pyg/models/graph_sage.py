"""GraphSAGE (Hamilton et al., 2017) on the mesh's edges."""

from typing import Any

from torch import Tensor
from torch.nn import ModuleList
from torch_geometric.data import Data

from pgot_pyg.models.baseline import Center, GraphModel, SageBlock, affordable_width
from pgot_pyg.spec import Problem


class GraphSAGE(GraphModel):
    """Residual layers of PyG's ``SAGEConv``, each of which mixes a point with the mean of its neighbours."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 3,
        hidden_channels: int = 128,
        num_layers: int = 8,
        pos_center: Center = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        frame = {"pos_center": pos_center, "pos_scale": pos_scale}
        super().__init__(in_channels, out_channels, pos_dim, hidden_channels, num_layers=num_layers, **frame)
        self.blocks = ModuleList(SageBlock(hidden_channels) for _ in range(num_layers))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=0.8)}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        edges = self.with_graph(data).edge_index
        for block in self.blocks:
            h = block(h, edges)
        return h
