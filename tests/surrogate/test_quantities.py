import math
from dataclasses import replace

import pytest
import torch

from pgot_pyg import InputError
from pgot_pyg.spec import Field, Loads
from pgot_pyg.surrogate import Prediction
from tests.bodies import TASK, ring

# A rectangle of 2 by 1, so of area 2 and perimeter 6, with its middle at (1, 0.5).
BOX = ring(torch.tensor([[0.0, 0], [2, 0], [2, 1], [0, 1]], dtype=torch.float64))
BOX.facets = BOX.cells
BOX["patch:top"] = torch.tensor([False, False, True, False])
VALUES = torch.cat([7 - 5 * BOX.pos[:, 1:], torch.tensor([[0.5, 0.0]]).expand(4, 2)], dim=1)


def figures(task=TASK, values=VALUES, **settings):
    return {name: item.value for name, item in Prediction(values, BOX, task).quantities(Loads(**settings)).items()}


def test_buoyancy_and_friction():
    peaks = {"p_max": 7, "p_min": 2, "tau_max": 0.5}
    expected = peaks | {"force_x": 3, "force_y": 10, "moment": 10 * 1 - 3 * 0.5}
    assert figures(pressure="p", shear="tau") == pytest.approx(expected)
    assert figures(pressure="p", shear="tau", center=(1, 0.5))["moment"] == pytest.approx(0, abs=1e-12)


def test_coefficients_follow_the_parameters():
    found = figures(pressure="p", flow=(2, 0), angle="angle", speed="speed", density=1.2, area=2, length=4)
    head, angle = 0.5 * 1.2 * 3**2 * 2, math.radians(10)
    assert found["drag"] == pytest.approx(10 * math.sin(angle))
    assert found["lift_coefficient"] == pytest.approx(10 * math.cos(angle) / head)
    assert found["moment_coefficient"] == pytest.approx(10 / head / 4)


def test_an_open_patch_bears_the_pressure_above_ambient():
    assert figures(pressure="p", patch=["top"], ambient=0.5)["force_y"] == pytest.approx(-1.5 * 2)


def test_openfoam_shear_acts_on_the_fluid_and_may_lie_in_the_xz_plane():
    task = replace(TASK, targets=(Field("wallShearStress", 3),), flat_axis=1)
    values = torch.tensor([[-1.0, 0.0, -2.0]]).double().expand(4, 3)
    found = figures(task, values, shear="wallShearStress")
    assert (found["force_x"], found["force_z"]) == pytest.approx((6, 12))
    assert figures(task, values, shear="wallShearStress", shear_on="body")["force_x"] == pytest.approx(-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pressure": None, "patch": ["top"]}, "Give --pressure"),
        ({"pressure": "tau"}, "fields that can: p"),
        ({"patch": ["wing"]}, "no patch 'wing'"),
        ({"flow": (1, 0, 0)}, "each of x, y"),
        ({"flow": (0, 0)}, "is zero"),
        ({"flow": (1, 0), "speed": 3.0}, "needs --density and --area"),
        ({"flow": (1, 0), "angle": "alpha"}, "Parameters: speed, angle"),
        ({"density": -1.0}, "above 0"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        figures(**{"pressure": "p"} | settings)
