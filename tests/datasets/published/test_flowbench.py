import numpy as np
import pytest
import torch

from pgot_pyg.datasets import FlowBench
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.grid_domain import own_grid
from tests.datasets.published import archives


@pytest.mark.parametrize(("heat", "channels"), [(False, (0, 1, 2)), (True, (0, 1, 3))])
def test_channels_axes_mask_and_splits(root, heat, channels):
    archives.write_flowbench(root, heat)
    dataset = FlowBench(root, heat=heat)
    assert [item.split for item in dataset.records] == ["train"] * 40 + ["val"] * 10 + ["test"] * 4
    case = dataset[52]
    x, y = case.pos.float().T
    distance = torch.hypot(x - 1.2, y - 0.6) - 0.35
    fluid = distance > 0
    assert case.name == "nurbs_2" and case.params.tolist() == [[102, 0.5][: 1 + heat]]
    assert own_grid(case).shape == (8, 8) and torch.equal(case.regions["domain"], fluid) and not fluid.all()
    torch.testing.assert_close(case.x, torch.stack([-distance, fluid], 1))
    torch.testing.assert_close(case.y, torch.stack([archives.signal(x, y, 2, k) * fluid for k in channels], 1))
    prediction = torch.where(fluid[:, None], 1.5 * case.y, 1e3)
    assert dataset.case_metrics(case, prediction, None) == {"error": pytest.approx(0.5)}


@pytest.mark.parametrize(("order", "message"), [([0, 1, 3, 2], "its mask"), ([1, 0, 2, 3], "not Re in")])
def test_the_channel_orders_of_the_readme_are_refused(root, order, message):
    archives.write_flowbench(root, heat=True, samples=(2, 1), order=order)
    with pytest.raises(InputError, match=message):
        FlowBench(root, heat=True)


def test_column_major_arrays_give_the_same_cases(root):
    archives.write_flowbench(root, samples=(2, 1))
    expected = FlowBench(root)[1]
    for path in root.rglob("*.npz"):
        np.savez(path, data=np.asfortranarray(np.load(path)["data"]))
    assert torch.equal(FlowBench(root)[1].y, expected.y)
