"""Darcy flow, tested on families of polygons that training never sees."""

from functools import partial

from pgot_pyg.datasets.generated.base import GeneratedDataset, Generator, split_of
from pgot_pyg.datasets.generated.solvers.darcy import random_darcy
from pgot_pyg.spec import Field, Task


class PolygonDarcy(GeneratedDataset):
    """``pressure`` from ``permeability``. Pentagons train and validate; hexagons and octagons, in turn, test."""

    default_cases = 1000

    def problem(self) -> Task:
        return Task(targets=(Field("pressure"),), inputs=(Field("permeability"),), pos_dim=2)

    def generator(self, index: int) -> tuple[str, Generator]:
        family = ("hexagon", "octagon")[index // 10 % 2] if split_of(index) == "test" else "pentagon"
        return family, partial(random_darcy, family=family)
