import pytest
import pyvista as pv
import torch
from torch_geometric.data import Data

from pgot_pyg import InputError, Surrogate, fit
from pgot_pyg.datasets import MeshFolder
from pgot_pyg.models import MODELS, PGOT
from pgot_pyg.surrogate import model_file
from tests.training.toys import SMALL, Tiny, clouds, write_folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("surrogate") / "cases", count=5, length=40, origin=1e6)


@pytest.fixture(scope="module")
def surrogate(folder):
    return fit("PGOT", folder, target=["p", "U"], epochs=1, model_options=SMALL, quiet=True)


@pytest.mark.parametrize("name", MODELS.entries)
def test_every_model_trains_and_predicts_the_same_from_its_file(name, folder, tmp_path):
    trained = fit(name, folder, target="p", epochs=1, quiet=True)
    trained.save(tmp_path / "m.safetensors")
    loaded = Surrogate.load(tmp_path / "m.safetensors")
    before, after = (item.predict(folder / "case_0.vtu", {"speed": 1.5}).values for item in (trained, loaded))
    assert before.std() > 0 and before.equal(after)


def test_an_instance_of_our_model_is_saved_whole_and_a_foreign_one_needs_its_module(tmp_path):
    case = clouds(1)[0]
    ours, foreign = (fit(model, clouds(5), epochs=1, quiet=True) for model in (PGOT(1, 1, 2, **SMALL), Tiny()))
    ours.save(tmp_path / "ours")
    foreign.save(tmp_path / "foreign")
    assert Surrogate.load(tmp_path / "ours").predict(case).values.equal(ours.predict(case).values)
    assert Surrogate.load(tmp_path / "foreign", Tiny()).predict(case).values.equal(foreign.predict(case).values)
    with pytest.raises(InputError, match="model=module"):
        Surrogate.load(tmp_path / "foreign")
    with pytest.raises(InputError, match="does not fit this module"):
        Surrogate.load(tmp_path / "foreign", Tiny(inputs=4))


def test_complex_and_shared_tensors_survive_the_file(tmp_path):
    shared = torch.randn(3, 2).t()
    groups = {"model": {"a.b": torch.randn(2, dtype=torch.cfloat), "c": shared, "d": shared, "n": torch.tensor(1)}}
    model_file.write_bytes(tmp_path / "m", model_file.pack({}, groups))
    torch.testing.assert_close(model_file.unpack(tmp_path / "m")[1], groups)


def test_a_file_and_its_data_give_one_answer_on_the_users_mesh(surrogate, folder, tmp_path):
    result = surrogate.predict(folder / "case_1.vtu", params={"speed": 1.25})
    case = MeshFolder(folder, ["p", "U"])[1]
    with torch.autocast("cpu", torch.bfloat16):
        assert surrogate.predict(case, {"speed": 1.25}).values.equal(result.values)
    result.save(tmp_path / "new" / "out.vtu")
    saved, source = pv.read(tmp_path / "new" / "out.vtu"), pv.read(folder / "case_1.vtu")
    assert (saved.points == source.points).all() and saved.n_cells == source.n_cells
    assert (saved["U"] == result.fields["U"].numpy()).all() and (saved["p"] == result.fields["p"][:, 0].numpy()).all()
    with pytest.raises(InputError, match="overwrite"):
        result.save(folder / "case_1.vtu")


def test_encoding_is_differentiable_in_positions_and_parameters(surrogate, folder, tmp_path):
    surrogate.save(tmp_path)
    exact, case = Surrogate.load(tmp_path, device="cpu"), MeshFolder(folder, ["p", "U"])[0]
    exact.model.double()
    pos = case.pos + torch.randn_like(case.pos)

    def total(stretch, params):
        case.pos, case.params = (pos - 1e6) * stretch + 1e6, params
        return exact.decode(exact.model(exact.encode(case))).square().mean()

    inputs = torch.ones(2).double().requires_grad_(), case.params.double().requires_grad_()
    assert torch.autograd.gradcheck(total, inputs, eps=1e-5, rtol=1e-2)


def test_bare_points_are_refused_by_a_model_that_reads_walls(surrogate):
    with pytest.raises(InputError, match="bare points"):
        surrogate.predict(Data(pos=1e6 + 40 * torch.rand(50, 2).double()), {"speed": 1})
