"""Encoders from a geometry (mask, signed distance, coordinates) to the memory that is injected."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import GELU, Conv2d, Conv3d, Linear, Module, ModuleList, Sequential
from torch.nn.functional import gelu, interpolate
from torch_geometric.nn.inits import reset
from torch_geometric.utils import scatter

from pgot_pyg.errors import InputError

MEMORY_CHANNELS = 16


class UNetEncoder(Module):
    """A U-Net of four levels with additive skips: ``[B, *shape, 2 + D]`` to ``[B, *shape, 16]``, at any size."""

    def __init__(self, pos_dim: int) -> None:
        super().__init__()
        if pos_dim not in (2, 3):
            raise InputError(f"The U-Net encoder needs 2 or 3 dimensions, not {pos_dim}. Use the deeponet encoder.")
        conv = Conv2d if pos_dim == 2 else Conv3d
        self.layout = torch.channels_last if pos_dim == 2 else torch.channels_last_3d
        widths = list(pairwise((MEMORY_CHANNELS, MEMORY_CHANNELS, 32, 32)))
        self.stem = conv(2 + pos_dim, MEMORY_CHANNELS, 3, padding=1)
        self.down = ModuleList(conv(fine, coarse, 3, stride=2, padding=1) for fine, coarse in widths)
        self.up = ModuleList(conv(coarse, fine, 3, padding=1) for fine, coarse in reversed(widths))
        self.head = conv(MEMORY_CHANNELS, MEMORY_CHANNELS, 3, padding=1)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for layer in (self.stem, *self.down, *self.up, self.head):
            reset(layer)
            # Without normalisation layers, the default initialisation would shrink the signal at every level.
            torch.nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def forward(self, geometry: Tensor) -> Tensor:
        # On small 3D levels, the CPU's bfloat16 convolutions can give NaN weight gradients.
        with torch.autocast(geometry.device.type, enabled=False):
            levels = [gelu(self.stem(geometry.movedim(-1, 1).contiguous(memory_format=self.layout)))]
            for down in self.down:
                levels.append(gelu(down(levels[-1])))
            z = levels.pop()
            for up, skip in zip(self.up, reversed(levels), strict=True):
                z = skip + interpolate(gelu(up(z)), size=skip.shape[2:])
            return self.head(z).movedim(1, -1)


class DeepONetEncoder(Module):
    """A DeepONet on points: ``[N, 2 + D]`` to ``[N, 16]``.

    The branch averages over the points of a case, so it needs no fixed sensors. The trunk sees one point.
    """

    def __init__(self, pos_dim: int, width: int = 32) -> None:
        super().__init__()
        self.sensor = Sequential(Linear(2 + pos_dim, width), GELU())
        self.branch = Sequential(Linear(width, width), GELU(), Linear(width, width))
        self.trunk = Sequential(Linear(2 + pos_dim, width), GELU(), Linear(width, width), GELU())
        self.head = Linear(width, MEMORY_CHANNELS)

    def forward(self, geometry: Tensor, batch: Tensor | None = None) -> Tensor:
        sensed = self.sensor(geometry).to(geometry.dtype)
        if batch is None:
            coefficients = self.branch(sensed.mean(0, keepdim=True))
        else:
            coefficients = self.branch(scatter(sensed, batch, dim=0, reduce="mean")).index_select(0, batch)
        return self.head((1 + coefficients) * self.trunk(geometry))
