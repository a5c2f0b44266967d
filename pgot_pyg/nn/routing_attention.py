"""FLARE's attention (Puri et al. 2025, arXiv 2508.12594)."""

import torch
from torch import Tensor
from torch.nn import Linear, Parameter

from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import slice_softmax, with_assignment
from pgot_pyg.nn.pointwise import affine, compose
from pgot_pyg.nn.slice_layer import Folded, SliceLayer, slice_means, slice_sums
from pgot_pyg.nn.tiles import Chunk


class RoutingAttention(SliceLayer):
    """Learned queries pool with a softmax over points, and hand back with a softmax over queries.

    Both use the same scores, and the tokens do not attend to each other. Keys and values come from one projection,
    through small maps that the heads share.
    """

    def __init__(self, channels: int, heads: int, num_slices: int, pos_dim: int) -> None:
        super().__init__(channels, heads, num_slices, Frame(pos_dim))
        width = channels // heads
        self.project = Linear(channels, channels)
        self.key = Linear(width, width)
        self.value = Linear(width, width)
        self.queries = Parameter(torch.empty(heads, num_slices, width))
        self.output = Linear(channels, channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        torch.nn.init.normal_(self.queries)

    def fold(self) -> Folded:
        per_head = torch.block_diag(*[self.key.weight] * self.heads), self.key.bias.repeat(self.heads)
        weight, bias = compose(per_head, (self.project.weight, self.project.bias))
        return {"key_value": (torch.cat([weight, self.project.weight]), torch.cat([bias, self.project.bias]))}

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, Tensor]:
        key, projected = affine(folded["key_value"], x).chunk(2)
        scores = self.queries @ chunk.heads(key, self.heads)
        peak = scores.detach().amax(3, keepdim=True)
        sums = slice_sums((scores - peak).exp(), projected, chunk)
        return slice_softmax(scores), sums, peak.mT.to(x.dtype)

    def mix(self, totals: Tensor) -> Tensor:
        """The value map is affine, so it commutes with the pooling and is applied to the tokens alone."""
        return self.value(slice_means(totals, floor=1e-30).mT).mT

    def spread(self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> Tensor:
        return affine(self.output, chunk.rows(with_assignment(tokens, assignment)))
