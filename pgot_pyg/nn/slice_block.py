"""A slice attention and a feed-forward network, joined as a transformer block."""

from torch import Tensor

from pgot_pyg.nn.ffn import FeedForward
from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import normalize
from pgot_pyg.nn.slice_layer import Folded, SliceLayer
from pgot_pyg.nn.tiles import Chunk


class SliceBlock(SliceLayer):
    """``attention`` and then ``ffn``, each after a layer norm and with a residual."""

    def __init__(self, attention: SliceLayer, ffn: FeedForward, frame: Frame | None = None) -> None:
        super().__init__(attention.channels, attention.heads, attention.num_slices, frame or attention.frame)
        self.attention = attention
        self.ffn = ffn
        self.is_random = attention.is_random

    def fold(self) -> Folded:
        return self.attention.fold() | {"ffn": self.ffn.fold()}

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, Tensor | None]:
        return self.attention.pool(folded, normalize(x), chunk)

    def mix(self, totals: Tensor) -> Tensor:
        return self.attention.mix(totals)

    def spread(self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> Tensor:
        update, offset = self.deslice(folded, x, chunk, assignment, tokens)
        x = x + update.to(x.dtype)  # adding mixed precisions directly is several times slower
        return x + self.ffn.columns(folded["ffn"], normalize(x), offset).to(x.dtype)

    def deslice(
        self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """The attention's output, and the offsets that a gated ``ffn`` takes."""
        return self.attention.spread(folded, x, chunk, assignment, tokens), None
