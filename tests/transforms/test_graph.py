import pytest
import torch
from torch_geometric.data import Batch, Data

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.neighbors import neighbor_graph
from pgot_pyg.transforms import GraphLevels, MeshEdges, NeighborGraph

pytestmark = pytest.mark.compiled

SQUARE = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]])
CELLS = torch.tensor([[0, 1, 2], [0, 2, 3]])
SIDES = [(0, 1), (1, 2), (2, 3), (0, 3), (0, 2)]


def pairs(data):
    return sorted(map(tuple, data.edge_index.t().tolist()))


def both_ways(edges):
    return sorted({pair for a, b in edges for pair in ((a, b), (b, a))})


@pytest.mark.parametrize("data", [MeshData(pos=SQUARE, cells=CELLS), Data(pos=SQUARE, face=CELLS.t())])
def test_each_edge_of_the_cells_appears_once_each_way(data):
    assert pairs(MeshEdges()(data)) == both_ways(SIDES)
    assert data.edge_index is None


def test_a_point_in_no_cell_joins_its_nearest():
    case = MeshData(pos=torch.cat([SQUARE, torch.tensor([[2.0, 0]])]), cells=CELLS)
    assert pairs(MeshEdges(k=1)(case)) == both_ways([*SIDES, (1, 4)])


@pytest.mark.parametrize(
    "case",
    [
        MeshData(pos=SQUARE),
        MeshData(pos=SQUARE[CELLS].mean(dim=1), nodes=SQUARE, cells=CELLS, owner=torch.arange(2)),
        MeshData(pos=SQUARE, cells=CELLS).take(torch.tensor([3, 1, 0])),
    ],
    ids=["cloud", "cell centres", "subset"],
)
def test_samples_that_are_not_nodes_join_their_nearest(case):
    assert pairs(MeshEdges(k=2)(case)) == both_ways(neighbor_graph(case.pos, 2).t().tolist())


def test_a_users_edges_are_kept():
    assert pairs(MeshEdges()(Data(pos=SQUARE, edge_index=torch.tensor([[1], [3]])))) == [(1, 3)]


def test_the_radius_leaves_out_the_diagonals():
    assert pairs(NeighborGraph(k=3, radius=1.0)(Data(pos=SQUARE))) == both_ways(SIDES[:4])


def test_each_level_keeps_a_quarter_and_each_point_has_the_nearest_as_parent():
    data = GraphLevels(depth=4)(Data(pos=torch.rand(64, 3)))
    rows = torch.arange(64)
    for level, size in enumerate([16, 4, 1, 1]):
        parents = data[f"parent_index_{level}"]
        coarse = parents.unique()
        assert len(coarse) == size
        assert torch.equal(parents, coarse[torch.cdist(data.pos[rows], data.pos[coarse]).argmin(dim=1)])
        assert torch.isin(data[f"coarse_index_{level}"], coarse).all()
        rows = coarse


@pytest.mark.parametrize("transform", [MeshEdges(), NeighborGraph(4), GraphLevels()], ids=repr)
def test_transforming_and_batching_commute(transform):
    cases = [MeshData(pos=torch.rand(count, 2)) for count in (30, 1, 17)]
    after = transform(Batch.from_data_list(cases))
    for key, value in Batch.from_data_list(list(map(transform, cases))):
        assert torch.equal(after[key], value), key
