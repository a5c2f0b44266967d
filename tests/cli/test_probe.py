import json

import pytest

from pgot_pyg.cli import main


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    common = ["--dataset", "PolygonDarcy", "--dataset-options.cases=4", "--root", str(folder), "--epochs", "2"]
    common += ["--model-options.hidden_channels=8", "--model-options.num_layers=2", "--quiet"]
    models = {
        "fno $x_$": ["--model", "FNO", "--model-options.resolution=12", "--memory", "0,1"],
        "pgot": ["--model", "PGOT", "--model-options.heads=2", "--memory", "1", "--memory-encoder", "deeponet"],
    }
    for name, flags in models.items():
        assert main(["train", *common, *flags, "--out", str(folder / name)]) == 0
    return [folder / name for name in models]


def test_several_runs_are_overlaid(runs, capsys):
    assert main(["probe", *map(str, runs), "--steps", "5", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert {name: item["target"] for name, item in results.items()} == {"fno $x_$": "mask", "pgot": "wall distance"}
    for item in results.values():
        assert len(item["mse"]) == len(item["spectra"]) == 3
        assert {round(sum(shares), 3) for shares in item["gradient_share"]} == {1}
    assert json.loads((runs[0] / "probe" / "probe.json").read_text()) == results
    assert len(list((runs[0] / "probe").glob("*.png"))) == 3


def test_a_missing_run_is_named(tmp_path, capsys):
    assert main(["probe", str(tmp_path / "nothing")]) == 1
    assert "nothing" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
