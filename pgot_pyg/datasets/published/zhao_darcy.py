"""Darcy flow in polygons (Zhao et al. 2025): trained on pentagons, and tested on hexagons and octagons."""

import math
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents
from pgot_pyg.datasets.download import download_error, fetch, list_drive_folder, reading
from pgot_pyg.datasets.published.arrays import check_shape, grid_triangles, make_case
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, exactly
from pgot_pyg.datasets.published.gridded import RECIPE
from pgot_pyg.datasets.published.scores import column, means, relative_error
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Field, LossTerm, Task

URL = "https://drive.google.com/drive/folders/1z8s25cKcF6nprngf8lcTXp5F1ECp7h6W"
_FAMILIES = {"pentagon": "data_geo5_r128", "hexagon": "data_geo6_r128", "octagon": "data_geo8_r128"}
_PARTS = (
    ("pentagon", "train", "train"),
    ("pentagon", "test", "val"),
    ("hexagon", "test", "test"),
    ("octagon", "test", "test"),
)
_TABLES = ("x_data", "y_data", "C", "U")
_FILES = {f"{_FAMILIES[family]}/{prefix}_{table}.csv" for family, prefix, _ in _PARTS for table in _TABLES}


class ZhaoDarcy(Benchmark):
    """Maps the coefficient to the solution, on 128 x 128 nodes mapped onto each polygon.

    Cases keep that mesh; grid models rasterize it. The pentagons' ``test_`` files serve for validation.
    """

    title = "ZhaoDarcy"
    counts = Counts()
    points = exactly(128 * 128)
    recipe = replace(RECIPE, loss_terms=(LossTerm(),))

    def sources(self) -> Iterable[Path]:
        return [path for name in sorted(_FILES) for path in self.find(name, f"*/{name}")[:1]]

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        if not self.sources():
            self._download_all()
        files = {f"{path.parent.name}/{path.name}": path for path in self.sources()}
        task = Task((Field("pressure"),), (Field("coefficient"),), pos_dim=2)
        departures = ["the paper gives no counts, window or schedule; errors are on the mesh, not on its raster"]
        for family, prefix, split in _PARTS:
            names = [f"{_FAMILIES[family]}/{prefix}_{table}.csv" for table in _TABLES]
            if missing := [name for name in names if name not in files]:
                if len(missing) < len(names):
                    present = next(files[name] for name in names if name in files)
                    raise InputError(f"{present.parents[1] / missing[0]} is missing. Download it from {URL}")
                departures.append(f"the {prefix} files of the {family}s are absent")
                continue
            x, y, coefficient, pressure = _read_tables([files[name] for name in names])
            cells = grid_triangles(*x.shape[1:])
            for index in range(len(x)):
                fields = {"coefficient": coefficient[index], "pressure": pressure[index]}
                pos = np.stack([x[index], y[index]], axis=-1)
                add(make_case(task, f"{family}_{prefix}_{index}", pos, fields, cells=cells, split=split))
        return Contents(task, departures)

    def _download_all(self) -> None:
        """The files appear together, since a part of them would later pass for a subset that the user chose."""
        target = Path(self.raw_dir) / self.title
        staging = target.with_suffix(".partial")
        listed = {"/".join(Path(item.path).parts[-2:]): item for item in list_drive_folder(URL, target)}
        if not _FILES & listed.keys():
            raise download_error(URL, target, f"it has no folder {_FAMILIES['pentagon']}")
        try:
            for name in sorted(_FILES & listed.keys()):
                fetch(replace(listed[name], path=name), staging, self.licence)
            staging.rename(target)
        except InputError as error:
            raise download_error(URL, target, error.__cause__) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        return {"error": relative_error(prediction, case.y), "family": list(_FAMILIES).index(case.name.split("_")[0])}

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        errors, family = column(rows, "error"), column(rows, "family")
        return means(rows, "error") | {
            f"{name}_error": float(errors[family == k].mean()) for k, name in enumerate(_FAMILIES) if k in family
        }


def _read_tables(paths: list[Path]) -> list[np.ndarray]:
    """``[samples, side, side]`` of x, y, C and U. As in the reference code, NaN in the last two counts as 0."""
    import pandas as pd

    tables: list[np.ndarray] = []
    for path in paths:
        with reading(path):
            values = pd.read_csv(path, header=None, dtype=float).to_numpy()
        samples, side = tables[0].shape[:2] if tables else (None, max(math.isqrt(values.shape[1]), 2))
        check_shape(path, values.shape, samples=samples, values=side * side)
        tables.append(values.reshape(-1, side, side))
    return tables[:2] + [np.where(np.isnan(values), 0.0, values) for values in tables[2:]]
