"""Tables, intervals, flags and the report, on a folder whose names are hostile to spreadsheets and pages."""

import csv
import html
import re
import shutil
import subprocess

import pytest
import pyvista as pv
import torch

from pgot_pyg import Surrogate, fit
from pgot_pyg.cli import main
from pgot_pyg.io import write_table
from tests.bodies import ellipse

NAME, FIELD = "=<i id=injected>", "<a href='x'>p"


def write(path, height, scale=1.0):
    case = ellipse(height)
    points = torch.nn.functional.pad(case.pos, (0, 1)).numpy()
    mesh = pv.UnstructuredGrid({pv.CellType.LINE: case.cells.numpy()}, scale * points)
    mesh[FIELD] = -points[:, 1]
    mesh.save(path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rings")
    rows = [{"file": f"x{NAME}{i}.vtk", "speed": 1 + i % 5, "split": ("test", "train")[i % 2]} for i in range(24)]
    for index, row in enumerate(rows):
        write(folder / row["file"], 0.3 + index / 100)
    write_table(rows, folder / "cases.csv")
    out = tmp_path_factory.mktemp("run")
    fit("MLP", folder, epochs=2, out=out, quiet=True, model_options={"hidden_channels": 8, "num_layers": 1})
    return out


def predict(model, source, out, flags="--set speed=2"):
    return main(["predict", str(model), str(source), "--out", str(out), *flags.split()])


def table(out):
    return list(csv.DictReader((out / "predictions.csv").read_text().splitlines()))


def test_the_model_file_alone_gives_a_sweep_with_intervals_and_flags(run, tmp_path, capsys):
    model, source, out = (
        shutil.copy(run / "model.safetensors", tmp_path / "m"),
        tmp_path / f"{NAME}.vtk",
        tmp_path / "out",
    )
    write(source, 0.4)
    flags = ["--set", "speed=2,3,50", "--pressure", FIELD, "--flow", "1", "0"]
    assert main(["predict", str(model), str(source), "--out", str(out), *flags]) == 0
    assert "speed is 50" in capsys.readouterr().out
    rows = table(out)
    assert [(row["case"], row["speed"], row["novel"]) for row in rows] == [
        (f"'{NAME}_{number}", speed, novel)
        for number, speed, novel in ((1, "2.0", "no"), (2, "3.0", "no"), (3, "50.0", "yes"))
    ]
    assert all(float(row["lift_low"]) < float(row["lift"]) < float(row["lift_high"]) for row in rows)
    result = Surrogate.load(run).predict(source, {"speed": 3})
    assert float(rows[1][f"{FIELD}_max"]) == pytest.approx(float(result.values.max()))
    assert pv.read(out / f"{NAME}_2.vtu")[f"{FIELD}_margin"] == pytest.approx(result.margins()[FIELD][:, 0].numpy())

    assert predict(model, source, out, "--set speed=2 --confidence 0.99 --table-only") == 0
    assert "needs 99 held-out cases, and this model has 12" in capsys.readouterr().out
    assert f"{FIELD}_max_low" not in table(out)[0] and not (out / f"{NAME}.vtu").exists()


def test_a_mesh_in_other_units_is_refused_and_the_rest_is_kept(run, tmp_path, capsys):
    write(tmp_path / "metres.vtk", 0.4)
    write(tmp_path / "scaled.vtk", 0.4, scale=25.4)
    out = tmp_path / ".out"
    assert predict(run, tmp_path, out) == 1
    assert re.search(r"scaled is 50.8 long.*units are likely wrong", capsys.readouterr().err)
    assert [row["case"] for row in table(out)] == ["metres"]
    assert predict(run, tmp_path, out, "--set speed=2 --any-size") == 0
    assert [row["novel"] for row in table(out)] == ["no", "yes"]


def test_a_prediction_that_overflows_is_not_written(run, tmp_path):
    write(tmp_path / "a.vtk", 0.4)
    assert predict(run, tmp_path / "a.vtk", tmp_path / "out", "--set speed=1e300") == 1
    assert not (tmp_path / "out").exists()


def test_other_files_are_never_overwritten(run, tmp_path):
    source, own = tmp_path / "a.vtk", tmp_path / "out" / "predictions.csv"
    write(source, 0.4)
    write_table([{"case": 1}], own)
    before = source.read_bytes(), own.read_bytes()
    assert predict(run, source, own.parent) == 1
    assert main(["report", str(run), "--out", str(own)]) == 1
    assert main(["export", str(run), "--out", str(own)]) == 1
    assert (
        main(["sensitivity", str(run), str(source), "--of", f"{FIELD}_max", "--set", "speed=2", "--out", str(source)])
        == 1
    )
    assert (source.read_bytes(), own.read_bytes()) == before


def test_the_report_draws_in_a_browser_with_names_as_text(run, tmp_path):
    pytest.importorskip("plotly")
    assert main(["report", str(run), "--pressure", FIELD]) == 0
    page = run / "report.html"
    assert NAME not in page.read_text("utf-8") and FIELD not in page.read_text("utf-8")
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    flags = "--headless --no-sandbox --enable-unsafe-swiftshader --virtual-time-budget=20000 --dump-dom"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    command = [browser, *flags.split(), *offline, f"--user-data-dir={tmp_path}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    body = dom[dom.rindex("<body") : dom.rindex("<script>")]
    assert 'data-drawn="9"' in body  # errors, the field, two peaks, three loads, coverage and the view
    assert "<canvas" in body and "no-webgl" not in body
    text = html.unescape(re.sub("<[^<>]*>", "", body))
    assert f"{FIELD}_max" in text and NAME in text
    assert not re.search(r"<(i|a) [^>]*(injected|href=.x.)", re.sub(r'data-unformatted="[^"]*"', "", body))
