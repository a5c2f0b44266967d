"""From uniform grids to points. Grids are ``[B, *shape, C]``, with x the slowest axis."""

from itertools import product

import torch
from torch import Tensor


def sample_grid(values: Tensor, nodes: Tensor, pos: Tensor, batch: Tensor | None = None) -> Tensor:
    """Interpolate grids at points, linearly along each axis. Differentiable in ``values`` and ``pos``.

    Args:
        values: ``[B, *shape, C]``.
        nodes: ``[B, *shape, D]`` coordinates of the nodes. Only the first and the last are read.
        pos: ``[N, D]``. A point beyond its grid takes the value at the grid's edge.
        batch: ``[N]`` the grid that each point lies in; the first by default.

    Returns:
        ``[N, C]``.
    """
    shape = values.shape[1:-1]
    batch = pos.new_zeros(pos.size(0), dtype=torch.long) if batch is None else batch
    nodes = nodes.flatten(1, -2)
    lower, upper = nodes[:, 0][batch], nodes[:, -1][batch]
    place = ((pos - lower) / (upper - lower)).clamp(0, 1) * (pos.new_tensor(shape) - 1)
    corner = torch.minimum(place.detach().floor(), pos.new_tensor(shape) - 2)
    shares = (1 - (place - corner), place - corner)
    corner, table = corner.long(), values.flatten(0, -2)

    result = table.new_zeros(())
    for offsets in product((0, 1), repeat=len(shape)):
        row, weight = batch, pos.new_ones(())
        for axis, offset in enumerate(offsets):
            row = row * shape[axis] + corner[:, axis] + offset
            weight = weight * shares[offset][:, axis]
        result = result + weight[:, None] * table.index_select(0, row)
    return result
