"""CPU time to process one made-up case of each large benchmark's real size, from its raw files into the cache.

Usage: python -m benchmarks.processing
"""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks.timing import cpu_seconds
from pgot_pyg.datasets import AirCraft, AirfRANS, AirfRANSGrid, ShapeNetCar
from tests.datasets.published import archives

REPEATS = 3


def write_car(root: Path) -> None:
    archives.write_cars(root, folds=((0, 1),), level=23, cells=(26, 26, 44), loose=96)


def write_airfoil(root: Path) -> None:
    archives.write_simulation(root / archives.airfrans_name(0), around=1000, layers=180)


def write_aircraft(root: Path) -> None:
    path = archives.at(root, "1/Mach02.00_Alpha00.00_Beta00.00/Components.i.dat")
    archives.write_flight(path, shape=1, mach=2, resolution=577)


def measure(kind: type, write: Callable[[Path], None]) -> str:
    """The least of several runs, each on its own copy of the files, so that no reader remembers them."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "raw"))
        roots = [shutil.copytree(Path(folder, "raw"), Path(folder, str(repeat))) for repeat in range(REPEATS)]
        seconds = min(cpu_seconds(partial(kind, root)) for root in roots)
        dataset = kind(roots[0])
        size = sum(path.stat().st_size for path in dataset.cache.iterdir())
        return f"| {kind.__name__} | {dataset.records[0].points:,} | {seconds:.2f} s | {size / 1e6:.1f} MB |"


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Dataset | Points | CPU time | Cache |\n|---|---|---|---|")
    print(measure(ShapeNetCar, write_car))
    print(measure(AirfRANS, write_airfoil))
    print(measure(AirfRANSGrid, write_airfoil))
    print(measure(AirCraft, write_aircraft))
