"""Gmsh and PLY through meshio, whose readers are called directly: ``meshio.read`` exits on a bad file."""

import re
from collections import Counter, defaultdict
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import meshio
import numpy as np
import pyvista as pv

from pgot_pyg.io.files import head, logger
from pgot_pyg.io.grids import cell_dimensions, cells_by_label, check_cells, make_grid
from pgot_pyg.io.mesh import Mesh, with_cell_sets


def read_gmsh(path: Path, time: float | None) -> Mesh:
    """Physical groups of curves and surfaces are patches."""
    data = path.read_bytes()
    if not data.rstrip().rpartition(b"\n")[2].startswith(b"$End"):
        raise ValueError("its last section is not closed")
    views = Counter(re.findall(rb'\n\$(?:Node|Element)Data\s+\d+\s+(".*")', data))
    if b"\n$ElementNodeData" in data or max(views.values(), default=0) > 1:
        raise ValueError("it holds time steps or values per element node, which are not supported; export VTK instead")
    try:
        with redirect_stderr(StringIO()):
            source = meshio.gmsh.read(path)
    except ValueError as error:
        if "gmsh:physical" not in str(error):
            raise
        logger.warning("%s: its patches are not read, as some elements are in no physical group.", path)
        with TemporaryDirectory() as folder:
            plain = Path(folder) / path.name
            plain.write_bytes(re.sub(rb"(?s)\$Entities.*?\$EndEntities\s+", b"", data, count=1))
            source = meshio.gmsh.read(plain)
    mesh = _mesh(path, source)
    return with_cell_sets(mesh, _physical_groups(source, cell_dimensions(mesh.grid)))


def _physical_groups(source: meshio.Mesh, dimensions: np.ndarray) -> dict[str, np.ndarray]:
    if "gmsh:physical" not in source.cell_data:
        return {}
    names = {(tag, dimension): name for name, (tag, dimension) in source.field_data.items()}
    groups = defaultdict(list)
    for key, cells in cells_by_label(4 * np.concatenate(source.cell_data["gmsh:physical"]) + dimensions).items():
        if key >= 4:
            groups[names.get(divmod(key, 4), str(key // 4))].append(cells)
    starts = np.cumsum([0, *map(len, source.cells)])
    for name in source.cell_sets.keys() & source.field_data.keys():  # An entity's further groups.
        groups[name] += [
            start + cells.astype(np.int64) for start, cells in zip(starts, source.cell_sets[name], strict=False)
        ]
    return {name: np.unique(np.concatenate(cells)) for name, cells in sorted(groups.items())}


def read_ply(path: Path, time: float | None) -> Mesh:
    """With every vertex and face property. VTK's reader keeps only colours and normals."""
    header, end, _ = head(path).partition(b"end_header")
    if not end:
        raise ValueError("its header does not end")
    source = meshio.ply.read(path)
    counts = {name: int(count) for name, count in re.findall(rb"(?m)^element (\w+) (\d+)", header)}
    if (len(source.points), sum(map(len, source.cells))) != (counts.get(b"vertex"), counts.get(b"face", 0)):
        raise ValueError("it has fewer vertices or faces than its header announces")
    return _mesh(path, source)


def _mesh(path: Path, source: meshio.Mesh) -> Mesh:
    if len(source.points) == 0:
        raise ValueError("it holds no points")
    grid = pv.from_meshio(meshio.Mesh(source.points, source.cells)) if source.cells else make_grid(source.points)
    check_cells(grid)
    on_cells = {name: np.concatenate(blocks) for name, blocks in source.cell_data.items() if len(blocks)}
    for stored, fields in ((grid.point_data, source.point_data), (grid.cell_data, on_cells)):
        for name, values in fields.items():
            if not name.startswith("gmsh:"):
                stored.set_array(np.asarray(values, dtype=np.float64), name)
    return Mesh(path, grid)
