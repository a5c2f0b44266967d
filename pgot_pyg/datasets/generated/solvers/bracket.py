"""A bent bracket, held at its base and pulled at an eye.

It is a flat blank with two holes, given a thickness and then bent. So a triangle mesh of the blank gives both the
tetrahedra of a case and the curved, high-order prisms that its labels are solved on.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.sparse import eye_array, kron
from skfem import Basis, BilinearForm, ElementTriP3

from pgot_pyg.datasets.generated.solvers.curves import Blob, Curve
from pgot_pyg.datasets.generated.solvers.elasticity import corner_basis, shape_gradients, stiffness, von_mises
from pgot_pyg.datasets.generated.solvers.meshing import Triangulation, triangulate
from pgot_pyg.datasets.generated.solvers.solution import Solution, factorize, gauss, lagrange

LOADS = ("load_x", "load_y", "load_z")
RANGES = {
    "length": (1.6, 2.0),
    "base_width": (0.75, 1.0),
    "tip_width": (0.55, 0.75),
    "waist": (0.0, 0.2),
    "thickness": (0.12, 0.17),
    "taper": (0.0, 0.3),
    "angle": (0.6, 1.6),
    "window_radius": (0.08, 0.14),
    "window_stretch": (0.0, 0.2),
    "window_angle": (-1.57, 1.57),
    "window_position": (0.38, 0.58),
    "window_offset": (-0.04, 0.04),
    "eye_radius": (0.08, 0.11),
}
_EYE = 1
_SIZE = 0.09
_MOUNT_LENGTH, _MOUNT_STIFFNESS = 0.45, 5.0
_BEND_POSITION, _BEND_WIDTH = 0.42, 0.18


@dataclass(frozen=True)
class BracketShape:
    """The dimensions of a bracket. The dataset draws each uniformly from ``RANGES``.

    Args:
        length: Of the blank, which runs along x from the base to the eye.
        base_width: At the held end.
        tip_width: At the loaded end.
        waist: The share by which the middle is narrowed.
        thickness: At the held end.
        taper: The share of it that is lost towards the loaded end.
        angle: Of the bend towards z, in radians.
        window_radius: Of the unloaded hole.
        window_stretch: The share by which that radius is longer one way and shorter the other.
        window_angle: Between its long axis and x, in radians.
        window_position: Its place, as a share of the length.
        window_offset: Its distance from the centre line.
        eye_radius: Of the loaded hole.
    """

    length: float = 1.8
    base_width: float = 0.88
    tip_width: float = 0.65
    waist: float = 0.1
    thickness: float = 0.145
    taper: float = 0.15
    angle: float = 1.1
    window_radius: float = 0.11
    window_stretch: float = 0.1
    window_angle: float = 0.0
    window_position: float = 0.48
    window_offset: float = 0.0
    eye_radius: float = 0.095

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "BracketShape":
        return cls(**{name: rng.uniform(*bounds) for name, bounds in RANGES.items()})

    def outline(self, along: np.ndarray) -> np.ndarray:
        """The edge of the blank: a rounded rectangle, tapered and waisted."""
        cosine, sine = np.cos(2 * np.pi * along), np.sin(2 * np.pi * along)
        radius = (cosine**4 + sine**4) ** -0.25
        share = (1 + radius * cosine) / 2
        width = self.base_width + (self.tip_width - self.base_width) * share
        width *= 1 - self.waist * np.sin(np.pi * share) ** 4
        return np.stack([self.length * share, width * radius * sine / 2], axis=-1)

    def holes(self) -> list[Blob]:
        """The eye and the window."""
        centre = (self.window_position * self.length, self.window_offset)
        window = Blob(centre, self.window_radius, (self.window_stretch,), (-2 * self.window_angle,))
        return [Blob((self.length - 0.26, 0.0), self.eye_radius), window]

    def bend(self, blank: np.ndarray, layers: int) -> np.ndarray:
        """Where points ``[V, 2]`` of the blank end up, on even layers from face to face: ``[V, layers, 3]``."""
        along, across = blank.T[..., None]
        knots = np.linspace(0, self.length, 512)
        centre = CubicSpline(knots, self._direction(knots)).antiderivative()(along)
        height = self.thickness * (1 - self.taper * along / self.length) * np.linspace(-0.5, 0.5, layers)
        side_view = centre + 1j * height * self._direction(along)
        return np.stack(np.broadcast_arrays(side_view.real, across, side_view.imag), axis=-1)

    def _direction(self, along: np.ndarray) -> np.ndarray:
        """The centre line's tangent, as x + iz."""
        return np.exp(0.5j * self.angle * (1 + np.tanh((along - _BEND_POSITION * self.length) / _BEND_WIDTH)))


