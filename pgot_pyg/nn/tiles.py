"""Packed meshes cut into tiles of equal length, and the sums over each mesh's tiles."""

from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor
from torch_geometric.typing import WITH_TORCH_SCATTER
from torch_geometric.utils import scatter

from pgot_pyg.errors import InputError
from pgot_pyg.nn.kernels import keep_freed_memory

TILE_LENGTHS = (16, 48, 80, 112, 144, 176, 240, 336, 496, 720, 1008)  # odd multiples of 16 do not alias in the cache
TILE_COST = 24  # what a tile costs besides its points, in points
MOST_WEIGHT = 4.0  # times its mesh's mean, so that no one coarse cell decides a sum
CHUNK_VALUES = {"cpu": 2**19}  # features per chunk: within the cache on a CPU
DEVICE_CHUNK_VALUES = 2**25


class Chunk(NamedTuple):
    """B tiles of T points that pass through a layer together; P = B T.

    Args:
        pos: ``[D, P]`` positions.
        weight: ``[B, 1, 1, T]`` each point's weight in its mesh's sums; zero on padding.
    """

    pos: Tensor
    weight: Tensor

    def heads(self, x: Tensor, heads: int) -> Tensor:
        """``[H d, P]`` seen as ``[B, H, d, T]``."""
        return x.view(heads, -1, self.weight.size(0), self.weight.size(3)).permute(2, 0, 1, 3)

    def rows(self, x: Tensor) -> Tensor:
        """``[B, H, d, T]`` back to ``[H d, P]``."""
        return x.permute(1, 2, 0, 3).reshape(x.size(1) * x.size(2), -1)


