"""Steady incompressible flow with Boussinesq buoyancy, on Taylor-Hood elements."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, sparray
from skfem import Basis, ElementTriP1, ElementTriP2

from pgot_pyg.datasets.generated.solvers.meshing import Triangulation
from pgot_pyg.datasets.generated.solvers.solution import factorize
from pgot_pyg.errors import InputError

# This much compressibility gives the pressure a mean of zero, and the matrix a diagonal to pivot on.
_PENALTY = 1e-7
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Heating:
    """The temperature is 1 on the ``hot`` pieces of the outline and 0 on the ``cold``. The others are insulated."""

    diffusivity: float
    buoyancy: float
    hot: tuple[int, ...]
    cold: tuple[int, ...]


def solve_flow(
    mesh: Triangulation, viscosity: float, slip: Callable[[np.ndarray], np.ndarray], heating: Heating | None = None
) -> dict[str, np.ndarray]:
    """The ``velocity``, the ``pressure`` and, with ``heating``, the ``temperature`` at the nodes.

    Where several steady flows exist, this is the one reached from creeping flow by raising the inertia.

    Args:
        mesh: A closed container.
        viscosity: Kinematic.
        slip: The speed along x of the wall at points ``[n, 2]``.
        heating: Buoyancy acts along y.
    """
    equations = _Equations(mesh, viscosity, slip, heating)
    state, reached, stride = equations.start, 0.0, 1.0
    while reached < 1:
        inertia = min(1.0, reached + stride)
        if (solved := equations.solve(state, inertia)) is not None:
            state, reached = solved, inertia
        elif (stride := (inertia - reached) / 2) < 1e-3:
            raise InputError("Found no steady flow. Lower the Reynolds number, or raise the resolution.")
    carried, pressure = equations.split(state)
    carried = carried[:, : len(mesh.points)]
    return {"velocity": carried[:2].T, "pressure": pressure} | ({"temperature": carried[2]} if heating else {})


def _sampler(basis: Basis, values: list[np.ndarray]) -> csr_array:
    """The matrix from unknowns to quadrature points, given each shape function's values ``[E, q]`` there."""
    table = np.stack(values, axis=-1)
    columns = np.broadcast_to(basis.element_dofs.T[:, None], table.shape)
    return csr_array((table.ravel(), columns.ravel(), np.arange(0, table.size + 1, len(values))))


class _Equations:
    """The unknowns are what the flow carries (u, v and perhaps temperature), and then the pressure."""

    def __init__(
        self, mesh: Triangulation, viscosity: float, slip: Callable[[np.ndarray], np.ndarray], heating: Heating | None
    ) -> None:
        basis = Basis(mesh.curved(2), ElementTriP2(), intorder=5)
        linear, weights = basis.with_element(ElementTriP1()), diags_array(basis.dx.ravel())
        self.value = _sampler(basis, [function[0] for function in basis.basis])
        self.slopes = [_sampler(basis, [function[0].grad[axis] for function in basis.basis]) for axis in range(2)]
        self.test = (self.value.T @ weights).tocsr()
        pressure = _sampler(linear, [function[0] for function in linear.basis])
        laplace = sum(slope.T @ weights @ slope for slope in self.slopes)

        self.shape = (3 if heating else 2, basis.N)
        blocks: list[list[sparray | None]] = [[None] * (self.shape[0] + 1) for _ in range(self.shape[0] + 1)]
        for axis, slope in enumerate(self.slopes):
            divergence = pressure.T @ weights @ slope
            blocks[axis][axis], blocks[axis][-1], blocks[-1][axis] = viscosity * laplace, -divergence.T, -divergence
        blocks[-1][-1] = -_PENALTY / viscosity * pressure.T @ weights @ pressure
        if heating:
            blocks[2][2], blocks[1][2] = heating.diffusivity * laplace, -heating.buoyancy * self.test @ self.value
        self.linear = block_array(blocks, format="csr")

        self.start = np.full(self.linear.shape[0], np.nan)
        carried, wall = self.split(self.start)[0], basis.get_dofs().all()
        carried[0, wall], carried[1, wall] = slip(basis.mesh.doflocs.T[wall]), 0
        for temperature, pieces in enumerate((heating.cold, heating.hot) if heating else ()):
            carried[2, basis.get_dofs(set(map(str, pieces))).all()] = temperature
        self.free = np.flatnonzero(np.isnan(self.start))
        self.start[self.free] = 0

    def split(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        carried, pressure = np.split(state, [np.prod(self.shape)])
        return carried.reshape(self.shape), pressure

    def solve(self, start: np.ndarray, inertia: float) -> np.ndarray | None:
        """Newton's method, keeping a factorisation for as long as it converges fast. None if it diverges."""
        state, previous = start.copy(), np.inf
        for _ in range(8):
            factors = factorize(self._jacobian(state, inertia)[self.free][:, self.free])
            for reuse in range(30):
                step = np.zeros_like(state)
                step[self.free] = factors.solve(self._residual(state, inertia)[self.free])
                change = float(np.linalg.norm(self.split(step)[0]))
                if not change < (0.7 if reuse else 2.0) * previous:
                    if reuse:
                        break
                    return None
                state, previous = state - step, change
                if change <= _TOLERANCE * np.linalg.norm(self.split(state)[0]):
                    return state
        return None

    def _residual(self, state: np.ndarray, inertia: float) -> np.ndarray:
        carried, residual = self.split(state)[0], self.linear @ state
        advection = sum(
            (self.value @ carried[axis])[:, None] * (slope @ carried.T) for axis, slope in enumerate(self.slopes)
        )
        residual[: carried.size] += inertia * (self.test @ advection).T.ravel()
        return residual

    def _jacobian(self, state: np.ndarray, inertia: float) -> csr_array:
        carried = self.split(state)[0]
        along = sum(diags_array(self.value @ carried[axis]) @ slope for axis, slope in enumerate(self.slopes))
        transport, nothing = self.test @ along, csr_array((self.shape[1],) * 2)
        blocks = [
            [self.test @ (diags_array(slope @ field) @ self.value) for slope in self.slopes] + [nothing]
            for field in carried
        ]
        for index, row in enumerate(blocks):
            row[index] = row[index] + transport
        advection = block_array([row[: len(carried)] for row in blocks], format="csr")
        advection.resize(self.linear.shape)
        return self.linear + inertia * advection
