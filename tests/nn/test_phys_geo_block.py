import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.nn import GCNConv, Sequential

from pgot_pyg import InputError
from pgot_pyg.nn import PhysGeoBlock, SpecGeoAttention, TaylorDecompFFN, tiles
from tests import equations

pytestmark = pytest.mark.compiled


def small_block(**options):
    return PhysGeoBlock(12, heads=3, num_slices=5, **options).double()


def points(count, channels=12):
    return (torch.randn(count, size, dtype=torch.float64, requires_grad=True) for size in (channels, 3))


def packed(sizes):
    return *points(sum(sizes)), torch.repeat_interleave(torch.tensor(sizes))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"centroid": "argmax"},
        {"geometry": False},
        {"num_scales": 1},
        {"num_scales": 4},
        {"mixing": "linear"},
        {"ffn": "glu"},
        {"fixed_gate": 0.5},
        {"ffn": "plain"},
        {"ffn": "moe"},
    ],
    ids=str,
)
def test_block_follows_the_equations(options, monkeypatch):
    monkeypatch.setitem(tiles.CHUNK_VALUES, "cpu", 1)
    block, sizes = small_block(**options), [70, 1, 33, 130]
    x, pos, batch = packed(sizes)
    plain = [equations.phys_geo_block(block, *mesh) for mesh in zip(x.split(sizes), pos.split(sizes), strict=True)]
    equations.assert_same_with_gradients(block(x, pos, batch), torch.cat(plain), [x, pos, *block.parameters()])


def test_attention_and_its_slices_follow_the_equations():
    layer = SpecGeoAttention(12, heads=3, num_slices=5).double()
    x, pos = points(50)
    output, slices = layer(x, pos, return_slices=True)
    plain, assignments = equations.spec_geo_attention(layer, x, pos)
    assert_close(slices, torch.stack(assignments, dim=1))
    equations.assert_same_with_gradients(output, plain, [x, pos, *layer.parameters()])


def test_ffn_follows_the_equations_and_drops_out_only_in_training():
    ffn = TaylorDecompFFN(12, dropout=0.5).double()
    x, offset = points(50)
    plain = equations.feed_forward(ffn, x, offset)
    assert not torch.allclose(ffn(x, offset), plain)
    equations.assert_same_with_gradients(ffn.eval()(x, offset), plain, [x, offset, *ffn.parameters()])


def test_a_mesh_is_the_same_alone_and_among_meshes_of_1_to_5000_points():
    block, sizes = small_block(), [1, 5000, 2, 17, 1009, 1]
    x, pos, batch = packed(sizes)
    alone = torch.cat([block(*mesh) for mesh in zip(x.split(sizes), pos.split(sizes), strict=True)])
    assert_close(block(x, pos, batch), alone, rtol=0, atol=1e-9)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=6).filter(sum), st.sampled_from([16, 48, 1008]))
def test_neither_order_nor_tiling_nor_empty_meshes_matter(sizes, length):
    block = small_block()
    x, pos, batch = packed(sizes)
    order = torch.randperm(len(x))
    expected = block(x, pos, batch)[order]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_LENGTHS", (length,))
        assert_close(block(x[order], pos[order], batch[order]), expected, rtol=0, atol=1e-9)


def test_second_derivatives_are_right():
    block = PhysGeoBlock(4, heads=2, num_slices=2).double()
    x, pos = points(4, channels=4)
    assert torch.autograd.gradgradcheck(lambda *inputs: block(*inputs, torch.tensor([0, 0, 0, 1])), (x, pos))


def test_the_gate_is_translation_invariant_but_not_rotation_invariant():
    block = small_block(geometry=False)
    x, pos = points(200)
    assert_close(block(x, pos + 3), block(x, pos), rtol=0, atol=1e-4)
    assert not torch.allclose(block(x, pos.roll(1, 1)), block(x, pos), atol=1e-3)


def test_a_saved_frame_keeps_the_detail_of_distant_coordinates():
    near, far = PhysGeoBlock(8, 2, 4), PhysGeoBlock(8, 2, 4, pos_center=[1e9, 0, -5e8], pos_scale=1e3)
    far.load_state_dict(near.state_dict() | far.frame.state_dict(prefix="frame."))
    x, pos = points(30, channels=8)
    assert_close(far(x, pos * 1e3 + torch.tensor([1e9, 0, -5e8])), near(x, pos))


def test_block_works_between_message_passing_layers():
    conv, block = "x, edge_index -> x", "x, pos, batch -> x"
    model = Sequential(
        "x, pos, edge_index, batch", [(GCNConv(2, 8), conv), (PhysGeoBlock(8, 2, 4), block), (GCNConv(8, 1), conv)]
    )
    model(torch.randn(20, 2), torch.randn(20, 3), torch.randint(20, (2, 60)), torch.arange(20) // 8).sum().backward()
    assert all(weight.grad.any() for weight in model.parameters())


def test_reset_parameters_reaches_every_weight():
    block = small_block()
    for weight in block.parameters():
        weight.data.fill_(7)
    block.reset_parameters()
    assert not any((weight == 7).any() for weight in block.parameters())


@pytest.mark.parametrize("ffn", ["plain", "moe"])
def test_ablations_match_the_parameter_count(ffn):
    counts = [sum(weight.numel() for weight in PhysGeoBlock(128, ffn=kind).parameters()) for kind in ("taylor", ffn)]
    assert counts[1] == pytest.approx(counts[0], rel=0.005)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PhysGeoBlock(10, heads=4), "multiple of heads"),
        (lambda: PhysGeoBlock(8, ffn="wide"), "Unknown ffn"),
        (lambda: small_block()(torch.ones(3, 5), torch.ones(3, 3)), r"takes \[3, 12\]"),
        (lambda: small_block()(torch.ones(3, 12), torch.ones(3, 2)), "pos_dim is 3"),
        (lambda: small_block()(torch.ones(3, 12), torch.ones(3, 3), torch.zeros(2).long()), "3 points"),
        (lambda: small_block()(torch.ones(0, 12), torch.ones(0, 3)), "no points"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_layers_import_nothing_heavy():
    code = "import sys, pgot_pyg.nn; print([m for m in ('lightning', 'vtkmodules', 'matplotlib') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
