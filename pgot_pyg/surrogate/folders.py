"""Predictions for a file or a folder of cases, and their table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pgot_pyg.errors import InputError
from pgot_pyg.io.cases import CaseRow, list_cases
from pgot_pyg.io.layout import is_prediction
from pgot_pyg.io.reading import read_all, read_mesh
from pgot_pyg.io.tables import write_table
from pgot_pyg.spec import CONFIDENCE, Loads
from pgot_pyg.surrogate.intervals import cases_needed
from pgot_pyg.surrogate.prediction import Prediction
from pgot_pyg.surrogate.quantities import check_loads
from pgot_pyg.surrogate.surrogate import Surrogate

TABLE = "predictions.csv"
MAX_DESIGNS = 1_000_000


def list_designs(surrogate: Surrogate, source: Path, sweep: Mapping[str, Sequence[float]]) -> list[CaseRow]:
    """Each case with each combination of the values in ``sweep``, which take precedence over those in ``cases.csv``."""
    names, count = surrogate.task.params, math.prod(map(len, sweep.values()))
    rows = list_cases(source, names)
    if count * len(rows) > MAX_DESIGNS:
        raise InputError(f"--set makes {count * len(rows):,} designs, and the limit is {MAX_DESIGNS:,}. Give fewer.")
    designs = []
    for row in rows:
        own = {name: value for name, value in row.params.items() if name in names}
        for number, values in enumerate(product(*sweep.values()), start=1):
            params = own | dict(zip(sweep, values, strict=True))
            surrogate.order_params(params, str(row.path))
            designs.append(replace(row, name=row.name if count == 1 else f"{row.name}_{number}", params=params))
    return designs


def one_design(surrogate: Surrogate, source: Path, sweep: Mapping[str, Sequence[float]]) -> CaseRow:
    first, *others = list_designs(surrogate, source, sweep)
    if others and any(replace(row, name=first.name, split=first.split, group=first.group) != first for row in others):
        raise InputError(
            f"{source} makes {len(others) + 1} designs. Give one file, and one value of each parameter with --set."
        )
    return first


def check_replaceable(path: Path) -> None:
    """Refuse to write over anything but an earlier prediction."""
    if path.exists() and not is_prediction(path):
        raise InputError(f"{path} exists, and only earlier predictions are overwritten. Change --out.")


def predict_files(
    surrogate: Surrogate,
    source: Path,
    out: Path,
    sweep: Mapping[str, Sequence[float]],
    loads: Loads | None = None,
    confidence: float = CONFIDENCE,
    *,
    table_only: bool = False,
    any_size: bool = False,
) -> list[dict[str, Any]]:
    """Write ``out/<name>.vtu`` for each design, and return the rows of their table ``out/predictions.csv``.

    Files that cannot be used are reported together, after the rest are written.

    Args:
        surrogate: The model.
        source: A mesh file, or a folder of them with an optional ``cases.csv``.
        out: The folder to write to.
        sweep: Values of the parameters, as for :func:`list_designs`.
        loads: The forces to add to the table.
        confidence: Of the intervals.
        table_only: Write no fields.
        any_size: Also take meshes whose size suggests other units.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    cases_needed(confidence)
    if loads is not None:
        check_loads(loads, surrogate.task)
    designs = list_designs(surrogate, source, sweep)
    inputs = {row.path.resolve() for row in designs}
    for path in [out / TABLE, *(out / f"{row.name}.vtu" for row in designs if not table_only)]:
        if path.resolve() in inputs:
            raise InputError(f"{path} is one of the cases, and only earlier predictions are overwritten. Change --out.")
        check_replaceable(path)
    read = lru_cache(maxsize=1)(read_mesh)

    def predict(row: CaseRow) -> dict[str, Any]:
        result = surrogate.predict(read(row.path, surrogate.task.patch, row.time), row.params, any_size=any_size)
        if not result.values.isfinite().all():
            raise InputError(f"{row.path}: the prediction is not finite. Check the size of its inputs and parameters.")
        entry = _table_row(row, result, loads, confidence)
        if not table_only:
            result.save(out / f"{row.name}.vtu", confidence)
        return entry

    table: list[dict[str, Any]] = []
    try:
        table.extend(read_all(tqdm(designs, "Predicting", unit="case", delay=2, leave=False), predict))
    finally:
        if table:
            write_table(table, out / TABLE)
    return table


def _table_row(row: CaseRow, result: Prediction, loads: Loads | None, confidence: float) -> dict[str, Any]:
    start = {"case": row.name, "file": str(row.path), "novel": "yes" if result.novelty else "no"}
    figures: dict[str, Any] = {}
    for name, (value, low, high) in result.quantities(loads, confidence).items():
        figures |= {name: value} | ({} if low is None else {f"{name}_low": low, f"{name}_high": high})
    figures["reason"] = "; ".join(result.novelty)
    taken = start | figures
    params = {f"{name} (parameter)" if name in taken else name: row.params[name] for name in result.task.params}
    return start | params | figures
