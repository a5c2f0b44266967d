import numpy as np
import pytest
import pyvista as pv
import torch
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkLinearToQuadraticCellsFilter

from pgot_pyg import InputError, MeshData, io
from pgot_pyg.geometry.measures import point_measures, simplex_measures
from pgot_pyg.spec import Field, Task
from pgot_pyg.transforms.wall import see_wall
from tests.io.meshes import box, linear

P = (Field("p"),)


def filtered(algorithm, grid):
    algorithm.SetInputData(grid)
    algorithm.Update()
    return pv.wrap(algorithm.GetOutput())


def polyhedra(grid):
    cells = []
    for cell in grid.cell:
        stream = [cell.n_faces, *(value for face in cell.faces for value in (face.n_points, *face.point_ids))]
        cells += [len(stream), *stream]
    return pv.UnstructuredGrid(cells, [pv.CellType.POLYHEDRON] * grid.n_cells, grid.points)


def shuffled(grid):
    order = np.random.default_rng(0).permutation(grid.n_points)
    return pv.UnstructuredGrid({pv.CellType.HEXAHEDRON: np.argsort(order)[grid.cells_dict[12]]}, grid.points[order])


def stored(tmp_path, data):
    path = tmp_path / ("mesh.vtm" if isinstance(data, pv.MultiBlock) else "mesh.vtu")
    data.save(path)
    return io.read_mesh(path)


def halves(**shape):
    return [box(size=(1, 1, 1), origin=(start, 0, 0), **shape) for start in (0, 1)]


VOLUMES = {
    "hexahedra": box,
    "tetrahedra": lambda: filtered(vtkDataSetTriangleFilter(), box()),
    "quadratic hexahedra": lambda: filtered(vtkLinearToQuadraticCellsFilter(), box()),
    "polyhedra": lambda: polyhedra(box()),
    "blocks numbered unalike": lambda: pv.MultiBlock([halves()[0], shuffled(halves()[1])]),
    "blocks of polyhedra": lambda: pv.MultiBlock([polyhedra(half) for half in halves()]),
    "unconnected cells": lambda: box().separate_cells(),
    "with a stray beam": lambda: box().merge(pv.Line((0, 0, 1), (0, 0, 5)), merge_points=False),
}


@pytest.mark.parametrize("make", VOLUMES.values(), ids=VOLUMES)
def test_a_box_has_its_volume_and_its_area_however_it_is_stored(tmp_path, make):
    mesh = stored(tmp_path, make())
    case = io.to_case(mesh, Task(P), targets=False)
    assert np.allclose(case.pos, mesh.points, atol=1e-12)
    assert float(point_measures(case).sum()) == pytest.approx(2)
    assert float(simplex_measures(case.pos, case.facets).sum()) == pytest.approx(10)


@pytest.mark.parametrize(("shape", "kept"), [({"nz": 1}, [0, 1]), ({"ny": 1}, [0, 2])])
def test_a_flat_mesh_is_2d_and_is_written_where_it_was(tmp_path, shape, kept):
    blocks = pv.MultiBlock([half.translate((0, 5, 7)) for half in halves(**shape)])
    mesh, task = stored(tmp_path, blocks), Task(P, pos_dim=2)
    case = io.to_case(mesh, task)
    assert np.array_equal(case.pos, mesh.points[:, kept])
    assert float(simplex_measures(case.pos, case.facets).sum()) == pytest.approx(6)

    io.write_mesh(mesh, {"q": 2 * case.y}, task, tmp_path / "out" / "result.vtu")
    result = pv.read(tmp_path / "out" / "result.vtu")
    assert result.point_data.keys() == ["q"] and result.n_cells == 8
    assert np.array_equal(result.points, np.vstack([block.points for block in blocks]))
    assert np.array_equal(result["q"], 2 * np.hstack([block["p"] for block in blocks]))


def test_cell_targets_are_learned_and_written_on_cells(tmp_path):
    grid = box(5, 3, 2)
    grid.cell_data["s"] = linear(grid.cell_centers().points)
    mesh, task = stored(tmp_path, grid), Task((Field("s", location="cell"),), inputs=P)
    case = io.to_case(mesh, task)
    assert np.allclose(case.y[:, 0], linear(case.pos)) and np.allclose(case.x, case.y)
    assert np.allclose(case.measure, 0.25) and len(case.nodes) == 30
    io.write_mesh(mesh, {"s": -case.y}, task, tmp_path / "result.vtu")
    assert np.array_equal(pv.read(tmp_path / "result.vtu").cell_data["s"], -grid["s"])


