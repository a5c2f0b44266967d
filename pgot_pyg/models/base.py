"""What the trainer and the model file need to know of any network."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pgot_pyg.errors import InputError
from pgot_pyg.nn.frame import Frame
from pgot_pyg.spec import Problem


class MeshModel(torch.nn.Module):
    """Base of all networks.

    Args:
        in_channels: Columns of ``data.x``; 0 for geometry alone.
        out_channels: Columns of the output.
        pos_dim: Columns of ``data.pos``.
        pos_center: Subtracted from positions, in float64.
        pos_scale: Positions are then divided by it.
        options: The subclass's other constructor arguments, as plain values. They go into the model file.

    Attributes:
        subsets: Whether the model can train on some of a mesh's points and predict on all (``free``), must then
            predict on subsets too (``averaged``), or gains nothing from them (``never``).
        tuned_features: The transforms that the tuned recipe takes in place of its own, if any.
    """

    subsets: ClassVar[Literal["free", "averaged", "never"]] = "averaged"
    tuned_features: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        pos_dim: int,
        pos_center: Sequence[float] | Tensor | float | None = None,
        pos_scale: Tensor | float | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.pos_dim = pos_dim
        self.frame = Frame(pos_dim, pos_center, pos_scale)
        self.arguments = {"in_channels": in_channels, "out_channels": out_channels, "pos_dim": pos_dim, **options}

    @classmethod
    def tuned_options(cls, problem: Problem) -> dict[str, Any]:
        """The constructor arguments that the tuned recipe uses on this problem."""
        return {}

    @classmethod
    def memory_saving_options(cls, options: dict[str, Any], step_points: int) -> dict[str, Any]:
        """Further arguments, which change no result, that let a training step on so many points fit in memory."""
        return {}

    def adapt(self, cases: Iterable[Data]) -> None:
        """Take any statistics from the encoded training cases, before the first step."""

    def transforms(self) -> list[BaseTransform]:
        """What each case must pass through last, after normalisation and subsampling: graphs, grids."""
        return []

    def layer_features(self, data: Data) -> list[Tensor]:
        """Hidden features ``[N, C]`` after the lifting and after each layer, for probes."""
        raise InputError(f"{type(self).__name__} has no layers to probe. Use PGOT, Transolver, FLARE, FNO or LNO.")

    def unpack(self, data: Data) -> tuple[Tensor, Tensor, Tensor | None]:
        """Checked ``x``, centred ``pos`` and ``batch``, in the precision of the weights."""
        dtype = next(self.parameters()).dtype
        pos = self.frame(data.pos, dtype)
        x = pos.new_zeros(pos.size(0), 0) if data.x is None else data.x
        x = x[:, None] if x.dim() == 1 else x
        if x.shape != (pos.size(0), self.in_channels):
            raise InputError(
                f"data.x has shape {list(x.shape)}, but this model takes [{pos.size(0)}, {self.in_channels}]. "
                f"Build it with in_channels={x.size(-1)}."
            )
        return x.to(dtype), pos, data.batch
