"""How sharply a wall bends: the largest rate, over all directions along it, at which its normal turns."""

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import vertex_normals, wall_facets
from pgot_pyg.geometry.measures import simplex_measures, unit
from pgot_pyg.geometry.neighbors import nearest_points


def facet_curvature(vertices: Tensor, facets: Tensor) -> Tensor:
    """The largest principal curvature ``[W]``, unsigned: ``1 / r`` on a circle, a cylinder or a sphere.

    The facets must be wound consistently. Next to a sharp edge, the value is about one over the facet's size.
    """
    corners, normals = vertices[facets], vertex_normals(vertices, facets)[facets]
    return _turning_rate(corners[:, 1:] - corners[:, :1], normals[:, 1:] - normals[:, :1])


def cloud_curvature(points: Tensor, normals: Tensor, k: int = 12) -> Tensor:
    """The same ``[N]`` for wall points with normals, fitted to those of the nearest ``k`` that face the same way."""
    near, normals = nearest_points(points, points, k + 1)[0], unit(normals)
    own = normals[:, None]
    steps = points[near] - points[:, None]
    steps = steps - (steps * own).sum(2, keepdim=True) * own
    same_side = (normals[near] * own).sum(2, keepdim=True) > 0
    return _turning_rate(steps * same_side, normals[near] - own)


def wall_curvature(case: MeshData) -> tuple[Tensor, Tensor]:
    """Points ``[W, D]`` on the wall and the curvature ``[W]`` there. Empty for a cloud without normals."""
    if (facets := wall_facets(case)) is not None:
        proper = simplex_measures(case.vertices, facets) > 0
        return case.vertices[facets[proper]].mean(dim=1), facet_curvature(case.vertices, facets)[proper]
    normals = case.get("normal", torch.zeros_like(case.pos)).to(case.pos)
    on_wall = normals.any(dim=1)
    return case.pos[on_wall], cloud_curvature(case.pos[on_wall], normals[on_wall])


def _turning_rate(steps: Tensor, turns: Tensor) -> Tensor:
    """The spectral norm of the linear map that best takes ``steps`` ``[M, k, D]`` along the wall to ``turns``."""
    if not len(steps):
        return steps.new_zeros(0)
    return torch.linalg.matrix_norm(torch.linalg.pinv(steps, rtol=1e-5) @ turns, ord=2)
