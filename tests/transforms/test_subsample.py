import pytest
import torch
from torch_geometric.data import Batch

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.transforms import Subsample, WallFeatures
from tests.geometry.shapes import shell


def annulus(count):
    vertices, cells = shell(count, 2)
    return MeshData(pos=vertices, cells=cells, y=torch.arange(3 * count)[:, None], measure=torch.ones(3 * count))


def test_subset_is_aligned_and_keeps_the_wall():
    case = annulus(40)
    part = Subsample(30)(case)
    kept = part.y[:, 0]
    assert len(kept.unique()) == 30 and case.num_nodes == 120
    assert part.measure.sum() == 120
    torch.testing.assert_close(WallFeatures()(part).x, WallFeatures()(case).x[kept])


def test_small_and_large_cases_share_a_batch():
    assert Batch.from_data_list([Subsample(50)(annulus(count)) for count in (10, 40)]).ptr.tolist() == [0, 30, 80]


def test_no_points_is_refused():
    with pytest.raises(InputError, match="positive"):
        Subsample(0)
