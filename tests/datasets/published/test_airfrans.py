import math
import shutil

import numpy as np
import pytest
import pyvista as pv
import torch

from pgot_pyg.datasets import AirfRANS, AirfRANSGrid
from pgot_pyg.datasets.published.airfrans import coefficients
from pgot_pyg.datasets.published.airfrans_files import Inflow, read_wall
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import area_vectors
from pgot_pyg.geometry.grid_domain import own_grid
from tests.datasets.published import archives
from tests.datasets.published.archives import AIRFRANS_LISTS, airfrans_name


@pytest.fixture(scope="module")
def shared_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("airfrans")
    archives.write_airfrans(root)
    return root


def names(dataset):
    return [record.name for record in dataset.records]


@pytest.mark.parametrize("variant", ["full", "scarce", "reynolds", "aoa"])
def test_tasks_follow_the_manifest_and_share_one_cache(shared_root, variant):
    train, test = (names(AirfRANS(shared_root, split, task=variant)) for split in ("train", "test"))
    listed = AIRFRANS_LISTS[f"{variant}_train"]
    assert train == [airfrans_name(number) for number in (listed[:-1] if variant == "full" else listed)]
    assert test == [airfrans_name(n) for n in AIRFRANS_LISTS.get(f"{variant}_test", AIRFRANS_LISTS["full_test"])]
    assert names(AirfRANS(shared_root, "val")) == [airfrans_name(2)]
    assert len(list(shared_root.glob("processed/AirfRANS-*/"))) == 1


def test_inputs_and_targets(shared_root):
    case = AirfRANS(shared_root, "test")[0]
    (x, y), surface, gap = case.pos.float().T, case.regions["surface"], case.x[:, 2]
    angle = math.radians(-2.25)
    torch.testing.assert_close(case.x[:, :2], 31.5 * torch.tensor([math.cos(angle), math.sin(angle)]).expand(80, 2))
    assert torch.equal(surface, gap == 0) and surface.sum() == 16 and gap.max() == pytest.approx(1.4)
    outward = torch.nn.functional.normalize(torch.stack([(x - 0.5) / 0.25, y / 0.04], 1)) * surface[:, None]
    torch.testing.assert_close(case.x[:, 3:], outward)
    expected = [31.5 * gap * (2 + x), 31.5 * gap * y, -31.5 * 7.75 * y + 5 * x, 1e-3 * gap * (3 + y)]
    torch.testing.assert_close(case.y, torch.stack(expected, 1), atol=1e-4, rtol=1e-5)


def test_volume_and_surface_are_the_error_of_standardised_pressure_alone(shared_root):
    dataset = AirfRANS(shared_root, "test")
    case, std = dataset[0], torch.tensor([1.0, 1.0, 4.0, 1.0])
    gaps = torch.where(case.regions["surface"][:, None], torch.tensor([9, 9, 2.0, 9]), torch.tensor([0, 0, 1.0, 3]))
    row = dataset.case_metrics(case, case.y + gaps, std)
    assert [row["volume"], row["surface"]] == pytest.approx([1 / 16, 1 / 4], rel=1e-4)
    assert row["volume_all_channels"] == pytest.approx((1 / 16 + 9) / 4, rel=1e-4)
    # The wall's velocity is reset to zero, so only the uniform pressure is left, which exerts no force.
    assert row["drag_predicted"] == pytest.approx(row["drag_true"], abs=1e-6)


