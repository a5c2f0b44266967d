"""Nearest neighbours, by torch-cluster when it is installed and by SciPy's KD-tree otherwise.

Either library only proposes candidates. They are ranked here, by distance in float64 and then by index, so the
result does not depend on which is installed.
"""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.errors import InputError

try:
    from torch_cluster import knn
except ImportError:
    knn = None

_ROUNDING = 1 + 1e-9  # The libraries' distances and ours differ by far less than this factor.


def nearest_points(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The ``min(k, N)`` points nearest to each query, nearest first. Ties go to the lower index.

    Args:
        points: ``[N, D]``.
        queries: ``[Q, D]``.
        k: How many to find.

    Returns:
        Rows of ``points`` and their distances in float64, both ``[Q, min(k, N)]``. Neither carries a gradient.
    """
    device, k = points.device, min(k, len(points))
    source, target = (item.detach().cpu().double().numpy() for item in (points, queries))
    if not (np.isfinite(source).all() and np.isfinite(target).all()):
        raise InputError("Some point coordinates are NaN or infinite. Repair the mesh and export it again.")
    kept = _first_copies(source, k)
    source = source[kept]
    index, square = np.empty((len(target), k), np.int64), np.empty((len(target), k))
    pending, count = np.arange(len(target) if k else 0), k + 1
    while len(pending):
        count = min(count, len(source))
        found = np.sort(_candidates(source, target[pending], count), axis=1)
        gaps = np.zeros(found.shape)
        for axis, column in enumerate(source.T):
            gaps += (column[found] - target[pending, axis, None]) ** 2
        order = np.argsort(gaps, axis=1, kind="stable")[:, :k]
        index[pending], square[pending] = np.take_along_axis(found, order, 1), np.take_along_axis(gaps, order, 1)
        # Where the farthest candidate ties with the k-th, others may too.
        pending = pending[(gaps.max(axis=1) <= square[pending, -1] * _ROUNDING) & (count < len(source))]
        count *= 2
    return torch.from_numpy(kept[index]).to(device), torch.from_numpy(np.sqrt(square)).to(device)


def neighbor_graph(pos: Tensor, k: int, radius: float | None = None, batch: Tensor | None = None) -> Tensor:
    """Edges ``[2, E]`` into each point from the nearest ``k`` others of its mesh within ``radius``, by target."""
    edges = []
    for rows in mesh_rows(pos, batch):
        index, distance = nearest_points(pos[rows], pos[rows], k + 1)
        own = torch.arange(len(rows), device=pos.device)[:, None].expand_as(index)
        keep = index != own
        keep &= (keep.cumsum(dim=1) <= k) & (distance <= (math.inf if radius is None else radius))
        edges.append(rows[torch.stack([index[keep], own[keep]])])
    return torch.cat(edges, dim=1)


def mesh_rows(pos: Tensor, batch: Tensor | None) -> tuple[Tensor, ...]:
    """The rows of ``pos`` that belong to each mesh."""
    if batch is None:
        return (torch.arange(len(pos), device=pos.device),)
    return batch.argsort(stable=True).split(batch.unique(return_counts=True)[1].tolist())


def curve_order(pos: Tensor) -> Tensor:
    """The points in order along a Z-shaped space-filling curve, so that every n-th makes an even sample of them."""
    pos = pos.detach().double()
    dim = pos.size(1)
    bits = min(60 // dim, 24)
    offset = pos - pos.amin(dim=0)
    cell = (offset / offset.max().clamp_min(1e-300) * (2**bits - 1)).long()
    axis = torch.arange(dim, device=pos.device)
    code = torch.zeros_like(cell)
    for bit in range(bits):
        code |= (cell >> bit & 1) << (bit * dim + axis)
    return code.sum(dim=1).argsort(stable=True)


def _candidates(source: np.ndarray, target: np.ndarray, count: int) -> np.ndarray:
    if knn is not None:
        pairs = knn(torch.from_numpy(source), torch.from_numpy(target), count)
        return pairs[1].numpy().reshape(-1, count)
    return KDTree(source).query(target, count, workers=torch.get_num_threads())[1].reshape(-1, count)


def _first_copies(points: np.ndarray, k: int) -> np.ndarray:
    """All rows but the copies of a point after its k-th, which are never chosen and would take quadratic time."""
    order = np.lexsort(points.T)
    keep = np.ones(len(points), dtype=bool)
    keep[order[k:]] = (points[order[k:]] != points[order[: len(order) - k]]).any(axis=1)
    return np.flatnonzero(keep)
