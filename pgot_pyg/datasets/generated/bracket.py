"""Stress in a bent bracket."""

from pgot_pyg.datasets.generated.base import GeneratedDataset, Generator
from pgot_pyg.datasets.generated.solvers.bracket import LOADS, random_bracket
from pgot_pyg.spec import Field, Task


class Bracket(GeneratedDataset):
    """The von Mises ``stress`` in tetrahedral brackets of random shape, with the load as case parameters."""

    default_cases = 400

    def problem(self) -> Task:
        return Task(targets=(Field("stress"),), params=LOADS, pos_dim=3)

    def generator(self, index: int) -> tuple[str, Generator]:
        return "bracket", random_bracket
