import os
import signal

import h5py
import meshio
import numpy as np
import pytest
import pyvista as pv
from vtkmodules.vtkIOExodus import vtkExodusIIWriter

from pgot_pyg import InputError, io
from pgot_pyg.io.isolation import isolated
from pgot_pyg.io.reading import time_steps
from pgot_pyg.spec import Field, Task
from tests.io.meshes import box, linear, write_openfoam


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    return io.read_mesh(tmp_path / name, **options)


def triangles():
    grid = box(5, 4, 1).triangulate()
    return meshio.Mesh(grid.points, {"triangle": grid.cells_dict[5].astype(np.int32)}, {"p": np.array(grid["p"])})


# By a library that shares no code with our readers, and whether the format holds fields.
WRITERS = {
    "a.vtu": ({}, True),
    "ascii.vtk": ({"binary": False}, True),
    "binary.vtk": ({"file_format": "vtk42"}, True),
    "a.xdmf": ({}, True),
    "a.dat": ({}, True),
    "old.msh": ({"file_format": "gmsh22"}, True),
    "new.msh": ({"file_format": "gmsh"}, True),
    "ascii.ply": ({"binary": False}, True),
    "binary.ply": ({}, True),
    "ascii.stl": ({}, False),
    "binary.stl": ({"binary": True}, False),
    "a.obj": ({}, False),
    "a.inp": ({}, False),
    "a.bdf": ({}, False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_meshio_writes_comes_back_and_half_of_it_is_refused(tmp_path, name):
    options, has_fields = WRITERS[name]
    meshio.write(path := tmp_path / name, triangles(), **options)
    mesh = io.read_mesh(path)
    assert (mesh.grid.n_points, mesh.grid.n_cells, mesh.field_names) == (20, 24, ["p"] if has_fields else [])
    assert mesh.grid.area == pytest.approx(2)
    assert not has_fields or np.allclose(mesh.values("p")[0][:, 0], linear(mesh.points))

    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 + 1])
    with pytest.raises(InputError, match=name):
        io.read_mesh(path)


def test_an_xdmf_series_that_refers_to_one_mesh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = triangles()
    with meshio.xdmf.TimeSeriesWriter("flow.xdmf") as writer:
        writer.write_points_cells(source.points, source.cells)
        for time in (0.5, 2.0):
            writer.write_data(time, point_data={"p": time * source.point_data["p"]})
    assert time_steps(tmp_path / "flow.xdmf") == [0.5, 2.0]
    mesh = io.read_mesh(tmp_path / "flow.xdmf", time=0.5)
    assert np.allclose(mesh.values("p")[0][:, 0], 0.5 * source.point_data["p"])


TECPLOT = """TITLE = "a wall"
# a comment
VARIABLES = "X [m]", "Y [m]"
"C_p" heat
ZONE T="upper, aft"
 Nodes = 3, Elements = 2 ZONETYPE=FELINESEG SOLUTIONTIME=1
 DATAPACKING=BLOCK VARLOCATION=([4]=CELLCENTERED)
0 1 2
3*0.5
1D0, 2D0, 3D0
10 20
1 2
2 3
ZONE T="upper, aft", N=3, E=2, ET=LINESEG, F=FEBLOCK, SOLUTIONTIME=2
VARSHARELIST=([1-2]=1) CONNECTIVITYSHAREZONE=1 VARLOCATION=([4]=CELLCENTERED)
4 5 6 40 50
"""


def test_tecplot_line_zones_in_time(tmp_path):
    for time, pressure, heat in ((1, [1, 2, 3], [10, 20]), (None, [4, 5, 6], [40, 50])):
        mesh = read(tmp_path, "wall.dat", TECPLOT, time=time)
        assert mesh.points.tolist() == [[0, 0.5, 0], [1, 0.5, 0], [2, 0.5, 0]]
        assert mesh.grid.cell_connectivity.tolist() == [0, 1, 1, 2]
        assert (mesh.grid.point_data["C_p"].tolist(), mesh.grid.cell_data["heat"].tolist()) == (pressure, heat)


def test_tecplot_ordered_zones_with_a_named_edge(tmp_path):
    rows = "".join(f"{x} {y} {x + y}\n" for y in (0, 1) for x in (0, 1, 3))
    mesh = read(tmp_path, "a.plt", f"variables=x,y,p\nzone i=3,j=2\n{rows}zone t=inlet i=2\n0 0 0\n0 1 1\n")
    assert (mesh.grid.area, mesh.grid.n_cells, list(mesh.patches)) == (3, 2, ["inlet"])
    assert np.array_equal(mesh.grid["p"], mesh.points.sum(axis=1))