@dataclass(frozen=True)
class BracketMesh:
    """A mesh of the blank, repeated on ``layers`` layers of nodes."""

    shape: BracketShape
    blank: Triangulation
    layers: int

    @property
    def points(self) -> np.ndarray:
        return self.shape.bend(self.blank.points, self.layers).reshape(-1, 3)

    @property
    def tetrahedra(self) -> np.ndarray:
        """Three to a prism. The triangles' corners ascend, so neighbours cut the side that they share alike."""
        lower = _stack(self.blank.triangles, self.layers)[..., :-1].swapaxes(1, 2).reshape(-1, 3)
        return np.hstack([lower, lower + 1])[:, [[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5]]].reshape(-1, 4)


def mesh_bracket(shape: BracketShape, resolution: float = 1.0, grading: float = 2.0, seed: int = 0) -> BracketMesh:
    """A tetrahedral mesh of a bracket.

    Args:
        shape: Its dimensions.
        resolution: Divides all edge lengths. 1 gives about 1,000 nodes.
        grading: How many times shorter edges are on the holes than far from them.
        seed: Decides the connectivity.
    """
    eye, window = shape.holes()
    loops: list[list[Curve]] = [[shape.outline], [eye], [window]]
    blank = triangulate(loops, [_SIZE, _SIZE / grading, _SIZE / grading], _SIZE, 0.4, 0.42, resolution, seed)
    return BracketMesh(shape, blank, 1 + max(1, round(3 * resolution)))


def solve_bracket(mesh: BracketMesh, load: tuple[float, float, float], refinements: int = 0) -> Solution:
    """The von Mises ``stress`` at the nodes.

    A clamp would make the stress singular. So the base is set in an elastic mount whose grip fades along it, and the
    load on the wall of the eye fades towards the rims.

    Args:
        mesh: Where the stress is wanted.
        load: The force on the eye.
        refinements: Each halves the triangles and adds one to the degree through the thickness, which starts at 3.
    """
    blank, degree = mesh.blank.refined(refinements), 3 + refinements
    basis = Basis(blank.curved(3), ElementTriP3(), intorder=5, disable_doflocs=True)
    elements = _stack(basis.element_dofs.T, degree + 1).reshape(len(blank.triangles), -1)
    nodes = mesh.shape.bend(basis.mesh.doflocs.T, degree + 1).reshape(-1, 3)[elements]
    depths, weights = gauss(degree + 1)
    gradients, volumes = _prism_gradients(basis, nodes, degree, depths)
    matrix = stiffness(gradients, volumes * (basis.dx[..., None] * weights).reshape(volumes.shape), elements)

    values = lagrange(degree, depths)[0]
    mount = kron(_grip.assemble(basis), mesh.shape.thickness * values.T @ (values * weights[:, None]))
    shares = np.kron(blank.boundary_mass(_EYE).sum(1), (weights * depths * (1 - depths)) @ values)
    force = np.outer(shares / shares.sum(), load)
    displacement = factorize(matrix + kron(mount, eye_array(3))).solve(force.ravel()).reshape(-1, 3)

    gradients = _prism_gradients(corner_basis(basis), nodes, degree, np.linspace(0, 1, mesh.layers))[0]
    stress = von_mises(gradients, displacement[elements], _stack(blank.triangles, mesh.layers))
    points = mesh.points
    return Solution(points, mesh.tetrahedra, {"stress": stress[: len(points)]}, dict(zip(LOADS, load, strict=True)))


@BilinearForm
def _grip(u: np.ndarray, v: np.ndarray, w: Any) -> np.ndarray:
    return _MOUNT_STIFFNESS * np.maximum(1 - (w.x[0] / _MOUNT_LENGTH) ** 2, 0) ** 2 * u * v


def _stack(nodes: np.ndarray, layers: int) -> np.ndarray:
    """The numbers of the copies of each node of the blank, along a new last axis."""
    return nodes[..., None] * layers + np.arange(layers)


def _prism_gradients(basis: Basis, nodes: np.ndarray, degree: int, depths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape gradients ``[E, q, k, 3]`` at the points of ``basis`` times ``depths``, and the bend's Jacobians there."""
    values, slopes = lagrange(degree, depths)
    in_plane = np.einsum("eqid,rj->eqrijd", shape_gradients(basis), values)
    through = np.einsum("ieq,rj->eqrij", np.array([function[0] for function in basis.basis]), slopes)
    flat = np.concatenate([in_plane, through[..., None]], axis=-1).reshape(len(nodes), -1, nodes.shape[1], 3)
    jacobian = nodes[:, None].mT @ flat
    return flat @ np.linalg.inv(jacobian), np.linalg.det(jacobian)


def random_bracket(rng: np.random.Generator, refinements: int = 0) -> Solution:
    """One case of the dataset: a random shape, and a load that pulls down on it and somewhat along and across."""
    mesh = mesh_bracket(BracketShape.draw(rng), rng.uniform(0.92, 1.08), seed=int(rng.integers(2**32)))
    load = rng.uniform(0.0, 1.0), rng.uniform(-0.6, 0.6), rng.uniform(-1.0, -0.4)
    return solve_bracket(mesh, load, refinements)
