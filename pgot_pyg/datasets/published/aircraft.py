"""AirCraft (Luo et al. 2025): six quantities on the surface of 30 aircraft, in five flight conditions each."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents
from pgot_pyg.datasets.download import DRIVE, Remote
from pgot_pyg.datasets.published.arrays import make_case, summed_normals
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, exactly, model_sizes
from pgot_pyg.datasets.published.mesh_files import read_arrays
from pgot_pyg.datasets.published.scores import coefficient_pair, coefficient_scores, means, relative_error
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import area_vectors, orient_facets
from pgot_pyg.geometry.forces import surface_load
from pgot_pyg.spec import Field, Recipe, Task

TEST_SHAPES = ("92", "93")
_FILES = ("**/Mach*/Components.i.dat",)
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_CONDITION = re.compile(f"Mach{_NUMBER}_Alpha{_NUMBER}_Beta{_NUMBER}")
_QUANTITIES = ("Cp", "Rho", "U", "V", "W", "Pressure")
_TASK = Task(tuple(map(Field, _QUANTITIES)), (Field("normal", 3),), ("Ma", "alpha", "beta"))
_AREA = 1e6


def _models(layers: int) -> dict[str, Any]:
    options = model_sizes(256, 32, 3, layers, ffn_ratio=2)
    options["PGOT"]["dropout"] = 0.1
    return options


class AirCraft(Benchmark):
    """Surface meshes in millimetres, with x lengthwise, y up and z spanwise. ``x`` is the outward normal.

    No official split exists. Shapes 92 and 93 are the test set, as in two independent reproductions.
    """

    title = "AirCraft"
    counts = Counts(train=140, test=10)
    points = exactly(331_971)
    recipe = Recipe(
        _models(layers=8),
        ("Coordinates",),
        optimizer="adam",
        weight_decay=0.0,
        clip=1.0,
        final_divisor=1e3,
        epochs=400,
    )
    reference = replace(recipe, model_options=_models(layers=4), loss="mse", epochs=200)

    def remotes(self) -> list[Remote]:
        return [Remote("aircraft_dataset.zip", DRIVE + "1UDGgtOM8UYBFbDe_t2FP7Ij9N5SA3w-g")]

    def sources(self) -> Iterable[Path]:
        return self.find(*_FILES) or super().sources()

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        with self.members(_FILES) as paths:
            flights = {(path.parents[1].name, path.parent.name): path for path in paths}
            for key in self.progress(sorted(flights, key=lambda key: (len(key[0]), key))):
                add(read_flight(flights[key]))
        return Contents(_TASK)

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        return {
            "surface": relative_error(prediction[:, -1], case.y[:, -1]),
            **coefficient_pair("lift", lift(case, prediction[:, 0]), lift(case, case.y[:, 0])),
        }

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        """``surface`` is the error of ``Pressure`` alone, and ``lift`` one relative L2 error over all cases."""
        return means(rows, "surface") | coefficient_scores(rows, "lift", pooled=True)


def read_flight(path: Path) -> MeshData:
    """One case from ``<shape>/Mach07.00_Alpha07.00_Beta00.00/Components.i.dat``."""
    shape, condition = path.parents[1].name, _CONDITION.fullmatch(path.parent.name)
    if condition is None:
        raise InputError(f"{path.parent} names no flight condition. Call it like Mach07.00_Alpha07.00_Beta00.00.")
    pos, triangles, values = read_arrays(path, 3, **dict.fromkeys(_QUANTITIES, 1))
    cells = orient_facets(pos, triangles)
    normal = summed_normals(len(pos), cells, area_vectors(pos, cells)).float()
    return make_case(
        _TASK,
        f"{shape}_{path.parent.name}",
        pos,
        dict(zip(_QUANTITIES, values, strict=True)) | {"normal": normal},
        {"surface": torch.ones(len(pos), dtype=torch.bool)},
        cells=cells,
        normal=normal,
        params=torch.tensor([[float(number) for number in condition.groups()]]),
        group=shape,
        split="test" if shape in TEST_SHAPES else "train",
    )


def lift(case: MeshData, cp: Tensor) -> Tensor:
    """The lift coefficient from the pressure coefficient ``[N]``, over a reference area of one square metre."""
    alpha = math.radians(case.params[0, 1])
    load = surface_load(case.pos.double(), case.cells, cp.double(), orient=False)
    return load.coefficients([math.cos(alpha), math.sin(alpha), 0], density=2, area=_AREA, up=[0, 1, 0])["lift"]
