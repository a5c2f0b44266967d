import numpy as np
import pytest
import torch

from pgot_pyg.nn.laplace import LaplaceConv


def by_formula(layer, z):
    n1, n2 = z.shape[1:3]
    mu, nu = layer.poles().detach().numpy()
    beta = layer.residues().detach().numpy()
    s, t = (2j * np.pi * np.fft.fftfreq(n, 1 / n) for n in (n1, n2))
    spectrum = np.fft.fft2(z.transpose(0, 3, 1, 2))
    r = np.einsum("iopq,iopk,ioql->iopqkl", beta, 1 / (s - mu[..., None]), 1 / (t - nu[..., None]))
    steady = np.fft.ifft2(np.einsum("iopqkl,bikl->bokl", r, spectrum))
    gamma = np.einsum("iopqkl,bikl->bopq", r, spectrum)
    along_x, along_y = np.exp(mu[..., None] * np.arange(n1) / n1), np.exp(nu[..., None] * np.arange(n2) / n2)
    transient = np.einsum("bjpq,jopx,joqy->boxy", gamma, along_x, along_y) / (n1 * n2)
    return (steady + transient).real.transpose(0, 2, 3, 1)


@pytest.mark.parametrize("shape", [(8, 8), (7, 10), (2, 3)])
def test_agrees_with_the_pole_residue_formula(shape):
    layer = LaplaceConv(3, num_poles=2).double()
    z = torch.randn(2, *shape, 3, dtype=torch.float64)
    np.testing.assert_allclose(layer(z).detach(), by_formula(layer, z.numpy()), atol=1e-12)


@pytest.mark.parametrize("value", [-1e3, 0.0, 1e3])
def test_poles_stay_stable_whatever_the_parameters(value):
    layer = LaplaceConv(2)
    torch.nn.init.constant_(layer.decay, value)
    torch.nn.init.zeros_(layer.frequency)
    assert (layer.poles().real < 0).all()
    assert layer(torch.randn(1, 6, 6, 2)).isfinite().all()
