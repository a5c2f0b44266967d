"""The exact distance from points to a wall of segments or triangles."""

import numpy as np
import torch
from torch import Tensor

from pgot_pyg.geometry.boundary import vertex_normals
from pgot_pyg.geometry.facet_tree import candidate_pairs
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import as_array

_CHUNK = 1 << 16
# Facets at equal distance are ranked along this direction, so that their numbering never decides.
_TIE_BREAK = 1e-9 * np.array([0.7548776662, 0.5698402910, 0.3247179572])


def nearest_wall(points: Tensor, vertices: Tensor, facets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where the wall is nearest to each point. Differentiable in ``points`` and ``vertices``, also on the wall.

    Args:
        points: ``[N, D]``.
        vertices: ``[V, D]``.
        facets: ``[W, D]``, at least one, wound consistently.

    Returns:
        The distance ``[N]``, the closest point ``[N, D]``, and the unit normal there ``[N, D]``, which is interpolated
        between vertex normals. On a wall with two sides these cancel, and the direction towards it stands in.
    """
    vertices = vertices.to(points)
    nearest = torch.as_tensor(_nearest_facets(as_array(points), as_array(vertices[facets])), device=facets.device)
    normals = vertex_normals(vertices, facets)
    parts = []
    for chunk, rows in zip(points.split(_CHUNK), facets[nearest].split(_CHUNK), strict=True):
        weights, offset = _project(vertices[rows] - chunk[:, None])
        normal = _blend(weights, normals[rows])
        parts.append((offset, unit(torch.where(normal.any(1, keepdim=True), normal, offset))))
    offset, normal = map(torch.cat, zip(*parts, strict=True))
    return torch.linalg.vector_norm(offset, dim=1), points + offset, normal


def _nearest_facets(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    along = (corners.mean(1) - corners.min((0, 1))) / (np.ptp(corners, axis=0).max() or 1.0)
    handicap = 1 + along @ _TIE_BREAK[: points.shape[1]]
    best, nearest = np.full(len(points), np.inf), np.zeros(len(points), dtype=np.int64)
    for point, facet in candidate_pairs(points, corners):
        offset = _project(torch.from_numpy(corners.take(facet, axis=0) - points.take(point, axis=0)[:, None]))[1]
        score = _dot(offset, offset).numpy() * handicap[facet]
        np.minimum.at(best, point, score)
        wins = score == best[point]
        nearest[point[wins]] = facet[wins]
    return nearest


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """Row-wise dot products. Adding columns is much faster than reducing an axis of length 2 or 3."""
    first, *others = (left * right).unbind(-1)
    return sum(others, first)


def _blend(weights: Tensor, values: Tensor) -> Tensor:
    first, *others = (weights[..., None] * values).unbind(1)
    return sum(others, first)


def _along(start: Tensor, end: Tensor) -> Tensor:
    """How far along a segment, from 0 to 1, the origin is nearest."""
    edge = end - start
    squared = _dot(edge, edge)
    return (-_dot(start, edge) / torch.where(squared > 0, squared, 1.0)).clamp(0, 1)


def _project(corners: Tensor) -> tuple[Tensor, Tensor]:
    """The barycentric weights and the position of the point nearest to the origin on each facet ``[P, D, D]``."""
    if corners.size(1) == 2:
        share = _along(corners[:, 0], corners[:, 1])
        weights = torch.stack([1 - share, share], dim=1)
        return weights, _blend(weights, corners)

    ends = corners.roll(-1, 1)
    share = _along(corners, ends)
    feet = torch.lerp(corners, ends, share[..., None])
    edge = torch.nn.functional.one_hot(_dot(feet, feet).argmin(1), 3)
    on_edge = edge * (1 - share) + (edge * share).roll(1, 1)

    sides = ends - corners
    normal = unit(torch.linalg.cross(sides[:, 0], sides[:, 1]))
    areas = _dot(torch.linalg.cross(corners, sides), normal[:, None]).roll(-1, 1)
    total = areas.sum(1, keepdim=True)
    proper = total > 8 * torch.finfo(total.dtype).eps * _dot(sides, sides).sum(1, keepdim=True)
    inside = (areas > 0).all(1, keepdim=True) & proper
    weights = torch.where(inside, areas / torch.where(inside, total, 1.0), on_edge)
    return weights, _blend(weights, corners)
