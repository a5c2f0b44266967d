"""Flow round an obstacle in a lid-driven cavity, tested on a family of obstacles that training never sees."""

from functools import partial
from pathlib import Path
from typing import Any

from pgot_pyg.datasets.generated.base import GeneratedDataset, Generator, split_of
from pgot_pyg.datasets.generated.solvers.cavity import random_cavity
from pgot_pyg.spec import Field, Task


class Cavity(GeneratedDataset):
    """Steady ``velocity`` and ``pressure``. Harmonic obstacles train and validate; splines test.

    Args:
        root: Holds the cache.
        split: ``train``, ``val`` or ``test``. All cases by default.
        cases: How many to generate, over all splits.
        heat: Heat the floor, and predict ``temperature`` in place of the pressure.
        **options: Those of ``CaseDataset``.
    """

    default_cases = 500

    def __init__(
        self,
        root: str | Path,
        split: str | None = None,
        *,
        cases: int | None = None,
        heat: bool = False,
        **options: Any,
    ) -> None:
        self.heat = heat
        super().__init__(root, split, cases=cases, **options)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"heat": self.heat}

    def problem(self) -> Task:
        targets = (Field("velocity", 2), Field("temperature" if self.heat else "pressure"))
        return Task(targets, params=("reynolds", "richardson") if self.heat else ("reynolds",), pos_dim=2)

    def generator(self, index: int) -> tuple[str, Generator]:
        family = "spline" if split_of(index) == "test" else "harmonic"
        return family, partial(random_cavity, family=family, heat=self.heat)
