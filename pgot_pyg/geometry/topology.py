"""Which simplices touch, and how their windings relate. Nothing here is differentiable, so it is all NumPy."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

# Row i is the face opposite corner i, wound so that its normal leaves a simplex of positive volume.
FACES = {
    2: np.array([[1], [0]]),
    3: np.array([[1, 2], [2, 0], [0, 1]]),
    4: np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]),
}


def as_array(values: Tensor) -> np.ndarray:
    """A tensor's values on the host, in float64 unless they are indices or masks."""
    values = values.detach().cpu()
    return (values.double() if values.is_floating_point() else values).numpy()


def label_rows(rows: np.ndarray) -> np.ndarray:
    """Numbers the distinct rows from 0. Several times faster than ``np.unique`` along an axis."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    labels = np.zeros(len(rows), dtype=np.int64)
    labels[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    return labels


def all_faces(simplices: np.ndarray) -> np.ndarray:
    """The faces ``[E * k, k - 1]`` of simplices ``[E, k]``, simplex by simplex."""
    corners = simplices.shape[1]
    return simplices[:, FACES[corners]].reshape(-1, corners - 1)


def parity(rows: np.ndarray) -> np.ndarray:
    """1 where an even number of swaps sorts a row, -1 where an odd number does, and 0 where an entry repeats."""
    signs = np.ones(len(rows), dtype=np.int64)
    for later in range(1, rows.shape[1]):
        for earlier in range(later):
            signs *= np.sign(rows[:, later] - rows[:, earlier])
    return signs


def sheets(facets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Splits segments or triangles into connected sheets, which end where three or more facets meet.

    Returns:
        Each facet's sheet; the sign that makes its winding agree with the rest of that sheet; and, for each sheet,
        whether it is closed. A one-sided sheet, such as a Moebius strip, keeps its windings and counts as open.
    """
    count, corners = facets.shape
    proper = np.flatnonzero(parity(facets))
    ridges, facet = all_faces(facets[proper]), np.repeat(proper, corners)
    direction = parity(ridges) if corners == 3 else np.tile([1, -1], len(proper))
    ridge = label_rows(np.sort(ridges, axis=1))
    shared = np.flatnonzero(np.bincount(ridge)[ridge] == 2)
    first, second = shared[np.argsort(ridge[shared])].reshape(-1, 2).T

    # Node f of this graph is facet f as stored, and node count + f is its reverse. Edges join windings that agree.
    clash = count * (direction[first] == direction[second])
    source = np.concatenate([facet[first], facet[first] + count])
    target = np.concatenate([facet[second] + clash, facet[second] + count - clash])
    graph = coo_array((np.ones(len(source)), (source, target)), shape=(2 * count, 2 * count))
    stored, reverse = connected_components(graph, directed=False)[1].reshape(2, count)
    sheet = np.unique(np.minimum(stored, reverse), return_inverse=True)[1]
    sign = np.where(stored <= reverse, 1, -1)

    rim = label_rows(np.column_stack([sheet[facet], ridge]))
    unmatched = np.bincount(rim, direction * sign[facet])[rim] != 0
    closed = np.zeros(sheet.max(initial=-1) + 1, dtype=bool)
    closed[sheet[proper]] = True
    closed[sheet[facet[unmatched]]] = False
    return sheet, sign, closed
