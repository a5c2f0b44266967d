"""Transolver++ (Luo et al. 2025, arXiv 2502.02414)."""

from pgot_pyg.models.slice_transformer import SliceTransformer
from pgot_pyg.nn.eidetic_attention import EideticAttention


class TransolverPlus(SliceTransformer):
    """Transolver with sharper, noisy slices. Unlike the reference code, it adds no noise at prediction."""

    @staticmethod
    def attention(channels: int, heads: int, num_slices: int, pos_dim: int) -> EideticAttention:
        return EideticAttention(channels, heads, num_slices, pos_dim)
