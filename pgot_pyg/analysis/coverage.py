"""How often intervals hold on cases that they were not calibrated on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from pgot_pyg.spec import Loads, columns
from pgot_pyg.surrogate import Prediction
from pgot_pyg.surrogate.intervals import Calibration
from pgot_pyg.surrogate.quantities import scored_rows


def truth_of(result: Prediction) -> Prediction:
    """The solver's fields in place of the predicted ones."""
    return Prediction(result.case.y.double(), result.case, result.task)


def held(result: Prediction, calibration: Calibration, loads: Loads | None, confidence: float) -> dict[str, float]:
    """For each field, the share of its points within their margins; for each peak and force, 1 or 0."""
    result, truth = replace(result, calibration=calibration), truth_of(result)
    margins, parts, shares = result.margins(confidence), columns(result.task.targets), {}
    for item in result.task.targets if margins else ():
        inside = (result.values - truth.values)[:, parts[item.name]].norm(dim=1) <= margins[item.name][:, 0]
        shares[f"{item.name} (points)"] = float(inside[scored_rows(result.case, item)].double().mean())
    exact = truth.quantities(loads)
    for name, (_, low, high) in result.quantities(loads, confidence).items():
        if low is not None and high is not None:
            shares[name] = float(low <= exact[name].value <= high)
    return shares


def mean_shares(rows: Iterable[dict[str, float]]) -> dict[str, float]:
    found = defaultdict(list)
    for row in rows:
        for name, share in row.items():
            found[name].append(share)
    return {name: fmean(shares) for name, shares in found.items()}


def without(calibration: Calibration, cases: Sequence[int]) -> Calibration:
    """The calibration with the groups of these of its cases left out."""
    keep = (calibration.groups[:, None] != calibration.groups[list(cases)]).all(1)
    return Calibration(**{name: value[keep] for name, value in calibration.tensors().items()}, walls=calibration.walls)
