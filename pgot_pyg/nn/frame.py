"""Coordinates brought to unit size."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pgot_pyg.errors import InputError


class Frame(torch.nn.Module):
    """Computes ``(pos - center) / scale`` in float64, so that a mesh far from the origin keeps its detail."""

    center: Tensor
    scale: Tensor

    def __init__(
        self, pos_dim: int, center: Sequence[float] | Tensor | float | None = None, scale: Tensor | float | None = None
    ) -> None:
        super().__init__()
        center = torch.as_tensor(0.0 if center is None else center, dtype=torch.float64)
        self.register_buffer("center", center.expand(pos_dim).clone())
        self.register_buffer("scale", torch.as_tensor(1.0 if scale is None else scale, dtype=torch.float64).clone())
        if not (self.scale > 0).all():
            raise InputError(f"pos_scale must be positive, not {scale}.")

    def forward(self, pos: Tensor, dtype: torch.dtype) -> Tensor:
        if pos.dim() != 2 or pos.size(1) != len(self.center):
            raise InputError(f"pos has shape {list(pos.shape)}, but pos_dim is {len(self.center)}. Make them agree.")
        return ((pos - self.center) / self.scale).to(dtype)
