"""The unit square with an obstacle, driven by its lid and perhaps heated from below."""

import numpy as np

from pgot_pyg.datasets.generated.solvers.curves import UNIT_SQUARE, Blob, Curve, place, polygon, spline
from pgot_pyg.datasets.generated.solvers.flow import Heating, solve_flow
from pgot_pyg.datasets.generated.solvers.meshing import Triangulation, triangulate
from pgot_pyg.datasets.generated.solvers.solution import Solution

PRANDTL = 0.7
_BOTTOM, _LID, _OBSTACLE = 0, 2, 4
_MARGIN = 0.17


def draw_obstacle(rng: np.random.Generator, family: str) -> Curve:
    """A circle with waves (``harmonic``), or a stretched and turned curve round random control points (``spline``)."""
    if family == "harmonic":
        return Blob.draw(rng, radii=(0.12, 0.21), amplitudes=(0.2, 0.15, 0.1, 0.06), margin=_MARGIN)
    count = rng.integers(5, 9)
    controls = rng.uniform(0.1, 0.28, count) * np.exp(
        2j * np.pi * (np.arange(count) + rng.uniform(0, 0.3, count)) / count
    )
    stretch = rng.uniform(1, 1.2)
    controls = (controls.real * stretch + 1j * controls.imag / stretch) * np.exp(2j * np.pi * rng.random())
    points = np.column_stack([controls.real, controls.imag])
    return spline(points + place(rng, spline(points), _MARGIN))


def mesh_cavity(obstacle: Curve, resolution: float = 1.0, seed: int = 0) -> Triangulation:
    """A mesh of the fluid. A ``resolution`` of 1 gives about 1,300 nodes."""
    loops = [polygon(UNIT_SQUARE), [obstacle]]
    return triangulate(loops, [0.022, 0.018], coarsest=0.04, growth=0.18, turn=0.4, resolution=resolution, seed=seed)


def _lid_speed(points: np.ndarray) -> np.ndarray:
    """1 at the middle and falling smoothly to 0, since a jump at the corners would make the pressure infinite."""
    x, y = points.T
    return np.isclose(y, 1) * 16 * (x * (1 - x)) ** 2


def solve_cavity(
    mesh: Triangulation, reynolds: float, richardson: float | None = None, refinements: int = 0
) -> Solution:
    """The flow at the nodes, solved on the mesh halved ``refinements`` times. A Richardson number adds heat."""
    params, heating = {"reynolds": reynolds}, None
    if richardson is not None:
        params["richardson"] = richardson
        heating = Heating(1 / (reynolds * PRANDTL), richardson, hot=(_BOTTOM,), cold=(_LID, _OBSTACLE))
    fields = solve_flow(mesh.refined(refinements), 1 / reynolds, _lid_speed, heating)
    fields = {name: values[: len(mesh.points)] for name, values in fields.items()}
    return Solution(mesh.points, mesh.triangles, fields, params)


def random_cavity(rng: np.random.Generator, family: str, heat: bool, refinements: int = 0) -> Solution:
    """One case of the dataset."""
    mesh = mesh_cavity(draw_obstacle(rng, family), rng.uniform(0.95, 1.05), int(rng.integers(2**32)))
    if heat:
        return solve_cavity(mesh, 20 * 10 ** rng.random(), 0.1 * 10 ** rng.random(), refinements)
    return solve_cavity(mesh, 20 * 25 ** rng.random(), None, refinements)
