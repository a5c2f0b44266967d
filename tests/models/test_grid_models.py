import json

import pytest
import torch
from safetensors.torch import load, save
from torch_geometric.data import Batch, Data

from pgot_pyg import InputError, fit
from pgot_pyg.models import MODELS
from pgot_pyg.models.fno import FNO
from pgot_pyg.models.lno import LNO
from pgot_pyg.spec import Problem
from tests.grid_cases import annulus, box, gridded


def build(cls, **options):
    """A small model whose memory is no longer the identity."""
    model = cls(1, 2, **{"hidden_channels": 4, "num_layers": 2, "resolution": 9, "memory": "all", **options})
    for parameter in model.memory.injections.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return model


CASES = {
    "meshes": lambda: [annulus(), annulus(4, 20, inner=0.6)],
    "clouds": lambda: [Data(pos=case.pos, x=case.x) for case in (annulus(), box(5))],
    "grids": lambda: [gridded((8, 7)), gridded((8, 7), 0.7)],
    "unequal grids": lambda: [gridded((8, 7)), gridded((5, 11))],
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize(("cls", "encoder"), [(FNO, "unet"), (LNO, "deeponet")])
def test_a_case_gives_the_same_output_alone_and_in_a_batch(cls, encoder, kind):
    model, cases = build(cls, memory_encoder=encoder).double(), CASES[kind]()
    alone = torch.cat([model(case) for case in cases])
    assert alone.shape == (sum(case.num_nodes for case in cases), 2)
    torch.testing.assert_close(model(Batch.from_data_list(cases)), alone)
    torch.testing.assert_close(model(Batch.from_data_list([model.transforms()[0](case) for case in cases])), alone)


def test_a_plain_batch_vector_separates_cases_in_any_order():
    clouds = [Data(pos=torch.rand(size, 2).double(), x=torch.randn(size, 1)) for size in (40, 25)]
    model, batch = build(FNO).double(), Batch.from_data_list(clouds)
    order = torch.randperm(batch.num_nodes)
    shuffled = Data(x=batch.x[order], pos=batch.pos[order], batch=batch.batch[order])
    torch.testing.assert_close(model(shuffled), model(batch)[order])


@pytest.mark.parametrize(("cls", "case"), [(FNO, annulus()), (LNO, annulus()), (FNO, box(3, 3))])
def test_every_parameter_gets_a_gradient_also_under_autocast(cls, case):
    model = build(cls, pos_dim=case.pos.size(1))
    with torch.autocast("cpu", torch.bfloat16):
        output = model(case)
    output.square().sum().backward()
    assert output.dtype == torch.float32
    assert (output - model(case)).norm() < 0.05 * output.norm()
    assert all(parameter.grad.isfinite().all() and parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize("injection", ["film", "add", "concat"])
def test_new_memory_changes_nothing(injection):
    outputs = []
    for memory in ("none", "all"):
        torch.manual_seed(0)
        outputs.append(FNO(1, 1, hidden_channels=4, resolution=8, memory=memory, memory_injection=injection)(annulus()))
    assert torch.equal(*outputs)


@pytest.mark.parametrize("cls", [FNO, LNO])
def test_arguments_and_weights_rebuild_the_model(cls):
    model = build(cls, memory="1", memory_injection="concat", pos_center=[0.1, 0.2], pos_scale=2.0)
    again = cls(**json.loads(json.dumps(model.arguments)))
    again.load_state_dict(load(save(model.state_dict())))
    assert torch.equal(again(annulus()), model(annulus()))


def test_a_mesh_far_from_the_origin_gives_the_same_output():
    model, case, moved = build(FNO), annulus(), annulus()
    far = build(FNO, pos_center=1e6, pos_scale=1e-2)
    far.load_state_dict(model.state_dict() | {"frame.center": far.frame.center, "frame.scale": far.frame.scale})
    moved.pos = 1e6 + 1e-2 * case.pos
    moved.x = case.x = torch.ones_like(case.x)
    torch.testing.assert_close(far(moved), model(case), atol=1e-4, rtol=0)


def test_layer_features_are_at_the_points():
    case = annulus()
    assert [z.shape for z in build(LNO).layer_features(case)] == [(case.num_nodes, 4)] * 3


@pytest.mark.parametrize(("cls", "pos_dim"), [(LNO, 3), (FNO, 1)])
def test_other_dimensions_are_refused(cls, pos_dim):
    with pytest.raises(InputError, match="dimensions"):
        cls(1, 1, pos_dim)


def test_tuned_options_cover_the_training_box_with_square_cells():
    options = FNO.tuned_options(Problem(cases=100, points=2000, bounds=((-1, -0.25), (1, 0.25)), work=1e8))
    assert options["window"] == [[-1.1, -0.275], [1.1, 0.275]]
    assert options["resolution"][0] / options["resolution"][1] == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("encoder", ["unet", "deeponet"])
@pytest.mark.parametrize("name", ["Transolver", "PGOT"])
def test_slice_models_use_the_same_memory(name, encoder):
    model = MODELS[name](1, 1, 2, 8, 2, heads=2, num_slices=4, memory="early", memory_encoder=encoder).double().eval()
    cases = CASES["meshes"]()
    before = model(cases[0])
    for parameter in model.memory.injections.parameters():
        torch.nn.init.normal_(parameter)
    assert not torch.allclose(model(cases[0]), before)
    torch.testing.assert_close(model(Batch.from_data_list(cases)), torch.cat([model(case) for case in cases]))


@pytest.mark.parametrize("encoder", ["unet", "deeponet"])
def test_subsampling_after_the_transform_keeps_the_memory(encoder):
    model = MODELS["Transolver"](1, 1, 2, 8, 1, heads=2, memory="all", memory_encoder=encoder).double()
    case = model.transforms()[0](gridded((8, 7)))
    order = torch.randperm(case.num_nodes)
    torch.testing.assert_close(model.recall(case.take(order)), model.recall(case)[order])


@pytest.mark.parametrize(("name", "options"), [("FNO", {"modes": 3}), ("LNO", {})])
def test_grid_models_learn_a_field_that_depends_on_the_shape(name, options):
    cases = [annulus(5, 16, inner=0.2 + 0.02 * index) for index in range(20)]
    for case in cases:
        radius = case.pos.norm(dim=1, keepdim=True)
        case.y = (radius - radius.min()) * (1 - radius)
    options = options | {"hidden_channels": 8, "num_layers": 1, "resolution": 16}
    surrogate = fit(name, cases, model_options=options, memory="all", epochs=25, lr=0.02, quiet=True)
    assert max(surrogate.metrics["relative_l2"].values()) < 0.25
