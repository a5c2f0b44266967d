"""Gaussian-weighted integrals over a wall, in time proportional to the number of points."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.geometry.boundary import area_vectors, vertex_normals
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import as_array, label_rows

REACH = 4.5  # in radii; the weight there is 4e-5
PIECE = {2: 0.7, 3: 2.0}  # the longest edge, in radii, that one quadrature point may stand for
CLUSTER = 0.4  # quadrature points are merged on a lattice of this many radii
DIRECT_PAIRS = 2**20  # up to so many pairs of point and piece, neither merging nor a search pays
MERGED_FROM = 8_000  # pieces; merging blurs derivatives, so it must save much
LEAF = 512
SHARP = math.radians(52)  # facets that meet at a larger angle form an edge of the shape itself
TURN = 0.1  # in radians, the most that one piece of a curve may turn


def curved_wall(vertices: Tensor, facets: Tensor) -> Tensor:
    """The smooth wall that the facets stand for: each one's corners, with the normal there, ``[W, D, 2 D]``.

    A coarse mesh and a fine one of the same shape give nearly the same wall. Sharp edges stay sharp.
    """
    own, shared = unit(area_vectors(vertices, facets))[:, None], vertex_normals(vertices, facets)[facets]
    smooth = (own * shared).sum(2, keepdim=True) > math.cos(SHARP / 2)
    corners = torch.cat([vertices[facets], torch.where(smooth, shared, own)], dim=2)
    return _bisect(corners, math.inf, TURN) if facets.size(1) == 2 else corners


def wall_sums(points: Tensor, wall: Tensor, radius: float) -> Tensor:
    """Four integrals over a ``curved_wall`` around each point, ``[N, 2 D + 2]``. Differentiable in both arguments.

    With ``o`` the offset from the point to the wall in radii, and ``n`` the wall's normal, they are those of ``1``,
    ``o``, ``n`` and ``n . o``. The weight is ``exp(-|o|^2 / 2)``, scaled so that it sums to 1 on a flat wall.
    They depend on the wall's shape, and on its facets only through a quadrature error of about 1 %.
    """
    dim = points.size(1)
    corners = _bisect(wall, PIECE[dim] * radius)[..., :dim] / radius
    areas = area_vectors(corners.flatten(0, 1), torch.arange(len(corners) * dim, device=points.device).view(-1, dim))
    centres, sizes = corners.mean(1), torch.linalg.vector_norm(areas, dim=1, keepdim=True)
    values = torch.cat([areas, (areas * centres).sum(1, keepdim=True)], dim=1)
    points = points / radius
    sums = gaussian_sums(points, centres, sizes, values) / (2 * math.pi) ** ((dim - 1) / 2)
    size, offset, normal, height = sums.split([1, dim, dim, 1], dim=1)
    return torch.cat([size, offset, normal, height - (normal * points).sum(1, keepdim=True)], dim=1)


def gaussian_sums(points: Tensor, centres: Tensor, sizes: Tensor, values: Tensor) -> Tensor:
    """For each point, the sums over all centres of ``sizes``, ``sizes * o`` and ``values``, times ``exp(-|o|^2 / 2)``.

    Args:
        points: ``[N, D]``.
        centres: ``[Q, D]``; ``o`` is a centre minus the point.
        sizes: ``[Q, 1]``, not negative.
        values: ``[Q, k]``.
    """
    dim, moments = points.size(1), torch.cat([sizes, sizes * centres, values], dim=1)
    if len(points) * len(centres) <= DIRECT_PAIRS:
        sums = _weighted(points, centres, moments)
    else:
        if len(centres) > MERGED_FROM:
            centres, moments = _merge(centres, moments)
        blocks = list(_blocks(as_array(points), as_array(centres)))
        sums = torch.cat([_weighted(points[rows], centres[near], moments[near]) for rows, near in blocks])
        sums = sums[np.argsort(np.concatenate([rows for rows, _ in blocks]))]
    size, place, rest = sums.split([1, dim, values.size(1)], dim=1)
    return torch.cat([size, place - size * points, rest], dim=1)


def _weighted(points: Tensor, centres: Tensor, moments: Tensor) -> Tensor:
    """The exponents are one matrix product, and in base 2 because PyTorch's ``exp2`` is the faster function."""
    origin = points[0].detach()
    points, centres = points - origin, centres - origin
    left = torch.cat([points, points.square().sum(1, True) / -2, torch.ones_like(points[:, :1])], dim=1)
    right = torch.cat([centres, torch.ones_like(centres[:, :1]), centres.square().sum(1, True) / -2], dim=1)
    floor = -(REACH**2) / 2 / math.log(2)  # the weight falls to 0 there, so leaving out farther pieces changes nothing
    return (left / math.log(2) @ right.T).clamp_min_(floor).exp2_() @ moments - 2**floor * moments.sum(0)


