"""What all slice models share: lifting, blocks and head, run chunk by chunk."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Linear, ModuleList
from torch.nn.functional import gelu
from torch.utils.checkpoint import checkpoint
from torch_geometric.data import Data

from pgot_pyg.errors import InputError
from pgot_pyg.models.memory import MemoryModel
from pgot_pyg.nn.encoding import ReferenceEncoding
from pgot_pyg.nn.kernels import fast_products, normalize
from pgot_pyg.nn.pointwise import PointMLP, affine, exact_affine, reset_children
from pgot_pyg.nn.slice_layer import SliceLayer, tile_call
from pgot_pyg.nn.tiles import Chunk, Tiles
from pgot_pyg.spec import Problem

# Channels, layers, heads and slices, each up to a budget in points.
TUNED_SIZES = (
    (3e7, (64, 3, 4, 16)),
    (2e8, (96, 4, 4, 16)),
    (2e9, (128, 6, 8, 16)),
    (math.inf, (192, 8, 8, 32)),
)
STORED_FEATURES = 8e7  # points times channels times layers; the backward pass keeps about 80 bytes for each


class SliceModel(MemoryModel):
    """Base of PGOT, Transolver, Transolver++ and FLARE.

    Without gradients, a mesh of any size is predicted exactly while holding little more than its ``[N, C]``
    features. All four take these options:

    Args:
        hidden_channels: The width of the features.
        num_layers: Blocks.
        reference: Add the distances to a grid of 64 reference points to the inputs.
        weighted: Weight slice sums by ``data.measure``, so that they depend less on how the mesh is graded.
        recompute: Keep only each layer's input for the backward pass, and compute the rest again.
        memory: The layers after which geometry memory is injected.
        memory_injection: ``film``, ``add`` or ``concat``.
        memory_encoder: ``unet`` or ``deeponet``.
        pos_center: Subtracted from positions, in float64.
        pos_scale: Positions are then divided by it.

    Attributes:
        process_group: Set it to split meshes over processes. Each passes its own share of the points of the same
            meshes, and gets their outputs.
    """

    process_group: dist.ProcessGroup | None = None
    subsets = "free"
    grading: Tensor

    def __init__(
        self,
        block: Callable[..., SliceLayer],
        block_options: dict[str, Any],
        /,
        in_channels: int,
        out_channels: int,
        pos_dim: int,
        hidden_channels: int,
        num_layers: int,
        *,
        reference: bool = False,
        weighted: bool = False,
        recompute: bool = False,
        memory: str = "none",
        memory_injection: str = "film",
        memory_encoder: str = "unet",
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            pos_dim,
            pos_center,
            pos_scale,
            hidden_channels=hidden_channels,
            num_layers=num_layers,
            reference=reference,
            weighted=weighted,
            recompute=recompute,
            memory=memory,
            memory_injection=memory_injection,
            memory_encoder=memory_encoder,
            **block_options,
        )
        if num_layers < 1:
            raise InputError(f"num_layers is {num_layers}. Give at least 1.")
        self.channels = hidden_channels
        self.weighted = weighted
        self.recompute = recompute
        self.compiled = False
        self.reference = ReferenceEncoding(pos_dim) if reference else None
        encoded = pos_dim + (self.reference.out_channels if self.reference else 0)
        self.layers = ModuleList(block(hidden_channels, pos_dim=pos_dim, **block_options) for _ in range(num_layers))
        self.lifting = PointMLP(in_channels + encoded, 2 * hidden_channels, hidden_channels)
        self.head = Linear(hidden_channels, out_channels)
        self.register_buffer("grading", torch.zeros(in_channels), persistent=weighted)
        self.add_memory(hidden_channels, num_layers)

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        """The largest size that the budget trains and the data constrains."""
        capacity = min(problem.work, 2_000 * problem.cases * problem.points**0.75)
        size = next(size for limit, size in TUNED_SIZES if capacity < limit)
        return dict(zip(("hidden_channels", "num_layers", "heads", "num_slices"), size, strict=True), weighted=True)

    @classmethod
    def memory_saving_options(cls, options: dict[str, Any], step_points: int) -> dict[str, Any]:
        features = step_points * options.get("hidden_channels", 128) * options.get("num_layers", 8)
        return {"recompute": True} if features > STORED_FEATURES else {}

    def adapt(self, cases: Iterable[Data]) -> None:
        """Learn how the training meshes are graded: a linear fit of each point's log measure to its inputs.

        Slice sums weight a point by its measure over that fit. On meshes like the training ones all points then count
        about equally, so refined regions keep their say, and a mesh graded otherwise is brought into line with them.
        """
        if not self.weighted or self.grading.any():
            return
        gram = torch.zeros(self.in_channels + 1, self.in_channels + 1, dtype=torch.float64)
        for case in cases:
            if "measure" in case and (real := case.measure > 0).any():
                rows = torch.cat([case.x[real], case.measure[real, None].log()], dim=1).double()
                rows = rows - rows.mean(0)
                gram += rows.T @ rows / len(rows)
        ridge = 1e-3 * gram.diagonal().mean() + 1e-12
        self.grading.copy_(torch.linalg.solve(gram[:-1, :-1] + ridge * torch.eye(self.in_channels), gram[:-1, -1]))

    @property
    def blocks(self) -> list[SliceLayer]:
        return list(self.layers)  # type: ignore[arg-type]

    def reset_parameters(self) -> None:
        reset_children(self)
        self.add_memory(self.channels, len(self.layers))
        self.memory.to(self.head.weight)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compile the tile functions, once for all mesh sizes. Needs a C++ compiler on a CPU."""
        self.compiled = True
        for block in self.blocks:
            block.compile()

    def forward(self, data: Data) -> Tensor:
        """``[N, out_channels]`` for a ``Data`` or ``Batch`` with ``pos`` and ``x``."""
        *_, (tiles, parts) = self._stages(data)
        return tiles.join([self._on_chunk("project", tiles, part) for part in parts])

    def layer_features(self, data: Data) -> list[Tensor]:
        return [tiles.join(parts) for tiles, parts in self._stages(data)]

    def slice_maps(self, data: Data) -> list[dict[str, Tensor]]:
        """For each layer, the ``slices`` ``[N, H, M]`` and, where there is one, the ``gate`` ``[N, C]``."""
        maps: list[dict[str, Tensor]] = [{} for _ in self.layers]
        list(self._stages(data, maps))
        return maps

    def lift(self, x: Tensor, chunk: Chunk) -> Tensor:
        inputs = [x, chunk.pos] if self.reference is None else [x, chunk.pos, self.reference(chunk.pos)]
        return affine(self.lifting.second, gelu(exact_affine(self.lifting.first, torch.cat(inputs)))).to(x.dtype)

    def project(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return affine(self.head, normalize(x))

    def _on_chunk(self, method: str, tiles: Tiles, *args: Any) -> Tensor:
        compiled = self.compiled and not tiles.whole
        if self.recompute and torch.is_grad_enabled():
            return checkpoint(tile_call, self, method, *args, compiled=compiled, use_reentrant=False)
        return tile_call(self, method, *args, compiled=compiled)

    def _stages(self, data: Data, maps: list[dict[str, Tensor]] | None = None) -> Iterator[tuple[Tiles, list[Tensor]]]:
        """The chunks' features after the lifting and after each layer: one list, which is overwritten."""
        x, pos, batch = self.unpack(data)
        measure = getattr(data, "measure", None) if self.weighted else None
        if measure is not None:
            with torch.autocast(x.device.type, enabled=False):
                measure = measure * (x @ -self.grading).clamp(-30, 30).exp()
        tiles = Tiles(pos, batch, self.channels, measure, self.process_group)
        if self.memory.layers and self.process_group is not None:
            raise InputError("Geometry memory needs the whole mesh in one process. Use memory='none' to split it.")
        memory = tiles.cut(self.recall(data)) if self.memory.layers else []
        parts = tiles.cut(x)
        with fast_products(pos):
            for index, chunk in enumerate(tiles.chunks):
                parts[index] = self._on_chunk("lift", tiles, parts[index], chunk)
        yield tiles, parts
        for layer, block in enumerate(self.blocks):
            with fast_products(pos):
                block.sweep(parts, tiles, self.recompute, None if maps is None else maps[layer])
            if layer in self.memory.layers:
                for index, recalled in enumerate(memory):
                    parts[index] = self.memory.inject(layer, parts[index].t(), recalled.t()).t().contiguous()
            yield tiles, parts
