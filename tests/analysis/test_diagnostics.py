import json
import math
from pathlib import Path

import pytest
import torch

from pgot_pyg import fit
from pgot_pyg.analysis.diagnose import layer_maps
from pgot_pyg.analysis.error_profiles import binned_error, error_profiles, power_spectrum
from pgot_pyg.cli import main
from pgot_pyg.data import MeshData
from pgot_pyg.spec import Field
from pgot_pyg.training import load_run, pictures
from tests.geometry.shapes import fill, join, sphere
from tests.training.toys import SMALL, write_folder

FIELD = (Field("p"),)


def profiles(case, error, targets=FIELD):
    case.y = torch.ones(case.num_nodes, 1, dtype=torch.float64)
    return error_profiles([(case, case.y + error[:, None])], targets, length=1.0)["p"]


def square(side=41):
    axis = torch.linspace(0, 1, side, dtype=torch.float64)
    pos = torch.cartesian_prod(axis, axis)
    return MeshData(pos=pos, cells=fill(pos))


def test_on_a_regular_line_the_spectrum_is_the_fourier_transforms():
    values = torch.randn(64, 2, dtype=torch.float64)
    pos = torch.arange(64.0).double()[:, None] / 64
    power = power_spectrum(pos, values, torch.ones(64).double(), torch.arange(1, 33))
    torch.testing.assert_close(power, torch.fft.rfft(values, dim=0, norm="forward")[1:].abs() ** 2)


@pytest.mark.parametrize("cycles", [3, 8])
def test_a_wave_peaks_at_its_frequency_on_even_and_graded_meshes(cycles):
    even, graded = square(), square()
    graded.pos = graded.pos**1.3
    spectra = [profiles(case, (math.tau * cycles * case.pos[:, 0]).sin())["spectrum"] for case in (even, graded)]
    peaks = [max(zip(spectrum["error"], spectrum["frequency"], strict=True)) for spectrum in spectra]
    assert peaks[0][1] == peaks[1][1] == cycles
    assert peaks[0][0] == pytest.approx(peaks[1][0], rel=0.02)
    assert max(spectra[0]["frequency"]) <= 20


def test_bins_hold_equal_counts_and_never_part_equal_values():
    assert binned_error(torch.arange(1.0, 9), torch.full((8,), 4.0), 4) == {
        "value": [1.5, 3.5, 5.5, 7.5],
        "error": [2] * 4,
        "points": [2] * 4,
    }
    assert binned_error(torch.tensor([0.0] * 6 + [1, 2]), torch.ones(8), 4)["points"] == [6, 2]


def test_an_error_equal_to_the_wall_distance_is_found_so():
    case = square()
    profile = profiles(case, torch.cat([case.pos, 1 - case.pos], dim=1).amin(dim=1))["wall_distance"]
    assert profile["error"] == pytest.approx(profile["value"], rel=0.02, abs=1e-12)
    assert sum(profile["points"]) == case.num_nodes


def test_the_error_of_a_small_circle_goes_to_the_high_curvature():
    pos, cells = join(sphere(40, 2, 0.5), sphere(40, 2, 2.0, centre=9.0))
    case, error = MeshData(pos=pos, cells=cells), torch.tensor([3.0] * 40 + [1.0] * 40)
    found = profiles(case, error)
    assert (found["curvature"]["value"], found["curvature"]["error"]) == (pytest.approx([0.5, 2]), [1, 3])
    assert "wall_distance" not in found
    case["region:small"] = error == 3
    assert profiles(case, error, (Field("p", region="small"),))["curvature"]["error"] == [3]


def test_a_bare_cloud_has_only_a_spectrum():
    assert list(profiles(MeshData(pos=torch.rand(50, 3)), torch.randn(50))) == ["spectrum"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("diagnosed")
    cases = write_folder(home / "cases")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("prediction_picture", "learning_curve"):
            patch.setattr(pictures, name, lambda *args, **kwargs: b"")
        for model, options in (("PGOT", SMALL | {"ffn": "taylor"}), ("MLP", {"hidden_channels": 8})):
            fit(model, cases, target="U", epochs=1, model_options=options, out=home / model, quiet=True)
    return home


@pytest.mark.parametrize(("model", "maps"), [("PGOT", ["slices.png", "gate.png"]), ("MLP", [])])
def test_the_command_writes_what_the_model_has(model, maps, runs, capsys):
    assert main(["diagnose", str(runs / model), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [Path(path).name for path in report["files"] if Path(path).exists()] == [
        *maps,
        "errors.png",
        "diagnostics.json",
    ]

    surrogate, dataset, splits = load_run(runs / model)
    errors = torch.cat([surrogate.predict(dataset[index]).values - dataset[index].y for index in splits["test"]])
    profile = report["fields"]["U"]["wall_distance"]
    total = sum(count * error**2 for count, error in zip(profile["points"], profile["error"], strict=True))
    assert total == pytest.approx(float(errors.square().sum()), rel=1e-5)


def test_a_large_case_is_thinned_for_its_maps(runs, monkeypatch):
    monkeypatch.setattr("pgot_pyg.analysis.diagnose.MAPPED_POINTS", 9)
    surrogate, dataset, _ = load_run(runs / "PGOT")
    case, maps = layer_maps(surrogate, dataset[0], layer=0, head=1)
    assert (case.num_nodes, maps["gate"].shape) == (9, (9, SMALL["hidden_channels"]))
    torch.testing.assert_close(maps["slices"].sum(dim=1), torch.ones(9))


@pytest.mark.parametrize(
    ("flag", "cause"), [("--layer=5", "no layer 5"), ("--head=2", "no head 2"), ("--cases=0", "at least 1")]
)
def test_bad_flags(flag, cause, runs, capsys):
    assert main(["diagnose", str(runs / "PGOT"), flag]) == 1
    assert cause in capsys.readouterr().err
