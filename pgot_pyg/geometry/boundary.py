"""Walls: finding them, winding them, and their normals.

A facet is a segment in 2D and a triangle in 3D. A segment's normal points to the right of its direction, and a
triangle's follows the right-hand rule. Vertices at the same position count as one, so that seams between mesh blocks
are no walls and a soup of triangles is a surface.
"""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import all_faces, as_array, label_rows, parity, sheets

_FLAT = 1e-12
_CANCELLED = 1e-5


def area_vectors(vertices: Tensor, facets: Tensor) -> Tensor:
    """Each facet's normal times its length or area, ``[W, D]``."""
    edges = vertices[facets[:, 1:]] - vertices[facets[:, :1]]
    if facets.size(1) == 2:
        return torch.stack([edges[:, 0, 1], -edges[:, 0, 0]], dim=1)
    return torch.linalg.cross(edges[:, 0], edges[:, 1]) / 2


def vertex_normals(vertices: Tensor, facets: Tensor) -> Tensor:
    """Unit normals ``[V, D]``, zero at vertices that lie on no facet, or on both sides of a wall without thickness.

    Triangles count by their angle at the vertex, so the result does not depend on how a flat face is divided.
    """
    areas = area_vectors(vertices, facets)
    shares = unit(areas)[:, None].expand(-1, facets.size(1), -1)
    if facets.size(1) == 3:
        corners = vertices[facets]
        ahead, behind = corners.roll(-1, 1) - corners, corners.roll(1, 1) - corners
        sine, cosine = 2 * torch.linalg.vector_norm(areas, dim=1, keepdim=True), (ahead * behind).sum(2)
        proper = sine > 8 * torch.finfo(sine.dtype).eps * cosine.abs().amax(1, keepdim=True)
        shares = shares * torch.atan2(sine * proper, torch.where(proper, cosine, 1.0))[..., None]
    place = torch.as_tensor(label_rows(as_array(vertices)), device=facets.device)
    sums = torch.zeros_like(vertices).index_add(0, place[facets].flatten(), shares.flatten(0, 1))
    return unit(sums * (sums.abs().amax(1, keepdim=True) > _CANCELLED))[place]


def is_surface(case: MeshData) -> bool:
    """Whether the cells are themselves facets: a curve in 2D, or a surface in 3D."""
    return "cells" in case and len(case.cells) > 0 and case.cells.size(1) == case.pos.size(1) in (2, 3)


def wall_facets(case: MeshData) -> Tensor | None:
    """The wall, wound consistently: ``facets``, else the boundary of ``cells``, else a surface mesh's own cells.

    Rows keep their order. Normals point out of the meshed domain for a volume mesh, and out of the enclosed body for
    a surface mesh. A bare cloud has no wall.
    """
    vertices, dim = case.vertices, case.pos.size(1)
    if dim not in (2, 3):
        return None
    filled = "cells" in case and len(case.cells) > 0 and case.cells.size(1) == dim + 1
    if "facets" not in case or len(case.facets) == 0:
        if filled:
            boundary = boundary_facets(vertices, case.cells)
            return boundary if len(boundary) else None
        return orient_facets(vertices, case.cells) if is_surface(case) else None
    if is_surface(case):
        return orient_facets(vertices, case.facets)

    points, facets = as_array(vertices), as_array(case.facets)
    place = label_rows(points)
    on_wall = np.isin(place, place[facets])
    if filled:
        cells = as_array(case.cells)
        votes = _votes_of_cells(points, place, facets, cells[on_wall[cells].sum(1) >= dim])
        if votes.all():
            return _flip(case.facets, votes < 0)
        inner = points[cells].mean(1)
    else:
        votes = np.zeros(len(facets))
        samples = as_array(case.pos)
        inner = samples if "nodes" in case else samples[~on_wall]
        if "surface" in case.regions:
            inner = samples[~as_array(case.regions["surface"])]
    return _orient(points, case.facets, [votes, _votes_of_points(points, facets, inner)])


