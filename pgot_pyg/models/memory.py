"""Geometry memory for whole models."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import unbatch

from pgot_pyg.geometry.neighbors import mesh_rows
from pgot_pyg.models.base import MeshModel
from pgot_pyg.nn.memory import GeometryMemory
from pgot_pyg.transforms.rasterize import PointGeometry, Rasterize


class Grids(NamedTuple):
    """Cases whose grids have one shape, in the model's frame and precision.

    Args:
        geometry: ``[B, *shape, 2 + D]`` mask, signed distance and coordinates.
        x: ``[B, *shape, F]`` inputs, where they were rasterized.
        pos: ``[N, D]`` the cases' own points.
        batch: ``[N]`` the grid that each of them lies in.
        native: Whether those points are the grids' nodes.
    """

    geometry: Tensor
    x: Tensor | None
    pos: Tensor
    batch: Tensor | None
    native: bool


class MemoryModel(MeshModel):
    """A model with the options ``memory``, ``memory_injection`` and ``memory_encoder`` of :class:`GeometryMemory`.

    A subclass hands them to this constructor, calls :meth:`add_memory` last, so that a seed gives the same backbone
    with and without memory, and passes each layer's output through ``self.memory.inject``.
    """

    memory: GeometryMemory

    def add_memory(self, channels: int, num_layers: int) -> None:
        options = [self.arguments[name] for name in ("memory", "memory_injection", "memory_encoder")]
        self.memory = GeometryMemory(channels, num_layers, self.pos_dim, *options)

    def transforms(self) -> list[BaseTransform]:
        if not self.memory.layers:
            return []
        return [Rasterize(fields=False) if self.memory.needs_grid else PointGeometry()]

    def recall(self, data: Data) -> Tensor:
        """The memory ``[N, Cm]`` at the points of ``data``. Cm is 0 for a model without memory."""
        if self.memory.needs_grid:
            return torch.cat([self.memory.encode_points(g.pos, g.batch, g.geometry) for g in self.grids(data)])
        _, pos, batch = self.unpack(data)
        if not self.memory.layers:
            return self.memory.encode_points(pos)
        geometry = self._scaled(self._transformed(data, "point_geometry").point_geometry).to(pos.dtype)
        return self.memory.encode_points(pos, batch, point_geometry=geometry)

    def grids(self, data: Data) -> Iterator[Grids]:
        """The rasterized cases: all at once if their grids have one shape, and otherwise one by one."""
        _, pos, batch = self.unpack(data)
        data = self._transformed(data, "raster_geometry")
        raw, x, shapes = data.raster_geometry, data.get("raster_x"), data.raster_shape.tolist()
        geometry = torch.cat([self._scaled(raw).to(pos.dtype), self.frame(raw[:, 2:], pos.dtype)], dim=1)
        if all(shape == shapes[0] for shape in shapes):
            groups = [((len(shapes), *shapes[0]), pos, batch)]
        else:
            groups = [((1, *shape), part, None) for shape, part in zip(shapes, unbatch(pos, batch), strict=True)]
        start = 0
        for size, points, owner in groups:
            rows = slice(start, start := start + torch.Size(size).numel())
            inputs = None if x is None else x[rows].to(pos.dtype).unflatten(0, size)
            yield Grids(geometry[rows].unflatten(0, size), inputs, points, owner, "grid_shape" in data)

    def _scaled(self, geometry: Tensor) -> Tensor:
        """The mask, and the signed distance in the model's unit of length."""
        return torch.stack([geometry[:, 0], geometry[:, 1] / self.frame.scale.mean()], dim=1)

    def _transformed(self, data: Data, key: str) -> Data:
        """``data`` after the model's transform, which adds ``key``; unchanged if it has been through it already."""
        if key in data:
            return data
        (transform,) = self.transforms()
        if data.batch is None:
            return transform(data)
        if isinstance(data, Batch):
            cases = data.to_data_list()
        else:
            x, _, batch = self.unpack(data)
            cases = [Data(x=x[rows], pos=data.pos[rows]) for rows in mesh_rows(x, batch)]
        return Batch.from_data_list([transform(case) for case in cases])
