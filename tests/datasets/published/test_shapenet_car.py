import numpy as np
import pytest
import torch
from scipy.stats import rankdata
from torch_geometric.loader import DataLoader

from pgot_pyg.datasets import ShapeNetCar
from pgot_pyg.datasets.published.shapenet_car import VISCOSITY, drag, read_car, transolver_drag
from pgot_pyg.errors import InputError
from tests.datasets.published import archives


@pytest.fixture
def car(tmp_path):
    archives.write_car(tmp_path / "car", 2)
    return read_car(tmp_path / "car")


def test_nodes_inputs_and_targets(car):
    surface, half = car.regions["surface"], torch.tensor(archives.car_size(2))
    assert surface.tolist() == [False] * (96 - 8) + [True] * (26 + 3)
    skin, air = car.pos[surface], car.pos[~surface]
    distance = torch.cdist(air, skin).amin(1, keepdim=True)
    torch.testing.assert_close(car.x[~surface, :1], distance.float())
    assert torch.cdist(air - distance * car.x[~surface, 1:], skin).amin(1).max() < 1e-5

    on_face = torch.isclose(skin.abs(), half)
    outward = torch.nn.functional.normalize(skin.sign() * on_face).float()
    torch.testing.assert_close(car.x[surface], torch.cat([torch.zeros(29, 1), outward], 1))
    assert not outward[16:19].any() and torch.equal(car.normal[surface], car.x[surface, 1:])

    velocity = torch.tensor(archives.car_velocity(car.pos.numpy())).float()
    velocity[surface] *= on_face.all(1, keepdim=True)
    pressure = (archives.car_pressure(car.pos, 2) * surface).float()
    torch.testing.assert_close(car.y, torch.cat([velocity, pressure[:, None]], 1), atol=1e-3, rtol=1e-4)


def test_drag_acts_along_z(car):
    # The pressure falls by 22 a metre along a box that is 4 long.
    still = car.y * torch.tensor([0, 0, 0, 1])
    assert drag(car, still).item() == pytest.approx(22 * 4 / (20**2 / 2), rel=1e-4)
    assert transolver_drag(car, still).item() == pytest.approx(22 * 4 / (0.3 * 20**2 / 2), rel=1e-4)


def test_shear_is_the_velocity_over_the_distance_from_the_wall(car):
    moving = torch.zeros_like(car.y).index_fill(1, torch.tensor(2), 20.0)
    corners, half = car.pos[car.facets], archives.car_size(2)
    sides = corners[corners[..., 2].std(1) > 0]
    areas = torch.linalg.cross(sides[:, 1] - sides[:, 0], sides[:, 2] - sides[:, 0]).norm(dim=1) / 2
    gaps = torch.cdist(sides.mean(1), car.pos[car.regions["volume"]]).amin(1)
    force = (VISCOSITY * 20 / gaps * areas).sum().item()
    assert drag(car, moving).item() == pytest.approx(force / (200 * 4 * half[0] * half[1]), rel=1e-4)


def test_the_published_formula_keeps_its_shear_term(car):
    values, pos = torch.randn_like(car.y).double() * torch.tensor([0, 0, 1e5, 1]), car.pos.numpy()
    force, half = 0.0, archives.car_size(2)
    for quad in car.quad_index.T.numpy():
        slope = sum(
            weights @ values[quad, 2].numpy() / (np.linalg.norm(weights @ pos[quad]) + 1e-8)
            for weights in np.array([[-1, 1, 1, -1], [-1, -1, 1, 1], [-1, 1, -1, 1]])
        )
        facing = np.sign(pos[quad[0], 2]) * (np.ptp(pos[quad, 2]) == 0)
        force -= half[0] * half[1] * facing * (values[quad, 3].mean().item() + 1.8e-5 * slope)
    expected = 2 * force / (0.3 * 400 * 4 * half[0] * half[1])
    assert transolver_drag(car, values).item() == pytest.approx(expected, rel=1e-6)


def test_metrics_keep_loose_points_on_the_surface(root):
    archives.write_cars(root, folds=((0, 3), (1, 1)))
    dataset = ShapeNetCar(root, "test")
    factors = torch.tensor([1.5, 1.1, 0.8])
    rows = [
        dataset.case_metrics(case, case.y * torch.tensor([2, 2, 2, factor]), None)
        for case, factor in zip(dataset, factors, strict=True)
    ]
    summary = dataset.summarize(rows)
    ranks = np.corrcoef(rankdata(np.array([20, 21, 22]) * factors.numpy()), [1, 2, 3])[0, 1]
    for key, value in {"volume": 1, "surface": 0.8 / 3, "drag": 0.8 / 3, "drag_spearman": ranks}.items():
        assert summary[key] == pytest.approx(value, abs=1e-3)
    assert dataset.summarize(rows[:1])["drag_spearman"] is None

    case = dataset[0]
    wrong = case.y.clone()
    wrong[88 + 16 : 88 + 19, 3] = 0
    scores = dataset.case_metrics(case, wrong, None)
    assert scores["surface"] > 0.1 and scores["drag_predicted"] == scores["drag_true"]


@pytest.mark.parametrize("place", ["", "raw", "ShapeNetCar", "ShapeNetCar/raw"])
@pytest.mark.parametrize("write", [archives.write_cars, archives.write_car_archive])
def test_local_files_are_used_as_they_are(root, server, place, write):
    write(root / place)
    before = sorted(root.rglob("*"))
    dataset = ShapeNetCar(root)
    assert [(item.name, item.split) for item in dataset.records] == [
        ("param0_000", "test"),
        ("param0_001", "test"),
        ("param1_003", "train"),
        ("param1_004", "train"),
        ("param2_006", "train"),
    ]
    assert "3 train cases, where the protocol has 789" in dataset.departures
    assert not server.requests and not list(root.glob("processed/*.unpacked"))
    assert before == sorted(path for path in root.rglob("*") if "processed" not in path.parts)


@pytest.mark.parametrize("fold", [0, 3])
def test_one_fold_still_gives_a_test_set(root, fold):
    archives.write_cars(root, folds=((fold, 4),))
    dataset = ShapeNetCar(root)
    assert [item.split for item in dataset.records] == ["train", "train", "test", "test"]
    assert "the last cases are the test" in dataset.departures[0]


def test_a_plain_loader_batches_the_mesh(root):
    archives.write_cars(root)
    dataset = ShapeNetCar(root, "train")
    batch = next(iter(DataLoader(dataset, batch_size=2)))
    for key, rows in (("facets", lambda data: data.facets), ("quads", lambda data: data.quad_index.T)):
        assert torch.equal(batch.pos[rows(batch)], torch.cat([case.pos[rows(case)] for case in dataset[:2]])), key


def test_a_car_without_its_volume_is_named(root):
    archives.write_cars(root)
    (root / "mlcfd_data/training_data/param1/004/hexvelo_smpl.vtk").unlink()
    with pytest.raises(InputError, match=r"004/hexvelo_smpl\.vtk"):
        ShapeNetCar(root)
    assert not list(root.rglob("*.safetensors"))
