"""Every benchmark from the download to its published columns."""

import json
from functools import partial

import pytest

from pgot_pyg import fit
from pgot_pyg.cli import main
from pgot_pyg.datasets import DATASETS
from pgot_pyg.models import MODELS
from tests.datasets.published import archives

TINY = {"hidden_channels": 16, "num_layers": 1, "heads": 2, "num_slices": 4}
CASES = {
    "Elasticity": (archives.write_elasticity, {}, 1),
    "Plasticity": (archives.write_plasticity, {}, 4),
    "Airfoil": (archives.write_airfoil, {}, 1),
    "Pipe": (archives.write_pipe, {}, 1),
    "ShapeNetCar": (archives.write_car_archive, {"protocol": "reference"}, 2),
    "AirfRANS": (archives.write_airfrans_archive, {"task": "reynolds"}, 2),
    "AirfRANSGrid": (archives.write_airfrans_archive, {"resolution": 8}, 2),
    "AirCraft": (archives.write_aircraft_archive, {}, 2),
    "FlowBench": (partial(archives.write_flowbench, samples=(4, 2)), {}, 2),
    "FlowBench heat": (partial(archives.write_flowbench, heat=True, samples=(4, 2)), {"heat": True}, 2),
    "ZhaoDarcy": (archives.write_polygons, {}, 3),
}


@pytest.mark.parametrize("label", CASES)
def test_download_process_train_and_evaluate(root, server, label):
    name, (write, options, tested) = label.split()[0], CASES[label]
    write(server.folder)
    settings = {"root": root, "dataset_options": options, "epochs": 1, "quiet": True}
    paper = fit("PGOT", name, recipe="paper", model_options=TINY, subsample=40, **settings).metrics
    downloads = len(server.requests)
    assert downloads and paper["cases"] == tested and paper["departures"] and paper["published"]
    for figures in paper["published"].values():
        assert all(isinstance(paper[column], float) for column in figures)
    json.dumps(paper, allow_nan=False)

    dataset = DATASETS[name](root, **options)
    for model, arguments in dataset.paper_recipe().model_options.items():
        assert MODELS[model](1, 1, 2, **arguments | {"num_layers": 1, "hidden_channels": 16}).pos_dim == 2
    gridded = "FNO" in dataset.paper_recipe().model_options
    model, sizes = ("FNO", {"hidden_channels": 4, "num_layers": 1, "modes": 2}) if gridded else ("PGOT", TINY)
    assert fit(model, name, model_options=sizes, **settings).metrics["cases"] == tested
    assert len(server.requests) == downloads


def test_the_command_line_reports_drag_and_its_rank_correlation(root, tmp_path, server, capsys):
    archives.write_cars(root)
    sizes = [f"--model-options.{name}={value}" for name, value in TINY.items()]
    main(
        [
            "train",
            "--dataset",
            "shapenetcar",
            "--root",
            str(root),
            "--epochs",
            "2",
            "--out",
            str(tmp_path / "run"),
            *sizes,
        ]
    )
    printed = capsys.readouterr().out
    assert "0.0101" in printed and "Not the published protocol" in printed
    main(["evaluate", str(tmp_path / "run"), "--json"])
    results = json.loads(capsys.readouterr().out)
    assert results["drag"] > 0 and abs(results["drag_spearman"]) == pytest.approx(1) and not server.requests
