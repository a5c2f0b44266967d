from dataclasses import replace

import pytest
import torch

from pgot_pyg.spec import Recipe
from pgot_pyg.training.optimizers import Muon, build_optimizers, clip_gradients, orthogonalize, schedule


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_orthogonalize_keeps_singular_vectors_and_evens_out_values(shape):
    matrices = torch.randn(3, *shape, dtype=torch.float64) * torch.tensor([1e-9, 1, 1e9])[:, None, None]
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    core = u.mT @ orthogonalize(matrices) @ vh.mT
    values = core.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(core, values.diag_embed())
    assert values.min() > 0.6 and values.max() < 1.25


def test_muon_agrees_with_torch_one_matrix_at_a_time():
    ours = [torch.randn(shape, requires_grad=True) for shape in [(16, 32), (32, 16), (16, 32)]]
    theirs = [item.detach().clone().requires_grad_() for item in ours]
    start = [item.detach().clone() for item in ours]
    optimizers = Muon(ours, 0.01, 0.1), torch.optim.Muon(theirs, 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for optimizer in optimizers:
            optimizer.step()
    for one, other, origin in zip(ours, theirs, start, strict=True):
        assert (one - other).norm() < 0.04 * (other - origin).norm()  # torch iterates in bf16


def test_muon_takes_only_real_hidden_matrices():
    others = [torch.zeros(16), torch.zeros(16, 3), torch.zeros(16, 16, 2), torch.zeros(16, 16, dtype=torch.cfloat)]
    hidden = torch.zeros(16, 16)
    *adams, muon = build_optimizers([*others, hidden], Recipe(optimizer="muon"), torch.float32)
    assert [[id(item) for item in group["params"]] for group in muon.param_groups] == [[id(hidden)]]
    assert [id(item) for adam in adams for item in adam.param_groups[0]["params"]] == list(map(id, others))


def test_one_cycle_is_pytorchs():
    steps, recipe = 2000, Recipe(final_divisor=1000)
    adam = torch.optim.Adam([torch.zeros(1)])
    cycle = torch.optim.lr_scheduler.OneCycleLR(adam, recipe.lr, steps, final_div_factor=1000)
    for step in range(steps):
        lr, beta1 = schedule(recipe, step / steps)
        assert lr == pytest.approx(adam.param_groups[0]["lr"], abs=3e-6)
        assert beta1 == pytest.approx(adam.param_groups[0]["betas"][0], abs=3e-4)
        adam.step()
        cycle.step()
    assert schedule(recipe, 1)[0] == pytest.approx(recipe.lr / 25 / 1000)


def test_the_other_schedules():
    recipe = Recipe(lr=1, epochs=4, schedule="cosine_per_epoch")
    rates = [schedule(recipe, step / 8)[0] for step in range(8)]
    assert rates == pytest.approx([1, 1, 0.8536, 0.8536, 0.5, 0.5, 0.1464, 0.1464], abs=1e-4)
    for name, late in (("warmup_cosine", 0.1464), ("warmup_linear", 0.25)):
        rates = [schedule(replace(recipe, schedule=name), progress)[0] for progress in (0, 0.05, 0.7625, 1)]
        assert rates == pytest.approx([0.04, 1, late, 0], abs=1e-4)


@pytest.mark.parametrize("limit", [0.1, 100.0])
def test_clipping_is_pytorchs(limit):
    gradients = [torch.randn(3, 2), torch.randn(4, dtype=torch.cfloat)]
    ours, theirs = ([torch.zeros_like(item) for item in gradients] for _ in range(2))
    for item, gradient in zip(ours + theirs, gradients * 2, strict=True):
        item.grad = gradient.clone()
    assert clip_gradients(ours, limit) == pytest.approx(float(torch.nn.utils.clip_grad_norm_(theirs, limit)))
    torch.testing.assert_close([item.grad for item in ours], [item.grad for item in theirs])
