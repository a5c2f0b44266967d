import numpy as np
import pytest
import torch

from pgot_pyg.datasets import Airfoil, Elasticity, Pipe, Plasticity
from pgot_pyg.datasets.published.arrays import block_splits
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.grid_domain import own_grid
from pgot_pyg.geometry.measures import point_measures
from tests.datasets.published import archives


def samples(dataset):
    return [int(record.name.split("_")[1]) for record in dataset.records]


@pytest.mark.parametrize(
    ("kind", "write", "channel", "test"),
    [
        (Elasticity, lambda root: archives.write_elasticity(root, 12), 0, [10, 11]),
        (Airfoil, lambda root: archives.write_airfoil(root, 12), 4, [6, 7]),
        (Pipe, lambda root: archives.write_pipe(root, 12), 0, [6, 7]),
    ],
)
def test_axes_channels_and_the_place_of_the_test_block(root, monkeypatch, kind, write, channel, test):
    assert (kind.counts.train, kind.counts.test) == (1000, 200)
    monkeypatch.setattr(kind, "counts", kind.counts._replace(train=6, test=2))
    write(root)
    assert samples(kind(root, "train")) == list(range(6))
    dataset = kind(root, "test")
    assert samples(dataset) == test
    case = dataset[1]
    torch.testing.assert_close(case.y[:, 0], archives.signal(*case.pos.T, test[1], channel).float())
    assert case.x.shape == (case.num_nodes, 0)
    assert dataset.case_metrics(case, 1.25 * case.y, torch.ones(1)) == {"error": pytest.approx(0.25)}


@pytest.mark.parametrize(
    ("total", "train", "test", "last", "start"),
    [(2000, 1000, 200, True, 1800), (987, 900, 80, True, 907), (2490, 1000, 200, False, 1000)],
)
def test_blocks_at_the_published_sizes(total, train, test, last, start):
    splits = block_splits(total, train, test, test_last=last)
    assert [index for index, split in splits.items() if split == "test"] == list(range(start, start + test))
    assert [index for index, split in splits.items() if split == "train"] == list(range(train))


def test_the_airfoil_wall_leaves_out_the_wake_cut(root):
    archives.write_airfoil(root, 2, wake=50, wall=120, layers=51)
    dataset = Airfoil(root)
    assert dataset[0].facets.unique().tolist() == [51 * row for row in range(50, 171)]
    assert not any("size" in departure for departure in dataset.departures)


def test_the_pipe_has_cells_and_two_walls(root):
    archives.write_pipe(root)
    case = Pipe(root)[0]
    assert point_measures(case).sum() == pytest.approx(4.0)
    assert set((case.facets % 4).flatten().tolist()) == {0, 3} and len(case.facets) == 8
    assert [Pipe(root, protocol=name).paper_recipe().batch_size for name in ("paper", "reference")] == [4, 8]


def test_an_array_with_other_axes_is_refused(root):
    archives.write_elasticity(root)
    path = root / "elasticity/Meshes/Random_UnitCell_XY_10.npy"
    np.save(path, np.load(path).transpose(2, 0, 1))
    with pytest.raises(InputError, match=r"XY_10.npy holds an array of shape \(6, 7, 2\)"):
        Elasticity(root)


def test_plasticity_offers_each_time_at_coordinates_that_match_the_data(root):
    archives.write_plasticity(root)
    dataset = Plasticity(root, "test")
    assert [case.name for case in dataset] == [f"plasticity_4_t{step}" for step in range(4)]
    assert len(list(dataset.cache.glob("*.safetensors"))) == 5
    case = dataset[2]
    i, j = (case.pos * torch.tensor([4, 2])).float().T
    torch.testing.assert_close(case.y[:, :2] - case.y[:, 2:], torch.stack([0.35 - 0.5 * i, 14.9 - 0.5 * j], 1))
    torch.testing.assert_close(case.y[:, 2], 0.02 * (i + 4))
    torch.testing.assert_close(case.x[:, 0], i + 400)
    assert case.params.item() == pytest.approx(2 / 3) and own_grid(case).shape == (5, 3)


def test_plasticity_has_the_reference_coordinates_as_an_option(root):
    archives.write_plasticity(root)
    node = torch.arange(15, dtype=torch.float64)
    torch.testing.assert_close(
        Plasticity(root, protocol="reference")[0].pos, torch.stack([node % 5 / 4, node // 5 / 2], 1)
    )


def test_plasticity_reports_single_times_and_whole_trajectories(root):
    archives.write_plasticity(root)
    dataset = Plasticity(root)[:8]
    truth = torch.stack([case.y for case in dataset]).double().view(2, 4, 15, 4)
    noise = 0.1 * torch.randn_like(truth) * torch.arange(4)[:, None, None]
    rows = [
        dataset.case_metrics(case, case.y + gap, None) for case, gap in zip(dataset, noise.flatten(0, 1), strict=True)
    ]

    def error(axes, channels=slice(None)):
        return (noise[..., channels].square().sum(axes) / truth[..., channels].square().sum(axes)).sqrt().mean().item()

    assert dataset.summarize(rows) == pytest.approx(
        {
            "error": error((2, 3)),
            "trajectory_error": error((1, 2, 3)),
            "displacement_error": error((1, 2, 3), slice(2, 4)),
        }
    )
