"""The tutorial's commands and the examples, at a tiny size."""

import csv
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from pgot_pyg.cli import main
from pgot_pyg.spec import Field, Task
from tests.bodies import SLICES, untrained

CHECKOUT = Path(__file__).parents[1]
TINY = {
    "--cases 200": "--cases 10 --resolution 0.35",
    "--minutes 5": " ".join(["--epochs 1", *(f"--model-options.{name}={size}" for name, size in SLICES.items())]),
}


def blocks(language):
    page = (CHECKOUT / "docs" / "design-loop.md").read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_the_tutorial(tmp_path, monkeypatch):
    for module in ("onnxscript", "onnxruntime", "plotly"):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    script = blocks("sh")
    for full, tiny in TINY.items():
        assert full in script
        script = script.replace(full, tiny)
    for program, *words in map(shlex.split, script.splitlines()):
        if program == "python":
            runpy.run_path(str(CHECKOUT / words[0]))["main"](words[1:])
        else:
            assert main(words) == 0, words

    rows = list(csv.DictReader(Path("predicted/predictions.csv").read_text().splitlines()))
    assert len(rows) == 9
    assert [row["case"] for row in rows if row["novel"] == "yes"] == ["flat_1", "flat_2", "flat_3"]
    assert "No intervals" in Path("runs/brackets/report.html").read_text("utf-8")
    assert np.abs(pv.read("usual-sensitivity.vtu")["normal_sensitivity"]).max() > 0
    exec(blocks("python"), names := {})
    expected = pv.read("predicted/thick_2.vtu")["stress"]
    np.testing.assert_allclose(names["stress"][:, 0], expected, atol=1e-4 * expected.max())


def test_the_shape_example_moves_the_void_and_solves_it(tmp_path):
    example = runpy.run_path(str(CHECKOUT / "examples" / "improve_shape.py"))
    task = Task((Field("stress"),), pos_dim=2)
    untrained("PGOT", example["meshed"](example["START"]), task, **SLICES).save(tmp_path)
    before, after = example["main"]([str(tmp_path), "--steps", "1"])
    assert before > 3 and after != before  # 3 is the factor at a small round hole.
