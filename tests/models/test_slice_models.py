import shutil

import pytest
import torch
import torch.distributed as dist
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from pgot_pyg.models import FLARE, PGOT, Transolver, TransolverPlus
from pgot_pyg.nn import kernels, slice_layer, tiles
from tests import equations

KINDS = [PGOT, Transolver, TransolverPlus, FLARE]
pytestmark = pytest.mark.compiled


def small(kind, pos_dim=3, **options):
    return kind(2, 3, pos_dim, hidden_channels=12, num_layers=2, heads=3, num_slices=5, **options).double().eval()


def meshes(sizes, pos_dim=3):
    shapes = {"x": (2,), "pos": (pos_dim,), "measure": ()}
    return [Data(**{key: torch.rand(n, *shape).double() for key, shape in shapes.items()}) for n in sizes]


@pytest.fixture
def many_chunks(monkeypatch):
    monkeypatch.setitem(tiles.CHUNK_VALUES, "cpu", 1)
    monkeypatch.setattr(tiles, "TILE_LENGTHS", (16,))


@pytest.mark.parametrize(
    ("kind", "options"),
    [(kind, {"recompute": recompute}) for kind in KINDS for recompute in (False, True)]
    + [(PGOT, {"pos_dim": 2}), (PGOT, {"reference": False, "mixing": "linear", "weighted": True})],
)
def test_model_follows_the_equations(kind, options, many_chunks):
    model = small(kind, **options)
    cases = meshes([60, 1, 35], model.pos_dim)
    cases[0].measure[0] = 20
    plain = [equations.network(model, case.x, case.pos, case.measure if model.weighted else None) for case in cases]
    equations.assert_same_with_gradients(model(Batch.from_data_list(cases)), torch.cat(plain), list(model.parameters()))


@pytest.mark.parametrize("kind", KINDS)
def test_prediction_in_two_sweeps_is_exact(kind, many_chunks, monkeypatch):
    monkeypatch.setattr(slice_layer, "KEPT_ASSIGNMENTS", 0)
    model, (case,) = small(kind), meshes([200])
    with torch.no_grad():
        assert_close(model(case), equations.network(model, case.x, case.pos), rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_kernels_for_float32_prediction_give_the_same(kind, monkeypatch):
    monkeypatch.setattr(kernels, "LARGE", 0)
    model, (case,) = small(kind), meshes([kernels.MANY_POINTS])
    expected = equations.network(model, case.x, case.pos).float()
    precision = torch.get_float32_matmul_precision()
    with torch.no_grad():
        assert_close(model.float()(case), expected)
    assert torch.get_float32_matmul_precision() == precision


def test_recomputing_repeats_the_noise_of_transolver_plus(many_chunks):
    model, (case,) = small(TransolverPlus).train(), meshes([100])
    outputs = []
    for model.recompute in (False, True):
        torch.manual_seed(1)
        outputs.append(model(case))
    equations.assert_same_with_gradients(*outputs, list(model.parameters()))
    assert not torch.allclose(model(case), outputs[0])


def test_the_default_has_the_papers_size_and_trains_every_weight_on_geometry_alone():
    model = PGOT(0, 1)
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(1.148e6, rel=0.01)
    model(Data(pos=torch.rand(40, 3))).square().sum().backward()
    assert all(weight.grad.any() for weight in model.parameters())


@pytest.mark.parametrize("kind", KINDS)
def test_autocast_stays_close_and_gives_float32(kind):
    model, (case,) = small(kind).float(), meshes([100])
    with torch.autocast("cpu", torch.bfloat16):
        output = model(case)
    output.sum().backward()
    assert_close(output, model(case), rtol=0, atol=0.03)


def test_weighted_sums_ignore_a_point_that_is_split_in_two():
    model, (case,) = small(PGOT, weighted=True), meshes([30])
    rows = torch.cat([torch.arange(30), torch.arange(10)])
    finer = Data(x=case.x[rows], pos=case.pos[rows], measure=(case.measure / rows.bincount())[rows])
    assert_close(model(finer)[:30], model(case), rtol=0, atol=1e-5)


def test_maps_and_features_cover_every_layer():
    model, (case,) = small(PGOT), meshes([40])
    features = model.layer_features(case)
    assert_close(features[2], equations.phys_geo_block(model.layers[1], features[1], case.pos))
    for maps in model.slice_maps(case):
        assert_close(maps["slices"].sum(2), torch.ones(40, 3).double())
        assert maps["gate"].shape == (40, 12)


@pytest.mark.skipif(not shutil.which("g++"), reason="compiling needs a C++ compiler")
def test_compiled_model_agrees_and_serves_other_sizes_without_compiling_again():
    model = small(PGOT).float()
    batches = [Batch.from_data_list(meshes(sizes)) for sizes in ([700, 40, 5000], [90, 200], [5])]
    expected = [model(batch) for batch in batches]
    model.compile()
    with torch.no_grad():
        assert_close(model(batches[0]), expected[0])
        with torch.compiler.set_stance("fail_on_recompile"):
            assert_close([model(batch) for batch in batches[1:]], expected[1:])


def _one_share(rank, store):
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    for kind in (PGOT, FLARE):
        torch.manual_seed(0)
        model, whole = small(kind, weighted=True), Batch.from_data_list(meshes([101, 40, 1]))
        mine = torch.arange(rank, whole.num_nodes, 2)
        expected = model(whole)
        gradients = torch.autograd.grad(expected.square().sum(), list(model.parameters()))
        model.process_group = dist.group.WORLD
        output = model(Data(**{key: whole[key][mine] for key in ("x", "pos", "measure", "batch")}))
        assert_close(output, expected[mine], rtol=0, atol=1e-9)
        output.square().sum().backward()
        for weight, gradient in zip(model.parameters(), gradients, strict=True):
            dist.all_reduce(weight.grad)
            assert_close(weight.grad, gradient, rtol=1e-9, atol=1e-9)
    dist.destroy_process_group()


def test_meshes_split_over_two_processes_give_the_outputs_and_gradients_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.start_processes(_one_share, (str(tmp_path / "store"),), 2, start_method="spawn")
