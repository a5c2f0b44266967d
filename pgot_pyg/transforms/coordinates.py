"""Positions as ordinary inputs."""

from dataclasses import dataclass

from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.transforms.feature import Feature


@dataclass
class Coordinates(Feature):
    """Appends the positions to ``x``, where a recipe can standardise them axis by axis."""

    def columns(self, case: MeshData) -> Tensor:
        return case.pos
