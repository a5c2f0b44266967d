"""Wall distance and wall normals as inputs."""

from dataclasses import dataclass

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
        if is_surface(case):
            distance, normal = case.pos.new_zeros(case.num_nodes), _surface_normals(case)
        elif (facets := wall_facets(case)) is not None:
            distance, _, normal = nearest_wall(case.pos, case.vertices, facets)
        else:
            distance, normal = _nearest_marked(case)
        return torch.cat([distance[:, None], normal.to(distance)], dim=1)


def _surface_normals(case: MeshData) -> Tensor:
    facets = orient_facets(case.vertices, case.cells)
    if "owner" in case:
        areas = area_vectors(case.vertices, facets)
        return unit(areas.new_zeros(case.pos.shape).index_add(0, case.owner, areas))
    return nearest_wall(case.pos, case.nodes, facets)[2] if "nodes" in case else vertex_normals(case.pos, facets)


def _nearest_marked(case: MeshData) -> tuple[Tensor, Tensor]:
    """For a wall known only as points. If they have no normals, the direction towards them stands in."""
    marked = case.regions.get("surface", case.normal.any(dim=1) if "normal" in case else None)
    if marked is None or not marked.any():
        return case.pos.new_zeros(case.num_nodes), torch.zeros_like(case.pos)
    nearest = torch.arange(case.num_nodes, device=case.pos.device)
    found = KDTree(as_array(case.pos[marked])).query(as_array(case.pos[~marked]))[1]
    nearest[~marked] = nearest[marked][found]
    offset = case.pos[nearest] - case.pos
    return torch.linalg.vector_norm(offset, dim=1), unit(case.normal[nearest] if "normal" in case else offset)