ABAQUS = """*Heading
*Part, name=Cube
*Include, input=nodes.inp
*Element, type=C3D8R
1, 11, 12, 13, 14,
15, 16, 17, 18
*Nset, nset=Base, generate
11, 14, 1
*End Part
** Two of them, the second moved and then turned about z.
*Assembly, name=All
*Instance, name=A, part=Cube
*End Instance
*Instance, name=B, part=Cube
3., 0., 0.
0., 0., 0., 0., 0., 1., 90.
*End Instance
*Nset, nset=Lid, instance=B
15, 16, 17, 18
*End Assembly
*Step
*Node Output
U,
*End Step
"""
CUBE = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]


def test_abaqus_instances_are_placed_and_node_sets_are_patches(tmp_path):
    (tmp_path / "nodes.inp").write_text(
        "*Node\n" + "".join(f"{11 + i}, {x}, {y}, {z}\n" for i, (x, y, z) in enumerate(CUBE))
    )
    mesh = read(tmp_path, "job.inp", ABAQUS)
    assert np.allclose(mesh.grid.cell_centers().points, [[0.5, 0.5, 0.5], [-0.5, 3.5, 0.5]])
    assert mesh.patches["Base"].area == pytest.approx(2)
    assert np.allclose(mesh.patches["Lid"].center, [-0.5, 3.5, 1])
    assert [row.name for row in io.list_cases(tmp_path)] == ["job"]


NASTRAN = """$ Small, large and free fields, and a node in a cylindrical system.
GRID           1              0.      0.      0.
GRID*                  2                           20.-1             0.0
*                    0.0
GRID,3,,2.,1.
GRID,4,7,1.,90.,-5.
CORD2C,7,,0.,0.,5.,0.,0.,6.,+A
+A,1.,0.,5.
CQUAD4         1       1       1       2       3       4     45.
"""


def test_nastran_formats_and_coordinate_systems(tmp_path):
    mesh = read(tmp_path, "plate.dat", NASTRAN)
    assert np.allclose(mesh.points, [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]])
    assert mesh.grid.area == pytest.approx(2)


def test_nastran_mid_side_nodes_keep_their_edges(tmp_path):
    edges = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 5), (2, 6), (3, 7), (4, 5), (5, 6), (6, 7), (7, 4)]
    points = [*CUBE, *(np.mean([CUBE[a], CUBE[b]], axis=0) for a, b in edges)]
    text = "".join(f"GRID,{i},,{x},{y},{z}\n" for i, (x, y, z) in enumerate(points, start=1))
    text += "CHEXA,1,1,1,2,3,4,5,6\n,7,8,9,10,11,12,13,14\n,15,16,17,18,19,20\n"
    for edge in read(tmp_path, "cube.bdf", text).grid.get_cell(0).edges:
        assert np.allclose(edge.points[2], edge.points[:2].mean(axis=0))


GMSH = """$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n1 5 "wall"\n$EndPhysicalNames
$Entities\n0 1 1 0\n1 0 0 0 1 0 0 1 5 0\n1 0 0 0 1 1 0 {} 1 1\n$EndEntities
$Nodes\n1 3 1 3\n2 1 0 3\n1\n2\n3\n0 0 0\n1 0 0\n0 1 0\n$EndNodes
$Elements\n2 2 1 2\n1 1 1 1\n1 1 2\n2 1 2 1\n2 1 2 3\n$EndElements
"""


def test_gmsh_groups_are_patches_and_ungrouped_elements_are_kept(tmp_path, caplog):
    assert read(tmp_path, "a.msh", GMSH.format("1 5")).patches["wall"].n_cells == 1
    assert read(tmp_path, "a.msh", GMSH.format("0")).grid.area == 0.5
    assert "patches are not read" in caplog.text


def test_su2_markers_keep_their_names(tmp_path):
    text = "% a square\nNDIME= 2\nNPOIN= 4 4\n0 0\n1 0\n1 1\n0 1\nNELEM= 2\n5 0 1 2\n5 0 2 3\nNMARK= 1\n"
    mesh = read(tmp_path, "a.su2", text + "MARKER_TAG= far field\nMARKER_ELEMS= 1\n3 2 3\n")
    assert (mesh.grid.area, mesh.patches["far field"].points.tolist()) == (1, [[1, 1, 0], [0, 1, 0]])
    with pytest.raises(InputError, match="0 of its 1 markers"):
        read(tmp_path, "a.su2", text)


