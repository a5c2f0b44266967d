"""The base of transforms that add input columns."""

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgot_pyg.data import MeshData


class Feature(BaseTransform):
    """Appends columns to ``x``. They are differentiable in ``pos`` and ``nodes``, for shape sensitivities."""

    def columns(self, case: MeshData) -> Tensor:
        raise NotImplementedError

    def forward(self, data: Data) -> Data:
        case = MeshData.of(data)
        columns = self.columns(case)
        data.x = columns if case.x is None else torch.cat([case.x, columns], dim=1)
        return data
