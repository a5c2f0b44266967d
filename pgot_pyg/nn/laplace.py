"""The pole-residue layer of the Laplace neural operator (Cao et al. 2024, arXiv:2303.10528), in 2D."""

import math

import torch
from torch import Tensor, einsum
from torch.nn import Module, Parameter
from torch.nn.functional import softplus

_LEAST_DECAY = 1e-2


class LaplaceConv(Module):
    """A steady and a transient response: ``[B, X, Y, channels]`` in and out, on the unit square at any resolution.

    With V the DFT of the input, s and t its imaginary angular frequencies, and poles mu and nu::

        R[i,o,p,q,k,l] = beta[i,o,p,q] / ((s[k] - mu[i,o,p]) (t[l] - nu[i,o,q]))
        steady[o]      = Re inverse DFT of  sum over i,p,q of R V[i,k,l]
        gamma[o,p,q]   = sum over i,k,l of R V[i,k,l]
        transient[o]   = Re sum over j,p,q of gamma[j,p,q] exp(mu[j,o,p] x + nu[j,o,q] y) / (X Y)

    R is never built: the sums go axis by axis. Every pole has a negative real part, so none meets a frequency and no
    transient grows. Under autocast the layer stays in the precision of its weights.

    Args:
        channels: Channels of the input and of the output.
        num_poles: Poles along each axis, for each pair of channels.
    """

    def __init__(self, channels: int, num_poles: int = 4) -> None:
        super().__init__()
        self.decay = Parameter(torch.empty(2, channels, channels, num_poles))
        self.frequency = Parameter(torch.empty(2, channels, channels, num_poles))
        self.residue = Parameter(torch.empty(channels, channels, num_poles, num_poles, 2))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.normal_(self.decay, mean=0.0, std=1.0)
        torch.nn.init.normal_(self.frequency, std=1.0)
        torch.nn.init.normal_(self.residue, std=1 / self.residue.size(0))

    def poles(self) -> Tensor:
        """mu and nu, complex ``[2, channels, channels, num_poles]``. The parameters count in cycles per unit length."""
        return 2 * math.pi * torch.complex(-_LEAST_DECAY - softplus(self.decay), self.frequency)

    def forward(self, z: Tensor) -> Tensor:
        with torch.autocast(z.device.type, enabled=False):
            (mu, nu), beta = self.poles(), torch.view_as_complex(self.residue)
            (gain_x, wave_x), (gain_y, wave_y) = _responses(mu, z.size(1)), _responses(nu, z.size(2))
            spectrum = torch.fft.fft2(z.to(self.residue.dtype).movedim(-1, 0), norm="forward")

            transfer = einsum("ioqk,ioql->iokl", einsum("iopq,iopk->ioqk", beta, gain_x), gain_y)
            steady = torch.fft.ifft2(einsum("ibkl,iokl->bokl", spectrum, transfer), norm="forward")

            along_y = einsum("ibkl,ioql->iobqk", spectrum, gain_y)
            gamma = einsum("iopq,iobqp->bopq", beta, einsum("iobqk,iopk->iobqp", along_y, gain_x))
            transient = einsum("bjqox,joqy->boxy", einsum("bjpq,jopx->bjqox", gamma, wave_x), wave_y)
            return (steady.real + transient.real).movedim(1, -1)

    def extra_repr(self) -> str:
        return f"{self.decay.size(1)}, num_poles={self.decay.size(3)}"


def _responses(poles: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """``1 / (s - pole)`` at the frequencies of an axis of ``size`` nodes, and ``exp(pole x)`` at its nodes."""
    real, imag = poles.real[..., None], poles.imag[..., None]
    x = torch.arange(size).to(real) / size
    detuning = 2 * math.pi * torch.fft.fftfreq(size, 1 / size, dtype=real.dtype, device=real.device) - imag
    squared, envelope, phase = real.square() + detuning.square(), (real * x).exp(), imag * x
    gain = torch.complex(-real / squared, -detuning / squared)
    return gain, torch.complex(envelope * phase.cos(), envelope * phase.sin())
