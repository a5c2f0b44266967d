"""Any case on a uniform grid, with the mask, signed distance and coordinates that describe its geometry."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import wall_facets
from pgot_pyg.geometry.distance import nearest_wall
from pgot_pyg.geometry.grid import Grid
from pgot_pyg.geometry.grid_domain import gridded_domain, interpolate, mesh_domain, own_grid
from pgot_pyg.geometry.neighbors import nearest_points

Window = Sequence[Sequence[float]]

MAX_NODES = 1 << 25
_MARGIN = 0.05
_MAX_STRETCH = 1.5


def window_around(lower: Sequence[float], upper: Sequence[float]) -> list[list[float]]:
    """A box with a margin on every side, of 5 % of its length along that axis; a flat box gets some thickness."""
    lengths = [high - low for low, high in zip(lower, upper, strict=True)]
    margins = [_MARGIN * (length if length > 1e-6 * max(lengths) else max(lengths) or 1.0) for length in lengths]
    return [
        [low - margin for low, margin in zip(lower, margins, strict=True)],
        [high + margin for high, margin in zip(upper, margins, strict=True)],
    ]


@dataclass
class Rasterize(BaseTransform):
    """Adds a uniform grid of G nodes to a case, and leaves its samples as they are.

    The new keys are ``raster_shape`` ``[1, D]``, ``raster_geometry`` ``[G, 2 + D]`` (the mask, the signed distance,
    negative inside, and the coordinates) and ``raster_x`` ``[G, F]``. :func:`pgot_pyg.nn.grid.sample_grid` is the way
    back. A case with ``grid_shape`` keeps its own grid, whatever the arguments.

    Args:
        resolution: Nodes along each axis, or along all. 64 in 2D and 32 in 3D by default.
        window: The grid's lower and upper corner. By default, each case's own bounding box with a margin. For a case
            that sticks out, the window is stretched with a warning; beyond 1.5 times its length the case is refused.
        method: ``linear`` interpolates ``x``; ``nearest`` takes the nearest sample.
        fields: Whether to rasterize ``x``, or the geometry alone.
    """

    resolution: int | Sequence[int] | None = None
    window: Window | None = None
    method: str = "linear"
    fields: bool = True
    whole_case: ClassVar[bool] = True  # Training applies it before subsampling.

    def __post_init__(self) -> None:
        if self.method not in ("linear", "nearest"):
            raise InputError(f"Unknown rasterizing method {self.method!r}. Choose one of: linear, nearest.")

    def forward(self, data: Data) -> Data:
        case = MeshData.of(data)
        case.pos = case.pos.to(case.vertices.dtype)
        x = case.pos.new_zeros(case.num_nodes, 0) if case.x is None else case.x
        if "grid_shape" in case:
            grid = own_grid(case)
            nodes, domain = case.pos, gridded_domain(case, grid)
        else:
            grid = self.grid_for(case)
            nodes, domain = grid.nodes(), mesh_domain(case, grid)
            if self.fields:
                _check_resolved(case, grid)
                if self.method == "linear":
                    x = interpolate(case, x if x.is_floating_point() else x.to(nodes.dtype), nodes, domain.cell)
                else:
                    x = x[nearest_points(case.pos, nodes, 1)[0][:, 0]]
        data.raster_shape = torch.tensor([grid.shape], device=nodes.device)
        data.raster_geometry = torch.cat([domain.mask[:, None], domain.distance[:, None], nodes], dim=1)
        if self.fields:
            data.raster_x = x
        return data

    def grid_for(self, case: MeshData) -> Grid:
        """The grid that this transform lays over a mesh."""
        name, dim = case.get("name", "This case"), case.pos.size(1)
        if dim not in (2, 3):
            raise InputError(f"{name} has {dim} dimensions, and grids have 2 or 3. Use a model that needs no grid.")
        resolution = (64 if dim == 2 else 32) if self.resolution is None else self.resolution
        shape = (resolution,) * dim if isinstance(resolution, int) else tuple(resolution)
        if len(shape) != dim or min(shape) < 2 or math.prod(shape) > MAX_NODES:
            raise InputError(
                f"{name} cannot be rasterized at resolution {resolution}. "
                f"Give one or {dim} numbers of 2 or more, for at most {MAX_NODES:,} nodes in all."
            )
        vertices = case.vertices.detach()
        if not len(vertices) or not vertices.isfinite().all():
            raise InputError(f"{name} has no points, or some that are NaN or infinite. Export its mesh again.")
        low, high = vertices.aminmax(dim=0)
        if self.window is None:
            lower, upper = vertices.new_tensor(window_around(low.tolist(), high.tolist()))
            return Grid(lower, upper, shape)

        if [len(corner) for corner in self.window] != [dim, dim] or any(
            a >= b for a, b in zip(*self.window, strict=True)
        ):
            raise InputError(f"The window {self.window} is no box in {dim}D. Give its lower and its upper corner.")
        lower, upper = vertices.new_tensor(self.window)
        stretched = Grid(lower.minimum(low), upper.maximum(high), shape)
        stretch = float(((stretched.upper - stretched.lower) / (upper - lower)).max())
        if stretch > _MAX_STRETCH:
            raise InputError(
                f"{name} lies far outside the grid's window, which would have to be {stretch:.1f} times as long. "
                "Check its units and position, or train on cases that cover it."
            )
        if stretch > 1.001:
            warnings.warn(
                f"{name} sticks out of the grid's window, which was stretched by {stretch - 1:.1%} to cover it. "
                "A model trained on that window is extrapolating.",
                stacklevel=2,
            )
        return stretched


def _check_resolved(case: MeshData, grid: Grid) -> None:
    """Refuse a mesh so graded that most of its samples fall on a thousandth of the grid."""
    few = math.prod(grid.shape) // 1000
    counts = torch.bincount(grid.rows(grid.steps(case.pos.detach()).round().long().clamp(min=0)))
    crowded = int(counts.topk(min(few, len(counts))).values.sum())
    if crowded > max(case.num_nodes / 2, 8 * few):
        raise InputError(
            f"{case.get('name', 'This case')}: {crowded / case.num_nodes:.0%} of its points fall on {few} of the "
            f"{' x '.join(map(str, grid.shape))} grid nodes, so a grid cannot resolve it. "
            "Crop the far field, or use a model that needs no grid, such as PGOT."
        )


@dataclass
class PointGeometry(BaseTransform):
    """Adds ``point_geometry`` ``[N, 2]``: the mask and the signed distance at the samples themselves, with no grid.

    On a mesh these are 1 and minus the distance to the wall, which is 0 on a surface and in a bare cloud.
    """

    whole_case: ClassVar[bool] = True

    def forward(self, data: Data) -> Data:
        case = MeshData.of(data)
        mask, distance = torch.ones_like(case.pos[:, 0]), torch.zeros_like(case.pos[:, 0])
        if "grid_shape" in case:
            mask, distance, _ = gridded_domain(case, own_grid(case))
        elif (facets := wall_facets(case)) is not None and len(facets):
            distance = -nearest_wall(case.pos, case.vertices, facets)[0]
        data.point_geometry = torch.stack([mask.to(distance.dtype), distance], dim=1)
        return data