def test_cell_fields_are_averaged_to_points_across_seams(tmp_path):
    blocks = halves()
    for value, block in enumerate(blocks):
        block.cell_data["s"] = np.full(block.n_cells, float(value))
        block.cell_data["p"] = np.zeros(block.n_cells)
    case = io.to_case(stored(tmp_path, pv.MultiBlock(blocks)), Task((Field("s", location="cell"), *P)))
    assert np.array_equal(case.y[:, 0], (1 + np.sign(case.pos[:, 0].numpy() - 1)) / 2)
    assert np.array_equal(case.y[:, 1], linear(case.pos))


def test_a_cell_field_learned_at_the_points_is_also_written_on_the_cells(tmp_path):
    mesh, task = stored(tmp_path, box()), Task((Field("s", location="cell"), *P))
    values = torch.from_numpy(linear(mesh.points))[:, None]
    io.write_mesh(mesh, {"s": values, "p": values}, task, tmp_path / "result.vtu")
    result = pv.read(tmp_path / "result.vtu")
    assert (result.point_data.keys(), result.cell_data.keys()) == (["s", "p"], ["s"])
    assert np.allclose(result.cell_data["s"], linear(result.cell_centers().points))


@pytest.mark.parametrize("axis", range(3))
def test_the_front_and_back_of_a_mesh_one_cell_thick_are_no_walls(tmp_path, axis):
    grid = box(5, 5, 2, size=(2, 1, 0.01), origin=(0, 0, 7))
    grid.points = np.roll(grid.points, axis, axis=1).astype(np.float32)
    case = io.to_case(stored(tmp_path, grid), Task(P))
    x, y, _ = case.pos.roll(-axis, 1).T
    assert torch.allclose(see_wall(case).distance, torch.stack([x, 2 - x, y, 1 - y]).amin(0))


def test_nor_are_the_sides_of_a_wedge(tmp_path):
    grid = box(5, 5, 2, size=(2, 1, 0.1), origin=(0, 0, -0.05))
    grid.points[:, 2] *= grid.points[:, 1]
    case = io.to_case(stored(tmp_path, grid), Task(P))
    assert float(simplex_measures(case.pos, case.facets).sum()) == pytest.approx(2 * 0.1 + 2 * 0.05)


def test_a_flat_mesh_in_another_plane_than_the_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="constant y, but the model's cases have constant z"):
        io.to_case(stored(tmp_path, box(ny=1)), Task(P, pos_dim=2, flat_axis=2))


def test_a_patch_marks_its_own_facets_only(tmp_path):
    sides = pv.MultiBlock([box(ny=1, nz=1, origin=(0, y, 0)) for y in (0, 1)]).combine()
    mesh = stored(tmp_path, pv.MultiBlock({"fluid": box(ny=2, nz=1), "walls": sides}))
    case = io.to_case(mesh, Task(P, pos_dim=2))
    lengths = simplex_measures(case.pos, case.facets)
    assert (float(lengths.sum()), float(lengths[case.patches["walls"]].sum())) == (6, 4)
    assert io.to_case(mesh, Task(P, pos_dim=2, patch=("walls",))).cells.shape == (4, 2)
    with pytest.raises(InputError, match=r"no patch 'wing'. Its patches: walls"):
        mesh.pick(["wing"])


def test_a_bare_surface_stands_for_the_patch(tmp_path):
    pv.Sphere().save(tmp_path / "body.stl")
    assert io.read_case(tmp_path / "body.stl", Task(P, patch=("wing",), cell_dim=2), targets=False).num_nodes == 842


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (Task(P, pos_dim=2), "extends in 3 directions"),
        (Task(P, cell_dim=2), "is a volume"),
        (Task(P, patch=("wing",)), "no patch 'wing'"),
        (Task((Field("cp"),)), "no field 'cp'. Its fields: p"),
        (Task((Field("p", 3),)), "1 components where 3"),
    ],
)
def test_a_mesh_that_does_not_fit_the_task_is_refused(tmp_path, task, cause):
    with pytest.raises(InputError, match=cause):
        io.to_case(stored(tmp_path, box()), task)


def test_a_prediction_never_replaces_its_source(tmp_path):
    mesh = stored(tmp_path, pv.MultiBlock(halves()))
    piece = next((tmp_path / "mesh").iterdir())
    with pytest.raises(InputError, match="overwrite"):
        io.write_mesh(mesh, {"p": torch.zeros(54, 1)}, Task(P), piece)
    assert pv.read(piece)["p"].any()


def test_a_case_without_a_file_is_written_on_its_grid(tmp_path):
    pos = torch.cartesian_prod(torch.linspace(0, 3, 4), torch.linspace(0, 2, 3))
    io.write_case(MeshData(pos=pos, grid_shape=torch.tensor([[4, 3]])), {"x": pos[:, :1]}, tmp_path / "grid.vtu")
    result = pv.read(tmp_path / "grid.vtu")
    assert np.allclose(result.compute_cell_sizes()["Area"], [1] * 6)
    assert np.array_equal(result["x"], result.points[:, 0])
