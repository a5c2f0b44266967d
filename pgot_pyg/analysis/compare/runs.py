"""Carries out the runs of a sweep, and resumes or reuses those that a folder holds already."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pgot_pyg.analysis.compare.process import OUTCOME, launch, read_outcome
from pgot_pyg.analysis.compare.report import summarize, write_report
from pgot_pyg.analysis.compare.sweep import Run, Settings, plan_runs
from pgot_pyg.datasets.base import digest
from pgot_pyg.datasets.opening import locate_dataset, open_configured
from pgot_pyg.errors import InputError
from pgot_pyg.models import MODELS
from pgot_pyg.spec import TrainConfig
from pgot_pyg.training.assembly import base_recipe, check_model
from pgot_pyg.training.run_folder import FILES, RECORD, RESULTS, RunFolder
from pgot_pyg.training.survey import survey_cases

_DATA = ("dataset", "root", "target", "input", "param", "patch", "dataset_options", "split_seed")
_NO_EFFECT = ("root", "quiet", "seed")


def compare(
    sweep: str | Path | Settings | None, out: str | Path, *, overwrite: bool = False, **overrides: Any
) -> dict[str, Any]:
    """Carry out the runs of a sweep that ``out`` does not hold yet, and write the tables and the plot there.

    Args:
        sweep: A YAML file, or what one would hold. docs/comparing.md describes it.
        out: The folder of the comparison.
        overwrite: Train all runs anew.
        overrides: Keys of the sweep format, which win over the sweep's.

    Returns:
        ``rows``, with the mean and spread over seeds, and ``runs``. A run that failed has an ``error``.
    """
    out = Path(out)
    runs = [_place(run, out) for run in plan_runs(sweep, overrides)]
    _prepare_data(runs, overwrite)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another comparison is running in {out}. Wait for it, or change --out.") from error
    with lock:
        for run in runs if overwrite else ():
            for name in (OUTCOME, *FILES):
                Path(str(run.config.out), name).unlink(missing_ok=True)
        try:
            _finish_runs(runs)
        except KeyboardInterrupt:
            again = " without --overwrite" if overwrite else ""
            raise KeyboardInterrupt(f"Stopped and saved. Repeat the command{again} to carry on.") from None
        finally:
            report = summarize([(run, read_outcome(run.config)) for run in runs])
            write_report(report, out)
    return report


def _finish_runs(runs: list[Run]) -> None:
    for number, run in enumerate(runs, 1):
        config, outcome = run.config, read_outcome(run.config)
        if outcome is not None and "error" not in outcome and RunFolder(config.out).has(RESULTS):
            continue
        if not config.quiet:
            print(f"\nRun {number} of {len(runs)}: {run.row} on {run.table}, seed {config.seed}", flush=True)
        Path(str(config.out), OUTCOME).unlink(missing_ok=True)
        launch(config)


def _place(run: Run, out: Path) -> Run:
    """The checked run, in a folder named after its settings, so that changed settings never meet old results."""
    config = run.config
    check_model(config, None)
    dataset = locate_dataset(config.dataset, prefer_folder=bool(config.target))
    config = replace(config, dataset=dataset, model=MODELS.spelling(config.model))
    defaults = asdict(TrainConfig())
    key = digest({k: v for k, v in asdict(config).items() if k not in _NO_EFFECT and v != defaults[k]})[:8]
    table = Path(run.table).name if Path(run.table).is_dir() else run.table
    folder = out / _slug(table) / f"{_slug(run.row)}-{key}" / f"seed{config.seed}"
    return replace(run, config=replace(config, out=str(folder), resume=True))


def _slug(name: str) -> str:
    return re.sub(r"[^\w+=]+", "-", name.lower())[:48].strip("-") or "unnamed"


def _prepare_data(runs: list[Run], overwrite: bool) -> None:
    """Generate and read each dataset before any clock starts, and refuse earlier runs that saw other cases."""
    datasets, splits = {}, {}
    for config in (run.config for run in runs):
        key = digest([getattr(config, name) for name in _DATA])
        if key not in datasets:
            datasets[key] = open_configured(config)
        dataset, folder = datasets[key], RunFolder(config.out)
        validation = base_recipe(config, dataset).validation
        if (key, validation) not in splits:
            indices = dataset.split_indices(config.split_seed or 0, validation)
            splits[key, validation] = survey_cases(dataset, indices, config.quiet).splits if indices["train"] else {}
        if folder.has(RECORD) and not overwrite:
            folder.record().check_data(splits[key, validation], config.out)
