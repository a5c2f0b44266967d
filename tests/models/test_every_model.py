"""What every name in the table of models must do."""

import pytest
import torch
from torch_geometric.data import Batch

from pgot_pyg import Surrogate, fit
from pgot_pyg.datasets import MeshFolder
from pgot_pyg.models import MODELS
from tests.tiny_models import tiny_options
from tests.training.toys import write_folder


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    home = tmp_path_factory.mktemp("meshes")
    return MeshFolder(write_folder(home / "cases", 30), ["p"], root=home / "cache")


@pytest.mark.parametrize("name", MODELS.entries)
def test_it_learns_from_a_folder_and_predicts_through_its_file(name, dataset, tmp_path):
    options = tiny_options(name) | {"num_layers": 2}
    trained = fit(name, dataset, epochs=8, batch_size=6, lr=0.01, model_options=options, quiet=True)
    trained.save(tmp_path)
    surrogate = Surrogate.load(tmp_path)

    held_out = [case for case in dataset if case.name in trained.metrics["per_case"]]
    ratios = []
    for case in held_out:
        error = (surrogate.predict(case).values - case.y).norm()
        assert error / case.y.norm() == pytest.approx(trained.metrics["per_case"][case.name]["p"], rel=1e-4)
        constant = torch.cat([other.y for other in held_out]).mean()
        ratios.append(error / (case.y - constant).norm())
    assert torch.stack(ratios).mean() < 0.6

    model, inputs = surrogate.model, [surrogate.encode(dataset[index]) for index in range(3)]
    together = model(Batch.from_data_list(inputs))
    torch.testing.assert_close(together, torch.cat(list(map(model, inputs))), rtol=1e-4, atol=1e-4)

    model.train()(Batch.from_data_list(inputs)).square().sum().backward()
    assert [key for key, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []
