"""How far the labels of the generated datasets are from a finer solve, and what a case costs.

Usage: python -m benchmarks.labels [NAME ...]
"""

import sys
import time
from functools import partial

import numpy as np

from pgot_pyg.datasets.generated.solvers.bracket import random_bracket
from pgot_pyg.datasets.generated.solvers.cavity import random_cavity
from pgot_pyg.datasets.generated.solvers.darcy import random_darcy
from pgot_pyg.datasets.generated.solvers.plate import random_plate

PROBLEMS = {
    "Plate": (random_plate, 40),
    "Bracket": (random_bracket, 8),
    "PolygonDarcy": (partial(random_darcy, family="pentagon"), 10),
    "Cavity": (partial(random_cavity, family="harmonic", heat=False), 10),
    "HeatedCavity": (partial(random_cavity, family="harmonic", heat=True), 6),
}


def main(names: list[str]) -> None:
    for name in names:
        generate, cases = PROBLEMS[name]
        start = time.process_time()
        labels = [generate(np.random.default_rng(seed)).fields for seed in range(cases)]
        print(f"{name}: {cases} cases, {(time.process_time() - start) / cases:.3f} CPU seconds each")
        finer = [generate(np.random.default_rng(seed), refinements=1).fields for seed in range(cases)]
        for field in labels[0]:
            pairs = zip(labels, finer, strict=True)
            errors = [np.linalg.norm(ours[field] - fine[field]) / np.linalg.norm(fine[field]) for ours, fine in pairs]
            print(f"  {field}: relative L2 {np.mean(errors):.2e} on average, {np.max(errors):.2e} at worst", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(PROBLEMS))
