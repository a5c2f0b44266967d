import pytest
import pyvista as pv
import torch

from pgot_pyg import InputError, MeshData, io
from pgot_pyg.analysis.sensitivity import scalars, sensitivity
from pgot_pyg.datasets.generated.solvers.curves import Blob
from pgot_pyg.datasets.generated.solvers.plate import mesh_plate
from pgot_pyg.geometry.boundary import area_vectors
from pgot_pyg.geometry.measures import simplex_measures
from pgot_pyg.spec import Field, Loads, Task
from tests.bodies import SLICES, TASK, ellipse, untrained

LOADS = Loads(pressure="p", shear="tau", flow=(1, 0), angle="angle", speed="speed", density=1.2, area=2.0)
STEP = 1e-6


def plate() -> MeshData:
    mesh = mesh_plate(Blob((0.47, 0.52), 0.2, (0.1,), (1.0,)), 0.4)
    points = torch.tensor(mesh.points)
    return MeshData(
        pos=points + 0.01 * (7 * points.flip(1)).sin(),
        cells=torch.tensor(mesh.triangles).long(),
        params=ellipse().params,
    )


def velocity(points: torch.Tensor) -> torch.Tensor:
    return (3 * points.roll(1, 1) + 2 * points + 1).sin()


@pytest.mark.parametrize(
    ("name", "options", "make", "of"),
    [
        ("PGOT", SLICES, ellipse, "lift_coefficient"),
        ("PGOT", SLICES | {"weighted": True}, plate, "p_soft_max"),
        ("FLARE", {"hidden_channels": 8, "num_layers": 1, "heads": 2}, plate, "drag"),
        ("MeshGraphNet", {"hidden_channels": 8, "num_layers": 1}, ellipse, "tau_max"),
        ("FNO", {"hidden_channels": 4, "num_layers": 1, "window": ((-0.3, -0.3), (0.9, 0.9))}, plate, "p_mean"),
    ],
)
def test_derivatives_agree_with_differences_of_whole_predictions(name, options, make, of):
    case = make()
    surrogate = untrained(name, case, **options)
    result = sensitivity(surrogate, case, of, loads=LOADS)
    surrogate.model.double()

    def value(shift: float, speed: float = 0.0, angle: float = 0.0) -> float:
        other = MeshData(pos=case.pos + shift * velocity(case.pos), cells=case.cells)
        found = surrogate.predict(other, {"speed": 3 + speed, "angle": 10 + angle})
        return float(scalars(found.values, found.case, TASK, LOADS)[of])

    slopes = [float((result.vertices * velocity(case.pos)).sum()), result.params["speed"], result.params["angle"]]
    differences = [(value(*steps) - value(*-steps)) / (2 * STEP) for steps in STEP * torch.eye(3).double()]
    assert slopes == pytest.approx(differences, rel=0.01)
    assert all(weight.grad is None and weight.requires_grad for weight in surrogate.model.parameters())


def test_cell_fields_in_a_file_follow_its_points(tmp_path):
    task, loads = Task((Field("p", location="cell"),)), Loads(pressure="p")
    body = pv.Box(level=2).cast_to_unstructured_grid()
    points = torch.tensor(body.points).double()
    points = points + 0.1 * velocity(points.flip(1))
    for name, shift in (("body", 0), ("ahead", STEP), ("behind", -STEP)):
        body.points = (points + shift * velocity(points)).numpy()
        body.save(tmp_path / f"{name}.vtu")
    surrogate = untrained(
        "PGOT", io.read_case(tmp_path / "body.vtu", task, targets=False), task, **SLICES, weighted=True
    )
    surrogate.model.double()
    sensitivity(surrogate, tmp_path / "body.vtu", "force_x", loads=loads).save(tmp_path / "out.vtu")

    ahead, behind = (surrogate.predict(tmp_path / f"{name}.vtu").quantities(loads) for name in ("ahead", "behind"))
    slope = (pv.read(tmp_path / "out.vtu").point_data["sensitivity"] * velocity(points).numpy()).sum()
    assert slope == pytest.approx((ahead["force_x"].value - behind["force_x"].value) / (2 * STEP), rel=0.01)


@pytest.mark.parametrize("smoothing", [0.0, 0.05])
def test_the_normal_sensitivity_of_a_volume_is_one(smoothing):
    def enclosed(_, case):
        return (case.pos[case.cells[:, 0]] * area_vectors(case.pos, case.cells)).sum() / 2

    case = ellipse(count=200, crowding=0.5)
    normal = sensitivity(untrained("MLP", case), case, enclosed).normal(smoothing)
    torch.testing.assert_close(normal, torch.ones_like(normal), atol=0.01, rtol=0)

    case = plate()
    result = sensitivity(untrained("MLP", case), case, lambda _, c: simplex_measures(c.pos, c.cells).sum())
    normal = result.normal(smoothing)
    assert 0 < (normal == 0).sum() < len(normal) and normal[normal != 0].median() == pytest.approx(1, abs=0.06)


def test_a_grid_that_follows_the_mesh_is_refused():
    with pytest.raises(InputError, match="no derivative"):
        sensitivity(untrained("FNO", plate(), hidden_channels=4, num_layers=1), plate(), "p_max")


def test_an_unknown_scalar_lists_the_known_ones():
    with pytest.raises(InputError, match=r"p_soft_max.*Forces need"):
        sensitivity(untrained("MLP", ellipse()), ellipse(), "drag")
