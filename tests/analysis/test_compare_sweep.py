import json
from dataclasses import replace
from pathlib import Path

import pytest

from pgot_pyg.analysis.compare.sweep import plan_runs
from pgot_pyg.datasets import DATASETS
from pgot_pyg.errors import InputError
from pgot_pyg.registry import check_options
from pgot_pyg.training import train
from tests.tiny_models import tiny_options
from tests.training.toys import write_folder

SWEEPS = sorted((Path(__file__).parents[2] / "train").rglob("*.yaml"))
SWEEP = """
lr: 1e-3
minutes: 5
recipe: paper
seeds: [3, 4]
model_options: {heads: 2, num_slices: 4}
dataset_options: {cases: 10}
datasets: [Plate, {name: large, dataset: Plate, dataset_options: {cases: 99}, lr: 0.5}]
models: [FLARE, {name: slow, lr: 2e-5, model_options: {heads: 1}}]
grid: {model_options.num_slices: [8, 16]}
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    return tmp_path / "sweep.yaml"


def test_later_settings_win_and_all_runs_share_one_split(sweep):
    runs = plan_runs(sweep)
    assert len(runs) == 16
    assert {run.config.split_seed for run in runs} == {0}
    assert [run.config.seed for run in runs[:8]] == [3] * 4 + [4] * 4
    configs = {(run.table, run.row): run.config for run in runs}
    first, last = configs["Plate", "FLARE, num_slices=8"], configs["large", "slow, num_slices=16"]
    assert (first.model, first.lr, first.model_options) == ("FLARE", 1e-3, {"heads": 2, "num_slices": 8})
    assert (last.model, last.lr, last.model_options) == ("PGOT", 2e-5, {"heads": 1, "num_slices": 16})
    assert (first.dataset_options, last.dataset_options) == ({"cases": 10}, {"cases": 99})
    assert configs["large", "FLARE, num_slices=8"].lr == 0.5


def test_flags_replace_datasets_pick_rows_and_fix_axes(sweep):
    flags = {"datasets": ["Cavity"], "models": ["SLOW"], "seed": 7, "epochs": 1, "model_options": {"num_slices": 2}}
    (run,) = plan_runs(sweep, flags)
    config = run.config
    assert (run.row, config.dataset, config.dataset_options, config.seed) == ("slow", "Cavity", {}, 7)
    assert (config.epochs, config.minutes, config.recipe) == (1, None, "paper")
    assert config.model_options == {"heads": 1, "num_slices": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("models: [PGOT", "not valid YAML"),
        ("- PGOT", "keys and values"),
        ("", "empty"),
        ("epoch: 3", "'epoch' is no setting"),
        ("grid: {lr.x: [1]}", "'lr.x' is no setting"),
        ("epochs: many", "epochs"),
        ("lr: -1", "above 0"),
        ("{epochs: 1, minutes: 1}", "one of them"),
        ("models: []", "one or more"),
        ("models: [PGOT, PGOT]", "appears twice"),
        ("seeds: [a]", "seed"),
        ("grid: [lr]", "each setting"),
        ("grid: {lr: 0.1}", "square brackets"),
        ("model_options: 3", "names and values"),
        (json.dumps({"grid": {f"model_options.n{i}": [1, 2] for i in range(40)}}), "the limit is 10,000"),
    ],
)
def test_bad_files_are_refused_by_name(text, cause, sweep):
    sweep.write_text(text)
    with pytest.raises(InputError, match=rf"sweep\.yaml.*{cause}"):
        plan_runs(sweep)


def test_every_variant_of_the_papers_sweeps_trains_at_a_tiny_size(tmp_path):
    tiny = {"datasets": [write_folder(tmp_path / "cases", 5)], "root": tmp_path, "target": "p", "seeds": [0]}
    variants = {}
    for path in SWEEPS:
        for run in plan_runs(path, {"seeds": [0]}):
            check_options(DATASETS[run.config.dataset], run.config.dataset_options, ())
        for run in plan_runs(path, tiny | {"epochs": 1, "batch_size": 4, "quiet": True}):
            variants[run.config.model, json.dumps(run.config.network_options())] = run.config
    assert {path.parent.name for path in SWEEPS} >= {"pgot", "forgetting"}
    for config in variants.values():
        depth = {"num_layers": 1 if config.memory is None else 4}
        surrogate = train(replace(config, model_options=tiny_options(config.model) | depth | config.model_options))
        assert 0 < surrogate.metrics["relative_l2"]["p"] < 100, config
