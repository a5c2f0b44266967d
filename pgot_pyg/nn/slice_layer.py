"""The core of all slice models: points, to sums, to tokens, and back to points."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from pgot_pyg.errors import InputError
from pgot_pyg.nn.frame import Frame
from pgot_pyg.nn.kernels import fast_products, with_assignment
from pgot_pyg.nn.pointwise import reset_children
from pgot_pyg.nn.tiles import Chunk, Tiles

KEPT_ASSIGNMENTS = 2**26  # without gradients, more values than this are computed twice rather than held
Folded = dict[str, Any]


def slice_sums(assignment: Tensor, values: Tensor, chunk: Chunk, centroids: bool = False) -> Tensor:
    """Each tile's weighted sums ``[B, H, K, M]`` of ``values``, then of the positions if asked, then of ones."""
    rows = [chunk.heads(values, assignment.size(1)) * chunk.weight.to(values.dtype)]
    extra = torch.cat([chunk.heads(chunk.pos, 1) * chunk.weight, chunk.weight], dim=2) if centroids else chunk.weight
    rows.append(extra.to(values.dtype).expand(-1, assignment.size(1), -1, -1))
    return with_assignment(torch.cat(rows, dim=2), assignment, transposed=True).to(chunk.pos.dtype)


def slice_means(totals: Tensor, floor: float = 1e-5) -> Tensor:
    """Divide a mesh's ``slice_sums`` by their last row."""
    sums, mass = totals.split([totals.size(2) - 1, 1], dim=2)
    return sums / (mass + floor)


class SliceLayer(torch.nn.Module):
    """A layer in which points meet only through sums over their mesh.

    A subclass states its mathematics on one chunk ``x`` of shape ``[C, P]``, in four steps: ``assign``, ``pool``,
    ``mix`` and ``spread``. This class runs them over meshes of any size and number.

    Args:
        channels: The width of the features.
        heads: Each has its own slices.
        num_slices: Tokens per head.
        frame: Brings positions to unit size.
    """

    def __init__(self, channels: int, heads: int, num_slices: int, frame: Frame) -> None:
        super().__init__()
        if min(channels, heads, num_slices) < 1 or channels % heads:
            raise InputError(
                f"channels ({channels}) must be a positive multiple of heads ({heads}), "
                f"and num_slices ({num_slices}) must be positive."
            )
        self.channels = channels
        self.heads = heads
        self.num_slices = num_slices
        self.frame = frame
        self.compiled = False

    def reset_parameters(self) -> None:
        reset_children(self)

    def fold(self) -> Folded:
        """Whatever follows from the weights alone, computed once for all chunks."""
        return {}

    def pool(self, folded: Folded, x: Tensor, chunk: Chunk) -> tuple[Tensor, Tensor, Tensor | None]:
        """The assignments ``[B, H, M, T]``, the ``slice_sums``, and the ``peak`` that ``Tiles.sum`` takes."""
        raise NotImplementedError

    def mix(self, totals: Tensor) -> Tensor:
        """Each mesh's sums to its tokens, ``[meshes, H, K, M]``."""
        raise NotImplementedError

    def spread(self, folded: Folded, x: Tensor, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> Tensor:
        """The layer's output ``[C, P]``."""
        raise NotImplementedError

    def maps(self, folded: Folded, chunk: Chunk, assignment: Tensor, tokens: Tensor) -> dict[str, Tensor]:
        """What is worth looking at, each ``[k, P]``."""
        return {"slices": chunk.rows(assignment)}

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compile the tile functions, once for all mesh sizes and all layers of this kind. Packing stays eager."""
        self.compiled = True

    def sweep(
        self, parts: list[Tensor], tiles: Tiles, recompute: bool = False, maps: dict[str, Tensor] | None = None
    ) -> None:
        """Replace each chunk's features in ``parts`` by the layer's output.

        Args:
            parts: From ``tiles.cut``.
            tiles: Where the points lie.
            recompute: Keep only the layer's input for the backward pass.
            maps: Receives the layer's ``maps`` as ``[N, ...]``.
        """
        run = partial(tile_call, self, compiled=self.compiled and not tiles.whole)
        if torch.is_grad_enabled():
            keep = not recompute
        else:
            keep = tiles.whole or tiles.num_points * self.heads * self.num_slices <= KEPT_ASSIGNMENTS
        keep = keep or maps is not None or (self.training and self.is_random)
        step = partial(checkpoint, use_reentrant=False) if recompute and torch.is_grad_enabled() else _call
        folded = run("fold")

        def first(x: Tensor, chunk: Chunk) -> tuple[Tensor | None, Tensor, Tensor | None]:
            assignment, sums, peak = run("pool", folded, x, chunk)
            return assignment if keep else None, sums, peak

        def second(x: Tensor, chunk: Chunk, assignment: Tensor | None, tokens: Tensor) -> Tensor:
            assignment = run("pool", folded, x, chunk)[0] if assignment is None else assignment
            return run("spread", folded, x, chunk, assignment, tokens)

        assignments, sums, peaks = zip(*map(partial(step, first), parts, tiles.chunks), strict=True)
        totals = tiles.sum(_joined(sums), None if peaks[0] is None else _joined(peaks))
        del sums
        tokens = tiles.share(self.mix(totals))
        if maps is not None:
            views = list(map(partial(self.maps, folded), tiles.chunks, assignments, tokens))
            maps.update({key: tiles.join([view[key] for view in views]) for key in views[0]})
            maps["slices"] = maps["slices"].unflatten(1, (self.heads, self.num_slices))
        for index, chunk in enumerate(tiles.chunks):
            output = step(second, parts[index], chunk, assignments[index], tokens[index])
            # On a huge mesh, new blocks for every layer's features would leave the heap full of holes.
            parts[index] = output if keep or torch.is_grad_enabled() else parts[index].copy_(output)

    is_random = False  # whether assignments are drawn at random in training, and so cannot be computed twice

    def forward(
        self, x: Tensor, pos: Tensor, batch: Tensor | None = None, return_slices: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Maps features ``[N, C]`` at positions ``[N, D]`` to ``[N, C]``.

        ``batch`` gives each point's mesh, in any order. ``return_slices`` adds the assignments ``[N, H, M]``.
        """
        if x.shape != (pos.size(0), self.channels):
            raise InputError(f"x has shape {list(x.shape)}, but this layer takes [{pos.size(0)}, {self.channels}].")
        dtype = next(self.parameters()).dtype
        tiles = Tiles(self.frame(pos, dtype), batch, self.channels)
        parts = tiles.cut(x.to(dtype))
        maps: dict[str, Tensor] = {}
        with fast_products(pos):
            self.sweep(parts, tiles, maps=maps if return_slices else None)
        return (tiles.join(parts), maps["slices"]) if return_slices else tiles.join(parts)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, heads={self.heads}, num_slices={self.num_slices})"


def tile_call(module: torch.nn.Module, method: str, *args: Any, compiled: bool) -> Any:
    """Call a method of ``module`` on one chunk, compiled if asked."""
    function = getattr(type(module), method)
    if not compiled:
        return function(module, *args)
    for value in args:
        for tensor in value if isinstance(value, Chunk) else [value]:
            if isinstance(tensor, Tensor):
                torch._dynamo.maybe_mark_dynamic(tensor, [1] if tensor.dim() == 2 else [0, 3])
    return _compiled(function)(module, *args)


@cache
def _compiled(function: Callable) -> Callable:
    return torch.compile(function)


def _call(function: Callable, *args: Any) -> Any:
    return function(*args)


def _joined(parts: tuple[Tensor, ...]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
