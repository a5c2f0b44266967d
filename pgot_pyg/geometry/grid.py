"""Uniform grids, and where their nodes lie in a mesh."""

import math
from dataclasses import dataclass

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

_PAIRS_AT_ONCE = 1 << 19
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Grid:
    """``shape`` nodes from the corner ``lower`` to the corner ``upper``, both included, with x the slowest axis."""

    lower: Tensor
    upper: Tensor
    shape: tuple[int, ...]

    @property
    def spacing(self) -> Tensor:
        return (self.upper - self.lower) / (self.lower.new_tensor(self.shape) - 1)

    def nodes(self) -> Tensor:
        """Their coordinates, ``[G, D]``."""
        axes = [torch.arange(size, device=self.lower.device) for size in self.shape]
        return self.lower + self.spacing * torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1).flatten(0, -2)

    def steps(self, points: Tensor) -> Tensor:
        """Coordinates in which the nodes are the whole numbers."""
        return (points - self.lower) / self.spacing

    def rows(self, steps: Tensor) -> Tensor:
        """The rows of :meth:`nodes` at whole ``steps``."""
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        return (steps * steps.new_tensor(strides)).sum(-1)


def barycentric(corners: Tensor, points: Tensor) -> Tensor:
    """Weights ``[n, D + 1]`` that give each point from its simplex ``[n, D + 1, D]``; not finite for a flat one."""
    edges = (corners[:, 1:] - corners[:, :1]).mT
    rest = torch.linalg.solve_ex(edges, (points - corners[:, 0])[..., None]).result[..., 0]
    return torch.cat([1 - rest.sum(1, keepdim=True), rest], dim=1)


@torch.no_grad()
def containing_cells(grid: Grid, vertices: Tensor, cells: Tensor) -> Tensor:
    """For each node, a simplex that holds it (its boundary included), or -1.

    Each simplex is tested against the nodes in its bounding box, so time is about linear in cells plus nodes.
    """
    steps = grid.steps(vertices.double())
    corners = steps[cells]
    first = (corners.amin(1) - _TOLERANCE).ceil().long().clamp(min=0)
    last = torch.minimum((corners.amax(1) + _TOLERANCE).floor().long(), cells.new_tensor(grid.shape) - 1)
    extent = (last - first + 1).clamp(min=0)
    counts = extent.prod(1)
    ends = counts.cumsum(0)

    found = cells.new_full((math.prod(grid.shape),), -1)
    total = int(counts.sum())
    for start in range(0, total, _PAIRS_AT_ONCE):
        pair = torch.arange(start, min(start + _PAIRS_AT_ONCE, total), device=cells.device)
        cell = torch.searchsorted(ends, pair, right=True)
        rank, node = pair - (ends - counts)[cell], first[cell]
        for axis, size in enumerate(extent[cell].unbind(1)):
            node[:, axis] += rank % size
            rank = rank // size
        inside = (barycentric(corners[cell], node.double()) >= -_TOLERANCE).all(1)
        found.scatter_reduce_(0, grid.rows(node[inside]), cell[inside], "amax")
    return found


def mask_distance(grid: Grid, mask: Tensor) -> Tensor:
    """Signed distance ``[G]`` to the outline of a mask, negative inside. The outline runs halfway between nodes.

    Whatever lies beyond the grid counts as outside. The result is accurate to about one spacing.
    """
    padded = torch.nn.functional.pad(mask.reshape(grid.shape), (1, 1) * len(grid.shape)).cpu().numpy()
    spacing = grid.spacing.abs().tolist()
    distance = distance_transform_edt(padded, spacing) + distance_transform_edt(~padded, spacing) - min(spacing) / 2
    distance = grid.lower.new_tensor(distance[(slice(1, -1),) * len(grid.shape)]).flatten()
    return torch.where(mask, -distance, distance)
