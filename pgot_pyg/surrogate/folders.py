"""Predictions for a file or a folder of cases."""

from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from pgot_pyg.errors import InputError
from pgot_pyg.io.cases import CaseRow, list_cases
from pgot_pyg.io.reading import read_all
from pgot_pyg.io.writing import is_prediction
from pgot_pyg.surrogate.surrogate import Surrogate


def predict_files(surrogate: Surrogate, source: Path, out: Path, params: Mapping[str, float]) -> list[Path]:
    """Write ``out/<name>.vtu`` for each case. Files that cannot be read are reported together, after the rest.

    Args:
        surrogate: The model.
        source: A mesh file, or a folder of them with an optional ``cases.csv``.
        out: The folder to write to.
        params: Parameters for all cases, which take precedence over the table's.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    rows = list_cases(source, surrogate.task.params)

    def values_of(row: CaseRow) -> dict[str, float]:
        return {name: value for name, value in row.params.items() if name in surrogate.task.params} | dict(params)

    def predict(row: CaseRow) -> Path:
        surrogate.predict(row.path, values_of(row), time=row.time).save(out / f"{row.name}.vtu")
        return out / f"{row.name}.vtu"

    inputs = {row.path.resolve() for row in rows}
    for row in rows:
        surrogate.order_params(values_of(row), str(row.path))
        path = out / f"{row.name}.vtu"
        if path.resolve() in inputs or (path.exists() and not is_prediction(path)):
            raise InputError(f"{path} exists, and only earlier predictions are overwritten. Give --out another folder.")
    return list(read_all(tqdm(rows, "Predicting", unit="case", delay=2, leave=False), predict))
