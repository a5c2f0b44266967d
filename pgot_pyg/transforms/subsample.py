"""Random subsets of a case's points."""

from dataclasses import dataclass

import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import is_surface
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.transforms.wall import see_wall


@dataclass
class Subsample(BaseTransform):
    """Keeps at most ``points`` samples, drawn uniformly without replacement from torch's global generator.

    The mesh stays whole, and ``measure`` is scaled up to stand for the samples left out. Edges are dropped, also from
    a case that is small enough already, so that all cases keep the same keys and can share a batch.
    """

    points: int

    def __post_init__(self) -> None:
        if self.points < 1:
            raise InputError(f"Cannot subsample to {self.points} points. Give a positive number.")

    def draw(self, count: int) -> torch.Tensor:
        """The rows to keep, out of ``count``."""
        return torch.randperm(count)[: self.points]

    def forward(self, data: Data) -> Data:
        case = MeshData.of(data)
        part = case.take(self.draw(case.num_nodes).sort().values)
        if "measure" in part:
            part.measure = part.measure * (case.num_nodes / part.num_nodes)
        return part


def thin(case: MeshData, points: int) -> MeshData:
    """A random subset of a meshed case, whose geometric features will be those that its points have in the whole."""
    case = MeshData.of(case)
    case.measure = point_measures(case)
    if is_surface(case):
        case.normal = see_wall(case).normal
    return Subsample(points)(case)
