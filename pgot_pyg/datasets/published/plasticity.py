"""Plasticity (Li et al. 2023): a block forged by a die, with time as an input."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents, Record
from pgot_pyg.datasets.download import DRIVE, Remote, reading
from pgot_pyg.datasets.published.arrays import (
    block_splits,
    check_shape,
    grid_points,
    grid_triangles,
    length_departures,
    make_case,
)
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, exactly, model_sizes
from pgot_pyg.datasets.published.scores import column, relative_error
from pgot_pyg.spec import Field, Recipe, Task

_CHANNELS = 4


class Plasticity(Benchmark):
    """One case for each sample and each of its 20 times, on 101 x 31 nodes of the unit square.

    The target ``state`` is the deformed x and y, then the displacements along x and y. A sample is stored once, so
    ``pre_transform`` and ``pre_filter`` see all its times side by side in ``y``. With ``protocol="reference"`` the
    nodes get Transolver's coordinates, which are not their positions, and there are no cells.
    """

    title = "Plasticity"
    counts = Counts(train=900, test=80)
    points = exactly(101 * 31)
    recipe = Recipe(model_sizes(128, 64, 2), ("Coordinates",), standardize_targets=False, batch_size=8)

    def remotes(self) -> list[Remote]:
        return [Remote("plasticity/plas_N987_T20.mat", DRIVE + "14CPGK_ljae5c6dm2nRraY2kIDt39JX3d")]

    def settings(self) -> Any:
        return self.protocol

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        path = self.obtain(self.remotes()[0])
        with reading(path, MatReadError, NotImplementedError):
            content = loadmat(path)
            dies, states = content["input"], content["output"]
        check_shape(path, states.shape, samples=None, rows=None, columns=None, times=None, channels=_CHANNELS)
        total, rows, columns, times, _ = states.shape
        check_shape(path, dies.shape, samples=total, rows=rows)

        pos = grid_points(np.linspace(0, 1, rows), np.linspace(0, 1, columns))
        cells, shape = None, None
        if self.protocol == "reference":
            pos = pos.swapaxes(0, 1)
        else:
            cells, shape = grid_triangles(rows, columns), torch.tensor([[rows, columns]])
        task = Task((Field("state", _CHANNELS),), (Field("die"),), ("time",), pos_dim=2)
        stored = replace(task, targets=(Field("state", times * _CHANNELS),))
        for index, split in block_splits(total, self.counts.train, self.counts.test, test_last=True).items():
            fields = {"die": dies[index].repeat(columns), "state": states[index]}
            add(make_case(stored, f"plasticity_{index}", pos, fields, cells=cells, grid_shape=shape, split=split))
        departures = [] if times == 20 else [f"{times} times, where the protocol has 20"]
        return Contents(task, departures + length_departures(total, 987), {"times": times})

    def arrange(self, records: list[Record]) -> list[Record]:
        steps = range(self.extra["times"])
        return [replace(item, name=f"{item.name}_t{step}") for item in super().arrange(records) for step in steps]

    def get(self, idx: int) -> MeshData:
        case, times = super().get(idx), self.extra["times"]
        step = idx % times
        case.name = self._records[idx].name
        case.y = case.y[:, _CHANNELS * step : _CHANNELS * (step + 1)].clone()
        case.params = torch.tensor([[step / max(times - 1, 1)]])
        return case

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        gaps, sizes = (values.double().square().sum(0) for values in (prediction - case.y, case.y))
        return {
            "sample": int(case.name.split("_")[1]),
            "error": relative_error(prediction, case.y),
            "trajectory_gap": float(gaps.sum()),
            "trajectory_size": float(sizes.sum()),
            "displacement_gap": float(gaps[2:].sum()),
            "displacement_size": float(sizes[2:].sum()),
        }

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        """The mean error of single times; the error of whole trajectories; and that of their displacements alone."""
        sample = np.unique(column(rows, "sample"), return_inverse=True)[1]
        summary = {"error": float(column(rows, "error").mean())}
        for name in ("trajectory", "displacement"):
            gaps, sizes = (np.bincount(sample, column(rows, f"{name}_{part}")) for part in ("gap", "size"))
            summary[f"{name}_error"] = float(np.sqrt(gaps / sizes).mean())
        return summary
