import math

import pytest
import pyvista as pv
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import boundary_facets
from pgot_pyg.geometry.forces import Load, body_load, simplex_gradients, surface_load, wall_shear
from pgot_pyg.io import read_case
from pgot_pyg.spec import Field, Task
from tests.geometry.shapes import circle, fill
from tests.io.meshes import box


def vector(*values):
    return torch.tensor(values, dtype=torch.float64)


def blob(dim):
    """A convex body with facets of any winding, and its volume and centroid."""
    points = torch.randn(30, dim, dtype=torch.float64)
    points = points / points.norm(dim=1, keepdim=True) * vector(2, 1, 3)[:dim] + 5
    corners = points[fill(points)]
    volumes = torch.linalg.det(corners[:, 1:] - corners[:, :1]).abs() / math.factorial(dim)
    facets = torch.from_numpy(ConvexHull(points).simplices).long()
    return points, facets, volumes.sum(), volumes @ corners.mean(1) / volumes.sum()


def tank(dim, hole=True):
    """Fluid in [0, 3]^dim, round the body [1, 2]^dim. Each unit cell is split into the same simplices."""
    axis = torch.arange(4)
    points = torch.cartesian_prod(*[axis] * dim).double()
    strides = torch.tensor([4 ** (dim - 1 - k) for k in range(dim)])
    orders = [order for order in torch.cartesian_prod(*[torch.arange(dim)] * dim) if len(order.unique()) == dim]
    paths = torch.stack([torch.cat([axis[:1], strides[order].cumsum(0)]) for order in orders])
    origins = torch.cartesian_prod(*[axis[:3]] * dim)
    origins = origins[(origins != 1).any(1)] if hole else origins
    cells = ((origins * strides).sum(1)[:, None, None] + paths).flatten(0, 1)
    return points, cells, origins + 0.5, torch.arange(len(origins)).repeat_interleave(len(paths))


@pytest.mark.parametrize("dim", [2, 3])
def test_uniform_pressure_on_a_closed_body_has_no_effect(dim):
    points, facets, _, _ = blob(dim)
    for values, location in ((points, "point"), (facets, "facet")):
        load = surface_load(points, facets, torch.full((len(values),), 7.0), location=location)
        assert torch.cat(load).abs().max() < 1e-10


@pytest.mark.parametrize("dim", [2, 3])
def test_buoyancy_is_the_displaced_weight_and_acts_at_the_centroid(dim):
    points, facets, volume, centroid = blob(dim)
    pressure = 100 - 9.81 * points[:, 1]
    load = surface_load(points, facets, pressure)
    torch.testing.assert_close(load.force, 9.81 * volume * vector(0, 1, 0)[:dim])
    torch.testing.assert_close(load.moment[-1], centroid[0] * 9.81 * volume)
    assert surface_load(points, facets, pressure, center=centroid).moment.abs().max() < 1e-9


def test_cylinder_with_circulation_has_the_kutta_joukowski_lift_and_no_drag():
    speed, circulation, radius, density, attack = 3.0, 4.0, 0.5, 1.2, 0.3
    points, facets, angle = circle(720, radius)
    tangential = 2 * speed * (angle - attack).sin() + circulation / (2 * math.pi * radius)
    load = surface_load(points, facets, -density / 2 * tangential**2)
    found = load.coefficients([speed * math.cos(attack), speed * math.sin(attack)], density=density, area=2 * radius)
    assert found["lift"] == pytest.approx(circulation / (speed * radius), rel=1e-4)
    assert abs(found["drag"]) < 1e-12


def test_couette_flow_drags_the_resting_wall_along():
    points, cells, _, _ = tank(2, hole=False)
    velocity = torch.stack([2.0 * points[:, 1], torch.zeros(len(points))], 1)
    gradient = simplex_gradients(points, cells, velocity)
    torch.testing.assert_close(gradient, vector(0, 2, 0, 0).view(2, 2).expand(len(cells), 2, 2))
    shear = wall_shear(gradient[:1], vector(0, 1)[None], viscosity=0.1).expand(len(points), 2)
    facets = boundary_facets(points, cells)
    case = MeshData(pos=points, cells=cells, facets=facets, **{"patch:floor": (points[facets, 1] == 0).all(1)})
    load = body_load(case, torch.full((len(points),), 5.0), shear, patch="floor", center=[0, 1])
    torch.testing.assert_close(load.force, vector(0.1 * 2 * 3, -5 * 3))
    torch.testing.assert_close(load.moment, vector(0.6 - 15 * 1.5))


def test_tangential_shear_on_a_cylinder_is_a_pure_torque():
    points, facets, angle = circle(720, 2.0)
    load = surface_load(points, facets, shear=0.3 * torch.stack([-angle.sin(), angle.cos()], 1))
    assert load.force.abs().max() < 1e-12
    assert load.moment.item() == pytest.approx(0.3 * 2 * math.pi * 2.0**2, rel=1e-4)


