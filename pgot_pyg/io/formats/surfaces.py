"""STL and OBJ surfaces. Their solids and groups are patches."""

import os
import re
from pathlib import Path

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOGeometry import vtkSTLReader

from pgot_pyg.io.files import head, read_text, tail
from pgot_pyg.io.formats.parsing import numbers, rows_of
from pgot_pyg.io.formats.vtk import blocks, opened, run
from pgot_pyg.io.grids import cells_by_label, skeleton
from pgot_pyg.io.mesh import Mesh, assemble, with_cell_sets


def read_stl(path: Path, time: float | None) -> Mesh:
    """STL stores triangles and no points, so the points are their distinct corners."""
    start, names = head(path), []
    size, announced = path.stat().st_size, 84 + 50 * int.from_bytes(start[80:84], "little")
    if size != announced and b"\0" not in start:
        if b"endsolid" not in tail(path).rstrip().rpartition(b"\n")[2].lower():
            raise ValueError("it does not end with 'endsolid'")
        names = [os.fsdecode(name.strip()) for name in re.findall(rb"(?im)^[ \t]*solid\b(.*)", path.read_bytes())]
    elif size < announced:
        raise ValueError(f"it has {size} bytes where its header announces {announced}")
    reader = opened(vtkSTLReader, path)
    reader.SetScalarTags(len(names) > 1)
    grid = assemble(path, blocks(run(reader))).grid
    solid = np.asarray(grid.cell_data["STLSolidLabeling"], dtype=np.int64) if len(names) > 1 else np.zeros(0, np.int64)
    return _with_labels(Mesh(path, skeleton(grid)), names, solid)


def read_obj(path: Path, time: float | None) -> Mesh:
    """The file's own vertices. VTK's reader repeats them for every normal and texture coordinate."""
    source = read_text(path).replace("\\\n", " ")
    records = re.findall(r"(?m)^[ \t]*([vflgo])[ \t]+([^#\n]*)", source)
    kinds = np.array([kind for kind, _ in records], dtype="U1")
    texts = np.array([text for _, text in records], dtype=object)
    points = rows_of("\n".join(texts[kinds == "v"]), width=7)[:, :3]
    if len(points) == 0:
        raise ValueError("it holds no points")
    drawn = np.flatnonzero((kinds == "f") | (kinds == "l"))
    if len(drawn) == 0:
        raise ValueError("it holds no faces")
    stream = numbers(re.sub(r"/\S*", "", " 0 ".join(["", *texts[drawn]]))).astype(np.int64)  # 0 starts each cell.
    starts = np.flatnonzero(stream == 0)
    sizes = np.diff(starts, append=len(stream)) - 1
    if len(starts) != len(drawn) or (sizes < np.where(kinds[drawn] == "f", 3, 2)).any():
        raise ValueError("a face has too few corners, or a corner numbered 0")
    stream += np.where(stream < 0, np.repeat(np.cumsum(kinds == "v")[drawn], sizes + 1), -1)
    stream[starts] = sizes
    types = np.select(
        [kinds[drawn] == "l", sizes == 3, sizes == 4],
        [pv.CellType.POLY_LINE, pv.CellType.TRIANGLE, pv.CellType.QUAD],
        pv.CellType.POLYGON,
    )
    grid = next(blocks(pv.UnstructuredGrid(stream, types.astype(np.uint8), points)))[1]
    if not source.endswith("\n") and len(np.unique(grid.cell_connectivity)) < len(points):
        raise ValueError("it ends within a line, before every vertex is used")
    naming = (kinds == "g") | (kinds == "o")
    return _with_labels(Mesh(path, grid), ["", *map(str.strip, texts[naming])], np.cumsum(naming)[drawn])


def _with_labels(mesh: Mesh, names: list[str], labels: np.ndarray) -> Mesh:
    """Patches from each cell's place in ``names``, unless one name covers the whole surface."""
    distinct, merged = np.unique(names, return_inverse=True)
    sets = cells_by_label(merged[labels])
    return (
        with_cell_sets(mesh, {str(distinct[label]): cells for label, cells in sets.items()}) if len(sets) > 1 else mesh
    )
