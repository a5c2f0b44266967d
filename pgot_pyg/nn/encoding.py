"""Encodings of position, on ``[D, P]``."""

import math

import torch
from torch import Tensor
from torch.nn import Linear, ModuleList
from torch.nn.functional import gelu

from pgot_pyg.nn.pointwise import Affine, PointMLP, affine, compose, exact_affine


class ReferenceEncoding(torch.nn.Module):
    """Distances to the nodes of a regular grid on [-1, 1]^D, first axis slowest (equation 1).

    Args:
        pos_dim: D.
        resolution: Nodes per axis. By default 8 in 2D and 4 in 3D, which is 64 in all.
    """

    grid: Tensor

    def __init__(self, pos_dim: int, resolution: int | None = None) -> None:
        super().__init__()
        resolution = round(64 ** (1 / pos_dim)) if resolution is None else resolution
        axes = torch.meshgrid([torch.linspace(-1, 1, resolution)] * pos_dim, indexing="ij")
        self.register_buffer("grid", torch.stack(axes).view(pos_dim, -1, 1), persistent=False)
        self.out_channels = resolution**pos_dim

    def forward(self, pos: Tensor) -> Tensor:
        squares = sum((nodes - row).square() for nodes, row in zip(self.grid, pos, strict=True))
        return (squares + 1e-24).sqrt()  # type: ignore[union-attr]  # the offset keeps the gradient finite on a node


def sines(pos: Tensor, octaves: int) -> Tensor:
    """Sines, then cosines, of ``pi 2^k`` times each coordinate: ``[2 octaves D, P]``."""
    phase = torch.cat([pos * (math.pi * 2**k) for k in range(octaves)])
    return torch.cat([phase.sin(), phase.cos()])


class GeometryEncoder(torch.nn.Module):
    """One MLP per scale on ``10^s`` times the position, fused to ``channels`` values (equations 4 and 5)."""

    def __init__(self, channels: int, num_scales: int, pos_dim: int) -> None:
        super().__init__()
        width = max(channels // 4, 1)
        self.scales = ModuleList(PointMLP(pos_dim, width, width) for _ in range(num_scales))
        self.fuse = Linear(num_scales * width, channels)

    def fold(self) -> tuple[Affine, Affine]:
        """All scales as one MLP, whose second layer includes the fusion."""
        scales: list[PointMLP] = list(self.scales)  # type: ignore[arg-type]
        first = (
            torch.cat([mlp.first.weight * 10.0**s for s, mlp in enumerate(scales)]),
            torch.cat([mlp.first.bias for mlp in scales]),
        )
        second = (
            torch.block_diag(*(mlp.second.weight for mlp in scales)),
            torch.cat([mlp.second.bias for mlp in scales]),
        )
        return first, compose((self.fuse.weight, self.fuse.bias), second)

    def forward(self, folded: tuple[Affine, Affine], pos: Tensor) -> Tensor:
        return gelu(affine(folded[1], gelu(exact_affine(folded[0], pos))))
