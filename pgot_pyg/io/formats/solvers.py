"""Solvers' formats that VTK reads, with the settings that make it return what is stored and nothing else."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyvista as pv
from scipy.io import netcdf_file
from vtkmodules.vtkIOCGNSReader import vtkCGNSReader
from vtkmodules.vtkIOEnSight import vtkGenericEnSightReader
from vtkmodules.vtkIOExodus import vtkExodusIIReader
from vtkmodules.vtkIOFLUENTCFF import vtkFLUENTCFFReader
from vtkmodules.vtkIOGeometry import vtkFLUENTReader
from vtkmodules.vtkIOParallel import vtkPOpenFOAMReader
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

from pgot_pyg.io.files import head, tail
from pgot_pyg.io.formats.vtk import blocks, opened, run, steps_of
from pgot_pyg.io.grids import LOCATIONS, arrays, attributes, dimension, join, make_grid, used_part
from pgot_pyg.io.layout import members
from pgot_pyg.io.mesh import Mesh, assemble, with_patches

_TIME_FOLDER = r"\d+(\.\d+)?(e[+-]\d+)?"
_ENSIGHT_NUMBER_WIDTH = 12
_NODE_NUMBER = "ImplicitNodeId"


def _openfoam(path: Path) -> tuple[Any, Path]:
    folder = path if path.is_dir() else path.parent
    reader = opened(vtkPOpenFOAMReader, folder / "case.foam")  # It needs the name only, not the file.
    written = [entry for entry in folder.iterdir() if re.fullmatch(_TIME_FOLDER, entry.name) and float(entry.name)]
    if (folder / "processor0").is_dir() and not written:
        reader.SetCaseType(reader.DECOMPOSED_CASE)
    reader.SkipZeroTimeOff()
    reader.CreateCellToPointOff()
    return reader, folder


def openfoam_times(path: Path) -> list[float]:
    """The written steps without the initial condition. The folders of a steady case are iterations, not times."""
    reader, folder = _openfoam(path)
    schemes = folder / "system" / "fvSchemes"
    steady = schemes.is_file() and re.search(rb"(?m)^[^/\n]*default\s+(steadyState|localEuler)", schemes.read_bytes())
    return [] if steady else [step for step in steps_of(reader) if step > 0]


def read_openfoam(path: Path, time: float | None) -> Mesh:
    reader, folder = _openfoam(path)
    steps = steps_of(reader)
    step = max(steps, default=0) if time is None else time
    for entry in [*folder.iterdir(), *folder.glob("processor*/*")]:
        if step > 0 and re.fullmatch(_TIME_FOLDER, entry.name) and float(entry.name) == step:
            _check_fields_end(entry)
    for name in map(reader.GetPatchArrayName, range(reader.GetNumberOfPatchArrays())):
        reader.SetPatchArrayStatus(name, "group" not in name.split("/")[:-1])
    mesh = assemble(path, blocks(run(reader, time)))
    uniform = not any(np.ptp(values, axis=0).any() for values in mesh.arrays["cell"].values())
    return replace(mesh, stored_points=None, solved=any(steps) or not uniform)


def _check_fields_end(folder: Path) -> None:
    """VTK passes over a field that a solver was stopped in the middle of writing."""
    for path in filter(Path.is_file, folder.glob("*")):
        if re.search(rb"class\s+vol\w+Field", head(path)) and not re.search(rb"}\s*(//.*\s*)?\Z", tail(path)):
            raise ValueError(f"{folder.name}/{path.name} ends early")


def _ensight(path: Path) -> Any:
    reader = vtkGenericEnSightReader()
    reader.SetCaseFileName(str(path))
    reader.ReadAllVariablesOn()
    return reader


def ensight_times(path: Path) -> list[float]:
    return steps_of(_ensight(path))


def read_ensight(path: Path, time: float | None) -> Mesh:
    for file in members(path) - {path}:
        *_, before, last = [b"", b"", *tail(file).split(b"\n")]
        if b"\0" not in head(file) and 0 < len(last.rstrip()) < min(len(before.rstrip()), _ENSIGHT_NUMBER_WIDTH):
            raise ValueError(f"{file.name} ends in the middle of a number")
    return assemble(path, blocks(run(_ensight(path), time)))


def cgns_times(path: Path) -> list[float]:
    return steps_of(opened(vtkCGNSReader, path))


def read_cgns(path: Path, time: float | None) -> Mesh:
    reader = opened(vtkCGNSReader, path)
    steps_of(reader)
    reader.LoadBndPatchOn()
    reader.DoublePrecisionMeshOn()
    for kind in ("Bases", "Families", "PointArrays", "CellArrays"):
        getattr(reader, f"EnableAll{kind}")()
    return replace(assemble(path, blocks(run(reader, time))), stored_points=None)


def read_fluent(path: Path, time: float | None) -> Mesh:
    """A ``.cas.h5`` file with the ``.dat.h5`` file of the same name. Either may be given."""
    case, results = (path.with_name(f"{path.name[:-7]}.{kind}.h5") for kind in ("cas", "dat"))
    if results.exists():
        h5py.File(results).close()  # Raises on a damaged file, which VTK would pass over.
    reader = opened(vtkFLUENTCFFReader, case)
    reader.ReadFacesOn()
    steps_of(reader)
    reader.EnableAllFaceArrays()
    zones = list(blocks(run(reader)))
    cells = [grid for _, grid in zones if (grid.celltypes != pv.CellType.POLYGON).any()] or [zones[0][1]]
    faces = [(name, _as_edges(grid)) for name, grid in zones[len(cells) :] if "interior" not in name]
    return _fluent_mesh(path, cells, faces)


def read_legacy_fluent(path: Path, time: float | None) -> Mesh:
    """A ``.msh`` file, or a ``.cas`` file with the ``.dat`` file of the same name."""
    zones = [(*name.rpartition(":")[::2], grid) for name, grid in blocks(run(opened(vtkFLUENTReader, path)))]
    cells = [grid for _, kind, grid in zones if kind in ("fluid", "solid") and dimension(grid) > 1]
    if not cells:
        raise ValueError("it has no zone of cells")
    # In 2D, VTK gives the cells next to a face zone in place of its edges.
    faces = [(name, grid) for name, kind, grid in zones if kind != "interior" and dimension(grid) < dimension(cells[0])]
    return _fluent_mesh(path, cells, faces)


def _fluent_mesh(path: Path, cells: list[pv.UnstructuredGrid], faces: list[tuple[str, pv.UnstructuredGrid]]) -> Mesh:
    """Every zone of cells comes with all the points of the file."""
    return with_patches(Mesh(path, join(map(used_part, cells)), stored_points=cells[0].n_points), faces)


def _as_edges(faces: pv.UnstructuredGrid) -> pv.UnstructuredGrid:
    """VTK gives the faces of a 2D case as polygons of two points."""
    if len(faces.cell_connectivity) != 2 * faces.n_cells:
        return faces
    edges = make_grid(faces.points, [(pv.CellType.LINE, faces.cell_connectivity.reshape(-1, 2))])
    edges.GetCellData().ShallowCopy(faces.GetCellData())
    return edges


def _exodus(path: Path) -> Any:
    if head(path)[:4] in (b"CDF\x01", b"CDF\x02"):
        netcdf_file(path).close()  # Raises on a file that is cut short, which VTK would fill with zeros.
    return opened(vtkExodusIIReader, path)


def exodus_times(path: Path) -> list[float]:
    return steps_of(_exodus(path))


def read_exodus(path: Path, time: float | None) -> Mesh:
    """The undeformed element blocks on the file's own nodes. Side sets are patches."""
    reader = _exodus(path)
    steps_of(reader)
    reader.ApplyDisplacementsOff()
    reader.GenerateObjectIdCellArrayOff()
    reader.GenerateImplicitNodeIdArrayOn()
    for kind in (reader.NODAL, reader.ELEM_BLOCK, reader.SIDE_SET):
        reader.SetAllArrayStatus(kind, 1)
    for index in range(reader.GetNumberOfObjects(reader.SIDE_SET)):
        reader.SetObjectStatus(reader.SIDE_SET, index, 1)
    output = pv.wrap(run(reader, time))
    sides = [(name.replace("Unnamed set ID: ", ""), grid) for name, grid in blocks(output["Side Sets"])]
    for _, grid in sides:
        grid.GetPointData().RemoveArray(_NODE_NUMBER)
    body = _on_shared_nodes(join(grid for _, grid in blocks(output["Element Blocks"])))
    return with_patches(Mesh(path, body, stored_points=reader.GetNumberOfNodesInFile()), sides)


