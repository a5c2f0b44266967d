"""Geometry memory: the shape is encoded once and handed back to the features after chosen layers."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import Linear, Module, ModuleDict
from torch_geometric.nn.inits import reset

from pgot_pyg.errors import InputError
from pgot_pyg.nn.grid import sample_grid
from pgot_pyg.nn.memory_encoders import MEMORY_CHANNELS, DeepONetEncoder, UNetEncoder

Placement = str | int | Sequence[int]


def chosen_layers(placement: Placement, num_layers: int) -> tuple[int, ...]:
    """The layers that ``none``, ``early``, ``late``, ``all`` or a list such as ``0,2`` stands for."""
    half = (num_layers + 1) // 2
    named = {
        "none": range(0),
        "early": range(half),
        "late": range(min(half, num_layers - 1), num_layers),
        "all": range(num_layers),
    }
    text = str(placement).casefold() if isinstance(placement, str | int) else ",".join(map(str, placement))
    if text in named:
        return tuple(named[text])
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) < num_layers for part in parts):
        raise InputError(
            f"memory={placement!r} names no layers of this model. "
            f"Give none, early, late, all, or numbers from 0 to {num_layers - 1} with commas between them."
        )
    return tuple(sorted(set(map(int, parts))))


class _FiLM(Module):
    """``gamma(m) z + beta(m)``, with gamma stored as its difference from one."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gamma = Linear(MEMORY_CHANNELS, channels)
        self.beta = Linear(MEMORY_CHANNELS, channels)

    def forward(self, z: Tensor, m: Tensor) -> Tensor:
        return z + z * self.gamma(m) + self.beta(m)


class _Add(Module):
    """``z + W m``."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = Linear(MEMORY_CHANNELS, channels)

    def forward(self, z: Tensor, m: Tensor) -> Tensor:
        return z + self.project(m)


class _Concat(Module):
    """``P [z; m]``, with P stored as its difference from ``[I 0]``."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = Linear(channels + MEMORY_CHANNELS, channels)

    def forward(self, z: Tensor, m: Tensor) -> Tensor:
        return z + self.project(torch.cat([z, m], dim=-1))


_INJECTIONS = {"film": _FiLM, "add": _Add, "concat": _Concat}
_ENCODERS = {"unet": UNetEncoder, "deeponet": DeepONetEncoder}


class GeometryMemory(Module):
    """Geometry memory injection for any stack of layers, from "Do Neural Operators Forget Geometry?".

    Encode once with :meth:`encode_points` or :meth:`encode_grid`, and call :meth:`inject` after every layer.
    Injection starts as the identity. With no layer chosen there are no parameters, and the memory has no columns.

    Args:
        channels: Width of the features.
        num_layers: Depth of the stack.
        pos_dim: Dimensions of space.
        placement: ``none``, ``early`` (the first half), ``late`` (the rest), ``all``, or layers counted from 0.
        injection: ``film``, ``add`` or ``concat``.
        encoder: ``unet``, which needs a grid, or ``deeponet``, which does not.
    """

    def __init__(
        self,
        channels: int,
        num_layers: int,
        pos_dim: int = 3,
        placement: Placement = "all",
        injection: str = "film",
        encoder: str = "unet",
    ) -> None:
        super().__init__()
        for kind, name, table in (("injection", injection, _INJECTIONS), ("encoder", encoder, _ENCODERS)):
            if name not in table:
                raise InputError(f"Unknown memory {kind} {name!r}. Choose one of: {', '.join(table)}.")
        self.layers = chosen_layers(placement, num_layers)
        self.encoder = _ENCODERS[encoder](pos_dim) if self.layers else None
        self.injections = ModuleDict({str(layer): _INJECTIONS[injection](channels) for layer in self.layers})
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset(self.encoder)
        for parameter in self.injections.parameters():
            torch.nn.init.zeros_(parameter)

    @property
    def needs_grid(self) -> bool:
        return isinstance(self.encoder, UNetEncoder)

    def encode_grid(self, grid_geometry: Tensor) -> Tensor:
        """The memory ``[B, *shape, Cm]`` of mask, signed distance and coordinates, ``[B, *shape, 2 + D]``."""
        if self.encoder is None:
            return grid_geometry[..., :0]
        if self.needs_grid:
            return self.encoder(grid_geometry)
        return torch.stack([self.encoder(grid.flatten(0, -2)) for grid in grid_geometry]).unflatten(
            1, grid_geometry.shape[1:-1]
        )

    def encode_points(
        self,
        pos: Tensor,
        batch: Tensor | None = None,
        grid_geometry: Tensor | None = None,
        point_geometry: Tensor | None = None,
    ) -> Tensor:
        """The memory ``[N, Cm]`` at points.

        Args:
            pos: ``[N, D]``, of about unit size.
            batch: ``[N]`` the case of each point.
            grid_geometry: For the U-Net, as for :meth:`encode_grid`.
            point_geometry: For the DeepONet, ``[N, 2]`` mask and signed distance. Without it, positions alone are used.
        """
        if self.encoder is None:
            return pos[:, :0]
        if not self.needs_grid:
            if point_geometry is None:
                point_geometry = pos.new_tensor([1.0, 0.0]).expand(pos.size(0), 2)
            return self.encoder(torch.cat([point_geometry, pos], dim=1), batch)
        if grid_geometry is None:
            raise InputError("The U-Net encoder needs grid_geometry. Apply Rasterize, or use the deeponet encoder.")
        return sample_grid(self.encoder(grid_geometry), grid_geometry[..., 2:], pos, batch)

    def inject(self, layer: int, z: Tensor, m: Tensor) -> Tensor:
        """The features ``z`` ``[..., C]`` after ``layer``, with the memory ``m`` ``[..., Cm]`` if it was chosen."""
        return self.injections[str(layer)](z, m) if layer in self.layers else z

    def extra_repr(self) -> str:
        return f"layers={self.layers}"
