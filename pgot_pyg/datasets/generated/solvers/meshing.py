"""Graded triangle meshes of regions with curved outlines, by Delaunay refinement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from matplotlib.path import Path
from scipy.integrate import cumulative_trapezoid
from scipy.sparse import csc_array
from scipy.spatial import Delaunay, KDTree
from skfem import ElementTriP2, ElementTriP3, MeshTri1

from pgot_pyg.datasets.generated.solvers.curves import UNIT_SQUARE, Curve
from pgot_pyg.datasets.generated.solvers.solution import assemble, gauss, lagrange
from pgot_pyg.errors import InputError

_SAMPLES = 256


@dataclass(frozen=True)
class Triangulation:
    """A mesh that remembers the curves that its boundary lies on.

    Args:
        points: ``[V, 2]``.
        triangles: ``[E, 3]``, each row ascending.
        curves: The pieces of the outline.
        segments: ``[W, 2]`` boundary edges, each row ascending.
        curve: ``[W]`` the piece that each lies on.
        spans: ``[W, 2]`` that piece's parameters at its two ends.
    """

    points: np.ndarray
    triangles: np.ndarray
    curves: list[Curve]
    segments: np.ndarray
    curve: np.ndarray
    spans: np.ndarray

    def curved(self, order: int) -> MeshTri1:
        """A scikit-fem mesh of degree 2 or 3 that follows the curves. Piece i is its boundary ``str(i)``."""
        flat, facets = self._flat
        corners, shares = self.points[flat.facets.T], np.arange(1, order) / order
        on_edges = corners[:, :1] + shares[:, None] * (corners[:, 1:] - corners[:, :1])
        on_edges[facets] = self._on_curves(shares)
        nodes = [self.points, on_edges.reshape(-1, 2)]
        if order == 3:
            nodes.append(on_edges[flat.t2f].sum((0, 2)) / 4 - self.points[self.triangles].sum(1) / 6)
        boundaries = {str(piece): facets[self.curve == piece] for piece in range(len(self.curves))}
        element = {2: ElementTriP2, 3: ElementTriP3}[order]
        return replace(flat, doflocs=np.concatenate(nodes).T.copy(), elem=element, affine=False, _boundaries=boundaries)

    def boundary_mass(self, piece: int) -> csc_array:
        """The mass matrix of cubic elements along one piece. scikit-fem has no facet basis on meshes of degree 3."""
        flat, facets = self._flat
        chosen, (shares, weights) = self.curve == piece, gauss(5)
        values, slopes = lagrange(3, shares)
        speed = np.linalg.norm(slopes @ self._on_curves(np.linspace(0, 1, 4))[chosen], axis=2)
        inner = len(self.points) + 2 * facets[chosen]
        nodes = np.column_stack([self.segments[chosen, 0], inner, inner + 1, self.segments[chosen, 1]])
        size = len(self.points) + 2 * flat.nfacets + len(self.triangles)
        return assemble(np.einsum("qi,qj,eq->eij", values, values, speed * weights), nodes, size)

    def refined(self, times: int) -> "Triangulation":
        """Each triangle cut into four, ``times`` over. The present points keep their numbers."""
        if times == 0:
            return self
        flat, facets = self._flat
        fine, middles = flat.refined(), len(self.points) + facets
        points = fine.p.T.copy()
        points[middles] = self._on_curves(np.array([0.5]))[:, 0]
        segments = np.column_stack([self.segments.T.ravel(), np.tile(middles, 2)])
        spans = np.column_stack([self.spans.T.ravel(), np.tile(self.spans.mean(1), 2)])
        return Triangulation(points, fine.t.T, self.curves, segments, np.tile(self.curve, 2), spans).refined(times - 1)

    @cached_property
    def _flat(self) -> tuple[MeshTri1, np.ndarray]:
        """The straight-sided mesh, and its facet numbers of the segments."""
        flat = MeshTri1(self.points.T.copy(), self.triangles.T.copy())
        outer, digits = flat.boundary_facets(), np.array([len(self.points), 1])
        found, wanted = digits @ flat.facets[:, outer], self.segments @ digits
        if not np.array_equal(np.sort(found), np.sort(wanted)):
            raise InputError("The mesh does not follow this outline. Move its parts apart, or raise the resolution.")
        return flat, outer[found.argsort()][wanted.argsort().argsort()]

    def _on_curves(self, shares: np.ndarray) -> np.ndarray:
        along = self.spans[:, :1] + shares * np.diff(self.spans)
        points = np.empty((*along.shape, 2))
        for piece, curve in enumerate(self.curves):
            points[self.curve == piece] = curve(along[self.curve == piece])
        return points


def triangulate(
    loops: Sequence[Sequence[Curve]],
    spacings: Sequence[float],
    coarsest: float,
    growth: float,
    turn: float,
    resolution: float,
    seed: int,
) -> Triangulation:
    """Meshes the inside of the first loop, less the others.

    Args:
        loops: Closed chains of curves.
        spacings: The longest edge on each loop.
        coarsest: The edge length far from all loops.
        growth: How much longer edges get per unit of distance.
        turn: The largest angle, in radians, through which a curve turns along one edge.
        resolution: Divides all of these.
        seed: Decides the connectivity.
    """
    if not 0 < resolution < np.inf:
        raise InputError(f"Cannot mesh at a resolution of {resolution}. Give a positive number, such as 1.")
    coarsest, growth, turn = coarsest / resolution, growth / resolution, turn / resolution
    curves = [curve for loop in loops for curve in loop]
    limits = [spacing / resolution for loop, spacing in zip(loops, spacings, strict=True) for _ in loop]
    knots = [_divide(curve, limit, growth, turn) for curve, limit in zip(curves, limits, strict=True)]
    piece = np.repeat(np.arange(len(curves)), [len(along) - 1 for along in knots])
    spans = np.concatenate([np.column_stack([along[:-1], along[1:]]) for along in knots])
    wall = np.concatenate([curve(along[:-1]) for curve, along in zip(curves, knots, strict=True)])
    loop_of = np.repeat(np.arange(len(loops)), list(map(len, loops)))[piece]
    rings = [np.flatnonzero(loop_of == loop) for loop in range(len(loops))]
    segments = np.concatenate([np.column_stack([ring, np.roll(ring, -1)]) for ring in rings])

    region = _Region(wall, rings, segments, coarsest, growth)
    points, triangles = region.fill(np.random.default_rng(seed))
    spans = np.take_along_axis(spans, segments.argsort(1), axis=1)
    return Triangulation(points, np.sort(triangles), curves, np.sort(segments), piece, spans)


def _divide(curve: Curve, longest: float, growth: float, turn: float) -> np.ndarray:
    """The parameters of nodes along a curve, closer where it bends."""
    along = np.linspace(0, 1, _SAMPLES)
    velocity = np.gradient(curve(along) @ (1, 1j), along, edge_order=2)
    length = cumulative_trapezoid(np.abs(velocity), along, initial=0)
    curvature = np.abs(np.gradient(np.unwrap(np.angle(velocity)), length))
    size = turn / np.maximum(curvature, turn / longest)
    size = (size + growth * np.abs(length[:, None] - length)).min(1)
    edges = cumulative_trapezoid(1 / size, length, initial=0)
    return np.interp(np.linspace(0, edges[-1], int(np.ceil(edges[-1] - 1e-6)) + 1), edges, along)


class _Region:
    """The polygons to fill, and the edge length wanted at each place."""

    def __init__(
        self, wall: np.ndarray, rings: list[np.ndarray], segments: np.ndarray, coarsest: float, growth: float
    ) -> None:
        self.wall, self.coarsest, self.growth = wall, coarsest, growth
        self.paths = [Path(wall[ring]) for ring in rings]
        outer, *holes = self.paths
        if not all(outer.contains_points(hole.vertices).all() for hole in holes) or any(
            first.intersects_path(second) for first, second in combinations(holes, 2)
        ):
            raise InputError("The holes of this shape cross its edge or each other. Move them, or make them smaller.")
        self.middles = KDTree(wall[segments].mean(1))
        self.lengths = np.linalg.norm(wall[segments[:, 1]] - wall[segments[:, 0]], axis=1)
        # Far corners keep straight sides off the convex hull, where rounding would make slivers of them.
        self.frame = wall.min(0) + np.ptp(wall, axis=0).max() * (3 * UNIT_SQUARE - 1)

    def fill(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        points = self.wall
        while True:
            triangles = self._connect(points)
            added = self._gaps(points[triangles], rng)
            if len(added) == 0:
                break
            points = np.concatenate([points, added])
        neighbours = np.roll(triangles, 1, axis=1).ravel()
        counts = np.bincount(neighbours, minlength=len(points)).clip(min=1)[:, None]
        for _ in range(3):
            sums = np.column_stack([np.bincount(neighbours, axis[triangles].ravel(), len(points)) for axis in points.T])
            points = np.where(self._size(sums / counts)[:, None] > 0, sums / counts, points)
            points[: len(self.wall)] = self.wall
        return points, self._connect(points)

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return np.sum([path.contains_points(points) for path in self.paths], axis=0) == 1

    def _size(self, points: np.ndarray) -> np.ndarray:
        """The edge length wanted, or 0 outside and wherever a point could cut a boundary edge out of the mesh."""
        distance, nearest = self.middles.query(points, k=4)
        size = (self.lengths[nearest] + self.growth * distance).min(1).clip(max=self.coarsest)
        return size * ((distance > 0.55 * self.lengths[nearest]).all(1) & self._inside(points))

    def _connect(self, points: np.ndarray) -> np.ndarray:
        triangles = Delaunay(np.concatenate([points, self.frame])).simplices
        triangles = triangles[(triangles < len(points)).all(1)]
        keep = (triangles >= len(self.wall)).any(1)
        keep[~keep] = self._inside(points[triangles[~keep]].mean(1))
        return triangles[keep]

    def _gaps(self, corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New points in the triangles that are too large: their circumcentres, where these keep apart."""
        first, second, third = (corners @ (1, 1j)).T
        left, right = second - first, third - first
        offset = (abs(left) ** 2 * right - abs(right) ** 2 * left) / (2j * (left.conj() * right).imag)
        centres = np.column_stack([(first + offset).real, (first + offset).imag])
        size = self._size(centres)
        chosen = rng.permutation(np.flatnonzero((size > 0) & (abs(offset) > 0.72 * size)))
        centres, radius = centres[chosen], abs(offset[chosen])
        free, taken = np.ones(len(chosen), dtype=bool), []
        for index, near in enumerate(KDTree(centres).query_ball_point(centres, radius)):
            if free[index]:
                taken.append(index)
                free[near] = False
        return centres[taken]
