import math

import pytest
import pyvista as pv
import torch

from pgot_pyg.datasets import AirCraft
from pgot_pyg.datasets.published.aircraft import lift
from tests.datasets.published import archives


@pytest.fixture
def dataset(root):
    archives.write_aircraft_archive(root)
    return AirCraft(root)


def test_tecplot_files_give_conditions_channels_and_outward_normals(dataset):
    assert [(item.group, item.split) for item in dataset.records[::2]] == [
        ("1", "train"),
        ("2", "train"),
        ("92", "test"),
    ]
    for case, shape in ((dataset[1], 1), (dataset[5], 92)):
        assert case.params.tolist() == [[7, 7, 2]]
        x, y, _ = case.pos.T / 1000
        expected = [-7 * y - 0.1 * x] + [archives.signal(x, y, shape, channel) for channel in range(1, 6)]
        torch.testing.assert_close(case.y, torch.stack(expected, 1).float())
        assert ((case.x * case.pos).sum(1) > 0).all()
        torch.testing.assert_close(case.x.norm(dim=1), torch.ones(case.num_nodes))


def test_lift_is_normal_to_the_flight_path(dataset):
    case, alpha = dataset[5], math.radians(7)
    volume = pv.PolyData.from_regular_faces(case.pos.numpy() / 1000, case.cells.numpy()).volume
    expected = volume * (7 * math.cos(alpha) - 0.1 * math.sin(alpha))
    assert lift(case, case.y[:, 0]).item() == pytest.approx(expected, rel=1e-5)


def test_surface_is_the_last_channel_and_lift_is_pooled(dataset):
    cases = dataset[4:]
    scales = [torch.tensor([cp, 5, 5, 5, 5, 1.1]) for cp in (2, 1)]
    summary = dataset.summarize([dataset.case_metrics(c, c.y * s, None) for c, s in zip(cases, scales, strict=True)])
    lifts = torch.stack([lift(case, case.y[:, 0]) for case in cases])
    assert [summary["surface"], summary["lift"]] == pytest.approx([0.1, (lifts[0] / lifts.norm()).item()], rel=1e-4)
