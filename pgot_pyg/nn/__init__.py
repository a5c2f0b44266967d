"""Layers: tensors in, tensors out."""

from pgot_pyg.nn.encoding import ReferenceEncoding
from pgot_pyg.nn.ffn import TaylorDecompFFN
from pgot_pyg.nn.memory import GeometryMemory
from pgot_pyg.nn.phys_geo_block import PhysGeoBlock
from pgot_pyg.nn.spec_geo_attention import SpecGeoAttention

__all__ = ["GeometryMemory", "PhysGeoBlock", "ReferenceEncoding", "SpecGeoAttention", "TaylorDecompFFN"]
