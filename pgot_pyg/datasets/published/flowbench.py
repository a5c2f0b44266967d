"""FlowBench's lid-driven cavity round an obstacle (Tali et al. 2024), tested on an unseen family of shapes."""

import math
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents
from pgot_pyg.datasets.download import Remote, reading
from pgot_pyg.datasets.published.arrays import check_shape, grid_points, make_case
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, chosen, exactly
from pgot_pyg.datasets.published.figures import FIGURES
from pgot_pyg.datasets.published.gridded import GEOMETRY, RECIPE, fluid_error
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.grid_domain import DOMAIN
from pgot_pyg.spec import Field, Task

URL = "https://huggingface.co/datasets/BGLab/FlowBench/resolve/937c672604d4c9f39aceedf1fa2f0a603695264b/"
_CONDITIONS_PER_SHAPE = 10
_SIDE = 2.0


class FlowBench(Benchmark):
    """Trains and validates on the ``harmonics`` shapes (G2), and tests on the ``nurbs`` shapes (G1).

    The mask is 1 and the signed distance is negative in the fluid. Targets are zero in the obstacle.

    Args:
        heat: Predict velocity and temperature from Re and Ri, rather than velocity and pressure from Re.
        resolution: 128, 256 or 512.
        options: As for :class:`~pgot_pyg.datasets.published.benchmark.Benchmark`.
    """

    title = "FlowBench"
    licence = "CC BY-NC 4.0, for non-commercial use only"
    counts = Counts(train=800, val=200, test=800)
    points = exactly(128 * 128)
    recipe = RECIPE

    def __init__(
        self,
        root: str | Path,
        split: str | None = None,
        *args: Any,
        heat: bool = False,
        resolution: int = 128,
        **options: Any,
    ) -> None:
        self.heat = chosen("heat", heat, (False, True))
        self.resolution = chosen("resolution", resolution, (128, 256, 512))
        super().__init__(root, split, *args, **options)

    def settings(self) -> Any:
        return [self.heat, self.resolution]

    def remotes(self) -> list[Remote]:
        folder = f"{'LDC_NSHT_2D_variable-Re' if self.heat else 'LDC_NS_2D'}/{self.resolution}x{self.resolution}"
        paths = [
            f"{folder}/{family}_lid_driven_cavity_{side}.npz" for family in ("harmonics", "nurbs") for side in "XY"
        ]
        return [Remote(path, URL + path) for path in paths]

    def locate(self, remote: Remote) -> list[Path]:
        """Only the folders tell one subset's files from another's."""
        return self.find(remote.path)

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        targets = (
            Field("velocity", 2, region=DOMAIN),
            Field("temperature" if self.heat else "pressure", region=DOMAIN),
        )
        task = Task(targets, GEOMETRY, ("reynolds", "richardson") if self.heat else ("reynolds",), pos_dim=2)
        paths = [self.obtain(remote) for remote in self.remotes()]
        for family, (x_path, y_path) in {"harmonics": paths[:2], "nurbs": paths[2:]}.items():
            x, y = _Samples(x_path), _Samples(y_path)
            check_shape(x_path, x.shape, samples=None, channels=3 + self.heat, rows=None, columns=None)
            total, _, rows, columns = x.shape
            check_shape(y_path, y.shape, samples=total, channels=4 + self.heat, rows=rows, columns=columns)
            with closing(x.read()) as inputs, closing(y.read()) as outputs:
                for index, split in enumerate(self._splits(family, total)):
                    case = self._case(task, f"{family}_{index}", x_path, next(inputs), next(outputs))
                    case.group, case.split = f"{family}_{index // _CONDITIONS_PER_SHAPE}", split
                    add(case)
        return Contents(
            task, ["the paper names neither its samples nor its schedule, nor whether it masks the obstacle"]
        )

    def _splits(self, family: str, total: int) -> list[str]:
        """Validation takes the last fifth of the shapes, each with all its conditions."""
        if family == "nurbs":
            return ["test"] * min(total, self.counts.test)
        shapes = math.ceil(total / _CONDITIONS_PER_SHAPE)
        return ["train" if k // _CONDITIONS_PER_SHAPE < shapes - shapes // 5 else "val" for k in range(total)]

    def _case(self, task: Task, name: str, path: Path, inputs: np.ndarray, outputs: np.ndarray) -> MeshData:
        *conditions, distance, mask = inputs.swapaxes(1, 2)
        fluid = mask > 0
        if len(np.unique(mask)) > 2 or np.mean(fluid == (distance > 0)) < 0.99 or not fluid.any():
            raise InputError(
                f"{path}: the last two channels of {name} are not a signed distance and its mask, both positive in the "
                "fluid. Replace it with the published file."
            )
        params = [float(np.median(channel[fluid])) for channel in conditions]
        if self.heat and not (9.9 <= params[0] <= 1010 and 0.099 <= params[1] <= 10.1):
            raise InputError(
                f"{path}: {name} starts with the channels {params[0]:g} and {params[1]:g}, not Re in [10, 1000] and Ri "
                "in [0.1, 10]. Store the channels as Re, Ri, SDF, mask."
            )
        values = np.where(fluid[..., None], outputs.T, 0.0)
        fields = {
            "signed_distance": -distance,
            "mask": fluid,
            "velocity": values[..., :2],
            task.targets[1].name: values[..., 3 if self.heat else 2],
        }
        pos = grid_points(*((np.arange(size) + 0.5) * _SIDE / size for size in fluid.shape))
        regions = {DOMAIN: torch.tensor(fluid.ravel())}
        return make_case(
            task, name, pos, fields, regions, params=torch.tensor([params]), grid_shape=torch.tensor([fluid.shape])
        )

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        return fluid_error(case, prediction)

    def published(self) -> dict[str, dict[str, float]]:
        return FIGURES["FlowBench heat" if self.heat else "FlowBench"]


class _Samples:
    """The array ``data`` of an .npz file, one sample at a time. At 512 x 512 the whole takes 10 GB."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), zipfile.ZipFile(path) as archive, archive.open("data.npy") as file:
            np.lib.format.read_magic(file)
            self.shape, self.column_major, self.dtype = np.lib.format.read_array_header_1_0(file)
            self.start = file.tell()

    def read(self) -> Generator[np.ndarray, None, None]:
        with reading(self.path), zipfile.ZipFile(self.path) as archive, archive.open("data.npy") as file:
            if self.column_major:
                yield from np.lib.format.read_array(file)
                return
            file.seek(self.start)
            size = math.prod(self.shape[1:]) * self.dtype.itemsize
            for _ in range(self.shape[0]):
                yield np.frombuffer(file.read(size), self.dtype).reshape(self.shape[1:])