class Tiles:
    """Cuts packed points into chunks of tiles. No tile spans two meshes; a mesh's last tile is padded.

    Args:
        pos: ``[N, D]`` positions.
        batch: ``[N]`` each point's mesh, in any order. One mesh by default.
        channels: The width of the features, which sets how many tiles make a chunk.
        measure: ``[N]`` weights for the sums. Only their ratios within a mesh matter, up to ``MOST_WEIGHT``.
        group: Processes that each hold some of the points of the same meshes.
    """

    def __init__(
        self,
        pos: Tensor,
        batch: Tensor | None,
        channels: int,
        measure: Tensor | None = None,
        group: dist.ProcessGroup | None = None,
    ) -> None:
        self.group = group
        self.num_points = pos.size(0)
        self.whole = torch.compiler.is_exporting()
        if self.whole:
            self._one_tile(pos, measure)
            return
        if self.num_points == 0:
            raise InputError("There are no points. A mesh needs at least one.")
        if pos.is_cpu:
            keep_freed_memory()
        if batch is None:
            batch = pos.new_zeros(self.num_points, dtype=torch.long)
        elif batch.shape != (self.num_points,):
            raise InputError(f"batch has shape {list(batch.shape)}, but there are {self.num_points} points.")
        counts = torch.bincount(batch)
        self.num_meshes = int(self._across(counts.new_tensor(len(counts)), dist.ReduceOp.MAX))
        weight = pos.new_ones(self.num_points) if measure is None else self._relative(measure, batch).to(pos.dtype)

        lengths = counts.new_tensor(TILE_LENGTHS)[:, None]
        needed = (-(-counts // lengths)).sum(1, keepdim=True).clamp_min(2)
        length = TILE_LENGTHS[int((needed * (lengths + TILE_COST)).argmin())]
        tiles = -(-counts // length)
        if int(tiles.sum()) == 1:
            tiles[-1] += 1  # a compiled function would need a version of its own for a single tile
        self.mesh = torch.repeat_interleave(tiles)
        self._place(batch, counts, tiles * length)

        most = max(CHUNK_VALUES.get(pos.device.type, DEVICE_CHUNK_VALUES) // (channels * length), 3)
        count = -(-len(self.mesh) // most)
        self.tile_counts = [(len(self.mesh) + index) // count for index in range(count)]
        self.sources = self.source.split([tiles * length for tiles in self.tile_counts])
        weights = weight.new_zeros(len(self.source)).index_copy(0, self.slot, weight).view(-1, 1, 1, length)
        self.chunks = [
            Chunk(part, weight.clone())
            for part, weight in zip(self.cut(pos), weights.split(self.tile_counts), strict=True)
        ]

    def _one_tile(self, pos: Tensor, measure: Tensor | None) -> None:
        """One mesh as one unpadded tile, whose length an exported graph can leave open."""
        weight = (
            torch.ones_like(pos[:, 0])
            if measure is None
            else (measure / measure.mean()).clamp_max(MOST_WEIGHT).to(pos.dtype)
        )
        self.chunks = [Chunk(pos.t(), weight.view(1, 1, 1, -1))]

    def _place(self, batch: Tensor, counts: Tensor, padded: Tensor) -> None:
        """Find each point's slot, and each slot's point. Padding repeats its mesh's last point."""
        order = batch.argsort(stable=True)
        ends = counts.cumsum(0)
        shift = padded.cumsum(0) - padded - (ends - counts)
        owner = torch.repeat_interleave(padded)
        steps = torch.arange(len(owner), device=batch.device)
        self.source = order[torch.minimum(steps - shift[owner], ends[owner] - 1)]
        self.slot = shift[batch].index_add_(0, order, steps[: self.num_points])

    def _relative(self, measure: Tensor, batch: Tensor) -> Tensor:
        """Measures with a mean of one in each mesh; all ones where a mesh has no extent."""
        pairs = torch.stack([measure, torch.ones_like(measure)], dim=1)
        total, count = self._summed_across(scatter(pairs, batch, dim_size=self.num_meshes))[batch].unbind(1)
        return torch.where(total > 0, measure * count / total.clamp_min(torch.finfo(total.dtype).tiny), 1.0).clamp_max(
            MOST_WEIGHT
        )

    def cut(self, x: Tensor) -> list[Tensor]:
        """``[N, C]`` to one ``[C, P]`` per chunk."""
        if self.whole:
            return [x.t()]
        if x.requires_grad:  # one gather, so that the backward pass builds one [N, C] gradient
            return [part.t().contiguous() for part in x[self.source].split([len(rows) for rows in self.sources])]
        return [x.index_select(0, rows).t().contiguous() for rows in self.sources]

    def join(self, parts: list[Tensor]) -> Tensor:
        """One ``[C, P]`` per chunk back to ``[N, C]``."""
        if self.whole:
            return parts[0].t()
        return torch.cat([part.t() for part in parts]).index_select(0, self.slot)

    def sum(self, sums: Tensor, peak: Tensor | None = None) -> Tensor:
        """Add up each mesh's tiles: ``[tiles, ...]`` to ``[meshes, ...]``.

        Sums of exponentials come divided by ``exp(peak)``, and are first brought to their mesh's highest peak.
        """
        if self.whole:
            return sums
        if peak is not None:
            highest = peak.new_full((self.num_meshes, *peak.shape[1:]), -torch.inf)
            highest.scatter_reduce_(0, self.mesh.view(-1, 1, 1, 1).expand_as(peak), peak, "amax")
            sums = sums * (peak - self._across(highest, dist.ReduceOp.MAX)[self.mesh]).exp()
        if WITH_TORCH_SCATTER:
            from torch_scatter import scatter_sum

            return self._summed_across(scatter_sum(sums, self.mesh, dim=0, dim_size=self.num_meshes))
        return self._summed_across(scatter(sums, self.mesh, dim=0, dim_size=self.num_meshes))

    def share(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """Hand each tile its mesh's values: ``[meshes, ...]`` to one ``[B, ...]`` per chunk."""
        return (tokens,) if self.whole else tokens.index_select(0, self.mesh).split(self.tile_counts)

    def _across(self, values: Tensor, operation: dist.ReduceOp.RedOpType) -> Tensor:
        if self.group is not None:
            dist.all_reduce(values, operation, self.group)
        return values

    def _summed_across(self, values: Tensor) -> Tensor:
        return values if self.group is None else _SumAcross.apply(values, self.group)


class _SumAcross(torch.autograd.Function):
    """A sum over processes. Every process uses the total, so its gradient is summed as well."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, group: dist.ProcessGroup) -> Tensor:
        ctx.group = group
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SumAcross.apply(gradient, ctx.group), None
