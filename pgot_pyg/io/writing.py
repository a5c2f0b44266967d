"""Predictions as .vtu files, which ParaView opens."""

import html
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyvista as pv
from torch import Tensor
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.topology import as_array
from pgot_pyg.io.convert import sample_location
from pgot_pyg.io.files import replacing
from pgot_pyg.io.formats.vtk import raising
from pgot_pyg.io.grids import SIMPLICES, cell_dimensions, lattice, make_grid, skeleton
from pgot_pyg.io.layout import PREDICTION_MARK, members
from pgot_pyg.io.mesh import Mesh
from pgot_pyg.io.topology import cell_means
from pgot_pyg.spec import Task


def write_mesh(mesh: Mesh, fields: Mapping[str, Tensor], task: Task, path: str | Path) -> None:
    """Write ``fields`` on the user's own points and cells. No field of the source is carried over.

    Args:
        mesh: What the fields were predicted on.
        fields: One row per sample. Where samples are cells, a field with one row per point is point data. A cell
            field that was learned at the points is written on both.
        task: Says which patches and which samples were used.
        path: The .vtu file.
    """
    path, mesh = Path(path), mesh.pick(task.patch)
    if path.exists() and any(path.samefile(file) for file in members(mesh.path)):
        raise InputError(f"Writing {path} would overwrite the mesh that it is predicted from. Choose another folder.")
    grid, top = skeleton(mesh.grid), cell_dimensions(mesh.grid) == mesh.dimension
    on_cells = {item.name for item in task.targets if item.location == "cell" and mesh.dimension}
    for name, tensor in fields.items():
        values = _writable(tensor)
        if sample_location(task) == "point" or len(values) != top.sum():
            grid.point_data.set_array(values, name)
            if name not in on_cells:
                continue
            values = cell_means(mesh.grid, values)[top]
        spread = np.full((grid.n_cells, *values.shape[1:]), np.nan)
        spread[top] = values
        grid.cell_data.set_array(spread, name)
    _save(grid, path)


def write_case(case: MeshData, fields: Mapping[str, Tensor], path: str | Path) -> None:
    """Write ``fields`` on a case that came from no file: on its simplices, its grid, or its bare samples."""
    blocks: list[tuple[int, np.ndarray]] = []
    if "cells" in case and len(case.cells) and ("nodes" not in case or "owner" in case):
        blocks = [(SIMPLICES[case.cells.size(1) - 1], as_array(case.cells))]
    elif "grid_shape" in case and "nodes" not in case:
        blocks = lattice(case.grid_shape.flatten().tolist()[::-1])
    grid = make_grid(as_array(case.vertices if blocks else case.pos), blocks)
    for name, tensor in fields.items():
        values = _writable(tensor)
        if blocks and "owner" in case and len(values) == case.num_nodes:
            grid.cell_data.set_array(values[as_array(case.owner)], name)
        else:
            grid.point_data.set_array(values, name)
    _save(grid, Path(path))


def _writable(tensor: Tensor) -> np.ndarray:
    values = tensor.detach().cpu().double().numpy()
    return values[:, 0] if values.shape[1:] == (1,) else values


def _save(grid: pv.UnstructuredGrid, path: Path) -> None:
    grid.field_data[PREDICTION_MARK] = [1]
    for data in (grid.point_data, grid.cell_data):
        for array in [data.GetAbstractArray(index) for index in range(len(data))]:
            array.SetName(html.escape(array.GetName()))  # VTK writes names into its XML as they are.
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetDataModeToBinary()
    writer.SetCompressionLevel(1)
    with replacing(path) as partial:
        partial.touch()
        writer.SetFileName(str(partial))
        try:
            with raising():
                writer.Write()
        except ValueError as error:
            raise OSError(str(error)) from error
