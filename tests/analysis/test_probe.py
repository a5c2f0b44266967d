import pytest
import torch
from torch_geometric.data import Data

from pgot_pyg import InputError
from pgot_pyg.analysis.probe.decoders import probe, radial_spectrum
from pgot_pyg.models import FNO, MLP
from pgot_pyg.models.base import MeshModel
from pgot_pyg.transforms import PointGeometry
from tests.grid_cases import annulus, gridded


class Forgetful(MeshModel):
    """Its lifting holds the geometry, and its one layer holds noise."""

    def __init__(self):
        super().__init__(1, 1, 2)

    def layer_features(self, data):
        known = torch.cat([PointGeometry()(data).point_geometry, data.pos], dim=1)
        return [known, torch.randn_like(known)]


SHAPES = {
    "mask": lambda size: gridded((12, 12), size),
    "wall distance": lambda size: annulus(inner=size),
    "coordinates": lambda size: Data(pos=annulus(inner=size).pos),
}


@pytest.mark.parametrize("target", SHAPES)
def test_decoders_recover_what_is_there_and_nothing_else(target):
    seen, unseen = ([SHAPES[target](size) for size in sizes] for sizes in ((0.3, 0.5, 0.7), (0.4, 0.6)))
    result = probe(Forgetful(), seen, unseen, steps=80)
    assert result.target == target
    assert result.stages == ["lifting", "layer 0"]
    assert result.unexplained[0] < 0.05
    assert result.unexplained[1] > 0.9


def test_a_grid_model_is_probed_on_its_grid_and_left_as_it_was():
    model = FNO(1, 1, hidden_channels=8, num_layers=1, resolution=(12, 10))
    result = probe(model, [annulus(inner=0.3), annulus(inner=0.6)], [annulus(inner=0.5)], steps=60)
    assert (result.target, result.example.shape) == ("mask", (12, 10))
    assert result.unexplained[0] < 0.05
    assert [sum(spectrum) for spectrum in result.spectra] == pytest.approx([1, 1], abs=1e-5)
    assert model.training
    assert all(parameter.grad is None for parameter in model.parameters())


def test_spectrum_of_known_waves():
    x = torch.arange(32, dtype=torch.float64) * 2 * torch.pi / 32
    waves = torch.stack([torch.cos(3 * x[:, None] - 4 * x), 3 * torch.sin(9 * x[:, None] + 0 * x)], dim=-1)
    expected = torch.zeros(23, dtype=torch.float64)
    expected[5], expected[9] = 0.25, 0.75
    torch.testing.assert_close(radial_spectrum(waves), expected)


def test_what_cannot_be_probed_is_refused():
    with pytest.raises(InputError, match="no layers"):
        probe(MLP(1, 1, 2), [annulus()], [annulus()])
    with pytest.raises(InputError, match="held-out"):
        probe(Forgetful(), [annulus()], [])
