"""The physics-geometry operator transformer (arXiv 2512.23192)."""

from typing import Any, Literal

from pgot_pyg.models.slice_model import SliceModel
from pgot_pyg.nn.phys_geo_block import PhysGeoBlock
from pgot_pyg.spec import Problem


class PGOT(SliceModel):
    """A lifting MLP on inputs and the reference point encoding, ``PhysGeoBlock`` layers, and a linear head.

    The defaults are the paper's size for its standard benchmarks. ``PhysGeoBlock`` describes the blocks' options,
    which include the paper's ablations, and ``SliceModel`` the rest, such as ``pos_center`` and ``pos_scale``.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int = 3,
        hidden_channels: int = 128,
        num_layers: int = 8,
        heads: int = 8,
        num_slices: int = 64,
        num_scales: int = 2,
        *,
        geometry: bool = True,
        mixing: Literal["attention", "linear"] = "attention",
        ffn: Literal["taylor", "plain", "moe", "glu"] = "taylor",
        fixed_gate: float | None = None,
        centroid: Literal["weighted", "argmax"] = "weighted",
        dropout: float = 0.0,
        reference: bool = True,
        **options: Any,
    ) -> None:
        block = {
            "heads": heads,
            "num_slices": num_slices,
            "num_scales": num_scales,
            "geometry": geometry,
            "mixing": mixing,
            "ffn": ffn,
            "fixed_gate": fixed_gate,
            "centroid": centroid,
            "dropout": dropout,
        }
        sizes = in_channels, out_channels, pos_dim, hidden_channels, num_layers
        super().__init__(PhysGeoBlock, block, *sizes, reference=reference, **options)

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        """Departs from the paper wherever that gave less error in the same time."""
        return super().tuned_options(problem) | {
            "mixing": "linear",
            "ffn": "glu",
            "geometry": False,
            "reference": False,
        }
