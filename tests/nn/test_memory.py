import pytest
import torch

from pgot_pyg import InputError
from pgot_pyg.geometry.grid import Grid
from pgot_pyg.nn.grid import sample_grid
from pgot_pyg.nn.memory import GeometryMemory, chosen_layers


@pytest.mark.parametrize(
    ("placement", "depth", "layers"),
    [
        ("none", 4, ()),
        ("Early", 4, (0, 1)),
        ("late", 4, (2, 3)),
        ("early", 3, (0, 1)),
        ("late", 3, (2,)),
        ("late", 1, (0,)),
        ("all", 2, (0, 1)),
        ("2, 0", 4, (0, 2)),
        (0, 4, (0,)),
        ([3, 1], 4, (1, 3)),
    ],
)
def test_placements(placement, depth, layers):
    assert chosen_layers(placement, depth) == layers


@pytest.mark.parametrize("options", [{"placement": "4"}, {"placement": "-1"}, {"injection": "x"}, {"encoder": "x"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        GeometryMemory(8, 4, 2, **options)


@pytest.mark.parametrize("injection", ["film", "add", "concat"])
def test_injection_starts_as_the_identity_and_follows_its_formula(injection):
    memory = GeometryMemory(8, 3, 2, "1", injection, "deeponet").double()
    z = torch.randn(2, 5, 8, dtype=torch.float64)
    m = memory.encode_points(torch.rand(10, 2, dtype=torch.float64)).unflatten(0, (2, 5))
    assert torch.equal(memory.inject(1, z, m), z)

    weights = [torch.nn.init.normal_(parameter) for parameter in memory.injections.parameters()]
    if injection == "film":
        expected = (1 + m @ weights[0].T + weights[1]) * z + m @ weights[2].T + weights[3]
    elif injection == "add":
        expected = z + m @ weights[0].T + weights[1]
    else:
        expected = torch.cat([z, m], -1) @ (torch.eye(8, 24) + weights[0]).T + weights[1]
    torch.testing.assert_close(memory.inject(1, z, m), expected)
    assert memory.inject(0, z, m) is z


def test_a_users_own_stack_learns_what_only_the_memory_knows():
    memory, head = GeometryMemory(4, 1, 2, encoder="deeponet"), torch.nn.Linear(4, 1)
    pos, z = torch.rand(64, 2) * 2 - 1, torch.ones(64, 4)
    optimizer = torch.optim.Adam([*memory.parameters(), *head.parameters()], 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        loss = (head(memory.inject(0, z, memory.encode_points(pos))) - pos[:, :1]).square().mean()
        loss.backward()
        optimizer.step()
    assert loss < 0.05 * pos[:, 0].var()


def test_the_unet_asks_for_a_grid():
    with pytest.raises(InputError, match="Rasterize"):
        GeometryMemory(4, 2, 2).encode_points(torch.rand(5, 2))


@pytest.mark.parametrize("shape", [(4, 6), (3, 2, 5)])
def test_sampling_is_exact_for_multilinear_fields_and_differentiable(shape):
    lower = torch.zeros(len(shape), dtype=torch.float64)
    nodes = torch.stack([Grid(lower - size, lower + size, shape).nodes() for size in (1, 2)]).unflatten(1, shape)
    values = (nodes + 3).prod(-1, keepdim=True).requires_grad_()
    pos, batch = torch.rand(8, len(shape), dtype=torch.float64, requires_grad=True), torch.arange(8) // 4
    torch.testing.assert_close(sample_grid(values, nodes, pos, batch), (pos + 3).prod(1, keepdim=True))
    assert torch.autograd.gradcheck(lambda v, p: sample_grid(v, nodes, p, batch), (values, pos), fast_mode=True)
