"""What every solver shares: its result, elements on a line, and sparse algebra."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import polynomial
from scipy.sparse import coo_array, csc_array, sparray
from scipy.sparse.linalg import SuperLU, splu

if TYPE_CHECKING:
    from pgot_pyg.data import MeshData


@dataclass(frozen=True)
class Solution:
    """Named values at the nodes ``pos`` of a mesh of simplices ``cells``, and the parameters that gave them."""

    pos: np.ndarray
    cells: np.ndarray
    fields: dict[str, np.ndarray]
    params: dict[str, float] = field(default_factory=dict)

    def case(self) -> "MeshData":
        """The same as a case with named fields, its cells all of positive volume."""
        import torch

        from pgot_pyg.data import FIELD, MeshData

        inverted = np.linalg.det(self.pos[self.cells[:, 1:]] - self.pos[self.cells[:, :1]]) < 0
        cells = np.where(inverted[:, None], self.cells[:, [1, 0, *range(2, self.cells.shape[1])]], self.cells)
        case = MeshData(pos=torch.tensor(self.pos), cells=torch.tensor(cells, dtype=torch.int64))
        for name, values in self.fields.items():
            case[FIELD + name] = torch.tensor(values, dtype=torch.float32).reshape(len(self.pos), -1)
        if self.params:
            case.params = torch.tensor([list(self.params.values())], dtype=torch.float64)
        return case


def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss points and weights on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def lagrange(degree: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and slopes ``[points, degree + 1]`` of the shape functions of evenly spaced nodes on [0, 1]."""
    coefficients = np.linalg.inv(polynomial.polyvander(np.linspace(0, 1, degree + 1), degree))
    return polynomial.polyval(points, coefficients).T, polynomial.polyval(points, polynomial.polyder(coefficients)).T


def assemble(local: np.ndarray, dofs: np.ndarray, size: int) -> csc_array:
    """The sum of element matrices ``[E, k, k]`` on the unknowns ``[E, k]``."""
    dofs, count = dofs.astype(np.int32), dofs.shape[1]
    rows, columns = np.repeat(dofs, count, axis=1), np.tile(dofs, count)
    return coo_array((local.ravel(), (rows.ravel(), columns.ravel())), shape=(size, size)).tocsc()


def factorize(matrix: sparray) -> SuperLU:
    """LU factors of a matrix with a symmetric pattern. Pivoting on the diagonal keeps them several times sparser."""
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
