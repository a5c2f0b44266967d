"""Finds the few facets that can be nearest to a point, however far it lies and however uneven the facets are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

_ALL_PAIRS = 1 << 20
_BLOCK = 1 << 15
_SLACK = 1e-7


class _Level(NamedTuple):
    """One flat cylinder around each group of facets, with a point of the group on its axis. Vectors are ``[D, n]``."""

    anchor: np.ndarray
    axis: np.ndarray
    radius: np.ndarray
    half_height: np.ndarray


def candidate_pairs(points: np.ndarray, corners: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of (point, facet) indices, among which is every point's nearest facet.

    This descends a k-d tree of the facets. Its nodes are bounded by flat cylinders, which hug a smooth wall to second
    order: boxes or balls would leave ever more candidates as the wall is refined.

    Args:
        points: ``[N, D]``.
        corners: ``[W, D, D]``, the corners of each facet.
    """
    centres = corners.mean(1)
    if len(points) * len(corners) <= _ALL_PAIRS:
        distance, radius = cdist(points, centres), np.linalg.norm(corners - centres[:, None], axis=2).max(1)
        yield np.divmod(np.flatnonzero(distance - radius <= distance.min(1)[:, None] * (1 + _SLACK)), len(corners))
        return

    order, levels = _build(corners, centres)
    coordinates, reach = np.ascontiguousarray(points.T), np.full(len(points), np.inf)
    pending = [(0, np.arange(len(points)), np.zeros(len(points), dtype=np.int64))]
    while pending:
        depth, point, node = pending.pop()
        if len(point) > _BLOCK:
            half = len(point) // 2
            pending += [(depth, point[half:], node[half:]), (depth, point[:half], node[:half])]
            continue
        level = levels[depth]
        offset = coordinates.take(point, axis=1) - level.anchor.take(node, axis=1)
        squared = np.einsum("ij,ij->j", offset, offset)
        np.minimum.at(reach, point, squared)
        height = np.abs(np.einsum("ij,ij->j", offset, level.axis.take(node, axis=1)))
        above = np.maximum(height - level.half_height[node], 0)
        beside = np.maximum(np.sqrt(np.maximum(squared - height**2, 0)) - level.radius[node], 0)
        keep = np.flatnonzero(above**2 + beside**2 <= reach[point] * (1 + _SLACK))
        point, node = point[keep], node[keep]
        if depth + 1 == len(levels):
            yield point, order[node]
        else:
            point, node = np.repeat(point, 2), (2 * node[:, None] + (0, 1)).ravel()
            exists = node < len(levels[depth + 1].radius)
            pending.append((depth + 1, point[exists], node[exists]))


def _build(corners: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, list[_Level]]:
    """An order of the facets in which each node is a run of a power of two, and the levels from the root down."""
    rank = np.arange(len(corners))
    order, levels = rank, []
    for shift in range((len(corners) - 1).bit_length(), -1, -1):
        node, starts = rank >> shift, rank[:: 1 << shift]
        middles = centres[order]
        low, high = np.minimum.reduceat(middles, starts), np.maximum.reduceat(middles, starts)
        gap = np.linalg.norm(middles - (low + high)[node] / 2, axis=1)
        central = np.where(gap == np.minimum.reduceat(gap, starts)[node], rank, -1)
        anchor = middles[np.maximum.reduceat(central, starts)]

        offsets = corners[order] - anchor[node, None]
        axis = np.linalg.eigh(np.add.reduceat(offsets.transpose(0, 2, 1) @ offsets, starts))[1][:, :, 0]
        height = np.abs(np.einsum("fcd,fd->fc", offsets, axis[node])).max(1)
        radius = np.sqrt(np.maximum.reduceat(np.einsum("fcd,fcd->fc", offsets, offsets).max(1), starts))
        levels.append(_Level(anchor.T.copy(), axis.T.copy(), radius, np.maximum.reduceat(height, starts)))
        order = order[np.lexsort((middles[rank, (high - low).argmax(1)[node]], node))]
    return order, levels
