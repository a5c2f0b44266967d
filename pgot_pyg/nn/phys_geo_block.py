"""PGOT's block (equations 2 and 3)."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor

from pgot_pyg.errors import InputError
from pgot_pyg.nn.ffn import FeedForward, GatedFFN, PlainFFN, TaylorDecompFFN, TopOneMoE, matched_width
from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import normalize, with_assignment
from pgot_pyg.nn.pointwise import affine
from pgot_pyg.nn.slice_block import SliceBlock
from pgot_pyg.nn.slice_layer import Folded
from pgot_pyg.nn.spec_geo_attention import SpecGeoAttention
from pgot_pyg.nn.tiles import Chunk


class PhysGeoBlock(SliceBlock):
    """``SpecGeoAttention`` and then ``TaylorDecompFFN``, each after a layer norm and with a residual.

    Args:
        channels: The width of the features.
        heads: Each has its own slices.
        num_slices: Tokens per head.
        num_scales: Scales of the geometry encoding.
        pos_dim: Columns of ``pos``.
        geometry: Inject the geometry encoding into the slicing.
        mixing: Tokens exchange information by ``attention``, the paper's, or by a learned ``linear`` map.
        ffn: ``plain`` and ``moe`` are the paper's ablations, with as many parameters as ``taylor``.
            ``glu`` is smaller, and gated by the features rather than by position.
        fixed_gate: The non-linear expert's share everywhere, in place of a learned gate.
        centroid: The gate measures from the mean of the slices' centroids, ``weighted`` by the point's assignments,
            or from the centroid of its strongest slice (``argmax``, the paper's, which jumps where two slices tie).
            Either is averaged over the heads.
        dropout: Between the linear expert's two matrices.
        pos_center: Subtracted from positions, in float64.
        pos_scale: Positions are then divided by it.

    Shapes:
        ``x [N, C]``, ``pos [N, D]`` and ``batch [N]`` give ``[N, C]``.
    """

    attention: SpecGeoAttention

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
        ffn: Literal["taylor", "plain", "moe", "glu"] = "taylor",
        fixed_gate: float | None = None,
        centroid: Literal["weighted", "argmax"] = "weighted",
        dropout: float = 0.0,
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        if centroid not in ("weighted", "argmax"):
            raise InputError(f"Unknown centroid {centroid!r}. Choose weighted or argmax.")
        attention = SpecGeoAttention(channels, heads, num_slices, num_scales, pos_dim, geometry=geometry, mixing=mixing)
        network: FeedForward
        if ffn == "taylor":
            network = TaylorDecompFFN(channels, pos_dim, dropout, fixed_gate)
        elif ffn not in ("plain", "moe", "glu"):
            raise InputError(f"Unknown ffn {ffn!r}. Choose taylor, plain, moe or glu.")
        elif fixed_gate is not None or dropout:
            raise InputError(f"fixed_gate and dropout belong to ffn='taylor'. Leave them out with ffn={ffn!r}.")
        elif ffn == "glu":
            network = GatedFFN(channels)
        else:
            network = (PlainFFN if ffn == "plain" else TopOneMoE)(channels, matched_width(channels, pos_dim))
        super().__init__(attention, network, Frame(pos_dim, pos_center, pos_scale))
        self.centroid = centroid

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, None]:
        return self.attention.pool(folded, normalize(x), chunk, centroids=self.ffn.gate is not None)

    def deslice(
        self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        if self.ffn.gate is None:
            return super().deslice(folded, x, chunk, assignment, tokens)
        features, offset = self._blend(chunk, assignment, tokens)
        return affine(self.attention.output, features), offset

    def _blend(self, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's blend of the tokens, and its offset from its centroid."""
        rows = [self.channels // self.heads, chunk.pos.size(0)]
        if self.centroid == "weighted":
            features, centroids = with_assignment(tokens, assignment).split(rows, dim=2)
        else:
            tokens, centroids = tokens.split(rows, dim=2)
            features = with_assignment(tokens, assignment)
            centroids = centroids.gather(3, assignment.max(2, keepdim=True).indices.expand(-1, -1, rows[1], -1))
        return chunk.rows(features), chunk.pos - chunk.rows(centroids.to(chunk.pos.dtype).mean(1, keepdim=True))

    def maps(self, folded: Folded, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> dict[str, Tensor]:
        maps = super().maps(folded, chunk, assignment, tokens)
        if isinstance(self.ffn, TaylorDecompFFN) and self.ffn.gate is not None:
            maps["gate"] = self.ffn.share(self._blend(chunk, assignment, tokens)[1])
        return maps
