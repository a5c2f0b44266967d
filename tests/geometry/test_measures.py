import math

import pytest
import torch

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.measures import point_measures, simplex_measures
from tests.geometry.shapes import shell


@pytest.mark.parametrize(("corners", "dim"), [(2, 1), (2, 2), (2, 3), (3, 2), (3, 3), (4, 3)])
def test_measure_is_the_root_of_the_gram_determinant(corners, dim):
    vertices = torch.randn(5, corners, dim, dtype=torch.float64)
    edges = vertices[:, 1:] - vertices[:, :1]
    expected = torch.det(edges @ edges.mT).sqrt() / math.factorial(corners - 1)
    cells = torch.arange(5 * corners).view(5, corners)
    torch.testing.assert_close(simplex_measures(vertices.flatten(0, 1), cells), expected)


def test_nodes_centres_and_subsets_all_add_up_to_the_area():
    vertices, cells = shell(200, 2)
    nodes = MeshData(pos=vertices, cells=cells)
    centres = MeshData(pos=vertices[cells].mean(1), nodes=vertices, cells=cells, owner=torch.arange(len(cells)))
    for case in (nodes, centres, nodes.take(torch.arange(0, 600, 7))):
        assert point_measures(case).shape == (case.num_nodes,)
        assert point_measures(case).sum() == pytest.approx(3 * math.pi, rel=1e-3)


def test_cloud_uses_its_own_measure_or_equal_shares():
    assert point_measures(MeshData(pos=torch.rand(4, 3))).tolist() == [0.25] * 4
    assert point_measures(MeshData(pos=torch.rand(2, 3), measure=torch.tensor([1.0, 2.0]))).tolist() == [1, 2]
