"""What FNO and LNO share: from a mesh to a grid, through layers with geometry memory, and back to the mesh."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module, ModuleList
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgot_pyg.errors import InputError
from pgot_pyg.models.memory import Grids, MemoryModel
from pgot_pyg.nn.grid import sample_grid
from pgot_pyg.nn.memory import Placement
from pgot_pyg.spec import Problem
from pgot_pyg.transforms.rasterize import Rasterize, Window, window_around

LONG_RUN = 3e7  # The work of about three minutes on a CPU.


class GridModel(MemoryModel):
    """Lifts the inputs, mask, signed distance and coordinates on a grid, and projects at the case's own points.

    Args:
        make_layer: Builds one layer on ``[B, *shape, hidden_channels]``.
        activation: Between the two matrices of the projection.
        layer_options: The subclass's own arguments, for the model file.
        in_channels: Columns of ``data.x``.
        out_channels: Columns of the output.
        pos_dim: Columns of ``data.pos``.
        hidden_channels: Width of the layers.
        num_layers: Their number.
        resolution: Nodes of the grid, as for :class:`Rasterize`.
        window: Corners of the grid, as for :class:`Rasterize`.
        interpolation: How ``x`` gets onto the grid: ``linear`` or ``nearest``.
        memory: The layers after which geometry is injected, as for :class:`GeometryMemory`.
        memory_injection: ``film``, ``add`` or ``concat``.
        memory_encoder: ``unet`` or ``deeponet``.
        pos_center: Subtracted from positions.
        pos_scale: Positions are then divided by it.
    """

    subsets = "never"
    tuned_features = ("WallFeatures",)

    def __init__(
        self,
        make_layer: Callable[[], Module],
        activation: Callable[[Tensor], Tensor],
        layer_options: dict[str, Any],
        /,
        in_channels: int,
        out_channels: int,
        pos_dim: int,
        hidden_channels: int,
        num_layers: int,
        *,
        resolution: int | Sequence[int] | None = None,
        window: Window | None = None,
        interpolation: str = "linear",
        memory: Placement = "none",
        memory_injection: str = "film",
        memory_encoder: str = "unet",
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        sizes = {"hidden_channels": hidden_channels, "num_layers": num_layers}
        grid = {"resolution": resolution, "window": window, "interpolation": interpolation}
        recall = {"memory": memory, "memory_injection": memory_injection, "memory_encoder": memory_encoder}
        options = sizes | layer_options | grid | recall
        super().__init__(in_channels, out_channels, pos_dim, pos_center, pos_scale, **options)
        if min(sizes.values()) < 1:
            raise InputError(
                f"hidden_channels and num_layers must be 1 or more, not {hidden_channels} and {num_layers}."
            )
        self.rasterize = Rasterize(resolution, window, interpolation)
        self.activation = activation
        self.lift = Linear(in_channels + 2 + pos_dim, hidden_channels)
        self.layers = ModuleList(make_layer() for _ in range(num_layers))
        self.widen = Linear(hidden_channels, 2 * hidden_channels)
        self.head = Linear(2 * hidden_channels, out_channels)
        self.add_memory(hidden_channels, num_layers)

    def transforms(self) -> list[BaseTransform]:
        return [self.rasterize]

    def forward(self, data: Data) -> Tensor:
        outputs = []
        for grids in self.grids(data):
            z = deque(self.grid_features(grids), maxlen=1).pop()
            z = self.activation(self.widen(_at_points(z, grids)))
            with torch.autocast(z.device.type, enabled=False):
                outputs.append(self.head(z.to(self.head.weight.dtype)))
        return torch.cat(outputs)

    def layer_features(self, data: Data) -> list[Tensor]:
        groups = [[_at_points(z, grids) for z in self.grid_features(grids)] for grids in self.grids(data)]
        return [torch.cat(parts) for parts in zip(*groups, strict=True)]

    def grid_features(self, grids: Grids) -> Iterator[Tensor]:
        """Hidden features ``[B, *shape, C]`` after the lifting and after each layer."""
        if grids.x is None:
            raise InputError("This case was rasterized without its fields. Use the model's own transforms().")
        m = self.memory.encode_grid(grids.geometry)
        yield (z := self.lift(torch.cat([grids.x, grids.geometry], dim=-1)))
        for index, layer in enumerate(self.layers):
            yield (z := self.memory.inject(index, layer(z), m))


def _at_points(z: Tensor, grids: Grids) -> Tensor:
    return z.flatten(0, -2) if grids.native else sample_grid(z, grids.geometry[..., 2:], grids.pos, grids.batch)


def tuned_grid(problem: Problem, most_nodes: float) -> dict[str, Any]:
    """A window round the training meshes, and square cells: a few nodes per point, and at most ``most_nodes``."""
    if problem.grid_shape is not None:
        return {"resolution": list(problem.grid_shape)}
    lower, upper = window = window_around(*problem.bounds)
    lengths = [high - low for low, high in zip(lower, upper, strict=True)]
    nodes = min(max((3.5 if problem.work >= LONG_RUN else 2) * problem.points, 1024), most_nodes)
    density = (nodes / math.prod(lengths)) ** (1 / len(lengths))
    return {"resolution": [max(8, 4 * round(density * length / 4)) for length in lengths], "window": window}
