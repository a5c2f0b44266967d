"""Solve brackets of random shape, and write them as a solver would: a mesh file each, and a table of the loads."""

import argparse
from dataclasses import replace
from pathlib import Path

import meshio
import numpy as np
from tqdm import trange

from pgot_pyg.datasets.generated.solvers.bracket import BracketShape, mesh_bracket, solve_bracket
from pgot_pyg.io import write_table


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Takes solved/ and designs/.")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--resolution", type=float, default=1.0, help="1 gives about 1,000 nodes.")
    args = parser.parse_args(argv)
    solved, designs = args.folder / "solved", args.folder / "designs"
    solved.mkdir(parents=True)
    designs.mkdir()

    rows = []
    for number in trange(args.cases, desc="Solving", unit="case"):
        rng = np.random.default_rng(number)
        mesh = mesh_bracket(BracketShape.draw(rng), args.resolution, seed=number)
        result = solve_bracket(mesh, (rng.uniform(0, 1), rng.uniform(-0.6, 0.6), rng.uniform(-1, -0.4)))
        rows.append({"file": f"bracket_{number:03d}.vtu"} | result.params)
        meshio.write_points_cells(solved / rows[-1]["file"], result.pos, [("tetra", result.cells)], result.fields)
    write_table(rows, solved / "cases.csv")

    # New designs come from the mesher alone, with no results on them.
    usual = BracketShape()
    for name, shape in {
        "usual": usual,
        "thick": replace(usual, thickness=0.165),
        "flat": replace(usual, angle=0),
    }.items():
        mesh = mesh_bracket(shape, args.resolution)
        meshio.write_points_cells(designs / f"{name}.inp", mesh.points, [("tetra", mesh.tetrahedra)])


if __name__ == "__main__":
    main()
