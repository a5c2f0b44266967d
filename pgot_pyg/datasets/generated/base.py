"""The base of generated datasets: seeded cases, solved in parallel, in fixed splits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import CaseDataset, Contents
from pgot_pyg.datasets.generated.solvers.solution import Solution
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Task

Generator = Callable[[np.random.Generator], Solution]
_CASES_PER_WORKER = 16


def split_of(index: int) -> str:
    """Of every ten cases the second is for testing and the third for validation, so three cases have all splits."""
    return {1: "test", 2: "val"}.get(index % 10, "train")


class GeneratedDataset(CaseDataset):
    """Case i comes from seed i alone, so a smaller dataset is the start of a larger one, on any number of cores.

    Args:
        root: Holds the cache.
        split: ``train``, ``val`` or ``test``. All cases by default.
        cases: How many to generate, over all splits.
        **options: Those of ``CaseDataset``.
    """

    default_cases: int

    def __init__(self, root: str | Path, split: str | None = None, *, cases: int | None = None, **options: Any) -> None:
        self.cases = self.default_cases if cases is None else cases
        if not isinstance(self.cases, int) or self.cases < 1:
            raise InputError(f"{type(self).__name__} cannot have {cases!r} cases. Give a positive whole number.")
        super().__init__(root, split, **options)

    def problem(self) -> Task:
        """What the cases pose."""
        raise NotImplementedError

    def generator(self, index: int) -> tuple[str, Generator]:
        """A case's family of shapes, and the function that draws and solves it in a worker process."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {"cases": self.cases}

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        task = self.problem()
        families, generators = zip(*map(self.generator, range(self.cases)), strict=True)
        workers = Parallel(n_jobs=max(1, min(cpu_count(), self.cases // _CASES_PER_WORKER)), return_as="generator")
        solutions = workers(delayed(make)(np.random.default_rng(seed)) for seed, make in enumerate(generators))
        progress = tqdm(solutions, f"Generating {type(self).__name__}", self.cases, unit="case", mininterval=1)
        for index, solution in enumerate(progress):
            case = solution.case().select(task)
            case.name, case.split = f"{families[index]}_{index:04d}", split_of(index)
            add(case)
        return Contents(task)
