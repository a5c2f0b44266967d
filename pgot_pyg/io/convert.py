"""From a mesh as stored to the ``MeshData`` that a task asks for."""

from pathlib import Path

import numpy as np
import torch

from pgot_pyg.data import FIELD, PATCH, MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.io.grids import Location
from pgot_pyg.io.mesh import KINDS, Mesh
from pgot_pyg.io.reading import read_mesh
from pgot_pyg.io.topology import Topology
from pgot_pyg.spec import Task


def read_case(path: str | Path, task: Task, *, targets: bool = True, time: float | None = None) -> MeshData:
    """``to_case`` of a file."""
    return to_case(read_mesh(path, task.patch, time), task, targets)


def to_case(mesh: Mesh, task: Task, targets: bool = True) -> MeshData:
    """The case with ``x``, and with ``y`` if ``targets``, all in float64. Samples keep their stored order."""
    mesh = mesh.pick(task.patch)
    if targets and not mesh.solved:
        raise InputError(f"{mesh.path} holds only its initial condition. Solve this case, or leave it out.")
    location, axes = sample_location(task), _axes(mesh, task)
    _check_kind(mesh, task, location)
    case, topology = MeshData(pos=torch.from_numpy(mesh.points[:, axes]), name=str(mesh.path)), None
    if mesh.dimension > 0:
        topology = _add_cells(case, mesh, axes, location)
    for item in task.inputs + (task.targets if targets else ()):
        values, stored = mesh.values(item.name, location)
        if topology is not None and stored != location:
            values = topology.to_points(values) if location == "point" else topology.to_cells(values)
        elif topology is not None and stored == "cell":
            values = values[topology.top]
        case[FIELD + item.name] = torch.from_numpy(values)
    case = case.select(task, targets=targets)
    case.name = mesh.path.stem
    if task.cell_dim == 0:
        return MeshData(**{key: case[key] for key in ("pos", "x", "y", "name") if key in case})
    return case


def sample_location(task: Task) -> Location:
    """Cell centres if all targets are cell fields, else points."""
    return "cell" if {item.location for item in task.targets} == {"cell"} else "point"


def _axes(mesh: Mesh, task: Task) -> list[int]:
    """The coordinates that the task uses."""
    spare = 3 - task.pos_dim
    if len(mesh.flat_axes) < spare:
        raise InputError(
            f"{mesh.path} extends in {3 - len(mesh.flat_axes)} directions, but the other cases or the model have "
            f"{task.pos_dim}. Export a flat mesh, in a plane where x, y or z is constant."
        )
    if spare and task.flat_axis not in (None, *mesh.flat_axes):
        raise InputError(
            f"{mesh.path} lies in a plane of constant {'xyz'[mesh.flat_axes[-1]]}, but the model's cases have constant "
            f"{'xyz'[task.flat_axis or 0]}. Turn it into their plane."
        )
    dropped = sorted(mesh.flat_axes, key=lambda axis: (axis == task.flat_axis, axis), reverse=True)[:spare]
    return [axis for axis in range(3) if axis not in dropped]


def _check_kind(mesh: Mesh, task: Task, location: Location) -> None:
    expected = task.cell_dim or (mesh.dimension if location == "point" else max(mesh.dimension, 1))
    if mesh.dimension != expected:
        remedy = "Export the same part of the mesh, with its cells, for every case"
        if mesh.dimension > expected and mesh.patches:
            remedy += f"; its patches are {', '.join(mesh.patches)}"
        raise InputError(
            f"{mesh.path} is a {KINDS[mesh.dimension]} (dimension {mesh.dimension}), but the other cases or the "
            f"model have cells of dimension {expected}. {remedy}."
        )


def _add_cells(case: MeshData, mesh: Mesh, axes: list[int], location: Location) -> Topology:
    try:
        topology = Topology(mesh)
        if len(topology.simplices) == 0:
            raise ValueError("all of them are collapsed")
        facets = topology.boundary() if mesh.dimension == len(axes) > 1 else topology.simplices
    except ValueError as error:
        raise InputError(f"{mesh.path} has invalid cells: {error}. Repair the mesh and export it again.") from error
    vertices = mesh.points[topology.place][:, axes]
    case.pos = torch.from_numpy(np.ascontiguousarray(vertices))
    case.cells = torch.from_numpy(topology.simplices)
    if facets.shape[1] == len(axes) > 1:
        case.facets = torch.from_numpy(facets)
        for name, mask in topology.patch_masks(facets).items():
            case[PATCH + name] = torch.from_numpy(mask)
    if location == "cell":
        case.nodes, case.pos = case.pos, torch.from_numpy(topology.to_cells(vertices))
        case.owner = torch.from_numpy(topology.owner)
        case.measure = point_measures(case)
    return topology
