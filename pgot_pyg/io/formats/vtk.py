"""The VTK family, and what all of VTK's readers need: their logged errors raised, and their blocks named."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyvista as pv
from vtkmodules import vtkIOXML
from vtkmodules.vtkCommonCore import VTK_CHAR, vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOLegacy import vtkDataSetReader

from pgot_pyg.io.files import head, remembered, tail
from pgot_pyg.io.grids import check_cells, make_grid
from pgot_pyg.io.mesh import WITH_GHOSTS, Mesh, assemble

_END = "vtkEnd"
_UNNAMED = re.compile(r"Internal|Block-\d+|")


@contextmanager
def raising(warnings: bool = False) -> Iterator[None]:
    """Raise the first error that VTK logs in this block, or with ``warnings`` its first message of either kind."""
    previous, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(window)
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield
    finally:
        vtkLogger.SetStderrVerbosity(verbosity)
        vtkOutputWindow.SetInstance(previous)
    kinds = "ERROR|Warning" if warnings else "ERROR"
    for message in re.findall(rf"(?:{kinds}): In .*\n(?:vtk\w+ \(\w+\): *)?(.*)", str(window.GetOutput())):
        if "InformationKey" not in message:  # A note of a field's range, which is unreadable if it is infinite.
            raise ValueError(message)


def steps_of(reader: Any) -> list[float]:
    """The time steps that a VTK reader offers."""
    with raising():
        reader.UpdateInformation()
    return list(reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or ())


def run(reader: Any, time: float | None = None, warnings: bool = False) -> Any:
    """What a VTK reader gives at ``time``, or at its last step."""
    steps = steps_of(reader)
    with raising(warnings):
        if steps:
            reader.UpdateTimeStep(steps[-1] if time is None else time)
        else:
            reader.Update()
    if reader.GetErrorCode() or reader.GetOutputDataObject(0) is None:
        raise ValueError("the reader stopped early")
    return reader.GetOutputDataObject(0)


def blocks(data: Any, name: str = "") -> Iterator[tuple[str, pv.UnstructuredGrid]]:
    """Each block of a nested dataset as an unstructured grid, under the nearest name that says something."""
    if data is None:
        return
    if data.IsA("vtkMultiBlockDataSet") or data.IsA("vtkPartitionedDataSetCollection"):
        nested = data.IsA("vtkMultiBlockDataSet")
        for index in range(data.GetNumberOfBlocks() if nested else data.GetNumberOfPartitionedDataSets()):
            own = data.GetMetaData(index).Get(data.NAME()) or ""
            child = data.GetBlock(index) if nested else data.GetPartitionedDataSet(index)
            yield from blocks(child, name if _UNNAMED.fullmatch(own) else own)
    elif data.IsA("vtkPartitionedDataSet"):
        for index in range(data.GetNumberOfPartitions()):
            yield from blocks(data.GetPartition(index), name)
    elif data.GetNumberOfPoints():
        yield name, _unstructured(data)


def _unstructured(data: Any) -> pv.UnstructuredGrid:
    with raising():
        if data.CheckAttributes():
            raise ValueError("a field has fewer values than the mesh has points or cells")
    if not data.IsA("vtkUnstructuredGrid"):
        append = vtkAppendFilter()
        append.AddInputData(data)
        if not data.IsA("vtkPointSet"):
            append.SetOutputPointsPrecision(append.DOUBLE_PRECISION)
        append.Update()
        data = append.GetOutput()
    grid = pv.wrap(data, validate=False)
    check_cells(grid)
    if grid.n_cells == 0:
        cloud = make_grid(grid.points)
        cloud.GetPointData().ShallowCopy(grid.GetPointData())
        return cloud
    if grid.GetCellGhostArray() is not None:
        stored = grid.n_points
        grid.RemoveGhostCells()
        grid.field_data[WITH_GHOSTS] = [stored]
    return grid


def opened(kind: type, path: Path) -> Any:
    reader = kind()
    reader.SetFileName(str(path))
    return reader


_XML_READERS = {
    "vtu": "UnstructuredGrid",
    "vtp": "PolyData",
    "vts": "StructuredGrid",
    "vtr": "RectilinearGrid",
    "vti": "ImageData",
    "vtm": "MultiBlockData",
    "vtmb": "MultiBlockData",
}


@remembered
def _collection(path: Path) -> dict[float, list[tuple[str, Path]]]:
    """The named files of each step of a ParaView collection."""
    steps: dict[float, list[tuple[str, Path]]] = {}
    for item in ElementTree.parse(path).iter("DataSet"):
        entry = item.get("name", ""), path.parent / item.attrib["file"]
        steps.setdefault(float(item.get("timestep") or 0), []).append(entry)
    return steps


def _parts(path: Path, time: float | None, name: str = "") -> Iterator[tuple[str, pv.UnstructuredGrid]]:
    suffix = path.suffix.lower()[1:]
    if suffix == "pvd":
        steps = _collection(path)
        for own, file in steps[max(steps) if time is None else time]:
            yield from _parts(file, None, own)
    elif suffix == "vtk":
        data = _read_legacy(path)
        if data.IsA("vtkUnstructuredGrid") and not data.GetNumberOfCells() + data.GetPointData().GetNumberOfArrays():
            raise ValueError("it has neither cells nor fields")
        yield from blocks(data, name)
    elif suffix in ("vtkhdf", "hdf"):
        yield from blocks(run(opened(vtkHDFReader, path), time), name)
    else:
        kind = ("P" if suffix.startswith("p") else "") + _XML_READERS[suffix.removeprefix("p")]
        yield from blocks(run(opened(getattr(vtkIOXML, f"vtkXML{kind}Reader"), path)), name)


def read_vtk(path: Path, time: float | None) -> Mesh:
    return assemble(path, _parts(path, time))


def vtk_times(path: Path) -> list[float]:
    if path.suffix.lower() == ".pvd":
        return sorted(_collection(path))
    return steps_of(opened(vtkHDFReader, path))


def _read_legacy(path: Path) -> Any:
    reader = opened(vtkDataSetReader, path)
    for kind in ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields"):
        getattr(reader, f"ReadAll{kind}On")()
    if not re.search(rb"(?im)^\s*ASCII\s*$", head(path)[:1024]):
        if re.search(rb"\n(?:[A-Z][A-Z_]{3,}[ -~]*|[!-~]+ \d+ [ -~]*)\Z", tail(path)):
            raise ValueError("it ends within a section's header")
        return run(reader, warnings=True)
    # VTK does not notice that text ends early. It does when it meets a further section among the numbers.
    text = path.read_bytes() + f"\n\nFIELD end 1\n{_END} 1 0 int\n".encode()
    source = pv.convert_array(np.frombuffer(text, dtype=np.int8), array_type=VTK_CHAR)
    reader.SetInputArray(source)
    reader.ReadFromInputStringOn()
    data = run(reader, warnings=True)
    holders = [own for own in (data.GetFieldData(), data.GetPointData(), data.GetCellData()) if own.HasArray(_END)]
    if not holders:
        raise ValueError("its last section is incomplete")
    holders[0].RemoveArray(_END)
    return data