def _bisect(corners: Tensor, longest: float, most_turn: float = math.inf) -> Tensor:
    """Halve the pieces of a ``curved_wall`` across their longest edge, until it neither is long nor turns much."""
    dim = corners.size(1)
    done, steps = [], torch.arange(dim, device=corners.device)
    while len(corners):
        places = corners.detach()[..., :dim]
        lengths, edge = torch.linalg.vector_norm(places.roll(-1, 1) - places, dim=2).max(1)
        if dim == 3:
            corners = corners.take_along_dim((edge[:, None, None] + steps[:, None]) % 3, dim=1)
        turn = torch.linalg.vector_norm(corners.detach()[:, 1, dim:] - corners.detach()[:, 0, dim:], dim=1)
        split = (lengths > longest) | (turn > most_turn)
        done.append(corners[~split])
        start, end, rest = corners[split].split([1, 1, dim - 2], dim=1)
        place, normal = ((start + end) / 2).split(dim, dim=2)
        chord, change = (end - start).split(dim, dim=2)
        bulge = (chord * change).sum(2, keepdim=True) / 8  # exact for a circular arc, to leading order
        middle = torch.cat([place + bulge * unit(normal), unit(normal)], dim=2)
        corners = torch.cat([torch.cat([start, middle, rest], dim=1), torch.cat([middle, end, rest], dim=1)])
    return torch.cat(done)


def _merge(centres: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
    """One quadrature point per lattice node. Pieces are shared linearly among nodes, so that no sum ever jumps."""
    dim, steps = centres.size(1), centres / CLUSTER
    floor, corners = steps.detach().floor(), torch.cartesian_prod(*[centres.new_tensor([0, 1])] * dim)
    shares = (1 - corners + (2 * corners - 1) * (steps - floor)[:, None]).prod(2)
    cell = torch.as_tensor(label_rows(as_array(floor)), device=centres.device)
    sums = moments.new_zeros(int(cell.max()) + 1, len(corners), moments.size(1))
    sums = sums.index_add(0, cell, shares[..., None] * moments[:, None]).flatten(0, 1)
    nodes = floor.new_zeros(int(cell.max()) + 1, dim).index_copy(0, cell, floor)[:, None] + corners
    node = torch.as_tensor(label_rows(as_array(nodes.flatten(0, 1))), device=centres.device)
    moments = sums.new_zeros(int(node.max()) + 1, sums.size(1)).index_add(0, node, sums)
    moments = moments[moments[:, 0] > 1e-12]
    return moments[:, 1 : 1 + dim] / moments[:, :1], moments


def _blocks(points: np.ndarray, centres: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Compact sets of points, each with the centres within its reach."""
    order, tree = KDTree(points, leafsize=LEAF // 4).indices, KDTree(centres)
    for rows in np.array_split(order, 2 ** max(math.ceil(math.log2(len(points) / LEAF)), 0)):
        low, high = points[rows].min(0) - REACH, points[rows].max(0) + REACH
        near = np.array(tree.query_ball_point((low + high) / 2, (high - low).max() / 2, p=np.inf), dtype=np.int64)
        yield rows, near[((centres[near] > low) & (centres[near] < high)).all(1)]
