"""The Fourier neural operator (Li et al. 2020, arXiv:2010.08895)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import Linear, Module
from torch.nn.functional import gelu

from pgot_pyg.errors import InputError
from pgot_pyg.models.grid_model import LONG_RUN, GridModel, tuned_grid
from pgot_pyg.nn.spectral import SpectralConv
from pgot_pyg.spec import Problem


class FourierLayer(Module):
    """``GELU(K z + W z)``, with K a spectral convolution and W pointwise."""

    def __init__(self, channels: int, modes: Sequence[int], padding: float) -> None:
        super().__init__()
        self.spectral = SpectralConv(channels, channels, modes, padding)
        self.pointwise = Linear(channels, channels)

    def forward(self, z: Tensor) -> Tensor:
        return gelu(self.spectral(z) + self.pointwise(z))


class FNO(GridModel):
    """The Fourier neural operator in 2D or 3D, on gridded data or on any mesh through :class:`Rasterize`.

    Args:
        in_channels: Columns of ``data.x``; 0 for geometry alone.
        out_channels: Columns of the output.
        pos_dim: 2 or 3.
        hidden_channels: Width of the layers.
        num_layers: Their number.
        modes: Frequencies below this are kept, along each axis or along all. 12 in 2D and 5 in 3D by default.
        padding: Zeros appended before each transform, as a share of the grid's length. 0 for periodic fields.
        options: The grid, the memory and the frame, as for :class:`GridModel`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 2,
        hidden_channels: int = 32,
        num_layers: int = 4,
        modes: int | Sequence[int] | None = None,
        padding: float = 0.125,
        **options: Any,
    ) -> None:
        if pos_dim not in (2, 3):
            raise InputError(f"FNO works in 2 or 3 dimensions, and these cases have {pos_dim}. Use PGOT.")
        modes = (12 if pos_dim == 2 else 5) if modes is None else modes
        per_axis = [modes] * pos_dim if isinstance(modes, int) else list(modes)
        if len(per_axis) != pos_dim or min(per_axis) < 1 or padding < 0:
            raise InputError(
                f"FNO takes one or {pos_dim} positive modes and no negative padding, not {modes} and {padding}."
            )
        own = {"modes": per_axis, "padding": padding}
        layer = partial(FourierLayer, hidden_channels, per_axis, padding)
        super().__init__(layer, gelu, own, in_channels, out_channels, pos_dim, hidden_channels, num_layers, **options)

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        tier = (problem.work >= LONG_RUN) + (problem.work >= 30 * LONG_RUN)
        grid = tuned_grid(problem, (2**13, 2**15, 2**17)[tier])
        most = (8, 12, 16)[tier] if len(grid["resolution"]) == 2 else (4, 5, 6)[tier]
        modes = [min(most, (size + 1) // 2) for size in grid["resolution"]]
        return {**grid, "hidden_channels": (24, 32, 48)[tier], "modes": modes}
