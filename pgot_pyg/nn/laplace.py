"""The pole-residue layer of the Laplace neural operator (Cao et al. 2024, arXiv:2303.10528), in 2D."""

import math

import torch
from torch import Tensor, einsum
from torch.nn import Module, Parameter
from torch.nn.functional import softplus

from pgot_pyg.nn.spectral import mix_modes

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
        torch.nn.init.normal_(self.decay, mean=1.5, std=1.0)
        torch.nn.init.normal_(self.frequency, std=2.0)
        torch.nn.init.normal_(self.residue, std=1 / self.residue.size(0))

    def poles(self) -> Tensor:
        """mu and nu, complex ``[2, channels, channels, num_poles]``. The parameters count in cycles per unit length."""
        return 2 * math.pi * torch.complex(-_LEAST_DECAY - softplus(self.decay), self.frequency)

    def residues(self) -> Tensor:
        """beta, complex ``[channels, channels, num_poles, num_poles]``. The parameters share the poles' unit."""
        return (2 * math.pi) ** 2 * torch.view_as_complex(self.residue)

    def forward(self, z: Tensor) -> Tensor:
        with torch.autocast(z.device.type, enabled=False):
            (mu, nu), beta = self.poles(), self.residues()
            (gain_x, wave_x), (gain_y, wave_y) = _responses(mu, z.size(1)), _responses(nu, z.size(2))
            z = z.to(self.residue.dtype)
            return _steady(z, beta, gain_x, gain_y) + _transient(_gamma(z, beta, gain_x, gain_y), wave_x, wave_y)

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


# The large products below are real; the index c runs over the real and the imaginary part.


def _steady(z: Tensor, beta: Tensor, gain_x: Tensor, gain_y: Tensor) -> Tensor:
    """A real part needs only half the spectrum, once the transfer function is averaged with its mirror image."""
    spectrum = torch.fft.rfft2(z, dim=(1, 2))
    along_x, along_y = (
        torch.cat([gain, gain.flip(-1).roll(1, -1).conj()], dim=2)
        for gain in (einsum("iopq,iopk->ioqk", beta / 2, gain_x), gain_y)
    )
    along_y = along_y[..., : spectrum.size(2)]
    left, right = torch.cat([along_x.real, along_x.imag], dim=2), torch.cat([along_y, 1j * along_y], dim=2)
    transfer = einsum("ioqk,ioqlc->klico", left, torch.view_as_real(right))
    mixed = mix_modes(torch.view_as_real(spectrum).flatten(1, 2).mT, transfer.flatten(0, 1))
    return torch.fft.irfft2(torch.complex(*mixed.unbind(2)).view_as(spectrum), z.shape[1:3], dim=(1, 2))


def _gamma(z: Tensor, beta: Tensor, gain_x: Tensor, gain_y: Tensor) -> Tensor:
    """``gamma / (X Y)``. The DFT is applied to the gains, so that ``z`` stays real."""
    over_x, over_y = (torch.fft.fft(gain, norm="forward") for gain in (gain_x, gain_y))
    partial = einsum("bxyi,ioqyc->iobqxc", z, torch.view_as_real(over_y)).contiguous()
    return (beta[:, :, None] * einsum("iobqx,iopx->iobpq", torch.view_as_complex(partial), over_x)).sum(0)


def _transient(gamma: Tensor, wave_x: Tensor, wave_y: Tensor) -> Tensor:
    along_x = torch.view_as_real(einsum("jbpq,jopx->jobqx", gamma, wave_x))
    return einsum("jobqxc,joqyc->bxyo", along_x, torch.view_as_real(wave_y.conj().resolve_conj()))