@given(st.integers(0, 10_000), st.sampled_from([2, 3]))
def test_load_ignores_numbering_and_winding(seed, dim):
    torch.manual_seed(seed)
    points, facets, _, _ = blob(dim)
    pressure, shear, order = torch.randn(30), torch.randn(30, dim), torch.randperm(30)
    other = order.argsort()[facets][torch.randperm(len(facets))]
    other = torch.where(torch.rand(len(other), 1) < 0.5, other.flip(1), other)
    torch.testing.assert_close(
        surface_load(points[order], other, pressure[order], shear[order]), surface_load(points, facets, pressure, shear)
    )


@pytest.mark.parametrize("dim", [2, 3])
def test_load_is_differentiable_in_shape_and_values(dim):
    points, facets, _, _ = blob(dim)
    inputs = [item.double().requires_grad_() for item in (points, torch.randn(30), torch.randn(30, dim))]
    assert torch.autograd.gradcheck(lambda v, p, s: torch.cat(surface_load(v, facets, p, s)), inputs, fast_mode=True)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_fluid_mesh_gives_the_load_on_the_body_inside_it(dim):
    points, cells, centres, owner = tank(dim)
    upward = vector(0, 1, 0)[:dim]
    torch.testing.assert_close(body_load(MeshData(pos=points, cells=cells), -points[:, 1]).force, upward)
    # The cells above and below the body have their centres 2 apart.
    centred = MeshData(pos=centres.double(), nodes=points, cells=cells, owner=owner)
    torch.testing.assert_close(body_load(centred, -centres[:, 1]).force, 2 * upward)


def test_cell_values_of_a_hexahedral_file_reach_the_wall(tmp_path):
    grid = pv.ImageData(dimensions=(4, 4, 4)).cast_to_unstructured_grid().remove_cells([13]).clean()
    grid.cell_data["p"] = -grid.cell_centers().points[:, 1]
    grid.save(tmp_path / "tank.vtu")
    case = read_case(tmp_path / "tank.vtu", Task((Field("p", location="cell"),)))
    torch.testing.assert_close(body_load(case, case.y).force, vector(0, 2, 0))


def test_surface_meshes_and_clouds_with_a_wall_agree():
    points, facets, volume, _ = blob(3)
    centres = points[facets].mean(1)
    cloud = torch.cat([points, 5 + 1.1 * (centres - 5) / (centres - 5).div(vector(2, 1, 3)).norm(dim=1, keepdim=True)])
    for case in (
        MeshData(pos=points, cells=facets),
        MeshData(pos=points, facets=facets),
        MeshData(pos=centres, nodes=points, cells=facets, owner=torch.arange(len(facets))),
        MeshData(pos=cloud, facets=facets),
    ):
        torch.testing.assert_close(body_load(case, -case.pos[:, 2:]).force, vector(0, 0, 1) * volume)


def test_coefficients_in_3d_follow_the_free_stream():
    load = Load(vector(3, 4, 9), vector(0, 0, 10))
    found = load.coefficients([1.6, 1.2, 0], density=0.5, area=2.0, length=5.0, up=[0, 1, 0])
    assert [found["drag"], found["lift"], found["moment"][2]] == pytest.approx([4.8 / 2, 1.4 / 2, 1.0])
    assert "lift" not in load.coefficients([1, 0, 0])
    with pytest.raises(InputError, match="along the free stream"):
        load.coefficients([1, 0, 0], up=[2, 0, 0])


def test_what_would_give_a_wrong_load_is_refused():
    points, cells, _, _ = tank(2, hole=False)
    case, pressure = MeshData(pos=points, cells=cells), points[:, 0]
    holed = MeshData(pos=points, cells=tank(2)[1])
    stray = MeshData(pos=points[:1], nodes=points, cells=cells[:1], owner=torch.tensor([0]), facets=circle(3)[1] + 9)
    stray["patch:all"] = torch.ones(3, dtype=torch.bool)
    for message, call in {
        "touch no cell": lambda: body_load(stray, pressure[:1], patch="all"),
        "Name the body's patches": lambda: body_load(case, pressure),
        "no patch 'wing'": lambda: body_load(case, pressure, patch=["wing"]),
        "no wall": lambda: body_load(MeshData(pos=points), pressure),
        r"shape \[16, 1\]": lambda: body_load(holed, pressure[:5]),
        "whole mesh": lambda: body_load(holed.take(torch.arange(5)), pressure[:5]),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_the_far_field_of_a_mesh_one_cell_thick_is_not_part_of_the_body(tmp_path):
    box(4, 4, 2, size=(3, 3, 0.1)).remove_cells([4]).save(tmp_path / "slab.vtu")
    case = read_case(tmp_path / "slab.vtu", Task(targets=(Field("p"),)))
    torch.testing.assert_close(body_load(case, case.pos[:, 0]).force, vector(-0.1, 0, 0))