def test_forces_match_the_published_formula_on_the_gradient_of_vtk(shared_root):
    case = AirfRANS(shared_root, "test")[0]
    folder = shared_root / "Dataset" / case.name
    mesh = pv.read(folder / f"{case.name}_internal.vtu")
    outline = pv.read(folder / f"{case.name}_aerofoil.vtp")
    gradient = mesh.compute_derivative("U", preference="point").point_data["gradient"].reshape(-1, 3, 3)[:, :2, :2]
    rows = [mesh.find_closest_point(point) for point in outline.points]
    normal, strain = -outline.point_data["Normals"][:, :2], (gradient + gradient.swapaxes(1, 2))[rows] / 2
    strain = strain - strain.trace(axis1=1, axis2=2)[:, None, None] / 3 * np.eye(2)
    shear = 2 * 1.56e-5 * np.einsum("nij,nj->ni", strain, normal)
    along = np.array([math.cos(math.radians(-2.25)), math.sin(math.radians(-2.25))])
    for with_pressure in (0, 1):
        force, pressure = np.zeros(2), mesh.point_data["p"][rows] * with_pressure
        for ends in outline.lines.reshape(-1, 3)[:, 1:]:
            length = np.linalg.norm(np.subtract(*outline.points[ends]))
            force += length * (shear[ends].mean(0) - pressure[ends].mean() * normal[ends].mean(0))
        found = coefficients(case, case.y * torch.tensor([1, 1, with_pressure, 1]))
        expected = 2 * np.array([force @ along, force @ [-along[1], along[0]]]) / 31.5**2
        assert [found["drag"].item(), found["lift"].item()] == pytest.approx(expected, rel=1e-3)
    assert found["lift"] > 0


def test_the_real_outline_has_outward_normals_and_its_inflow(real_data):
    (folder,) = (real_data / "airfrans_raw").glob("airFoil2D_*")
    wall = read_wall(folder)
    assert Inflow.from_name(folder.name) == (31.283, -4.156)
    assert wall.normal[wall.pos[:, 0].argmin(), 0] < -0.99 and wall.normal[wall.pos[:, 1].argmax(), 1] > 0.99
    assert ((area_vectors(wall.pos, wall.facets) * wall.normal[wall.facets].mean(1)).sum(1) > 0).all()
    listed = [name for path in (real_data / "airfrans_raw").glob("*.txt") for name in path.read_text().split()]
    inflows = np.array([Inflow.from_name(name) for name in listed])
    assert len(inflows) == 1000 and ((inflows >= [31, -5]) & (inflows <= [94, 15])).all()


def test_cases_without_a_manifest_load_as_a_departure(root):
    for number in range(3):
        archives.write_simulation(root / airfrans_name(number))
    dataset = AirfRANS(root)
    assert [item.split for item in dataset.records] == ["train", "train", "test"]
    assert dataset.departures[0] == "there is no manifest.json"


def test_an_outline_of_another_mesh_is_refused(root):
    folder = root / airfrans_name(0)
    archives.write_simulation(folder)
    archives.write_simulation(root / "other" / folder.name, around=12)
    shutil.copy(next(root.glob("other/*/*.vtp")), folder)
    with pytest.raises(InputError, match="not in the internal mesh"):
        AirfRANS(root)


def test_the_grid_takes_the_nearest_node_and_masks_the_airfoil(shared_root):
    options = {"resolution": 12, "window": [[-0.3, -0.4], [1.4, 0.5]]}
    dataset = AirfRANSGrid(shared_root, **options)
    assert [item.split for item in dataset.records] == ["train"] * 8 + ["val"] * 2 + ["test"] * 2
    case, mesh = AirfRANSGrid(shared_root, "test", **options)[0], AirfRANS(shared_root, "test")[0]
    assert own_grid(case).shape == (12, 12) and case.params[0].tolist() == pytest.approx([31.5 / 1.56e-5, -2.25])
    radius, fluid = ((case.pos - torch.tensor([0.5, 0])) / torch.tensor([0.5, 0.2])).norm(dim=1), case.regions["domain"]
    assert fluid[radius > 1].all() and not fluid[radius < 0.98].any() and not fluid.all()
    assert torch.equal(case.x[:, 0] < 0, fluid) and torch.equal(case.x[:, 1] == 1, fluid)
    torch.testing.assert_close(case.y, mesh.y[torch.cdist(case.pos, mesh.pos).argmin(1), :3] * fluid[:, None])
    with pytest.raises(InputError, match="two corners"):
        AirfRANSGrid(shared_root, window=[[0, 0], [9, 1]])
