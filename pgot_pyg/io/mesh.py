"""A mesh file as it is stored: points, cells of any kind, fields and named patches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyvista as pv

from pgot_pyg.errors import InputError
from pgot_pyg.io.grids import (
    LOCATIONS,
    Location,
    arrays,
    cell_dimensions,
    cell_starts,
    dimension,
    join,
    take_cells,
    used_part,
)
from pgot_pyg.io.vectors import split_vectors

KINDS = ("point cloud", "curve", "surface", "volume")
WITH_GHOSTS = "pgot_stored_points"  # A block's count of points before its ghost cells were removed.


@dataclass(frozen=True)
class Mesh:
    """One state of one case.

    Args:
        path: Where it was read from.
        grid: Points, cells and fields. A point cloud has one vertex cell per point.
        patches: Named parts of the boundary or of a surface, each with the fields that it holds.
        stored_points: The points in the file, if ``grid`` has another number: patches may store their own.
        patch: The patches that ``grid`` consists of, once some are picked.
        solved: False where the fields are only an initial condition.
    """

    path: Path
    grid: pv.UnstructuredGrid
    patches: dict[str, pv.UnstructuredGrid] = field(default_factory=dict)
    stored_points: int | None = None
    patch: tuple[str, ...] = ()
    solved: bool = True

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
        return replace(self, grid=join(picked.values()), patches=picked, stored_points=None, patch=names)


def assemble(path: Path, parts: Iterable[tuple[str, pv.UnstructuredGrid]]) -> Mesh:
    """The mesh of a file of named blocks. Those of the highest dimension form it, and the others are patches."""
    blocks = [(name, grid, dimension(grid)) for name, grid in parts if grid.n_points]
    if not blocks:
        raise ValueError("it holds no points")
    top = max(own for _, _, own in blocks)
    body = [(name, grid) for name, grid, own in blocks if own == top]
    stored = sum(int(grid.field_data.get(WITH_GHOSTS, [grid.n_points])[0]) for _, grid, _ in blocks)
    mesh = Mesh(path, join(grid for _, grid in body), stored_points=stored)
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


def with_point_sets(mesh: Mesh, sets: Mapping[str, np.ndarray]) -> Mesh:
    """The same for named sets of a volume's points. Each stands for the boundary faces that lie wholly within it."""
    if mesh.dimension < 3 or not sets:
        return mesh
    skin = mesh.grid.extract_surface(algorithm="dataset_surface").cast_to_unstructured_grid()
    corners, starts = np.asarray(skin.point_data["vtkOriginalPointIds"])[skin.cell_connectivity], cell_starts(skin)[:-1]
    inside = {name: np.logical_and.reduceat(np.isin(corners, points), starts) for name, points in sets.items()}
    return with_patches(mesh, [(name, take_cells(skin, np.flatnonzero(on))) for name, on in inside.items() if on.any()])
