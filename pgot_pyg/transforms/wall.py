"""Wall distance and wall normals as inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import area_vectors, is_surface, orient_facets, vertex_normals, wall_facets
from pgot_pyg.geometry.distance import nearest_wall
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import as_array
from pgot_pyg.transforms.feature import Feature


@dataclass
class WallFeatures(Feature):
    """Appends ``D + 1`` columns to ``x``: the distance to the wall, and the wall's normal where it is nearest.

    Normals point out of a volume mesh, and out of the body that a surface mesh encloses. Without facets, the wall is
    the points of ``region:surface``, or else those with a ``normal``. A bare cloud gets zeros.
    """

    def columns(self, case: MeshData) -> Tensor:
        wall = see_wall(case)
        return torch.cat([wall.distance[:, None], wall.normal.to(wall.distance)], dim=1)


class WallView(NamedTuple):
    """The wall as each point sees it. All of a surface mesh is wall; ``facets`` is None where there are none."""

    distance: Tensor
    closest: Tensor
    normal: Tensor
    facets: Tensor | None


def see_wall(case: MeshData) -> WallView:
    if is_surface(case):
        surface = orient_facets(case.vertices, case.cells)
        return WallView(case.pos.new_zeros(case.num_nodes), case.pos, _surface_normals(case, surface), surface)
    if (facets := wall_facets(case)) is not None:
        return WallView(*nearest_wall(case.pos, case.vertices, facets), facets)
    return WallView(*_nearest_marked(case), None)


def _surface_normals(case: MeshData, facets: Tensor) -> Tensor:
    if "owner" in case:
        areas = area_vectors(case.vertices, facets)
        return unit(areas.new_zeros(case.pos.shape).index_add(0, case.owner, areas))
    if "nodes" not in case:
        return vertex_normals(case.pos, facets)
    return case.normal if "normal" in case else nearest_wall(case.pos, case.nodes, facets)[2]


def _nearest_marked(case: MeshData) -> tuple[Tensor, Tensor, Tensor]:
    """For a wall known only as points. If they have no normals, the direction towards them stands in."""
    marked = case.regions.get("surface", case.normal.any(dim=1) if "normal" in case else None)
    if marked is None or not marked.any():
        return case.pos.new_zeros(case.num_nodes), case.pos, torch.zeros_like(case.pos)
    nearest = torch.arange(case.num_nodes, device=case.pos.device)
    found = KDTree(as_array(case.pos[marked])).query(as_array(case.pos[~marked]))[1]
    nearest[~marked] = nearest[marked][found]
    offset = case.pos[nearest] - case.pos
    normal = unit(case.normal[nearest] if "normal" in case else offset)
    return torch.linalg.vector_norm(offset, dim=1), case.pos[nearest], normal
