"""Each baseline against its equations, written point by point in float64."""

import pytest
import torch
from torch.nn.functional import gelu
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import Compose

from pgot_pyg.errors import InputError
from pgot_pyg.models import GNO, MODELS, gno


def linear(layer, x):
    return x @ layer.weight.T + (0 if layer.bias is None else layer.bias)


def norm(layer, x):
    x = x - x.mean(-1, keepdim=True)
    return x / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt() * layer.weight + layer.bias


def two_layers(layers, x):
    return linear(layers[2], gelu(linear(layers[0], x)))


def incoming(values, target, count, mean=True):
    groups = [values[target == i] for i in range(count)]
    return torch.stack([group.sum(0) / (max(len(group), 1) if mean else 1) for group in groups])


def edge_inputs(pos, source, target):
    offset = pos[source] - pos[target]
    length = offset.norm(dim=1, keepdim=True)
    spacing = incoming(length, target, len(pos))[target] + 1e-9
    return torch.cat([offset / spacing, length / spacing, 1 + spacing.log() / 4], dim=1)


def sage_layers(blocks, h, source, target):
    for block in blocks:
        u = norm(block.norm, h)
        mixed = linear(block.conv.lin_r, u) + linear(block.conv.lin_l, incoming(u[source], target, len(h)))
        h = h + linear(block.out[1], gelu(mixed))
    return h


def mlp(model, h, data):
    for block in model.blocks:
        h = h + two_layers(block[1:], norm(block[0], h))
    return h


def point_net(model, h, data):
    for block in model.blocks:
        u = norm(block.norm, h)
        whole = two_layers(block.detect, u).max(dim=0).values
        h = h + linear(block.out[1], gelu(linear(block.local, u) + linear(block.shared, whole)))
    return h


def graph_sage(model, h, data):
    return sage_layers(model.blocks, h, *data.edge_index)


def graph_unet(model, h, data):
    rows, edges, skips = list(range(len(h))), data.edge_index, []
    for level in range(len(model.up)):
        h = sage_layers(model.down[level], h, *edges)
        rows = sorted(set(data[f"parent_index_{level}"].tolist()))
        parents = data[f"parent_index_{level}"].clone().apply_(rows.index)
        skips.append((h, edges, parents))
        h, edges = incoming(h, parents, len(rows)), data[f"coarse_index_{level}"].clone().apply_(rows.index)
    h = sage_layers(model.down[-1], h, *edges)
    for level, (skip, edges, parents) in reversed(list(enumerate(skips))):
        h = sage_layers(model.up[level], skip + linear(model.unpool[level], h[parents]), *edges)
    return h


def mesh_graph_net(model, h, data):
    source, target = data.edge_index
    h = norm(model.lift[3], h)
    e = norm(model.lift_edges[3], two_layers(model.lift_edges, edge_inputs(data.pos, source, target)))
    for block in model.blocks:
        weight = torch.cat([block.edge.weight, block.source.weight, block.target.weight], dim=1)
        hidden = gelu(torch.cat([e, h[source], h[target]], dim=1) @ weight.T + block.edge.bias)
        e = e + norm(block.edge_out[2], linear(block.edge_out[1], hidden))
        gathered = torch.cat([h, incoming(e, target, len(h), mean=False)], dim=1)
        h = h + norm(block.node[3], two_layers(block.node, gathered))
    return h


def kernel_integrals(model, h, data):
    source, target = data.edge_index
    hidden = linear(model.edge, edge_inputs(data.pos, source, target))
    hidden = gelu(hidden + linear(model.source, h[source]) + linear(model.target, h[target]))
    hidden = gelu(linear(model.basis[1], hidden))
    for block in model.blocks:
        u = norm(block.norm, h)
        last = block.kernel.weight.view(h.size(1), -1, h.size(1))
        kernels = torch.einsum("er,orc->eoc", hidden, last[:, :-1]) + last[:, -1]
        integral = incoming((kernels @ u[source, :, None])[..., 0], target, len(h))
        h = h + linear(block.out[1], gelu(linear(block.local, u) + integral))
    return h


