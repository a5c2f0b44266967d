import pytest
import torch

from pgot_pyg.datasets import ZhaoDarcy
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.measures import point_measures
from tests.datasets.published import archives


def test_families_values_and_errors(root):
    archives.write_polygons(root)
    dataset = ZhaoDarcy(root)
    assert [item.split for item in dataset.records] == ["train"] * 3 + ["val"] + ["test"] * 3
    case = dataset[5]
    expected = torch.stack([archives.signal(*case.pos.T, 1, channel) for channel in (0, 6)], 1).float()
    expected[0] = 0
    torch.testing.assert_close(torch.cat([case.x, case.y], 1), expected)
    assert point_measures(case).sum() == pytest.approx(1.1 * 1.06)
    rows = [dataset.case_metrics(c, c.y * s, None) for c, s in zip(dataset[4:], (1.1, 1.3, 1.5), strict=True)]
    assert dataset.summarize(rows) == pytest.approx({"error": 0.3, "hexagon_error": 0.2, "octagon_error": 0.5})


def test_an_absent_family_is_a_departure_and_an_absent_table_an_error(root):
    archives.write_polygons(root, parts=((5, "train", 2), (6, "test", 1)))
    assert "the test files of the octagons are absent" in ZhaoDarcy(root).departures
    (root / "data_geo6_r128/test_U.csv").unlink()
    with pytest.raises(InputError, match=r"data_geo6_r128/test_U\.csv is missing"):
        ZhaoDarcy(root)


def test_a_download_that_fails_midway_keeps_nothing(root, server):
    archives.write_polygons(server.folder)
    server.cuts["data_geo6_r128/test_U.csv"] = 99
    with pytest.raises(InputError, match=f"drive/folders.*by hand to {root}/raw/ZhaoDarcy$"):
        ZhaoDarcy(root)
    assert not list(root.rglob("*.csv"))
