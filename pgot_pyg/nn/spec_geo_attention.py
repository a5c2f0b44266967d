"""Spectrum-preserving geometric attention (PGOT, equations 4 to 8)."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import Linear, Parameter

from pgot_pyg.errors import InputError
from pgot_pyg.nn.encoding import GeometryEncoder
from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import slice_softmax, with_assignment
from pgot_pyg.nn.pointwise import affine
from pgot_pyg.nn.slice_layer import Folded, SliceLayer, slice_means, slice_sums
from pgot_pyg.nn.tiles import Chunk
from pgot_pyg.nn.tokens import TokenAttention, TokenMixer

TEMPERATURE_BOUNDS = (0.1, 5.0)


class SpecGeoAttention(SliceLayer):
    """Slice attention whose assignments see a multi-scale encoding of position.

    Args:
        channels: The width of the features.
        heads: Each has its own slices and temperature.
        num_slices: Tokens per head.
        num_scales: Scales of the geometry encoding.
        pos_dim: Columns of ``pos``.
        geometry: Inject the geometry encoding. Without it this is Transolver's attention.
        mixing: How tokens exchange information. ``attention`` is the paper's. ``linear`` is a ``TokenMixer``, with
            separate prototypes for each head.
        pos_center: Subtracted from positions, in float64.
        pos_scale: Positions are then divided by it.

    Shapes:
        ``x [N, C]``, ``pos [N, D]`` and ``batch [N]`` give ``[N, C]``.
    """

    def __init__(
        self,
        channels: int,
        heads: int = 8,
        num_slices: int = 64,
        num_scales: int = 2,
        pos_dim: int = 3,
        *,
        geometry: bool = True,
        mixing: Literal["attention", "linear"] = "attention",
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        super().__init__(channels, heads, num_slices, Frame(pos_dim, pos_center, pos_scale))
        if num_scales < 1:
            raise InputError(f"num_scales is {num_scales}. Give at least 1, or geometry=False for no encoding.")
        if mixing not in ("attention", "linear"):
            raise InputError(f"Unknown mixing {mixing!r}. Choose attention or linear.")
        width, attends = channels // heads, mixing == "attention"
        self.geometry = GeometryEncoder(channels, num_scales, pos_dim) if geometry else None
        self.query_value = Linear(channels, 2 * channels)
        self.prototypes = Parameter(torch.empty((num_slices, width) if attends else (heads, num_slices, width)))
        self.temperature = Parameter(torch.empty(heads, 1, 1))
        self.tokens = TokenAttention(width) if attends else TokenMixer(heads * num_slices)
        self.output = Linear(channels, channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        torch.nn.init.normal_(self.prototypes, std=0.15)
        torch.nn.init.constant_(self.temperature, 0.5)

    def fold(self) -> Folded:
        return {
            "prototypes": self.prototypes / self.temperature.clamp(*TEMPERATURE_BOUNDS),
            "geometry": None if self.geometry is None else self.geometry.fold(),
        }

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk, centroids: bool = False) -> tuple[Tensor, Tensor, None]:
        query, value = affine(self.query_value, x).chunk(2)
        if self.geometry is not None:
            query = query + self.geometry(folded["geometry"], chunk.pos)
        assignment = slice_softmax(folded["prototypes"] @ chunk.heads(query, self.heads))
        return assignment, slice_sums(assignment, value, chunk, centroids), None

    def mix(self, totals: Tensor) -> Tensor:
        """Tokens after their exchange. Centroids, where they were summed, follow in the last rows."""
        width = self.channels // self.heads
        tokens, centroids = slice_means(totals).split([width, totals.size(2) - width - 1], dim=2)
        return torch.cat([self.tokens(tokens), centroids], dim=2)

    def spread(self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> Tensor:
        return affine(self.output, chunk.rows(with_assignment(tokens, assignment)))
