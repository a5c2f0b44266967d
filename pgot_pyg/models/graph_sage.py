"""GraphSAGE (Hamilton et al., 2017) on the mesh's edges."""

from typing import Any

from torch import Tensor
from torch.nn import ModuleList
from torch_geometric.data import Data

from pgot_pyg.models.baseline import GraphModel, SageBlock, affordable_width
from pgot_pyg.spec import Problem


class GraphSAGE(GraphModel):
    """Residual layers of PyG's ``SAGEConv``, each of which mixes a point with the mean of its neighbours."""

    default_layers = 8

    def build(self, channels: int) -> None:
        self.blocks = ModuleList(SageBlock(channels) for _ in range(self.num_layers))

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {"hidden_channels": affordable_width(problem, cost=0.8)}

    def process(self, h: Tensor, pos: Tensor, data: Data) -> Tensor:
        edges = self.with_graph(data).edge_index
        for block in self.blocks:
            h = block(h, edges)
        return h
