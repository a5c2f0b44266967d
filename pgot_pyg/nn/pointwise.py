"""Pointwise operations on features laid out ``[C, P]``, channels first.

In that layout a head's channels are contiguous, and every softmax and norm runs across rows, so that nothing is
transposed between one matrix product and the next.
"""

import math

import torch
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import batch_norm, gelu

Affine = tuple[Tensor, Tensor]

# PyTorch sends float32 products to MKL, which leaves AMD's AVX-512 unused. oneDNN is twice as fast there.
_CPU = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
PREFER_ONEDNN = bool(_CPU.get("sse4a") and _CPU.get("avx512_f")) and torch.backends.mkldnn.is_available()
LARGE = 2**16  # values, below which a tensor's time is all overhead


def _predicting(x: Tensor) -> bool:
    """Whether ``x`` is part of a large, eager float32 prediction on a CPU, where kernels without gradients serve."""
    if torch.is_grad_enabled() or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return False
    return x.is_cpu and x.dtype == torch.float32 and x.numel() >= LARGE


def slice_softmax(scores: Tensor) -> Tensor:
    """The softmax over the M slices of ``[B, H, M, T]``. It may overwrite ``scores``."""
    if not _predicting(scores):
        return scores.softmax(2)
    scores.sub_(scores.amax(2, keepdim=True)).mul_(math.log2(math.e)).exp2_()
    return scores.mul_(scores.sum(2, keepdim=True).reciprocal_())


def affine(layer: Linear | Affine, x: Tensor) -> Tensor:
    """``layer`` applied to each column of ``x``."""
    weight, bias = (layer.weight, layer.bias) if isinstance(layer, Linear) else layer
    if PREFER_ONEDNN and _predicting(x):
        return torch.ops.mkldnn._linear_pointwise(weight, x.t(), None, "none", [], "").add_(bias[:, None])
    return torch.addmm(bias[:, None], weight, x)


def exact_affine(layer: Linear | Affine, x: Tensor) -> Tensor:
    """The same, exempt from autocast: for coordinates, and for the output."""
    with torch.autocast(x.device.type, enabled=False):
        return affine(layer, x)


def compose(outer: Affine, inner: Affine) -> Affine:
    """One affine map that does the work of two."""
    with torch.autocast(outer[0].device.type, enabled=False):
        return outer[0] @ inner[0], torch.addmv(outer[1], outer[0], inner[1])


def normalize(x: Tensor) -> Tensor:
    """Layer norm of each column. It has no gain or bias: the affine map that always follows absorbs both."""
    if torch.compiler.is_compiling() or x.device.type != "cpu":
        centred = x - x.mean(0)
        return centred * (centred.square().mean(0) + 1e-5).rsqrt()
    return batch_norm(x, None, None, training=True, eps=1e-5)  # the same, as one kernel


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
