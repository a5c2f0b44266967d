import numpy as np
import pytest
import torch

from pgot_pyg.nn.spectral import SpectralConv


def by_fft(layer, z):
    """Zero padding, an FFT, one complex matrix per kept mode, and the inverse FFT."""
    shape = z.shape[1:-1]
    padded = [round(size * (1 + layer.padding)) for size in shape]
    axes = list(range(len(shape), 0, -1))  # numpy halves the last of these
    spectrum = np.fft.rfftn(z, padded[::-1], axes)
    weight = layer.weight.detach().numpy()
    result = np.zeros((*spectrum.shape[:-1], weight.shape[-1]), complex)
    for index in np.ndindex(weight.shape[:-3]):
        mode = (index[0], *(i + 1 - count for i, count in zip(index[1:], layer.modes[1:], strict=True)))
        if all(abs(k) < size / 2 for k, size in zip(mode, shape, strict=True)):
            result[:, *mode] = spectrum[:, *mode] @ (weight[index][:, 0] + 1j * weight[index][:, 1])
    return np.fft.irfftn(result, padded[::-1], axes)[:, *(slice(size) for size in shape)]


@pytest.mark.parametrize(
    ("shape", "modes", "padding"),
    [
        ((16, 16), (4, 4), 0),
        ((13, 9), (3, 4), 0),
        ((4, 5), (6, 6), 0),
        ((8, 12), (3, 5), 0.25),
        ((6, 7, 8), (2, 3, 4), 0),
    ],
)
def test_agrees_with_the_fft(shape, modes, padding):
    layer = SpectralConv(3, 5, modes, padding).double()
    z = torch.randn(2, *shape, 3, dtype=torch.float64)
    np.testing.assert_allclose(layer(z).detach(), by_fft(layer, z.numpy()), atol=1e-12)


def test_a_band_limited_field_gives_the_same_output_at_any_resolution():
    layer = SpectralConv(1, 2, (4, 4)).double()

    def output(size):
        x = torch.arange(size, dtype=torch.float64) * 2 * torch.pi / size
        return layer((torch.sin(x[:, None] + 2 * x) + torch.cos(3 * x))[None, ..., None])

    torch.testing.assert_close(output(36)[:, ::3, ::3], output(12))
