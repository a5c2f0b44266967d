"""A run's errors, intervals and worst cases as one HTML page that needs no network."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from pgot_pyg.analysis.coverage import held, mean_shares, truth_of, without
from pgot_pyg.errors import InputError, import_extra
from pgot_pyg.io.files import head, replacing
from pgot_pyg.spec import CONFIDENCE, Loads
from pgot_pyg.surrogate import Prediction
from pgot_pyg.surrogate.intervals import Calibration, measure_misses
from pgot_pyg.surrogate.model_file import model_path
from pgot_pyg.surrogate.prediction import Estimate
from pgot_pyg.surrogate.quantities import check_loads, level, scored_rows
from pgot_pyg.training import load_run
from pgot_pyg.training.evaluation import relative_l2
from pgot_pyg.training.run_folder import RunFolder
from pgot_pyg.training.summary import format_run

PAGE = "report.html"
LEVELS = (0.5, 0.7, 0.8, CONFIDENCE, 0.95)
WORST_LISTED, WORST_SHOWN = 10, 3
PARITY_POINTS = 3000
_MARK = b'<meta name="generator" content="pgot report">'


@dataclass
class CaseResult:
    """What the page keeps of one test case. ``samples`` holds some true and predicted values ``[2, k]`` by field."""

    index: int
    name: str
    errors: dict[str, float | None]
    novelty: list[str]
    truth: dict[str, Estimate]
    estimates: dict[str, Estimate]
    samples: dict[str, Tensor]
    coverage: dict[float, dict[str, float]]

    @property
    def error(self) -> float:
        return sum(filter(None, self.errors.values()))


def write_report(
    run: str | Path, out: str | Path | None = None, root: str | Path | None = None, loads: Loads | None = None
) -> Path:
    """Write the page for a run's test cases, and return its path.

    Args:
        run: The run folder.
        out: The page. By default, ``report.html`` in that folder.
        root: Where the dataset is cached, if that has moved.
        loads: The forces to show beside the peaks.
    """
    jinja2, offline = import_extra("jinja2", "report"), import_extra("plotly.offline", "report")
    from pgot_pyg.analysis import report_figures as figures

    folder = model_path(run).parent
    path = folder / PAGE if out is None else Path(out)
    if path.exists() and not (path.is_file() and _MARK in head(path)):
        raise InputError(f"{path} exists, and only earlier reports are overwritten. Change --out.")
    surrogate, dataset, splits = load_run(run, root)
    if loads is not None:
        check_loads(loads, surrogate.task)
    if not splits["test"]:
        raise InputError(f"{run} has no test cases to report on. Train on more cases, or mark some as 'test'.")

    def predict(index: int) -> Prediction:
        return surrogate.predict(dataset[index], any_size=True)

    # The saved calibration's rows are the test cases in this order, unless the run was cut short.
    records, test, calibration = dataset.records, splits["test"], surrogate.calibration
    if len(calibration.groups) != len(test):
        misses = [measure_misses(item.values, item.case, item.task) for item in map(predict, test)]
        calibration = Calibration.of(misses, [records[index].group for index in test])
    cases = [
        _assess(predict(index), index, records[index].name, without(calibration, [row]), loads, len(test))
        for row, index in enumerate(tqdm(test, "Predicting", unit="case", delay=2, leave=False, disable=None))
    ]
    cases.sort(key=lambda case: -case.error)
    coverage = {share: mean_shares(case.coverage[share] for case in cases) for share in LEVELS}
    coverage = {share: row for share, row in coverage.items() if row}
    plots: dict[str, list[Any]] = {
        "errors": [figures.errors(cases)],
        "parity": [figures.field_parity(cases, name) for name in cases[0].samples],
        "coverage": [figures.coverage(coverage)] if coverage else [],
        "views": [figures.view([(case.name, predict(case.index)) for case in cases[:WORST_SHOWN]])],
    }
    plots["parity"] += [figures.quantity_parity(cases, name) for name in cases[0].truth]
    template = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_name(PAGE).read_text("utf-8"))
    page = template.render(
        title=folder.resolve().name,
        summary=[line.split(maxsplit=1) for line in format_run(surrogate, RunFolder(folder).record()).splitlines()],
        count=len(cases),
        means=mean_shares({name: error for name, error in case.errors.items() if error is not None} for case in cases),
        worst=cases[:WORST_LISTED],
        flagged=sum(bool(case.novelty) for case in cases),
        intervals=surrogate.calibration.describe(),
        confidence=CONFIDENCE,
        coverage=coverage,
        widths=_widths(cases),
        plots={name: [json.loads(figure.to_json()) for figure in group] for name, group in plots.items()},
        plotly=offline.get_plotlyjs(),
    )
    with replacing(path) as partial:
        partial.write_text(page, "utf-8")
    return path


def _widths(cases: list[CaseResult]) -> dict[str, tuple[float, float]]:
    """The median size and margin of each quantity that has intervals."""
    widths = {}
    for name in cases[0].estimates:
        estimates = [case.estimates[name] for case in cases]
        if margins := [item.high - item.value for item in estimates if item.high is not None]:
            widths[name] = median(abs(item.value) for item in estimates), median(margins)
    return widths


def _assess(
    result: Prediction, index: int, name: str, others: Calibration, loads: Loads | None, count: int
) -> CaseResult:
    truth, samples = truth_of(result), {}
    for item in result.task.targets:
        rows = scored_rows(result.case, item)
        pairs = torch.stack([level(side.fields[item.name][rows]) for side in (truth, result)])
        chosen = torch.randperm(pairs.size(1), generator=torch.Generator().manual_seed(index))
        samples[item.name] = pairs[:, chosen[: max(PARITY_POINTS // count, 1)]]
    return CaseResult(
        index,
        name,
        relative_l2(result.case, result.values, result.task),
        result.novelty,
        truth.quantities(loads),
        replace(result, calibration=others).quantities(loads),
        samples,
        {share: held(result, others, loads, share) if others.suffices(share) else {} for share in LEVELS},
    )
