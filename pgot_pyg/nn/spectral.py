"""The Fourier layer (Li et al. 2020, arXiv:2010.08895), as a truncated DFT by real matrix products."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import Module, Parameter


class SpectralConv(Module):
    """Mixes the channels of each low Fourier mode: ``[B, *shape, in_channels]`` to ``[B, *shape, out_channels]``.

    Only the kept modes are ever computed, by one small matrix per axis. That needs no complex type and no FFT-friendly
    size, so the layer runs under autocast on any grid. Modes at or above a grid's Nyquist frequency are left out.

    Args:
        in_channels: Channels of the input.
        out_channels: Channels of the output.
        modes: For each axis, frequencies below this are kept, of either sign. The weight holds only the non-negative
            ones of the first axis, since the field is real: ``[m0, 2 m1 - 1, ..., in_channels, 2, out_channels]``, with
            frequencies ascending, and real and imaginary parts along the axis of length 2.
        padding: Zeros appended along each axis, as a share of its length, for fields that are not periodic. It is free.
    """

    def __init__(self, in_channels: int, out_channels: int, modes: Sequence[int], padding: float = 0.0) -> None:
        super().__init__()
        self.modes = tuple(modes)
        self.padding = padding
        counts = (modes[0], *(2 * count - 1 for count in modes[1:]))
        self.weight = Parameter(torch.empty(*counts, in_channels, 2, out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.weight, std=0.25 / math.sqrt(self.weight.size(-3)))

    def forward(self, z: Tensor) -> Tensor:
        cases, *shape, channels = z.shape
        analysis, synthesis = zip(*(self._matrices(axis, size) for axis, size in enumerate(shape)), strict=True)

        # Each product replaces (part, node) of one axis by (frequency, part); the axes still to do ride along.
        done = cases
        for axis, matrix in enumerate(analysis):
            z = _apply(matrix, z.reshape(done, matrix.size(1), -1))
            done *= self.weight.size(axis)
        z = mix_modes(z.reshape(cases, -1, 2, channels), self.weight.flatten(0, -4))
        for axis, matrix in reversed(list(enumerate(synthesis))):
            done //= self.weight.size(axis)
            z = _apply(matrix, z.reshape(done, matrix.size(1), -1))
        return z.reshape(cases, *shape, -1)

    def _matrices(self, axis: int, size: int) -> tuple[Tensor, Tensor]:
        """The DFT along one axis and its inverse, each complex entry written as a 2 x 2 block."""
        period = size * (1 + self.padding)
        frequency = torch.arange(1 - self.modes[axis] if axis else 0, self.modes[axis], dtype=torch.float64)[:, None]
        angle = frequency * torch.arange(size) * (2 * math.pi / period)
        kept = frequency.abs() < size / 2
        cos, sin = angle.cos() * kept, angle.sin() * kept
        if axis:
            blocks = torch.stack([torch.cat([cos, sin], dim=1), torch.cat([-sin, cos], dim=1)], dim=1)
            inverse = blocks
        else:
            blocks = torch.stack([cos, -sin], dim=1)
            inverse = blocks * (1 + (frequency > 0))[..., None]  # each positive frequency stands for its mirror too
        return (blocks.flatten(0, 1) / period).to(self.weight), inverse.flatten(0, 1).T.to(self.weight)

    def extra_repr(self) -> str:
        return f"{self.weight.size(-3)}, {self.weight.size(-1)}, modes={self.modes}, padding={self.padding}"


def mix_modes(spectrum: Tensor, matrices: Tensor) -> Tensor:
    """One complex matrix per mode, in real numbers: ``[B, K, 2, I]`` and ``[K, I, 2, O]`` give ``[B, K, 2, O]``."""
    products = spectrum.transpose(0, 1).flatten(1, 2).contiguous() @ matrices.flatten(2).contiguous()
    products = products.unflatten(1, (-1, 2)).unflatten(3, (2, -1)).transpose(0, 1)
    (rr, ri), (ir, ii) = (part.unbind(2) for part in products.unbind(2))
    return torch.stack([rr - ii, ri + ir], dim=2)


def _apply(matrix: Tensor, z: Tensor) -> Tensor:
    """``matrix @ z`` for each ``z[i]``. Unlike ``matmul``, this never makes a transposed copy of ``z``."""
    return torch.bmm(matrix.expand(len(z), -1, -1), z)
