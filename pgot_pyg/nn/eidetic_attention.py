"""The attention of Transolver++ (Luo et al. 2025, arXiv 2502.02414)."""

import torch
from torch import Tensor
from torch.nn import Linear, Parameter
from torch.nn.functional import gelu

from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import slice_softmax, with_assignment
from pgot_pyg.nn.pointwise import affine
from pgot_pyg.nn.slice_layer import Folded, SliceLayer, slice_means, slice_sums
from pgot_pyg.nn.tiles import Chunk
from pgot_pyg.nn.tokens import TokenAttention


class EideticAttention(SliceLayer):
    """Slice attention with one projection, a temperature per point, and Gumbel noise in training only."""

    is_random = True

    def __init__(self, channels: int, heads: int, num_slices: int, pos_dim: int) -> None:
        super().__init__(channels, heads, num_slices, Frame(pos_dim))
        width = channels // heads
        self.project = Linear(channels, channels)
        self.slices = Linear(width, num_slices)
        self.temperature_in = Linear(width, num_slices)
        self.temperature_out = Linear(num_slices, 1)
        self.temperature = Parameter(torch.empty(heads, 1, 1))
        self.tokens = TokenAttention(width)
        self.output = Linear(channels, channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        torch.nn.init.orthogonal_(self.slices.weight)
        torch.nn.init.constant_(self.temperature, 0.5)

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, None]:
        projected = affine(self.project, x)
        query = chunk.heads(projected, self.heads)
        warmth = gelu(_per_head(self.temperature_out, gelu(_per_head(self.temperature_in, query))))
        scores = _per_head(self.slices, query)
        if self.training:
            scores = scores - (1e-8 - (torch.rand_like(scores, dtype=x.dtype) + 1e-8).log()).log()
        assignment = slice_softmax(scores / (self.temperature + warmth).clamp_min(0.01))
        return assignment, slice_sums(assignment, projected, chunk), None

    def mix(self, totals: Tensor) -> Tensor:
        return self.tokens(slice_means(totals))

    def spread(self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> Tensor:
        return affine(self.output, chunk.rows(with_assignment(tokens, assignment)))


def _per_head(layer: Linear, x: Tensor) -> Tensor:
    """``layer`` on each head of ``[B, H, k, T]``."""
    return layer.weight[None] @ x + layer.bias[:, None]
