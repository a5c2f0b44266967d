import csv
import json
import shutil
import statistics
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pgot_pyg.analysis.compare import process, runs, worker
from pgot_pyg.analysis.compare.sweep import plan_runs
from pgot_pyg.cli import main
from pgot_pyg.training import evaluate, load_run, pictures
from pgot_pyg.training.run_folder import RunFolder
from tests.training.toys import plate, write_folder

FLAGS = ["--dataset", "cases", "--target", "p", "--root", "cache", "--model-options.hidden_channels=8", "--quiet"]


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """The runs that were started. They train in this process, in a scratch folder, and draw no pictures."""
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "cases")
    configs = []
    monkeypatch.setattr(runs, "launch", lambda config: (configs.append(config), worker.execute(config)))
    for name in ("prediction_picture", "learning_curve"):
        monkeypatch.setattr(pictures, name, lambda *args, **kwargs: b"")
    return configs


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr("pgot_pyg.analysis.compare.report._picture", lambda runs: b"")


def command(*flags):
    return main(["compare", *FLAGS, "--out", "out", *flags])


def report():
    return json.loads(Path("out/comparison.json").read_text())


def test_the_table_holds_the_statistics_of_runs_on_equal_splits(launched, capsys):
    name = r"=1+$\x$/.."
    Path("s.yaml").write_text(json.dumps({"models": ["MLP", {"name": name, "model": "GraphSAGE"}], "minutes": 9}))
    assert command("s.yaml", "--epochs", "2", "--seeds", "0", "1", "--json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == report()
    assert len({json.dumps(RunFolder(run["folder"]).record().splits) for run in printed["runs"]}) == 1

    row = printed["rows"][1]
    loaded = [load_run(run["folder"]) for run in printed["runs"] if run["name"] == name]
    for split in ("val", "test"):
        errors = [evaluate(surrogate, cases, splits[split])["relative_l2"]["p"] for surrogate, cases, splits in loaded]
        expected = {"mean": statistics.mean(errors), "std": statistics.stdev(errors)}
        assert row["figures"][f"{split} L2 p"] == pytest.approx(expected, rel=1e-4)
    assert row["figures"]["parameters"]["mean"] == sum(weight.numel() for weight in loaded[0][0].model.parameters())
    assert row["figures"]["epochs"] == {"mean": 2, "std": 0}

    cells = list(csv.DictReader(Path("out/comparison.csv").read_text().splitlines()))[1]
    assert (cells["name"], float(cells["test L2 p mean"])) == (f"'{name}", row["figures"]["test L2 p"]["mean"])
    assert name in Path("out/comparison.txt").read_text()
    assert Path("out/comparison.png").read_bytes().startswith(b"\x89PNG")
    assert all(Path(run["folder"]).resolve().is_relative_to(Path("out/cases").resolve()) for run in printed["runs"])


def test_an_interrupted_comparison_carries_on_and_never_mixes_settings_or_data(launched, no_plot, monkeypatch, capsys):
    flags, launch = ["--models", "MLP", "PointNet", "--epochs", "1"], runs.launch

    def interrupted(config):
        if config.model == "PointNet":
            raise KeyboardInterrupt
        launch(config)

    with monkeypatch.context() as patch:
        patch.setattr(runs, "launch", interrupted)
        assert command(*flags) == 130
    assert [row["seeds"] for row in report()["rows"]] == [1, 0]
    assert command(*flags) == 0
    assert [config.model for config in launched] == ["MLP", "PointNet"]

    assert command("--models", "MLP", "--epochs", "2") == 0
    assert report()["runs"][0]["epochs"] == 2
    assert RunFolder(launched[0].out).log()[-1]["epoch"] == 1

    plate(50)[0].save("cases/case_3.vtu")
    assert command(*flags) == 1
    assert "case_3 has changed" in capsys.readouterr().err
    assert command(*flags, "--overwrite") == 0
    assert len(launched) == 5


def test_a_failed_run_is_reported_and_the_others_go_on(launched, no_plot, capsys):
    assert command("--models", "MLP", "--grid", "model_options.num_layers=0,1", "--epochs", "1") == 1
    assert [row["seeds"] for row in report()["rows"]] == [0, 1]
    output = capsys.readouterr()
    assert "0 of 1" in output.out
    assert "1 of 2 runs failed" in output.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--models", "MLP", "Nope"], "Unknown model 'Nope'"),
        (["--models", "PGOT", "MLP", "--model-options.heads=2"], "MLP has no option 'heads'"),
        (["--grid", "lr"], "no values"),
        (["missing.yaml"], "missing.yaml"),
        ([], "nothing to compare"),
    ],
)
def test_mistakes_are_refused_before_any_training(flags, cause, launched, capsys):
    assert command(*flags) == 1
    assert cause in capsys.readouterr().err
    assert not launched and not Path("out").exists()


def test_a_run_in_its_own_process_saves_when_its_parent_stops_and_its_crash_is_recorded(launched, monkeypatch):
    settings = {"dataset": "cases", "target": "p", "root": "cache", "model": "MLP", "epochs": 10**6, "quiet": True}
    config = replace(plan_runs(settings | {"model_options": {"hidden_channels": 8}})[0].config, out="run", resume=True)
    wait = subprocess.Popen.wait

    def wait_for_a_checkpoint(child, timeout=None):
        monkeypatch.setattr(subprocess.Popen, "wait", wait)
        while not Path("run/checkpoint.pt").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                wait(child, 0.01)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess.Popen, "wait", wait_for_a_checkpoint)
    with pytest.raises(KeyboardInterrupt):
        process.launch(config)
    assert process.read_outcome(config) is None
    assert RunFolder("run").checkpoint()["state"]["step"] > 0

    monkeypatch.setattr("sys.executable", shutil.which("false"))
    process.launch(config)
    assert "crashed" in process.read_outcome(config)["error"]
