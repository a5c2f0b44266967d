"""Linear elasticity with Young's modulus 1, in plane stress and in 3D.

Element matrices come from one batched product of shape gradients, where a weak form would be evaluated once for each
pair of shape functions. Displacements are stored node by node.
"""

import numpy as np
from scipy.sparse import csc_array
from skfem import Basis

from pgot_pyg.datasets.generated.solvers.solution import assemble

POISSON = 0.3
_SHEAR = 1 / (2 * (1 + POISSON))
_LAME = {2: POISSON / (1 - POISSON**2), 3: POISSON / ((1 + POISSON) * (1 - 2 * POISSON))}


def shape_gradients(basis: Basis) -> np.ndarray:
    """``[elements, quadrature points, shape functions, 2]``."""
    return np.ascontiguousarray(np.array([function[0].grad for function in basis.basis]).transpose(2, 3, 0, 1))


def corner_basis(basis: Basis) -> Basis:
    """The same functions, evaluated at the three corners of each triangle."""
    return Basis(basis.mesh, basis.elem, quadrature=(basis.elem.refdom.p, np.ones(3)), disable_doflocs=True)


def stiffness(gradients: np.ndarray, weights: np.ndarray, elements: np.ndarray) -> csc_array:
    """The stiffness matrix from shape gradients ``[E, q, k, D]``, weights ``[E, q]`` and node numbers ``[E, k]``."""
    count, points, nodes, dim = gradients.shape
    flat = gradients.reshape(count, points, -1)
    products = (flat.mT @ (flat * weights[..., None])).reshape(count, nodes, dim, nodes, dim)
    local = _LAME[dim] * products + _SHEAR * products.swapaxes(2, 4)
    laplace = _SHEAR * sum(products[:, :, axis, :, axis] for axis in range(dim))
    for axis in range(dim):
        local[:, :, axis, :, axis] += laplace
    dofs = (dim * elements[..., None] + np.arange(dim)).reshape(count, -1)
    return assemble(local, dofs, dofs.max() + 1)


def von_mises(gradients: np.ndarray, displacements: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The von Mises stress at nodes, from the mean of the stress tensors of the elements that meet there.

    Args:
        gradients: ``[E, p, k, D]``, at p nodes of each element.
        displacements: ``[E, k, D]``.
        targets: ``[E, p]``, the numbers of those nodes.
    """
    dim = gradients.shape[-1]
    local = (displacements[:, None].mT @ gradients).reshape(-1, dim, dim)
    slope = np.zeros((targets.max() + 1, dim, dim))
    np.add.at(slope, targets.ravel(), local)
    slope /= np.bincount(targets.ravel())[:, None, None]
    stress = _SHEAR * (slope + slope.mT) + _LAME[dim] * np.einsum("nii,jk->njk", slope, np.eye(dim))
    return np.sqrt(np.maximum(1.5 * (stress**2).sum((1, 2)) - 0.5 * np.einsum("nii->n", stress) ** 2, 0))
