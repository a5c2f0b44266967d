"""Slice models whose blocks differ only in their attention."""

from typing import Any

from pgot_pyg.models.slice_model import SliceModel
from pgot_pyg.nn.ffn import PlainFFN
from pgot_pyg.nn.slice_block import SliceBlock
from pgot_pyg.nn.slice_layer import SliceLayer


class SliceTransformer(SliceModel):
    """Blocks of the subclass's ``attention`` and a plain FFN, ``ffn_ratio`` times as wide as the features."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 3,
        hidden_channels: int = 128,
        num_layers: int = 8,
        heads: int = 8,
        num_slices: int = 64,
        ffn_ratio: int = 2,
        **options: Any,
    ) -> None:
        block = {"heads": heads, "num_slices": num_slices, "ffn_ratio": ffn_ratio}
        super().__init__(self._block, block, in_channels, out_channels, pos_dim, hidden_channels, num_layers, **options)

    @staticmethod
    def attention(channels: int, heads: int, num_slices: int, pos_dim: int) -> SliceLayer:
        raise NotImplementedError

    @classmethod
    def _block(cls, channels: int, heads: int, num_slices: int, pos_dim: int, ffn_ratio: int) -> SliceBlock:
        return SliceBlock(cls.attention(channels, heads, num_slices, pos_dim), PlainFFN(channels, ffn_ratio * channels))
