"""Pointwise operations on features laid out ``[C, P]``, channels first.

In that layout a head's channels are contiguous, and every softmax and norm runs across rows, so that nothing is
transposed between one matrix product and the next.
"""

import torch
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import gelu

from pgot_pyg.nn.kernels import lowered

Affine = tuple[Tensor, Tensor]


def affine(layer: Linear | Affine, x: Tensor) -> Tensor:
    """``layer`` applied to each column of ``x``."""
    weight, bias = (layer.weight, layer.bias) if isinstance(layer, Linear) else layer
    return torch.addmm(bias[:, None], weight, x)


def exact_affine(layer: Linear | Affine, x: Tensor) -> Tensor:
    """The same, for coordinates, which autocast would blur. Only the result is lowered."""
    with torch.autocast(x.device.type, enabled=False):
        x = affine(layer, x)
    return lowered(x)


def compose(outer: Affine, inner: Affine) -> Affine:
    """One affine map that does the work of two."""
    with torch.autocast(outer[0].device.type, enabled=False):
        return outer[0] @ inner[0], torch.addmv(outer[1], outer[0], inner[1])


def reset_children(module: torch.nn.Module) -> None:
    """Reset every layer below ``module``, through containers too."""
    for child in module.children():
        if hasattr(child, "reset_parameters"):
            child.reset_parameters()  # type: ignore[operator]
        else:
            reset_children(child)


class PointMLP(torch.nn.Module):
    """Linear, GELU, linear, on ``[C, P]``."""

    def __init__(self, in_channels: int, hidden_channels: int, out_channels: int) -> None:
        super().__init__()
        self.first = Linear(in_channels, hidden_channels)
        self.second = Linear(hidden_channels, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        return affine(self.second, gelu(affine(self.first, x)))
