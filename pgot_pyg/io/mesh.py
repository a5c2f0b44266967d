"""A mesh file as it is stored: points, cells of any kind, fields and named patches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkCellTypeUtilities
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkExtractCells

from pgot_pyg.errors import InputError
from pgot_pyg.io.vectors import split_vectors

Location = Literal["point", "cell"]
LOCATIONS: tuple[Location, ...] = ("point", "cell")
KINDS = ("point cloud", "curve", "surface", "volume")
SIMPLICES = (pv.CellType.VERTEX, pv.CellType.LINE, pv.CellType.TRIANGLE, pv.CellType.TETRA)


@dataclass(frozen=True)
class Mesh:
    """One state of one case.

    Args:
        path: Where it was read from.
        grid: Points, cells and fields. A point cloud has one vertex cell per point.
        patches: Named parts of the boundary or of a surface, each with the fields that it holds.
        stored_points: The points in the file, if ``grid`` has another number: patches may store their own.
        patch: The patches that ``grid`` consists of, once some are picked.
    """

    path: Path
    grid: pv.UnstructuredGrid
    patches: dict[str, pv.UnstructuredGrid] = field(default_factory=dict)
    stored_points: int | None = None
    patch: tuple[str, ...] = ()

    @cached_property
    def points(self) -> np.ndarray:
        return np.asarray(self.grid.points, dtype=np.float64)

    @cached_property
    def dimension(self) -> int:
        """That of the highest cells, from 0 for a point cloud to 3 for a volume."""
        return dimension(self.grid)

    @cached_property
    def flat_axes(self) -> tuple[int, ...]:
        """The axes along which all points agree, up to rounding."""
        extent = np.ptp(self.points, axis=0)
        rounding = 2 * np.spacing(np.abs(self.grid.points[0])) + 1e-7 * extent.max()
        return () if self.dimension == 3 else tuple(np.flatnonzero(extent <= rounding).tolist())

    @cached_property
    def arrays(self) -> dict[Location, dict[str, np.ndarray]]:
        """The fields ``[count, components]`` as the file spells them."""
        return {location: arrays(self.grid, location) for location in LOCATIONS}

    @cached_property
    def vectors(self) -> dict[str, list[str]]:
        """The fields that can be joined from split components."""
        stored = self.arrays["cell"] | self.arrays["point"]
        joined = split_vectors(name for name, values in stored.items() if values.shape[1] == 1)
        return {name: parts for name, parts in joined.items() if name not in stored}

    @property
    def field_names(self) -> list[str]:
        return list(self.arrays["point"] | self.arrays["cell"])

    @property
    def joined_names(self) -> list[str]:
        """The fields, with split components joined."""
        vector_of = {part: name for name, parts in self.vectors.items() for part in parts}
        return list(dict.fromkeys(vector_of.get(name, name) for name in self.field_names))

    def parts_of(self, name: str) -> list[str]:
        """The stored fields that make up ``name``."""
        return [name] if name in self.field_names else self.vectors.get(name, [name])

    def values(self, name: str, prefer: Location = "point") -> tuple[np.ndarray, Location]:
        """A stored or joined field, and where it lies."""
        parts = self.parts_of(name)
        for location in (prefer, *LOCATIONS):
            if all(part in self.arrays[location] for part in parts):
                return np.hstack([self.arrays[location][part] for part in parts], dtype=np.float64), location
        present = ", ".join([*self.field_names, *self.vectors]) or "none"
        holders = [patch for patch, grid in self.patches.items() if name in grid.array_names]
        hint = f" Patches that have it, for --patch: {', '.join(holders)}." if holders else ""
        raise InputError(f"{self.path} has no field {name!r}. Its fields: {present}.{hint}")

    def pick(self, patch: Sequence[str]) -> "Mesh":
        """Only the named patches. A surface that names none, such as a bare STL, stands for them as it is."""
        names = tuple(dict.fromkeys(patch))
        if not names or names == self.patch:
            return self
        if not self.patches and self.dimension < 3 - min(len(self.flat_axes), 1):
            return replace(self, patch=names)
        if missing := [name for name in names if name not in self.patches]:
            present = ", ".join(self.patches) or "none; export the surface as a file of its own"
            raise InputError(f"{self.path} has no patch {missing[0]!r}. Its patches: {present}.")
        picked = {name: used_part(self.patches[name]) for name in names}
        return Mesh(self.path, join(picked.values()), picked if len(picked) > 1 else {}, patch=names)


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
    found = {name: np.asarray(data[name]) for name in data.keys() if not name.startswith("vtk")}  # noqa: SIM118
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


def check_cells(grid: pv.UnstructuredGrid) -> None:
    """Raise where VTK's filters would read past the end of the points."""
    used = grid.cell_connectivity if grid.n_cells else ()
    if len(used) and not 0 <= used.min() <= used.max() < grid.n_points:
        raise ValueError("a cell refers to a point that the file does not have")


def take_cells(grid: pv.UnstructuredGrid, index: np.ndarray) -> pv.UnstructuredGrid:
    """These cells with their points and fields, in their stored order."""
    extract = vtkExtractCells()
    extract.SetInputData(grid)
    extract.SetCellIds(np.ascontiguousarray(index, dtype=np.int64), len(index))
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


def assemble(path: Path, parts: Iterable[tuple[str, pv.UnstructuredGrid]]) -> Mesh:
    """The mesh of a file of named blocks. Those of the highest dimension form it, and the others are patches."""
    blocks = [(name, grid, dimension(grid)) for name, grid in parts if grid.n_points]
    if not blocks:
        raise ValueError("it holds no points")
    top = max(own for _, _, own in blocks)
    body = [(name, grid) for name, grid, own in blocks if own == top]
    mesh = Mesh(path, join(grid for _, grid in body), stored_points=sum(grid.n_points for _, grid, _ in blocks))
    return with_patches(mesh, [(name, grid) for name, grid, own in blocks if own < top or len(body) > 1])


def with_patches(mesh: Mesh, parts: Iterable[tuple[str, pv.UnstructuredGrid]]) -> Mesh:
    """Adds those of the named parts that are curves or surfaces and do not fill space. Namesakes are joined."""
    named = defaultdict(list)
    for name, grid in parts:
        if name and 0 < dimension(grid) < 3 - min(len(mesh.flat_axes), 1):
            named[name].append(grid)
    return replace(mesh, patches=mesh.patches | {name: join(grids) for name, grids in named.items()})


def with_cell_sets(mesh: Mesh, sets: Mapping[str, np.ndarray]) -> Mesh:
    """The same for named sets of the mesh's own cells."""
    low = cell_dimensions(mesh.grid) < 3
    parts = [(name, take_cells(mesh.grid, cells)) for name, cells in sets.items() if len(cells) and low[cells].all()]
    return with_patches(mesh, parts)
