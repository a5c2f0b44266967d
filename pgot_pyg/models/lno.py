"""The Laplace neural operator (Cao et al. 2024, arXiv:2303.10528)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module

from pgot_pyg.errors import InputError
from pgot_pyg.models.grid_model import GridModel, tuned_grid
from pgot_pyg.nn.laplace import LaplaceConv
from pgot_pyg.spec import Problem


def _instance_norm(z: Tensor) -> Tensor:
    centred = z - z.mean((1, 2), keepdim=True)
    return centred * (centred.square().mean((1, 2), keepdim=True) + 1e-5).rsqrt()


class LaplaceLayer(Module):
    """``sin(norm(K norm(z)) + W z)``, with K a Laplace convolution, W pointwise, and optional instance norms."""

    def __init__(self, channels: int, num_poles: int, normalize: bool) -> None:
        super().__init__()
        self.normalize = normalize
        self.laplace = LaplaceConv(channels, num_poles)
        self.pointwise = Linear(channels, channels)

    def forward(self, z: Tensor) -> Tensor:
        z = z.to(self.pointwise.weight.dtype)
        mixed = _instance_norm(self.laplace(_instance_norm(z))) if self.normalize else self.laplace(z)
        return torch.sin(mixed + self.pointwise(z))


class LNO(GridModel):
    """The Laplace neural operator in 2D, on gridded data or on any mesh through :class:`Rasterize`.

    ``num_poles`` counts the poles along each axis. ``normalize`` keeps the published instance norms round each
    Laplace convolution; they hide a field's amplitude from it, and stable poles can do without them.
    The other arguments are those of :class:`FNO`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 2,
        hidden_channels: int = 16,
        num_layers: int = 4,
        num_poles: int = 4,
        normalize: bool = True,
        **options: Any,
    ) -> None:
        if pos_dim != 2:
            raise InputError(f"LNO works in 2 dimensions, and these cases have {pos_dim}. Use FNO or PGOT.")
        if num_poles < 1:
            raise InputError(f"num_poles must be 1 or more, not {num_poles}.")
        own = {"num_poles": num_poles, "normalize": normalize}
        layer = partial(LaplaceLayer, hidden_channels, num_poles, normalize)
        super().__init__(
            layer, torch.sin, own, in_channels, out_channels, pos_dim, hidden_channels, num_layers, **options
        )

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        return {**tuned_grid(problem, 4096), "hidden_channels": 16, "num_poles": 2, "normalize": False}
