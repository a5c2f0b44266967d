"""Darcy flow in polygons: ``-div(c grad u) = f`` with ``u = 0`` on the boundary."""

from collections.abc import Callable

import numpy as np
from skfem import Basis, BilinearForm, ElementTriP2, LinearForm, condense
from skfem.helpers import dot, grad

from pgot_pyg.datasets.generated.solvers.curves import polygon
from pgot_pyg.datasets.generated.solvers.meshing import Triangulation, triangulate
from pgot_pyg.datasets.generated.solvers.solution import Solution, factorize

Function = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The lowest and highest x, then y, of each corner. The pentagons are those of Zhao et al. (2025).
CORNERS = {
    "pentagon": [(2, 4, 0, 0), (6, 8, 0, 0), (8, 10, 4, 6), (3, 7, 10, 10), (0, 2, 4, 6)],
    "hexagon": [(2, 4, 0, 0), (6, 8, 0, 0), (8, 10, 4, 6), (6, 8, 10, 10), (2, 4, 10, 10), (0, 2, 4, 6)],
    "octagon": [
        *[(3, 4, 0, 0), (6, 7, 0, 0), (9, 10, 2, 3.5), (9, 10, 6.5, 8)],
        *[(6, 7, 10, 10), (3, 4, 10, 10), (0, 1, 6.5, 8), (0, 1, 2, 3.5)],
    ],
}


def mesh_polygon(corners: np.ndarray, resolution: float = 1.0, seed: int = 0) -> Triangulation:
    """An even mesh of a polygon. A ``resolution`` of 1 gives about 1,200 nodes, whatever its size and shape."""
    x, y = corners.T
    size = np.sqrt(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2) / 29
    return triangulate([polygon(corners)], [size], size, growth=1.0, turn=1.0, resolution=resolution, seed=seed)


def solve_darcy(mesh: Triangulation, permeability: Function, source: Function, refinements: int = 0) -> Solution:
    """The ``pressure`` at the nodes, from quadratic elements on the mesh halved ``refinements`` times."""
    basis = Basis(mesh.refined(refinements).curved(2), ElementTriP2())
    x, y = np.asarray(basis.global_coordinates())
    matrix = BilinearForm(lambda u, v, w: w.c * dot(grad(u), grad(v))).assemble(basis, c=permeability(x, y))
    load = LinearForm(lambda v, w: w.f * v).assemble(basis, f=source(x, y))
    matrix, load, pressure, free = condense(matrix, load, D=basis.get_dofs())
    pressure[free] = factorize(matrix).solve(load)
    fields = {"permeability": permeability(*mesh.points.T), "pressure": pressure[: len(mesh.points)]}
    return Solution(mesh.points, mesh.triangles, fields)


def random_darcy(rng: np.random.Generator, family: str, refinements: int = 0) -> Solution:
    """One case of the dataset, on a polygon of a family in ``CORNERS``."""
    bounds, scale = np.array(CORNERS[family]), rng.uniform(0.5, 1)
    corners = scale * rng.uniform(bounds[:, ::2], bounds[:, 1::2])
    level, wave, hump = 2 ** rng.uniform(-1, 1), *rng.uniform(0.2, 0.8, 2)

    def permeability(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        along = x / scale
        return level * (wave * np.sin(np.pi * along / 10) + hump * along * (10 - along) + 2)

    mesh = mesh_polygon(corners, rng.uniform(0.93, 1.07), int(rng.integers(2**32)))
    return solve_darcy(mesh, permeability, lambda x, y: np.ones_like(x), refinements)