def test_solids_and_groups_are_patches(tmp_path):
    facet = "facet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex {}\nendloop\nendfacet\n"
    stl = f"solid wing\n{facet.format('0 1 0')}endsolid wing\nsolid fin\n{facet.format('0 0 4')}endsolid fin\n"
    obj = "v 0 0 0\nv 1 0 0\nv 0 1 0\ng wing\nf -3/1/1 -2/2/1 -1/3/1\nv 0 0 4\ng fin\nf 1//2 2//2 4//2\n"
    for mesh in (read(tmp_path, "a.stl", stl), read(tmp_path, "a.obj", obj)):
        assert (mesh.grid.n_points, mesh.field_names) == (4, [])
        assert {name: patch.area for name, patch in mesh.patches.items()} == {"wing": 0.5, "fin": 2}


def test_an_openfoam_case(tmp_path):
    write_openfoam(tmp_path / "unsteady", {0: (0, 0), 0.5: (1, 2), 1: (3, 4)})
    write_openfoam(tmp_path / "steady", {0: (0, 0), 100: (1, 2), 200: (5, 6)}, steady=True)
    (tmp_path / "steady" / "steady.foam").touch()
    cases = {row.name: io.read_mesh(row.path, time=row.time).grid["p"].tolist() for row in io.list_cases(tmp_path)}
    assert cases == {"steady": [5, 6], "unsteady_t0": [1, 2], "unsteady_t1": [3, 4]}
    mesh = io.read_mesh(tmp_path / "steady" / "steady.foam")
    assert {name: patch.area for name, patch in mesh.patches.items()} == {"inlet": 1, "outlet": 1, "walls": 8}
    assert mesh.pick(["inlet"]).values("p")[0].tolist() == [[9]]

    write_openfoam(tmp_path / "unsolved", {0: (0, 0)})
    with pytest.raises(InputError, match="only its initial condition"):
        io.read_case(tmp_path / "unsolved", Task((Field("p"),)))

    results = tmp_path / "steady" / "200" / "p"
    results.write_text(results.read_text().partition("6\n")[0])
    with pytest.raises(InputError, match="steady"):
        io.read_mesh(tmp_path / "steady")


def write_exodus(path, grid):
    writer = vtkExodusIIWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(grid)
    with pv.vtk_verbosity("off"):
        writer.Write()


def write_ensight(path, grid):
    def column(values):
        return "".join(f"{value:12.5e}\n" for value in np.ravel(values))

    cells = "".join("".join(f"{node + 1:10}" for node in row) + "\n" for row in grid.cells_dict[12])
    body = f"coordinates\n{grid.n_points:10}\n{column(grid.points.T)}hexa8\n{grid.n_cells:10}\n{cells}"
    path.with_suffix(".geo").write_text(f"a\nbox\nnode id off\nelement id off\npart\n{1:10}\nsolid\n{body}")
    path.with_suffix(".p").write_text(f"p\npart\n{1:10}\ncoordinates\n{column(grid['p'])}")
    path.write_text("FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: a.geo\nVARIABLE\nscalar per node: p a.p\n")


@pytest.mark.parametrize(
    ("name", "write", "damaged"),
    [
        ("a.exo", write_exodus, "a.exo"),
        ("a.case", write_ensight, "a.geo"),
        ("a.case", write_ensight, "a.p"),
        ("a.vtm", lambda path, grid: pv.MultiBlock([grid]).save(path), "a/a_0.vtu"),
        ("a.xdmf", pv.save_meshio, "a.h5"),
    ],
)
def test_the_undeformed_mesh_comes_back_until_one_of_its_files_is_cut(tmp_path, name, write, damaged):
    grid = box(5, 5, 5)
    grid["DISPL"] = np.ones((125, 3))
    write(tmp_path / name, grid)
    mesh = io.read_mesh(tmp_path / name)
    assert np.array_equal(mesh.points, grid.points) and np.allclose(mesh.values("p")[0][:, 0], grid["p"])
    data = (tmp_path / damaged).read_bytes()
    (tmp_path / damaged).write_bytes(data[: int(0.7 * len(data))])
    with pytest.raises(InputError, match=name):
        io.read_mesh(tmp_path / name)


def test_a_numpy_archive_is_read_without_pickle(tmp_path):
    source = triangles()
    np.savez(
        tmp_path / "a.npz", points=source.points[:, :2], cells=source.cells[0].data, U=source.points, s=np.ones(24)
    )
    mesh = io.read_mesh(tmp_path / "a.npz")
    assert (mesh.grid.area, mesh.values("U")[0].shape, mesh.values("s")[1]) == (pytest.approx(2), (20, 3), "cell")
    np.savez(tmp_path / "a.npz", pos=np.array([{}, {}]))
    with pytest.raises(InputError, match="allow_pickle"):
        io.read_mesh(tmp_path / "a.npz")


