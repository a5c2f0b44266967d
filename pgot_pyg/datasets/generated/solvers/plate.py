"""A unit square with a void, in plane stress, pulled along y by a traction of 1 on its top and bottom."""

import numpy as np
from scipy.sparse import coo_array
from skfem import Basis, ElementTriP3

from pgot_pyg.datasets.generated.solvers.curves import UNIT_SQUARE, Blob, Curve, polygon
from pgot_pyg.datasets.generated.solvers.elasticity import corner_basis, shape_gradients, stiffness, von_mises
from pgot_pyg.datasets.generated.solvers.meshing import Triangulation, triangulate
from pgot_pyg.datasets.generated.solvers.solution import Solution, factorize

_BOTTOM, _TOP = 0, 2
_SIZE = 0.064


def draw_void(rng: np.random.Generator) -> Blob:
    """A void of random shape, size and place."""
    return Blob.draw(rng, radii=(0.1, 0.23), amplitudes=(0.25, 0.12, 0.06, 0.03), margin=0.15)


def mesh_plate(void: Curve, resolution: float = 1.0, grading: float = 3.0, seed: int = 0) -> Triangulation:
    """A mesh of the plate.

    Args:
        void: Any closed curve within the unit square.
        resolution: Divides all edge lengths. 1 gives about 500 nodes.
        grading: How many times shorter edges are on the void than far from it.
        seed: Decides the connectivity.
    """
    return triangulate([polygon(UNIT_SQUARE), [void]], [_SIZE, _SIZE / grading], _SIZE, 0.25, 0.25, resolution, seed)


def solve_plate(mesh: Triangulation, refinements: int = 0) -> Solution:
    """The von Mises ``stress`` at the nodes, from curved cubic elements on the mesh halved ``refinements`` times."""
    fine = mesh.refined(refinements)
    basis = Basis(fine.curved(3), ElementTriP3(), intorder=5, disable_doflocs=True)
    elements = basis.element_dofs.T
    matrix = stiffness(shape_gradients(basis), basis.dx, elements)
    load = np.zeros((basis.N, 2))
    load[:, 1] = (fine.boundary_mass(_TOP) - fine.boundary_mass(_BOTTOM)).sum(1)

    # The load is in balance, so three springs stop rigid motion and carry no force.
    held = np.array([0, 1, 2 * mesh.points[:, 0].argmax() + 1])
    springs = coo_array((np.ones(3), (held, held)), shape=matrix.shape)
    displacement = factorize(matrix + springs).solve(load.ravel()).reshape(-1, 2)
    stress = von_mises(shape_gradients(corner_basis(basis)), displacement[elements], fine.triangles)
    return Solution(mesh.points, mesh.triangles, {"stress": stress[: len(mesh.points)]})


def random_plate(rng: np.random.Generator, refinements: int = 0) -> Solution:
    """One case of the dataset: a random void on a mesh of random fineness."""
    mesh = mesh_plate(draw_void(rng), rng.uniform(0.85, 1.15), seed=int(rng.integers(2**32)))
    return solve_plate(mesh, refinements)
