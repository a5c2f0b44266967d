"""The manual's examples: its Python blocks run, and its commands parse."""

import csv
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from pgot_pyg import cli
from tests.bodies import SLICES

CHECKOUT = Path(__file__).parents[1]
PAGES = [
    page.relative_to(CHECKOUT).as_posix()
    for folder in (".", "docs", "datasets", "train")
    for page in sorted((CHECKOUT / folder).glob("*.md"))
]
BLOCK = re.compile(r"^(?P<skip><!-- not run -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE)
SPELLINGS = {r"(?:\S*/)?pgot ": "", r".* -m pgot_pyg ": "", r"\S*python3? train/run\.py ": "train "}
TUTORIAL = "docs/design-loop.md"
TINY = {
    "--cases 200": "--cases 10 --resolution 0.35",
    "--minutes 5": " ".join(["--epochs 1", *(f"--model-options.{name}={size}" for name, size in SLICES.items())]),
}


def blocks(page, *languages):
    return [block for block in BLOCK.finditer((CHECKOUT / page).read_text("utf-8")) if block["language"] in languages]


def python_blocks(page):
    """Each is padded to its place in the page, so that a traceback shows the right lines."""
    runnable = [block for block in blocks(page, "python") if not block["skip"]]
    return ["\n" * block.string.count("\n", 0, block.start("code")) + block["code"] for block in runnable]


def shell_lines(page):
    script = "".join(block["code"] for block in blocks(page, "bash", "sh"))
    return re.split(r"\n| && ", script.replace("\\\n", " "))


def commands(page):
    """The arguments of each of our commands. A synopsis counts with all its options, and each first alternative."""
    for line in shell_lines(page):
        for spelling, command in SPELLINGS.items():
            if start := re.match(spelling, line):
                yield shlex.split(command + re.sub(r"[][]|\|\w+| \.\.\.", "", line[start.end() :]), comments=True)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)))
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in python_blocks(page):
        exec(compile(code, CHECKOUT / page, "exec"), names)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))])
def test_commands_parse(page, monkeypatch):
    for words in commands(page):
        monkeypatch.setattr(f"pgot_pyg.cli.{words[0]}.run", lambda args: None)
        assert cli.main(words) == 0, words


@pytest.mark.parametrize("page", PAGES)
def test_the_benchmarks_that_a_page_names_exist(page):
    text = (CHECKOUT / page).read_text("utf-8")
    assert "python benchmarks/" not in text, "They import each other, so write: python -m benchmarks.NAME"
    for name in re.findall(r"-m benchmarks\.(\w+)", text):
        assert (CHECKOUT / "benchmarks" / f"{name}.py").is_file()


def test_the_tutorial_runs_at_a_tiny_size(tmp_path, monkeypatch):
    for module in ("onnxscript", "onnxruntime", "plotly"):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    script = "\n".join(shell_lines(TUTORIAL))
    for full, tiny in TINY.items():
        assert full in script
        script = script.replace(full, tiny)
    for program, *words in map(shlex.split, script.splitlines()):
        if program == "python":
            runpy.run_path(str(CHECKOUT / words[0]))["main"](words[1:])
        else:
            assert cli.main(words) == 0, words

    rows = list(csv.DictReader(Path("predicted/predictions.csv").read_text().splitlines()))
    assert len(rows) == 9
    assert [row["case"] for row in rows if row["novel"] == "yes"] == ["flat_1", "flat_2", "flat_3"]
    assert "No intervals" in Path("runs/brackets/report.html").read_text("utf-8")
    assert np.abs(pv.read("usual-sensitivity.vtu")["normal_sensitivity"]).max() > 0
    exec("".join(block["code"] for block in blocks(TUTORIAL, "python")), names := {})
    expected = pv.read("predicted/thick_2.vtu")["stress"]
    np.testing.assert_allclose(names["stress"][:, 0], expected, atol=1e-4 * expected.max())
