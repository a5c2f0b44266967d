import pytest
import torch
from torch_geometric.data import Data

from pgot_pyg.data import MeshData
from pgot_pyg.transforms import WallFeatures
from tests.geometry.shapes import fill, scramble, shell, sphere


def test_annulus():
    vertices, cells = shell(200, 2)
    x = WallFeatures()(MeshData(pos=vertices, cells=cells, x=torch.ones(600, 1))).x
    radius = vertices.norm(dim=1, keepdim=True)
    torch.testing.assert_close(x[:, 1:2], 0.5 - (radius - 1.5).abs(), atol=1e-3, rtol=0)
    torch.testing.assert_close(x[:200, 2:], -vertices[:200])
    torch.testing.assert_close(x[400:, 2:], vertices[400:] / 2)


@pytest.mark.parametrize("dim", [2, 3])
def test_numbering_does_not_matter_even_where_walls_tie(dim):
    vertices = torch.cartesian_prod(*[torch.linspace(0, 1, 5, dtype=torch.float64)] * dim)
    cells = fill(vertices)
    pos, shuffled, order = scramble(vertices, cells)
    expected = WallFeatures()(MeshData(pos=vertices, cells=cells)).x[order]
    torch.testing.assert_close(WallFeatures()(MeshData(pos=pos, cells=shuffled)).x, expected)


def test_surface_at_nodes_centres_and_a_subset():
    vertices, cells = sphere(500, 3)
    centres = MeshData(pos=vertices[cells].mean(1), nodes=vertices, cells=cells, owner=torch.arange(len(cells)))
    for case in (Data(pos=vertices, face=cells.t()), centres, centres.take(torch.arange(50))):
        x = WallFeatures()(case).x
        assert not x[:, 0].any()
        assert (x[:, 1:] - case.pos).norm(dim=1).max() < 0.05


def test_wall_known_only_as_points():
    pos, normal = torch.tensor([[0.0, 0], [5, 0], [0, 2]]), torch.tensor([[0.0, -2], [1, 0], [0, 0]])
    assert WallFeatures()(MeshData(pos=pos, normal=normal)).x.tolist() == [[0, 0, -1], [0, 1, 0], [2, 0, -1]]
    marked = MeshData(pos=pos, **{"region:surface": normal.any(1)})
    assert WallFeatures()(marked).x.tolist() == [[0, 0, 0], [0, 0, 0], [2, 0, -1]]
    assert torch.equal(WallFeatures()(Data(pos=pos[:1])).x, torch.zeros(1, 3))


@pytest.mark.parametrize(("dim", "corners"), [(1, 2), (2, 2), (2, 3), (3, 2), (3, 3), (3, 4)])
@pytest.mark.parametrize("points", [1, 3, 12])
def test_degenerate_meshes_give_finite_values_and_gradients(dim, corners, points):
    pos = torch.randint(3, (points, dim)).double().requires_grad_()
    x = WallFeatures()(MeshData(pos=pos, cells=torch.randint(points, (20, corners)))).x
    (x.sum() + pos.sum()).backward()
    assert x.shape == (points, dim + 1)
    assert x.isfinite().all() and pos.grad.isfinite().all()
