"""Stress around a void."""

from pgot_pyg.datasets.generated.base import GeneratedDataset, Generator
from pgot_pyg.datasets.generated.solvers.plate import random_plate
from pgot_pyg.spec import Field, Task


class Plate(GeneratedDataset):
    """The von Mises ``stress`` in a plate under tension, around a void of random shape, size and place."""

    default_cases = 1000

    def problem(self) -> Task:
        return Task(targets=(Field("stress"),), pos_dim=2)

    def generator(self, index: int) -> tuple[str, Generator]:
        return "plate", random_plate
