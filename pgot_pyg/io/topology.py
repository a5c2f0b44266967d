"""Cells of any kind as simplices, their true boundary, and moving fields between points and cells."""

import numpy as np
import pyvista as pv
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkFiltersCore import vtkStaticCleanUnstructuredGrid
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter

from pgot_pyg.geometry.topology import all_faces, label_rows
from pgot_pyg.io.formats.vtk import raising
from pgot_pyg.io.grids import SIMPLICES, cell_dimensions, cell_starts, skeleton, take_cells
from pgot_pyg.io.mesh import Mesh

_SAME_POINT = 1e-13
_ON_PATCH = 1e-5
_ON_PLANE = 1e-3
_ON_AXIS = 1e-6
_ID = "id"


class Topology:
    """A mesh's cells of the highest dimension. Points at one position count as one, so that seams are not walls.

    Attributes:
        top: ``[C]`` which of the mesh's cells these are.
        place: ``[V]`` for each point, the one that stands for its position.
        simplices: ``[E, k]`` rows of the mesh's points.
        owner: ``[E]`` the place in ``top`` of each simplex's cell.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.top = np.flatnonzero(cell_dimensions(mesh.grid) == mesh.dimension)
        self.extent = float(np.ptp(mesh.points, axis=0).max()) or 1.0
        label = label_rows(np.rint((mesh.points - mesh.points[0]) / (_SAME_POINT * self.extent)).astype(np.int64))
        self.place = np.unique(label, return_index=True)[1][label]
        self.simplices, self.owner = self._triangulate(self._body(), mesh.dimension)

    def _body(self) -> pv.UnstructuredGrid:
        body = skeleton(self.mesh.grid)
        body.point_data.set_array(np.arange(body.n_points), _ID)
        return body if len(self.top) == body.n_cells else take_cells(body, self.top)

    def _triangulate(self, grid: pv.UnstructuredGrid, dimension: int) -> tuple[np.ndarray, np.ndarray]:
        owner = np.arange(grid.n_cells)
        if (grid.celltypes != SIMPLICES[dimension]).any():
            grid.cell_data.set_array(owner, _ID)
            grid = _apply(vtkDataSetTriangleFilter(), grid)
            owner = np.asarray(grid.cell_data[_ID])
        rows = np.asarray(grid.point_data[_ID])[grid.cell_connectivity].reshape(-1, dimension + 1)
        proper = np.diff(np.sort(self.place[rows], axis=1), axis=1).all(axis=1)
        return rows[proper], owner[proper]

    def boundary(self) -> np.ndarray:
        """The segments or triangles ``[W, k - 1]`` that bound the cells.

        Those of a volume come from the cells as stored, because neighbours need not cut a shared face alike.
        """
        if self.mesh.dimension == 2:
            faces = all_faces(self.simplices)
        else:
            body = self._body()
            if (self.place != np.arange(len(self.place))).any():
                body.points = self.mesh.points[self.place[body.point_data[_ID]]]
                clean = vtkStaticCleanUnstructuredGrid()
                clean.ToleranceIsAbsoluteOn()
                clean.SetAbsoluteTolerance(0)
                body = _apply(clean, body)
            skin = _apply(vtkDataSetSurfaceFilter(), body).cast_to_unstructured_grid()
            faces = self._triangulate(skin, 2)[0] if skin.n_cells else np.zeros((0, 3), dtype=np.int64)
        face = label_rows(np.sort(self.place[faces], axis=1))
        faces = faces[np.bincount(face)[face] == 1]
        return faces if self.mesh.dimension == 2 else faces[~self._front_or_back(faces)]

    def _front_or_back(self, faces: np.ndarray) -> np.ndarray:
        """The faces that only close a slab or wedge one cell thick, which is how OpenFOAM stores a 2D problem.

        All points of such a mesh lie on two planes that mirror each other along one axis.
        """
        found, points = [], self.mesh.points
        offsets = points - (points.min(axis=0) + points.max(axis=0)) / 2
        on_skin = np.isin(self.place, self.place[faces])
        for axis in range(3) if on_skin[self.simplices].all() else ():
            across = np.column_stack([np.delete(offsets, axis, axis=1) / self.extent, np.ones(len(points))])
            depth = np.abs(offsets[:, axis])
            if np.abs(across @ np.linalg.lstsq(across, depth)[0] - depth).max() < _ON_PLANE * depth.max():
                sides = offsets[faces, axis] / depth.max()
                found.append((sides > -_ON_AXIS).all(axis=1) | (sides < _ON_AXIS).all(axis=1))
        return found[0] if len(found) == 1 else np.zeros(len(faces), dtype=bool)

    def patch_masks(self, facets: np.ndarray) -> dict[str, np.ndarray]:
        """For each patch on the wall, the facets whose corners all belong to one of its cells."""
        if not self.mesh.patches or len(facets) == 0:
            return {}
        wall, corners = np.unique(self.place[facets], return_inverse=True)
        tree = KDTree(self.mesh.points[wall])
        starts = np.arange(len(facets) + 1) * facets.shape[1]
        facets_at = _incidence(starts, corners.ravel(), len(wall) + 1).T.tocsr()
        masks = {}
        for name, patch in self.mesh.patches.items():
            points = patch.points[patch.cell_connectivity]
            nearest = tree.query(points, distance_upper_bound=_ON_PATCH * self.extent)[1]
            shared = _incidence(cell_starts(patch), nearest, len(wall) + 1) @ facets_at
            if len(inside := shared.indices[shared.data == facets.shape[1]]):
                masks[name] = np.bincount(inside, minlength=len(facets)) > 0
        return masks

    def to_points(self, values: np.ndarray) -> np.ndarray:
        """The mean over the cells around each point. A point in no cell takes the nearest value."""
        around = self._cells_by_points().T
        counts = around.sum(axis=1)
        means = ((around @ values[self.top]) / np.maximum(counts, 1)[:, None])[self.place]
        if (loose := counts[self.place] == 0).any():
            points = self.mesh.points
            means[loose] = means[~loose][KDTree(points[~loose]).query(points[loose])[1]]
        return means

    def to_cells(self, values: np.ndarray) -> np.ndarray:
        """The mean over the points of each cell."""
        return cell_means(self.mesh.grid, values)[self.top]

    def _cells_by_points(self) -> csr_array:
        grid = self.mesh.grid
        return _incidence(cell_starts(grid), self.place[grid.cell_connectivity], grid.n_points)[self.top]


def cell_means(grid: pv.UnstructuredGrid, values: np.ndarray) -> np.ndarray:
    """The mean of point values ``[V, ...]`` over each of a grid's cells."""
    corners = _incidence(cell_starts(grid), grid.cell_connectivity, grid.n_points)
    return ((corners @ values).T / np.maximum(corners.sum(axis=1), 1)).T


def _incidence(starts: np.ndarray, points: np.ndarray, count: int) -> csr_array:
    """1 where a cell (row) has a point (column)."""
    matrix = csr_array((np.ones(len(points)), points, starts), shape=(len(starts) - 1, count), copy=True)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _apply(algorithm: vtkAlgorithm, grid: pv.UnstructuredGrid) -> pv.UnstructuredGrid:
    algorithm.SetInputData(grid)
    with raising():
        algorithm.Update()
    return pv.wrap(algorithm.GetOutput(), validate=False)
