"""Files as solvers wrote them. The counts are those in the files' own headers."""

import h5py
import numpy as np
import pytest

from pgot_pyg import io
from pgot_pyg.analysis.inspection import inspect_path
from pgot_pyg.geometry.boundary import area_vectors, wall_facets
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.spec import Task

# Points, the number of fields, one of them with its components, and the number of patches.
FILES = {
    "cgns/mesh_wedge_inv.cgns": (3750, 0, {}, 4),
    "cgns/sqnz_s.adf.cgns": (15228, 3, {"Momentum": 3}, 6),
    "ensight/cylinder_Re35.case": (15348, 3, {"velocity": 3}, 5),
    "exodus/biplane_rms_pressure_bs.exo": (774, 1, {"PressureRMS": 1}, 13),
    "exodus/mug.e": (3774, 3, {"aux_elem": 1}, 2),
    "fluent/nozzle_ascii_export.txt": (12210, 3, {"mach-number": 1}, 0),
    "fluent/nozzle_fluent.msh": (12210, 0, {}, 0),
    "fluent/room.cas.h5": (4565, 25, {"SV_P": 1}, 5),
    "gmsh/cylinder_stokes.msh": (171, 5, {"skfem:b:ball": 1}, 0),
    "gmsh/mixedtriquad.msh": (56, 0, {}, 1),
    "openfoam/cylinder_internal.vtu": (9061, 2, {"pointLevel": 1}, 0),
    "openfoam/elbow_0.vtm": (1396, 2, {"cellID": 1}, 5),
    "openfoam/legacy_bottom_1000.vtk": (42, 3, {"U": 3}, 0),
    "openfoam/light_internal.vtu": (133, 5, {"thickness": 1}, 0),
    "su2/mesh_NACA0012_inv.su2": (5233, 0, {}, 2),
    "su2/mesh_wedge_inv_FFD.su2": (3750, 0, {}, 4),
    "su2/nozzle_flow.vtk": (13032, 8, {"Y-Momentum": 1}, 0),
    "su2/nozzle_surface_flow.vtk": (218, 8, {"Mach": 1}, 0),
    "su2/solution_flow.csv": (3750, 8, {"Mach": 1}, 0),
    "su2/step_flow.vtu": (31265, 8, {"Velocity": 3}, 0),
    "surface/42400-IDGH.stl": (5500, 0, {}, 0),
    "surface/cow.obj": (2903, 0, {}, 7),
    "tecplot/su2_flow.dat": (6684, 8, {"C<sub>p</sub>": 1}, 0),
    "tecplot/tecplot_ascii.dat": (180, 1, {"X Velocity": 1}, 0),
    "vtk/fea_bracket.vtu": (102578, 1, {"Equivalent (von-Mises) Stress (psi)": 1}, 0),
    "vtk/mix_poly.vtu": (13, 2, {"U": 3}, 0),
    "vtk/polyhedron2pieces.vtu": (18, 0, {}, 0),
    "vtk/polys.vtp": (13, 2, {"U": 3}, 0),
    "xdmf/mesh.xdmf": (970, 0, {}, 0),
    "xdmf/no_checkpoint.xdmf": (729, 1, {"f_5": 1}, 0),
}


@pytest.mark.parametrize("name", FILES)
def test_points_fields_and_patches(real_data, name):
    points, count, field, patches = FILES[name]
    found = inspect_path(real_data / "formats" / name)
    assert (found["points"], len(found["fields"]), len(found["patches"])) == (points, count, patches)
    assert field.items() <= found["fields"].items()


def test_an_exodus_side_set_has_its_stored_values(real_data):
    path = real_data / "formats" / "exodus" / "biplane_rms_pressure_bs.exo"
    (patch,) = [name for name, own in inspect_path(path)["patches"].items() if own["fields"]]
    with h5py.File(path) as file:
        stored = file["vals_sset_var1ss10"][-1]
    assert np.allclose(io.read_mesh(path, [patch]).values("PressureRMS")[0][:, 0], stored, rtol=1e-6, atol=0)


@pytest.mark.parametrize(
    ("name", "dimensions", "all_named"),
    [
        ("cgns/sqnz_s.adf.cgns", 3, True),
        ("ensight/cylinder_Re35.case", 2, True),
        ("fluent/room.cas.h5", 2, True),
        ("su2/mesh_NACA0012_inv.su2", 2, True),
        ("exodus/mug.e", 3, False),
        ("openfoam/cylinder_internal.vtu", 3, False),
        ("openfoam/light_internal.vtu", 3, False),
        ("vtk/mix_poly.vtu", 3, False),
    ],
)
def test_the_wall_encloses_the_cells(real_data, name, dimensions, all_named):
    case = io.read_case(real_data / "formats" / name, Task((), pos_dim=dimensions))
    facets = wall_facets(case)
    enclosed = (case.pos[facets].mean(1) * area_vectors(case.pos, facets)).sum() / dimensions
    assert float(enclosed) == pytest.approx(float(point_measures(case).sum()), rel=1e-4)
    assert not all_named or (sum(case.patches.values()) == 1).all()
