from itertools import combinations

import numpy as np
import pytest
import torch

from pgot_pyg.geometry import facet_tree
from pgot_pyg.geometry.boundary import orient_facets
from pgot_pyg.geometry.distance import nearest_wall
from tests.geometry.shapes import sphere

pytestmark = pytest.mark.parametrize("dim", [2, 3])


def plain_distance(points, corners):
    """Least squares on every corner, edge and face, keeping the solutions that lie within it."""
    best = np.full(len(points), np.inf)
    for facet in corners:
        for size in range(1, len(facet) + 1):
            for part in map(np.array, combinations(facet, size)):
                edges, offsets = part[1:] - part[0], points - part[0]
                shares = offsets @ np.linalg.pinv(edges)
                within = (shares >= 0).all(1) & (shares.sum(1) <= 1)
                best = np.minimum(best, np.where(within, np.linalg.norm(offsets - shares @ edges, axis=1), np.inf))
    return best


@pytest.mark.parametrize("tree", [False, True])
def test_distance_is_exact_for_very_uneven_facets(dim, tree, monkeypatch):
    if tree:
        monkeypatch.setattr(facet_tree, "_ALL_PAIRS", 0)
        monkeypatch.setattr(facet_tree, "_BLOCK", 256)
    corners = (
        torch.randn(75, 1, dim) + torch.randn(75, dim, dim) * torch.logspace(-3, 0.3, 75)[:, None, None]
    ).double()
    corners[70, 1] = corners[70, 0]
    corners[71] = corners[71, 0].clone()
    points = torch.cat([torch.randn(400, dim).double() * torch.logspace(-1, 2, 400)[:, None], corners[:, 0]])
    distance, closest, _ = nearest_wall(points, corners.flatten(0, 1), torch.arange(75 * dim).view(75, dim))
    np.testing.assert_allclose(distance, plain_distance(points.numpy(), corners.numpy()), rtol=1e-8, atol=1e-12)
    torch.testing.assert_close((closest - points).norm(dim=1), distance)


def test_distance_and_normal_of_a_sphere(dim):
    vertices, facets = sphere(1000, dim)
    rays = torch.nn.functional.normalize(torch.randn(1500, dim, dtype=torch.float64))
    radius = 1 + torch.rand(1500, dtype=torch.float64)
    distance, _, normal = nearest_wall(rays * radius[:, None], vertices, orient_facets(vertices, facets))
    assert (distance - (radius - 1)).abs().max() < 0.005
    assert (normal - rays).norm(dim=1).max() < 0.06


def test_gradients_match_finite_differences(dim):
    vertices, facets = sphere(12, dim)
    facets = orient_facets(vertices, facets)
    inputs = (torch.randn(8, dim, dtype=torch.float64).requires_grad_(), vertices.requires_grad_())
    assert torch.autograd.gradcheck(lambda *both: nearest_wall(*both, facets), inputs, fast_mode=True)


def test_wall_without_thickness_is_faced_from_either_side(dim):
    vertices, facets = torch.eye(dim, dtype=torch.float64), torch.arange(dim)[None]
    points = torch.tensor([[0.0] * dim, [1.0] * dim], dtype=torch.float64)
    normal = nearest_wall(points, vertices, torch.cat([facets, facets.flip(1)]))[2]
    torch.testing.assert_close(normal, (1 - 2 * points) / dim**0.5)
