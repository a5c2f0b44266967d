import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pgot_pyg.errors import InputError
from pgot_pyg.geometry import neighbors
from pgot_pyg.geometry.neighbors import curve_order, nearest_points, neighbor_graph

pytestmark = pytest.mark.compiled


@pytest.fixture(scope="module", autouse=True, params=["torch_cluster", "scipy"])
def backend(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "scipy":
            patch.setattr(neighbors, "knn", None)
        else:
            pytest.importorskip("torch_cluster")
        yield


def plain_edges(points, k, radius=math.inf):
    edges = []
    for i, p in enumerate(points):
        ranked = sorted(
            (sum((a - b) ** 2 for a, b in zip(p, q, strict=True)), j) for j, q in enumerate(points) if j != i
        )
        edges += [[j, i] for square, j in ranked[:k] if math.sqrt(square) <= radius]
    return edges


@given(st.integers(1, 60), st.integers(1, 3), st.integers(1, 12), st.sampled_from([1, 3, 6, 10**6]), st.integers(0, 99))
def test_edges_equal_brute_force_with_ties_and_duplicates(count, dim, k, lattice, seed):
    pos = torch.randint(lattice, (count, dim), generator=torch.Generator().manual_seed(seed)).float()
    assert neighbor_graph(pos, k).t().tolist() == plain_edges(pos.tolist(), k)
    radius = lattice // 3
    assert neighbor_graph(pos, k, radius).t().tolist() == plain_edges(pos.tolist(), k, radius)


def test_a_centre_that_ties_with_a_whole_circle():
    angle = torch.arange(100, dtype=torch.float64) * math.tau / 100
    pos = torch.cat([torch.stack([angle.cos(), angle.sin()], dim=1), torch.zeros(1, 2)])
    assert neighbor_graph(pos, 3).t().tolist() == plain_edges(pos.tolist(), 3)


def test_a_large_pile_of_one_point():
    source, target = neighbor_graph(torch.ones(30_000, 3), 2)
    assert source[target >= 2].view(-1, 2).unique(dim=0).tolist() == [[0, 1]]


def test_meshes_of_a_batch_stay_apart_in_any_order():
    pos, batch = torch.rand(40, 2), torch.randint(3, (40,)) * 2
    edges = neighbor_graph(pos, 4, batch=batch)
    for mesh in (0, 2, 4):
        rows = (batch == mesh).nonzero()[:, 0]
        assert torch.equal(edges[:, batch[edges[1]] == mesh], rows[neighbor_graph(pos[rows], 4)])


def test_queries_far_from_the_origin():
    points, queries = (1e7 + torch.rand(count, 3, dtype=torch.float64) for count in (50, 20))
    expected = (queries[:, None] - points).norm(dim=2).topk(5, largest=False)
    index, distance = nearest_points(points, queries, 5)
    assert torch.equal(index, expected.indices)
    torch.testing.assert_close(distance, expected.values)


def test_no_points_give_no_edges():
    assert neighbor_graph(torch.zeros(0, 2), 3).shape == (2, 0)


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        neighbor_graph(torch.tensor([[0.0], [math.nan]]), 1)


def test_every_fourth_point_of_the_curve_is_the_grid_of_twice_the_spacing():
    grid = torch.cartesian_prod(torch.arange(8.0), torch.arange(8.0))[torch.randperm(64)]
    assert torch.equal(grid[curve_order(grid)[::4]].unique(dim=0), grid[(grid % 2 == 0).all(dim=1)].unique(dim=0))
