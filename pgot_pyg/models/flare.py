"""FLARE (Puri et al. 2025, arXiv 2508.12594)."""

from pgot_pyg.models.slice_transformer import SliceTransformer
from pgot_pyg.nn.routing_attention import RoutingAttention


class FLARE(SliceTransformer):
    """Low-rank attention through learned queries, in the variant that PhysicsNeMo ships."""

    @staticmethod
    def attention(channels: int, heads: int, num_slices: int, pos_dim: int) -> RoutingAttention:
        return RoutingAttention(channels, heads, num_slices, pos_dim)