def _on_shared_nodes(grid: pv.UnstructuredGrid) -> pv.UnstructuredGrid:
    """Undoes VTK's copying of the nodes that two blocks share, and restores the file's order."""
    fields = arrays(grid, "point")
    _, first, renumbered = np.unique(fields.pop(_NODE_NUMBER).ravel(), return_index=True, return_inverse=True)
    shared = grid.copy()
    shared.GetPointData().Initialize()
    shared.points = np.asarray(grid.points)[first]
    for cells in filter(None, (shared.GetCells(), shared.GetPolyhedronFaces())):
        used = pv.convert_array(cells.GetConnectivityArray())
        used[:] = renumbered[used]
    for name, values in fields.items():
        shared.point_data.set_array(values[first], name)
    return shared


def xdmf_times(path: Path) -> list[float]:
    return steps_of(opened(vtkXdmfReader, path))


def read_xdmf(path: Path, time: float | None) -> Mesh:
    """FEniCS and meshio repeat the mesh as one grid per function. Those become one."""
    distinct: dict[int, tuple[str, pv.UnstructuredGrid]] = {}
    for name, grid in blocks(run(opened(vtkXdmfReader, path), time, warnings=True)):
        key = hash((grid.points.astype(np.float32).tobytes(), grid.cell_connectivity.tobytes()))
        _, first = distinct.setdefault(key, (name, grid))
        for location in LOCATIONS:
            for field, values in arrays(grid, location).items() if first is not grid else ():
                attributes(first, location).set_array(values, field)
    return assemble(path, distinct.values())
