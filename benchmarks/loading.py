"""Times reading files and processing folders, beside plain PyVista doing the nearest thing.

Usage: python -m benchmarks.loading [--quick]

Prints a Markdown table of CPU seconds on one thread. The files are written to a temporary folder first.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyvista as pv
import torch

from benchmarks.timing import Job, best_seconds
from pgot_pyg import io
from pgot_pyg.datasets import MeshFolder
from pgot_pyg.spec import Field, Task

Row = tuple[str, Job, str, Job]
TASK = Task((Field("p"),))


def block(side: int) -> pv.UnstructuredGrid:
    grid = pv.ImageData(dimensions=(side,) * 3).cast_to_structured_grid().cast_to_unstructured_grid()
    rng = np.random.default_rng(0)
    grid.points = grid.points + rng.uniform(-0.1, 0.1, grid.points.shape)
    grid["p"] = rng.normal(size=grid.n_points)
    return grid


def file_rows(folder: Path, side: int) -> Iterator[Row]:
    grid, vtu, csv = block(side), folder / "block.vtu", folder / "block.csv"
    grid.save(vtu)
    size = f"{grid.n_points:,} points"
    yield f"`read_mesh`, .vtu of {size}", lambda: io.read_mesh(vtu), "`pv.read`", lambda: pv.read(vtu)

    def simplices_and_wall() -> object:
        mesh = pv.read(vtu)
        return mesh.triangulate(), mesh.extract_surface(algorithm="dataset_surface").triangulate()

    peer = "plus `triangulate`, `extract_surface`"
    yield f"`read_case`, hexahedra of {size}", lambda: io.read_case(vtu, TASK), peer, simplices_and_wall
    pd.DataFrame(np.column_stack([grid.points, grid["p"]]), columns=list("xyzp")).to_csv(csv, index=False)
    yield f"`read_mesh`, .csv of {size}", lambda: io.read_mesh(csv), "`pd.read_csv`", lambda: pd.read_csv(csv)


def folder_rows(root: Path, count: int) -> Iterator[Row]:
    folder = root / f"rings-{count}"
    folder.mkdir()
    ring = pv.Polygon(n_sides=140, fill=False).cast_to_unstructured_grid()
    ring = pv.lines_from_points(ring.points, close=True).cast_to_unstructured_grid()
    ring["p"] = ring.points[:, 0].copy()
    files = [folder / f"{index}.vtu" for index in range(count)]
    for index, file in enumerate(files):
        ring.scale((1, 1 + index / count, 1)).save(file)
    io.write_table([{"file": file.name, "speed": index} for index, file in enumerate(files)], folder / "cases.csv")

    def read_each() -> None:
        for file in files:
            pv.read(file)

    label, peer = f"`MeshFolder`, {count:,} curves of 140 points", "`pv.read` of each"
    yield f"{label}, first time", lambda: MeshFolder(folder, root=root, force_reload=True), peer, read_each
    yield f"{label}, cached", lambda: MeshFolder(folder, root=root), peer, read_each


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the small sizes")
    sizes = 1 if parser.parse_args().quick else 2
    os.environ["VTK_SMP_MAX_THREADS"] = "1"
    torch.set_num_threads(1)
    print("| Job | Seconds | Plain library | Seconds |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        groups = [file_rows(Path(scratch), side) for side in (10, 100)[:sizes]]
        groups += [folder_rows(Path(scratch), count) for count in (100, 10_000)[:sizes]]
        for group in groups:
            for name, ours, peer_name, peer in group:
                print(f"| {name} | {best_seconds(ours):.3g} | {peer_name} | {best_seconds(peer):.3g} |", flush=True)


if __name__ == "__main__":
    main()
