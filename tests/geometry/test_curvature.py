import math

import pytest
import torch

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.curvature import cloud_curvature, wall_curvature
from tests.geometry.shapes import shell, sphere


@pytest.mark.parametrize(("dim", "count", "tolerance"), [(2, 50, 1e-9), (3, 800, 0.1)])
@pytest.mark.parametrize("radius", [0.01, 3.0])
def test_circles_and_spheres(dim, count, tolerance, radius):
    vertices, cells = sphere(count, dim, radius, centre=100.0)
    curvature = wall_curvature(MeshData(pos=vertices, cells=cells))[1] * radius
    assert curvature.median() == pytest.approx(1, rel=tolerance / 5)
    assert (curvature - 1).abs().quantile(0.9) < tolerance


@pytest.mark.parametrize("dim", [2, 3])
def test_clouds_with_normals(dim):
    points = sphere(500, dim, 2.0)[0]
    assert wall_curvature(MeshData(pos=points, normal=points))[1].tolist() == pytest.approx([0.5] * 500, rel=0.02)


def test_an_ellipse_follows_its_formula():
    vertices, cells = sphere(400, 2)
    points, curvature = wall_curvature(MeshData(pos=vertices * torch.tensor([3.0, 1.0]), cells=cells))
    torch.testing.assert_close(curvature, 3 / (points[:, 0] ** 2 / 9 + 9 * points[:, 1] ** 2) ** 1.5, rtol=0.01, atol=0)


def test_the_two_walls_of_a_ring():
    vertices, cells = shell(60, 2)
    points, curvature = wall_curvature(MeshData(pos=vertices, cells=cells))
    assert len(points) == 120
    torch.testing.assert_close(curvature, 1 / points.norm(dim=1).round())


def test_a_cylinder_has_the_curvature_of_its_section():
    angle, height = torch.cartesian_prod(torch.arange(100) * math.tau / 100, torch.arange(5) / 8).double().t()
    normals = torch.stack([angle.cos(), angle.sin(), 0 * height], dim=1)
    points = 2 * normals + height[:, None] * torch.tensor([0, 0, 1])
    assert cloud_curvature(points, normals).tolist() == pytest.approx([0.5] * 500, rel=0.02)


def test_a_thin_plate_is_flat():
    side = torch.rand(50, 3, dtype=torch.float64) * torch.tensor([1, 1, 0])
    up = torch.tensor([0, 0, 1.0]).double().expand(50, 3)
    assert cloud_curvature(torch.cat([side + 1e-3 * up, side]), torch.cat([up, -up])).max() < 1e-9


def test_a_bare_cloud_has_no_wall():
    assert len(wall_curvature(MeshData(pos=torch.rand(5, 2)))[1]) == 0
