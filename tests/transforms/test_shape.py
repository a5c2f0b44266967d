import math

import pytest
import torch
from scipy.spatial import ConvexHull
from torch.special import i0e, i1e
from torch.testing import assert_close

from pgot_pyg import InputError, MeshData
from pgot_pyg.geometry import wall_sums as sums
from pgot_pyg.geometry.boundary import orient_facets
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.transforms import CloudFeatures, ShapeFeatures, WallFeatures
from pgot_pyg.transforms.subsample import thin
from tests.geometry import shapes


def ring(count, radius=0.5):
    pos, cells, _ = shapes.circle(count, radius)
    return MeshData(pos=pos, cells=cells)


@pytest.fixture(params=["direct", "merged"])
def path(request, monkeypatch):
    if request.param == "merged":
        monkeypatch.setattr(sums, "DIRECT_PAIRS", 0)
        monkeypatch.setattr(sums, "MERGED_FROM", 0)
        monkeypatch.setattr(sums, "LEAF", 8)


@pytest.mark.parametrize("radius", [0.05, 0.2, 1.0])
def test_sums_round_a_circle_are_bessel_functions(radius, path):
    circle, along = ring(20), torch.linspace(0, 0.9, 30, dtype=torch.float64)
    points = torch.stack([along, torch.zeros_like(along)], dim=1)
    a, s = 0.5 / radius, along / radius
    scale = math.sqrt(2 * math.pi) * a * (-((a - s) ** 2) / 2).exp()
    size, normal, zero = scale * i0e(a * s), scale * i1e(a * s), torch.zeros_like(s)
    expected = torch.stack([size, a * normal - s * size, zero, normal, zero, a * size - s * normal], dim=1)
    assert_close(
        sums.wall_sums(points, sums.curved_wall(circle.pos, circle.cells), radius), expected, rtol=0.02, atol=0.015
    )


def test_sums_above_a_face_of_two_triangles_are_those_of_a_plane(path):
    corners = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0], dtype=torch.float64)] * 3)
    facets = orient_facets(corners, torch.as_tensor(ConvexHull(corners).simplices).long())
    height = torch.linspace(0, 2, 20, dtype=torch.float64)
    points = torch.stack([0.2 * height - 0.1, -0.13 * height, 1 + 0.1 * height], dim=1)
    weight, zero = (-(height**2) / 2).exp(), torch.zeros_like(height)
    expected = torch.stack([weight, zero, zero, -height * weight, zero, zero, weight, -height * weight], dim=1)
    assert_close(sums.wall_sums(points, sums.curved_wall(corners, facets), 0.1), expected, rtol=0, atol=0.02)


def test_sums_do_not_jump_as_dense_centres_move_through_the_lattice(path):
    points, centres, sizes = torch.rand(12, 3).double(), torch.rand(2000, 3).double(), torch.ones(2000, 1).double()
    shifts = torch.linspace(0, 2e-3, 9, dtype=torch.float64)
    values = torch.stack([sums.gaussian_sums(points, centres + shift, sizes, sizes) for shift in shifts])
    assert values.diff(n=2, dim=0).abs().max() < 0.01 * values.diff(dim=0).abs().max()


def test_features_start_with_the_wall_features_and_barely_depend_on_the_mesh():
    coarse, fine = ShapeFeatures()(ring(25)).x, ShapeFeatures()(ring(800)).x
    assert_close(coarse[:, :3], WallFeatures()(ring(25)).x)
    assert_close(coarse, fine[::32], rtol=0, atol=0.025)


@pytest.mark.parametrize("centres", [False, True])
def test_a_thinned_case_keeps_the_features_and_relative_measures_of_its_points(centres):
    case = ring(40)
    case.pos = case.pos * torch.tensor([1.0, 0.3])
    if centres:
        case = MeshData(pos=case.pos[case.cells].mean(1), nodes=case.pos, cells=case.cells, owner=torch.arange(40))
    case.y = torch.arange(40)[:, None]
    part = thin(case, 10)
    rows = part.y[:, 0]
    assert_close(ShapeFeatures()(part).x, ShapeFeatures()(case).x[rows])
    assert_close(point_measures(part), 4 * point_measures(case)[rows])


def test_features_are_differentiable(path):
    case = ring(12, radius=0.1)
    pos = (case.pos + 0.003 * torch.randn_like(case.pos)).requires_grad_()
    assert torch.autograd.gradcheck(lambda p: ShapeFeatures()(MeshData(pos=p, cells=case.cells)).x, pos, fast_mode=True)


@pytest.mark.parametrize("feature", [ShapeFeatures(), CloudFeatures()], ids=repr)
def test_degenerate_cases_give_the_same_columns(feature):
    collapsed = ring(5)
    collapsed.pos = collapsed.pos * 0
    for case in (collapsed, MeshData(pos=torch.zeros(1, 2).double())):
        x = feature(case).x
        assert x.isfinite().all()
        assert x.size(1) == feature(ring(5)).x.size(1)


def test_cloud_features_point_inwards_at_the_edge():
    axis = torch.linspace(-1, 1, 41, dtype=torch.float64)
    x = CloudFeatures()(MeshData(pos=torch.cartesian_prod(axis, axis))).x.view(41, 41, -1)
    assert_close(x[20, 20, 1:3], torch.zeros(2).double(), rtol=0, atol=0.01)
    assert x[0, 20, 1] > 0.4 > -0.4 > x[40, 20, 1]


def test_a_mesh_in_other_units_is_refused_at_once():
    with pytest.raises(InputError, match="units"):
        ShapeFeatures()(ring(10, radius=1e6))
