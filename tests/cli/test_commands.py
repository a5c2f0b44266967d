import json
import shutil
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
import pyvista as pv

from pgot_pyg.cli import COMMANDS, main
from pgot_pyg.spec import Recipe, TrainConfig
from pgot_pyg.training import fitting
from pgot_pyg.training.run_folder import FILES, RunFolder
from pgot_pyg.training.summary import format_results
from tests.training.toys import SMALL_FLAGS, write_folder


def output(capsys, *argv):
    capsys.readouterr()
    assert main([str(item) for item in argv]) == 0
    return capsys.readouterr().out


def test_help_imports_no_torch():
    code = (
        "import sys; from pgot_pyg.cli import COMMANDS, main; "
        "assert not any(main([*name.split(), '--help']) for name in ['', *COMMANDS]); assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(f"usage: pgot {name}" in done.stdout for name in COMMANDS)


def test_a_run_folder_is_complete_and_the_data_folder_untouched(trained):
    assert {path.name for path in (trained / "run").glob("[a-z]*")} == set(FILES)
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in (trained / "run").glob("*.png"))
    assert len(list((trained / "cases").iterdir())) == 11
    last = RunFolder(trained / "run").log()[-1]
    assert last["epoch"] == 2 and last["val_loss"] > 0 and last["gradient_share"] == [1]


def test_predicted_files_have_the_errors_that_evaluate_reports(trained, tmp_path, capsys):
    other = write_folder(tmp_path / "other", count=3, first=20)
    model = shutil.copy(trained / "run" / "model.safetensors", tmp_path)
    results = json.loads(output(capsys, "evaluate", model, "--dataset", other, "--json"))
    for _ in range(2):
        output(capsys, "predict", model, other, "--out", tmp_path / "out")
    pairs = [(pv.read(path), pv.read(tmp_path / "out" / path.name)) for path in other.glob("*.vtu")]
    assert results["cases"] == 3
    for name in ("p", "U"):
        errors = [np.linalg.norm(guess[name] - truth[name]) / np.linalg.norm(truth[name]) for truth, guess in pairs]
        assert results["relative_l2"][name] == pytest.approx(np.mean(errors), rel=1e-5)


def test_training_cases_never_pass_for_test_cases(trained, tmp_path, capsys):
    run, copy = trained / "run", shutil.copytree(trained / "cases", tmp_path / "copy")
    own = json.loads(output(capsys, "evaluate", run, "--json"))
    assert own == RunFolder(run).results() and own["cases"] == 1
    assert json.loads(output(capsys, "evaluate", run, "--dataset", copy, "--json")) == own
    more = write_folder(tmp_path / "more", count=12)
    assert "8 of these 12 cases were trained on" in output(capsys, "evaluate", run, "--dataset", more)


def test_a_column_added_to_the_table_after_training_changes_nothing(tmp_path, capsys):
    cases, run = write_folder(tmp_path / "cases"), tmp_path / "run"
    output(capsys, "train", "--dataset", cases, "--target", "p", "--epochs", "1", "--out", run, *SMALL_FLAGS)
    header, *rows = (cases / "cases.csv").read_text().splitlines()
    (cases / "cases.csv").write_text("\n".join([f"{header},drag", *(f"{row},{k}" for k, row in enumerate(rows))]))
    assert json.loads(output(capsys, "evaluate", run, "--json")) == RunFolder(run).results()


def test_several_rows_of_one_file_and_set(trained, tmp_path, capsys):
    designs = write_folder(tmp_path / "designs", count=1)
    (designs / "cases.csv").write_text("file,speed,unused\ncase_0.vtu,1,5\ncase_0.vtu,2,5\n")
    output(capsys, "predict", trained / "run", designs, "--out", tmp_path / "rows")
    slow, fast = (pv.read(path)["p"] for path in sorted((tmp_path / "rows").glob("case_0_*.vtu")))
    (designs / "cases.csv").unlink()
    output(capsys, "predict", trained / "run", designs / "case_0.vtu", "--out", tmp_path, "--set", "speed=2")
    assert np.array_equal(pv.read(tmp_path / "case_0.vtu")["p"], fast) and not np.array_equal(slow, fast)


def test_inspect_and_prepare(trained, capsys):
    facts = json.loads(output(capsys, "inspect", trained / "run", "--json"))
    assert (facts["model"], facts["targets"], facts["params"]) == ("PGOT", {"p": 1, "U": 3}, ["speed"])
    facts = json.loads(output(capsys, "inspect", trained / "cases" / "case_0.vtu", "--json"))
    assert (facts["points"], facts["fields"]) == (20, {"p": 1, "U": 3})
    assert "10 cases of 20 to 28 points" in output(capsys, "prepare", "--dataset", trained / "cases", "--target", "p")


def test_flags_override_the_configuration_file_and_runs_are_numbered(tmp_path, monkeypatch):
    configs = []
    monkeypatch.setattr("pgot_pyg.training.train", lambda config, started: configs.append(config))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "plate-mlp").mkdir(parents=True)
    (tmp_path / "a.yaml").write_text("model: MLP\ntarget: p\ninput: k\nlr: 1e-3\nmodel_options: {a: 1}\n")
    flags = "--config a.yaml --target U nut --target T --compile --model-options.b=false --memory 0,2 --clip 0"
    assert main(["train", *flags.split()]) == main(["train", "--model", "mlp", "--resume"]) == 0
    first, second = configs
    assert (first.target, first.input, first.compile) == (["U", "nut", "T"], ["k"], True)
    assert first.network_options() == {"a": 1, "b": False, "memory": "0,2"}
    assert first.overrides() == {"lr": 1e-3, "clip": None}
    assert (first.out, second.out) == ("runs/plate-mlp-2", "runs/plate-mlp")


def test_the_saved_configuration_repeats_the_run(trained, tmp_path, capsys, monkeypatch):
    run = shutil.copytree(trained / "run", tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    assert "already finished" in output(capsys, "train", "--config", run / "config.yaml", "--out", run, "--resume")
    monkeypatch.setattr(fitting, "close_run", lambda *args: RunFolder(trained / "run").results())
    printed = output(capsys, "train", "--config", run / "config.yaml", "--out", run, "--overwrite")
    assert "parameters speed" in printed and (run / "notes.txt").exists()
    assert [row["loss"] for row in RunFolder(run).log()] == [row["loss"] for row in RunFolder(trained / "run").log()]


def test_every_field_of_a_recipe_can_be_overridden():
    assert {item.name for item in fields(Recipe)} <= {item.name for item in fields(TrainConfig)}


def test_published_figures_stand_apart_from_ours():
    results = {"relative_l2": {"p": 0.5}, "cases": 2, "drag": 0.25, "rho": None, "notes": []}
    text = format_results(results | {"published": {"Paper": {"drag": 0.01, "rho": 0.9}}, "departures": ["2 cars"]})
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert {"This run (other protocol) 0.25 -", "Paper (as published) 0.01 0.9", "- 2 cars"} <= set(lines)