EQUATIONS = {
    "MLP": mlp,
    "PointNet": point_net,
    "GraphSAGE": graph_sage,
    "GraphUNet": graph_unet,
    "MeshGraphNet": mesh_graph_net,
    "GNO": kernel_integrals,
}
each_baseline = pytest.mark.parametrize("name", EQUATIONS)


def build(name, in_channels=2, **options):
    return MODELS[name](in_channels, 3, hidden_channels=8, num_layers=2, **options).double()


def cloud(count=40):
    return Data(pos=torch.rand(count, 3, dtype=torch.float64), x=torch.randn(count, 2, dtype=torch.float64))


def assert_follows_equations(name, model, data):
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    inputs = [data.pos.requires_grad_(), *model.parameters()]
    lifted = two_layers(model.lift, torch.cat([data.x, data.pos], dim=1))
    h = EQUATIONS[name](model, lifted, Compose(model.transforms())(data))
    expected, output = two_layers(model.head[1:], norm(model.head[0], h)), model(data)
    torch.testing.assert_close(output, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (output, expected)))


@each_baseline
def test_outputs_and_gradients_follow_the_equations(name):
    assert_follows_equations(name, build(name), cloud())


def test_gno_in_recomputed_tiles_where_some_points_have_no_neighbour(monkeypatch):
    monkeypatch.setattr(gno, "TILE", 7)
    monkeypatch.setattr(gno, "RECOMPUTE_ABOVE", 0)
    assert_follows_equations("GNO", build("GNO", radius=0.2), cloud())


def test_gno_takes_a_users_edges_in_any_order():
    model = build("GNO")
    data = model.transforms()[0](cloud())
    expected = model(data)
    data.edge_index = data.edge_index[:, torch.randperm(data.num_edges)]
    torch.testing.assert_close(model(data), expected)


def test_gno_allocates_far_less_than_its_kernels_forward_and_backward():
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.extend(item.numel() for item in tree_leaves(result) if isinstance(item, torch.Tensor))
            return result

    model = GNO(2, 1, hidden_channels=32, num_layers=1)
    data = model.transforms()[0](cloud(200))
    with Watch():
        model(data).sum().backward()
    assert max(sizes) < data.num_edges * 32**2 / 16


@each_baseline
def test_plain_data_alone_in_a_batch_and_shuffled(name):
    model, cases = build(name), [cloud(count) for count in (40, 1, 13)]
    torch.testing.assert_close(model(Batch.from_data_list(cases)), torch.cat(list(map(model, cases))))
    order = torch.randperm(40)
    torch.testing.assert_close(model(Data(pos=cases[0].pos[order], x=cases[0].x[order])), model(cases[0])[order])


@each_baseline
def test_the_frame_undoes_a_change_of_units(name):
    options, pos = {"radius": 0.3} if name == "GNO" else {}, cloud().pos
    model, moved = build(name, 0, **options), build(name, 0, pos_center=[1e6, 0, -5], pos_scale=250.0, **options)
    moved.load_state_dict(dict(model.named_parameters()), strict=False)
    torch.testing.assert_close(moved(Data(pos=250 * pos + torch.tensor([1e6, 0, -5]))), model(Data(pos=pos)))


@each_baseline
def test_coincident_points_under_autocast_give_finite_gradients(name):
    model, pos = build(name, 0).float(), torch.rand(3, 3).repeat(20, 1).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        output = model(Data(pos=pos))
    assert output.dtype == torch.float32
    assert all(grad.isfinite().all() for grad in torch.autograd.grad(output.sum(), [pos, *model.parameters()]))


@each_baseline
def test_no_layers_is_refused(name):
    with pytest.raises(InputError, match="positive num_layers"):
        MODELS[name](1, 1, num_layers=0)
