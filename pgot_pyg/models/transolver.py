"""Transolver (Wu et al. 2024, arXiv 2402.02366)."""

from pgot_pyg.models.slice_transformer import SliceTransformer
from pgot_pyg.nn.spec_geo_attention import SpecGeoAttention


class Transolver(SliceTransformer):
    """Physics attention with linear projections, which is PGOT's attention without its geometry encoding."""

    @staticmethod
    def attention(channels: int, heads: int, num_slices: int, pos_dim: int) -> SpecGeoAttention:
        return SpecGeoAttention(channels, heads, num_slices, pos_dim=pos_dim, geometry=False)
