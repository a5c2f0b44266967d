"""The slice models' equations written plainly for one mesh: rows are points; no tiles, no folding."""

import itertools
import math

import torch
from torch.nn.functional import gelu, layer_norm


def norm(x):
    return layer_norm(x, x.shape[1:])


def mlp(module, x):
    return module.second(gelu(module.first(x)))


def attend(tokens, z):
    q, k, v = (z @ weight.T for weight in tokens.qkv.weight.chunk(3))
    return torch.softmax(q @ k.T / math.sqrt(z.size(1)), dim=1) @ v


def mean_per_slice(a, values, measure):
    a = a if measure is None else a * (measure / measure.mean()).clamp(max=4)[:, None]
    return a.T @ values / (a.sum(0)[:, None] + 1e-5)


def spec_geo_attention(layer, x, pos, measure=None):
    """PGOT's equations 4 to 8. Also gives each head's assignments."""
    query, value = layer.query_value(x).chunk(2, dim=1)
    if layer.geometry is not None:
        scales = [mlp(phi, 10**s * pos) for s, phi in enumerate(layer.geometry.scales)]
        query = query + gelu(layer.geometry.fuse(torch.cat(scales, dim=1)))
    prototypes = layer.prototypes.expand(layer.heads, -1, -1)
    assignments = [
        torch.softmax(q @ w.T / tau.clamp(0.1, 5), dim=1)
        for q, w, tau in zip(query.chunk(layer.heads, 1), prototypes, layer.temperature, strict=True)
    ]
    tokens = [mean_per_slice(a, f, measure) for a, f in zip(assignments, value.chunk(layer.heads, 1), strict=True)]
    if hasattr(layer.tokens, "qkv"):
        tokens = [attend(layer.tokens, z) for z in tokens]
    else:
        z = torch.cat(tokens)
        tokens = (z + layer.tokens.across.weight @ z + layer.tokens.across.bias[:, None]).chunk(layer.heads)
    outputs = [a @ z for a, z in zip(assignments, tokens, strict=True)]
    return layer.output(torch.cat(outputs, dim=1)), assignments


def gate(ffn, offset):
    phases = [math.pi * 2**k * offset for k in range(4)]
    return torch.sigmoid(mlp(ffn.gate, torch.cat([*map(torch.sin, phases), *map(torch.cos, phases)], dim=1)))


def feed_forward(ffn, x, offset):
    """Equations 10 to 13, or one of the ablations."""
    if hasattr(ffn, "mlp"):
        return mlp(ffn.mlp, x)
    if hasattr(ffn, "first"):
        u, v = ffn.first(x).chunk(2, dim=1)
        return ffn.second(u * torch.sigmoid(u) * v)
    if hasattr(ffn, "router"):
        chance, choice = torch.softmax(ffn.router(x), dim=1).max(dim=1)
        return torch.stack([p * mlp(ffn.experts[e], row) for p, e, row in zip(chance, choice, x, strict=True)])
    alpha = gate(ffn, offset) if ffn.fixed_gate is None else ffn.fixed_gate
    return (1 - alpha) * ffn.linear_out(ffn.linear_in(x)) + alpha * mlp(ffn.nonlinear, x)


def phys_geo_block(block, x, pos, measure=None):
    """Equations 2 and 3."""
    update, assignments = spec_geo_attention(block.attention, norm(x), pos, measure)
    centres = []
    for a in assignments:
        centroids = mean_per_slice(a, pos, measure)
        centres.append(a @ centroids if block.centroid == "weighted" else centroids[a.argmax(1)])
    x = x + update
    return x + feed_forward(block.ffn, norm(x), pos - sum(centres) / len(centres))


def eidetic_attention(layer, x, pos):
    outputs = []
    for q, base in zip(layer.project(x).chunk(layer.heads, 1), layer.temperature, strict=True):
        tau = (base + gelu(layer.temperature_out(gelu(layer.temperature_in(q))))).clamp(min=0.01)
        a = torch.softmax(layer.slices(q) / tau, dim=1)
        outputs.append(a @ attend(layer.tokens, mean_per_slice(a, q, None)))
    return layer.output(torch.cat(outputs, dim=1))


def routing_attention(layer, x, pos):
    outputs = []
    for part, queries in zip(layer.project(x).chunk(layer.heads, 1), layer.queries, strict=True):
        key, value = layer.key(part), layer.value(part)
        outputs.append(torch.softmax(key @ queries.T, dim=1) @ (torch.softmax(queries @ key.T, dim=1) @ value))
    return layer.output(torch.cat(outputs, dim=1))


def transformer_block(attention):
    def block(layer, x, pos, measure):
        x = x + attention(layer.attention, norm(x), pos)
        return x + mlp(layer.ffn.mlp, norm(x))

    return block


BLOCKS = {
    "PGOT": phys_geo_block,
    "Transolver": transformer_block(lambda *args: spec_geo_attention(*args)[0]),
    "TransolverPlus": transformer_block(eidetic_attention),
    "FLARE": transformer_block(routing_attention),
}


def network(model, x, pos, measure=None):
    """Equation 1, the blocks and the head."""
    inputs = [x, pos]
    if model.reference is not None:
        axis = torch.linspace(-1, 1, {2: 8, 3: 4}[pos.size(1)]).tolist()
        nodes = torch.tensor(list(itertools.product(axis, repeat=pos.size(1))), dtype=pos.dtype)
        inputs.append((pos[:, None] - nodes).norm(dim=2))
    x = mlp(model.lifting, torch.cat(inputs, dim=1))
    for layer in model.layers:
        x = BLOCKS[type(model).__name__](layer, x, pos, measure)
    return model.head(norm(x))


def assert_same_with_gradients(actual, expected, leaves):
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-9)
    direction = torch.randn_like(expected)
    ours, plain = (torch.autograd.grad(output, leaves, direction) for output in (actual, expected))
    torch.testing.assert_close(ours, plain, rtol=1e-9, atol=1e-9)
