import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch

from pgot_pyg import MeshData
from pgot_pyg.spec import Field, LossTerm, Recipe, Task
from pgot_pyg.surrogate import Encoding
from pgot_pyg.training.losses import Loss
from pgot_pyg.training.survey import Moments

TASK = Task((Field("U", 2), Field("p", region="wall")), pos_dim=2)


def losses(recipe, truths, guesses):
    """The loss of each case, from values in the user's units. Every other point is on the wall."""
    moments = Moments(3)
    for truth in truths:
        moments.add(truth)
    mean, std, unused = moments.mean, moments.std, torch.zeros(0)
    encoding = Encoding(TASK, [], False, unused, unused, unused, unused, mean, std, std)
    cases = [
        MeshData(pos=y[:, :2], y=((y - mean) / std).float(), **{"region:wall": torch.arange(len(y)) % 2 == 0})
        for y in truths
    ]
    output = ((torch.cat(guesses) - mean) / std).float()
    return Loss(recipe, encoding, moments, torch.device("cpu"))(output, Batch.from_data_list(cases)).double()


@pytest.fixture
def values():
    truths = [(torch.randn(count, 3).double() + 1) * torch.tensor([1, 5, 300]) for count in (7, 12)]
    return truths, [truth * (1 + 0.1 * torch.randn_like(truth)) for truth in truths]


def test_relative_l2_is_in_the_users_units(values):
    expected = torch.stack([(guess - truth).norm() / truth.norm() for truth, guess in zip(*values, strict=True)])
    torch.testing.assert_close(losses(Recipe(), *values), expected, rtol=1e-5, atol=0)


def test_mse_terms_have_fields_regions_and_weights(values):
    recipe = Recipe(loss="mse", loss_terms=(LossTerm(("U",)), LossTerm(("p",), "wall", 0.5)))
    std = torch.cat(values[0]).std(0, correction=0)
    squares = [((guess - truth) / std).square() for truth, guess in zip(*values, strict=True)]
    expected = torch.stack([item[:, :2].mean() + 0.5 * item[::2, 2].mean() for item in squares])
    torch.testing.assert_close(losses(recipe, *values), expected, rtol=1e-5, atol=0)


def test_balanced_ignores_units_and_values_outside_a_fields_region(values):
    recipe, (truths, guesses) = Recipe(loss="balanced"), values
    expected, units = losses(recipe, truths, guesses), torch.tensor([1e-12, 1e-12, 1e15])
    for guess in guesses:
        guess[1::2, 2] += 1e3
    scaled = losses(recipe, [item * units for item in truths], [item * units for item in guesses])
    torch.testing.assert_close(scaled, expected, rtol=1e-5, atol=0)


def test_balanced_is_neither_lost_in_an_offset_nor_ruled_by_an_empty_case(values):
    recipe, (truths, guesses) = Recipe(loss="balanced"), values
    assert losses(recipe, [item + 1e9 for item in truths], [item + 1e9 for item in guesses]).min() > 0.03
    assert losses(recipe, [truths[0] * 0, truths[1]], [guesses[0] - truths[0], guesses[1]]).max() < 3


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.sampled_from([0.0, 1e9]))
def test_moments_merge_blocks_exactly(sizes, offset):
    values = torch.randn(sum(sizes), 2).double() * torch.tensor([1, 0]) + offset + 0.1
    moments = Moments(2)
    for block in values.split(sizes):
        moments.add(block)
    torch.testing.assert_close(moments.mean, values.mean(0))
    assert moments.std.tolist() == [pytest.approx(float((values[:, 0] - offset).std(correction=0)), abs=1e-6), 0]