def boundary_facets(vertices: Tensor, cells: Tensor) -> Tensor:
    """The faces that belong to only one of the triangles (2D) or tetrahedra (3D), with normals out of the mesh."""
    points, simplices = as_array(vertices), as_array(cells)
    place = label_rows(points)
    simplices = simplices[parity(place[simplices]) != 0]
    faces = all_faces(simplices)
    face = label_rows(np.sort(place[faces], axis=1))
    alone = np.flatnonzero(np.bincount(face)[face] == 1)
    votes = _handedness(points[simplices[alone // cells.size(1)]])
    facets = torch.as_tensor(faces[alone], device=cells.device)
    return _flip(facets, votes < 0) if votes.all() else _orient(points, facets, [votes])


def orient_facets(vertices: Tensor, facets: Tensor) -> Tensor:
    """The same rows, wound so that normals point out of the body that they enclose.

    A closed surface inside another bounds a cavity of that body. An open surface encloses nothing, and takes the
    winding that most of its area has.
    """
    return _orient(as_array(vertices), facets, [])


def _flip(facets: Tensor, where: np.ndarray) -> Tensor:
    return torch.where(torch.as_tensor(where, device=facets.device)[:, None], facets.flip(1), facets)


def _areas(points: np.ndarray, facets: np.ndarray) -> np.ndarray:
    return area_vectors(torch.from_numpy(points), torch.from_numpy(facets)).numpy()


def _handedness(corners: np.ndarray) -> np.ndarray:
    """The sign of each simplex's volume, and 0 where rounding would decide it."""
    edges = corners[:, 1:] - corners[:, :1]
    volume = np.linalg.det(edges)
    return np.sign(volume) * (np.abs(volume) > _FLAT * np.linalg.norm(edges, axis=2).prod(1))


def _votes_of_cells(points: np.ndarray, place: np.ndarray, facets: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Positive where a facet's normal leaves the cell that it is a face of, and 0 where no one cell decides."""
    rows = place[np.concatenate([facets, all_faces(cells)])]
    face, winding, count = label_rows(np.sort(rows, axis=1)), parity(rows), len(facets)
    outward = winding[count:] * np.repeat(_handedness(points[cells]), cells.shape[1])
    return winding[:count] * np.bincount(face[count:], outward, minlength=len(rows))[face[:count]]


def _votes_of_points(points: np.ndarray, facets: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Positive where a facet's normal points away from the nearest of the ``inner`` points."""
    if len(inner) == 0:
        return np.zeros(len(facets))
    centres, areas = points[facets].mean(1), _areas(points, facets)
    heights = ((centres - inner[KDTree(inner).query(centres)[1]]) * areas).sum(1)
    sizes = np.linalg.norm(areas, axis=1) * np.linalg.norm(points[facets[:, 0]] - centres, axis=1)
    return np.sign(heights) * (np.abs(heights) > 1e-4 * sizes)


def _orient(points: np.ndarray, facets: Tensor, ballots: list[np.ndarray]) -> Tensor:
    """Winds each sheet by the first of these that decides: the ballots, what it encloses, its stored winding."""
    rows = as_array(facets)
    if len(rows) == 0:
        return facets
    sheet, sign, closed = sheets(label_rows(points)[rows])
    areas = _areas(points, rows) * sign[:, None]
    weights = np.linalg.norm(areas, axis=1) * sign
    side = np.zeros(len(closed))
    for votes in ballots:
        side = np.where(side == 0, np.bincount(sheet, votes * weights), side)
    if not side.all():
        corners = points[rows] - points[rows[0, 0]]
        volume = np.bincount(sheet, (corners[:, 0] * areas).sum(1)) * closed
        depth = _depth(np.where(sign[:, None, None] < 0, corners[:, ::-1], corners), sheet, closed)
        side = np.where(side == 0, volume * (-1.0) ** depth, side)
        side = np.where(side == 0, np.bincount(sheet, weights), side)
    return _flip(facets, sign * side[sheet] < 0)


def _depth(corners: np.ndarray, sheet: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """How many closed sheets each closed sheet lies within. Bodies that only overlap do not count."""
    depth = np.zeros(len(closed), dtype=np.int64)
    bodies = np.flatnonzero(closed)
    if len(bodies) < 2:
        return depth
    members = np.split(corners[np.argsort(sheet)], np.cumsum(np.bincount(sheet))[:-1])
    clouds = [members[body].reshape(-1, corners.shape[2]) for body in bodies]
    tips = np.array([cloud[np.concatenate([cloud.argmin(0), cloud.argmax(0)])] for cloud in clouds])
    low, high = tips.min(1), tips.max(1)
    centres = (low + high) / 2
    for host, near in enumerate(KDTree(centres).query_ball_point(centres, (high - low).max(1) / 2, p=np.inf)):
        for guest in np.array(near)[((low[near] > low[host]) & (high[near] < high[host])).all(1)]:
            depth[bodies[guest]] += all(_surrounds(members[bodies[host]] - tip) for tip in tips[guest])
    return depth


def _surrounds(corners: np.ndarray) -> bool:
    """Whether a closed, consistently wound sheet holds the origin, by the angle or solid angle that it covers."""
    rays = corners / np.linalg.norm(corners, axis=2, keepdims=True).clip(min=1e-300)
    cosines = (rays * np.roll(rays, 1, axis=1)).sum(2)
    along = cosines[:, 0] if corners.shape[1] == 2 else 1 + cosines.sum(1)
    return bool(abs(np.arctan2(np.linalg.det(rays), along).sum()) > 1.5 * np.pi)
