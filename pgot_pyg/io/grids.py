"""Building, cutting and joining VTK's unstructured grids."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkCellTypeUtilities
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkExtractCells

Location = Literal["point", "cell"]
LOCATIONS: tuple[Location, ...] = ("point", "cell")
SIMPLICES = (pv.CellType.VERTEX, pv.CellType.LINE, pv.CellType.TRIANGLE, pv.CellType.TETRA)
_VTK_OWN = ("vtkOriginal", "vtkGhost")
CELL_TYPES = {
    (1, 2): pv.CellType.LINE,
    (1, 3): pv.CellType.QUADRATIC_EDGE,
    (2, 3): pv.CellType.TRIANGLE,
    (2, 4): pv.CellType.QUAD,
    (2, 6): pv.CellType.QUADRATIC_TRIANGLE,
    (2, 8): pv.CellType.QUADRATIC_QUAD,
    (2, 9): pv.CellType.BIQUADRATIC_QUAD,
    (3, 4): pv.CellType.TETRA,
    (3, 5): pv.CellType.PYRAMID,
    (3, 6): pv.CellType.WEDGE,
    (3, 8): pv.CellType.HEXAHEDRON,
    (3, 10): pv.CellType.QUADRATIC_TETRA,
    (3, 13): pv.CellType.QUADRATIC_PYRAMID,
    (3, 15): pv.CellType.QUADRATIC_WEDGE,
    (3, 20): pv.CellType.QUADRATIC_HEXAHEDRON,
}  # By dimension and node count.


@cache
def _type_dimensions() -> np.ndarray:
    known = {int(kind) for kind in pv.CellType if 0 < kind < 51 or kind >= 68}
    return np.array([vtkCellTypeUtilities.GetDimension(kind) if kind in known else 0 for kind in range(256)])


def cell_dimensions(grid: pv.UnstructuredGrid) -> np.ndarray:
    return _type_dimensions()[grid.celltypes] if grid.n_cells else np.zeros(0, dtype=np.int64)


def dimension(grid: pv.UnstructuredGrid) -> int:
    return int(cell_dimensions(grid).max(initial=0))


def arrays(grid: pv.DataSet, location: Location) -> dict[str, np.ndarray]:
    """The numeric fields ``[count, components]`` of a grid, without VTK's own."""
    data = attributes(grid, location)
    found = {name: np.asarray(data[name]) for name in data.keys() if not name.startswith(_VTK_OWN)}  # noqa: SIM118
    return {
        name: values.reshape(len(values), -1)
        for name, values in found.items()
        if values.dtype.kind in "biuf" and len(values)
    }


def attributes(grid: pv.DataSet, location: Location) -> pv.DataSetAttributes:
    return grid.point_data if location == "point" else grid.cell_data


def skeleton(grid: pv.UnstructuredGrid) -> pv.UnstructuredGrid:
    """The same points and cells without any field."""
    bare = pv.UnstructuredGrid()
    bare.CopyStructure(grid)
    return bare


def make_grid(points: np.ndarray, blocks: Sequence[tuple[int, np.ndarray]] = ()) -> pv.UnstructuredGrid:
    """A grid from points in up to three dimensions and ``(VTK cell type, rows of points)``. A cloud without blocks."""
    blocks = blocks or [(pv.CellType.VERTEX, np.arange(len(points))[:, None])]
    cells = [np.column_stack([np.full(len(rows), rows.shape[1]), rows]).ravel() for _, rows in blocks]
    kinds = np.repeat([kind for kind, _ in blocks], [len(rows) for _, rows in blocks]).astype(np.uint8)
    padded = np.pad(np.asarray(points, dtype=np.float64), ((0, 0), (0, 3 - points.shape[1])))
    grid = pv.UnstructuredGrid(np.concatenate(cells).astype(pv.ID_TYPE), kinds, padded)
    check_cells(grid)
    return grid


def make_part(points: np.ndarray, blocks: Sequence[tuple[int, np.ndarray]]) -> pv.UnstructuredGrid:
    """The same with only the points that the blocks use."""
    used = np.unique(np.concatenate([rows.ravel() for _, rows in blocks]))
    return make_grid(points[used], [(kind, np.searchsorted(used, rows)) for kind, rows in blocks])


def lattice(shape: Sequence[int]) -> list[tuple[int, np.ndarray]]:
    """The cells of a structured block of points whose first index runs fastest."""
    grid = pv.ImageData(dimensions=[*shape, 1, 1][:3]).cast_to_structured_grid().cast_to_unstructured_grid()
    return [(grid.celltypes[0], grid.cell_connectivity.reshape(grid.n_cells, -1).copy())]


def cells_by_label(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The places at which each label stands."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def check_cells(grid: pv.UnstructuredGrid) -> None:
    """Raise where VTK's filters would read past the end of the points."""
    used = grid.cell_connectivity if grid.n_cells else np.zeros(0)
    if len(used) and not 0 <= used.min() <= used.max() < grid.n_points:
        raise ValueError("a cell refers to a point that the file does not have")


def take_cells(grid: pv.UnstructuredGrid, index: np.ndarray) -> pv.UnstructuredGrid:
    """These cells with their points and fields, in their stored order."""
    extract = vtkExtractCells()
    extract.SetInputData(grid)
    extract.SetCellIds(index.tolist(), len(index))
    extract.Update()
    return pv.wrap(extract.GetOutput())


def used_part(grid: pv.UnstructuredGrid) -> pv.UnstructuredGrid:
    """Without the points that no cell uses."""
    unused = np.bincount(grid.cell_connectivity, minlength=grid.n_points).min() == 0
    return grid.remove_unused_points() if unused else grid


def join(parts: Iterable[pv.UnstructuredGrid]) -> pv.UnstructuredGrid:
    """One grid with every point of every part. A field is NaN on the parts that lack it."""
    grids = list(parts)
    if len(grids) == 1:
        return grids[0]
    append = vtkAppendFilter()
    for grid in grids:
        append.AddInputData(skeleton(grid))
    append.Update()
    whole = pv.wrap(append.GetOutput())
    for location in LOCATIONS:
        held = [arrays(grid, location) for grid in grids]
        counts = [grid.n_points if location == "point" else grid.n_cells for grid in grids]
        for name, width in {name: values.shape[1] for own in held for name, values in own.items()}.items():
            pieces = [own.get(name, np.broadcast_to(np.nan, (n, width))) for own, n in zip(held, counts, strict=True)]
            attributes(whole, location).set_array(np.concatenate(pieces), name)
    return whole


def cell_starts(grid: pv.UnstructuredGrid) -> np.ndarray:
    """Where each cell begins in ``cell_connectivity``, and where the last one ends."""
    return pv.convert_array(grid.GetCells().GetOffsetsArray())