def test_a_field_that_one_block_lacks_is_not_dropped(tmp_path):
    other = box(origin=(2, 0, 0))
    other.clear_data()
    pv.MultiBlock([box(), other]).save(tmp_path / "a.vtm")
    assert np.isnan(io.read_mesh(tmp_path / "a.vtm").values("p")[0]).sum() == 27


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.vtu", "", "is empty"),
        ("a.odb", "x", "not a known format"),
        ("a.plt", "#!TDV112", "binary format"),
        ("a.obj", "v 0 0 0\nf 1 2 3\n", "a point that the file does not have"),
        ("a.inp", "*Include, input=a.inp\n", "includes itself"),
        ("a.dat", "VARIABLES=x,y\nZONE I=1000000000 J=1000000000\n0 0\n", "header announces"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)


def test_a_reader_that_crashes_or_hangs_is_an_error():
    with pytest.raises(ValueError, match="crashed"):
        isolated(os._exit, 1, seconds=60)
    with pytest.raises(ValueError, match="does not come to an end"):
        isolated(signal.pause, seconds=0.01)


def test_tecplot_static_zones_auxiliary_data_and_fields_named_like_coordinates(tmp_path):
    text = """VARIABLES "x/c" "X" "Y" "Y(O2)"
    ZONE STRANDID=0, SOLUTIONTIME=0, I=2, AUXDATA I="7"
    0 0 0 1.0-100  .5 1 0 1
    ZONE STRANDID=1, SOLUTIONTIME=5, I=2
    0 0 1 2  .5 1 1 3
    """
    mesh = read(tmp_path, "a.dat", text)
    assert mesh.points[:, :2].tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]
    assert mesh.field_names == ["x/c", "Y(O2)"] and mesh.grid["Y(O2)"].tolist() == [1e-100, 1, 2, 3]


def test_a_blank_abaqus_coordinate_is_zero(tmp_path):
    mesh = read(tmp_path, "a.inp", "*Node\n1\n2,1.\n3,,1.,\n4, , ,1.\n*Element, type=C3D4\n1,1,2,3,4\n")
    assert np.array_equal(mesh.points, np.eye(4, 3, -1))


def test_ghost_cells_are_left_out_but_their_points_are_counted(tmp_path):
    grid = box()
    grid.cell_data["vtkGhostType"] = np.array([1, 0] * 4, dtype=np.uint8)
    grid.save(tmp_path / "a.vtu")
    mesh = io.read_mesh(tmp_path / "a.vtu")
    assert (mesh.grid.n_cells, mesh.stored_points) == (4, 27)


@pytest.mark.parametrize(("binary", "cut"), [(False, b"CELLS"), (True, b"CELL_TYPES"), (True, b"_TABLE")])
def test_a_legacy_vtk_file_cut_at_a_section_is_refused(tmp_path, binary, cut):
    box().save(path := tmp_path / "a.vtk", binary=binary)
    path.write_bytes(path.read_bytes().partition(cut)[0])
    with pytest.raises(InputError, match="cut short"):
        io.read_mesh(path)


def write_ensight_series(path, grid):
    for step in range(3):
        grid["p"] = (step + 1) * linear(grid.points)
        write_ensight(path, grid)
        path.with_suffix(".p").rename(path.with_suffix(f".p{step}"))
    times = "TIME\ntime set: 1\nnumber of steps: 3\nfilename numbers: 0 1 2\ntime values: 1 2 3\n"
    path.write_text(path.read_text().replace("p a.p", "1 p a.p*") + times)


def write_vtkhdf_series(path, grid):
    grid.save(path)
    with h5py.File(path, "a") as file:
        root = file["VTKHDF"]
        del root["PointData/p"]
        root["PointData/p"] = np.outer([1, 2, 3], grid["p"]).ravel()
        steps = root.create_group("Steps")
        steps.attrs["NSteps"] = 3
        steps.update({"Values": [1.0, 2.0, 3.0], "NumberOfParts": [1] * 3, "PointDataOffsets/p": [0, 27, 54]})
        steps.update({"PartOffsets": [0] * 3, "PointOffsets": [0] * 3})
        steps.update({"CellOffsets": [[0]] * 3, "ConnectivityIdOffsets": [[0]] * 3})


@pytest.mark.parametrize(("name", "write"), [("a.case", write_ensight_series), ("a.vtkhdf", write_vtkhdf_series)])
def test_each_step_of_a_series_has_its_own_values(tmp_path, name, write):
    write(tmp_path / name, box())
    rows = io.list_cases(tmp_path)
    assert [io.read_mesh(row.path, time=row.time).values("p")[0].max() for row in rows] == [7, 14, 21]
