"""Adam, AdamW and Muon, and the schedules of their learning rates."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Adam, AdamW, Optimizer

from pgot_pyg.spec import Recipe

WARMUP = 0.05
START_DIVISOR = 25
MIN_MUON_SIDE = 16
# Multiplications in one product, below which the fixed cost of a bf16 call outweighs its speed.
MIN_BF16_PRODUCT = 1_000_000


def orthogonalize(matrices: Tensor, steps: int = 5) -> Tensor:
    """Bring the singular values of each matrix in ``[B, R, C]`` near 1, by a quintic Newton-Schulz iteration."""
    tall = matrices.size(1) > matrices.size(2)
    x = matrices.mT if tall else matrices
    x = x / torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True).clamp_min(1e-20)
    for _ in range(steps):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Muon(Optimizer):
    """Nesterov momentum with orthogonalised updates, sized like AdamW's. Matrices of one shape are done together.

    Args:
        params: Real matrices.
        lr: The learning rate.
        weight_decay: Decoupled weight decay.
        momentum: The decay of the averaged gradient.
        dtype: The precision in which all but small matrices are orthogonalised.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        weight_decay: float = 0.0,
        momentum: float = 0.95,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in params:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": matrices} for matrices in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, lr, momentum = group["params"], group["lr"], group["momentum"]
            gradient = torch.stack([torch.zeros_like(item) if item.grad is None else item.grad for item in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["average"] = torch.zeros_like(gradient)
            average = state["average"].lerp_(gradient, 1 - momentum)
            small = gradient.numel() * min(gradient.shape[1:]) < MIN_BF16_PRODUCT
            update = orthogonalize(gradient.lerp_(average, momentum).to(torch.float32 if small else self.dtype))
            torch._foreach_mul_(matrices, 1 - lr * group["weight_decay"])
            size = 0.2 * math.sqrt(max(update.shape[1:]))
            torch._foreach_add_(matrices, gradient.copy_(update).unbind(), alpha=-lr * size)


def build_optimizers(parameters: list[Tensor], recipe: Recipe, muon_dtype: torch.dtype) -> list[Optimizer]:
    """The optimizers that together cover ``parameters``."""
    hidden, real, complex_valued = [], [], []
    for item in parameters:
        if item.is_complex():
            complex_valued.append(item)
        elif recipe.optimizer == "muon" and item.dim() == 2 and min(item.shape) >= MIN_MUON_SIDE:
            hidden.append(item)
        else:
            real.append(item)
    adam = Adam if recipe.optimizer == "adam" else AdamW
    decay = 0.0 if recipe.optimizer == "muon" else recipe.weight_decay  # beside Muon, Adam has biases and the like
    optimizers: list[Optimizer] = [
        adam(group, lr=recipe.lr, weight_decay=decay, fused=fused)
        for group, fused in ((real, True), (complex_valued, False))
        if group
    ]
    return optimizers + ([Muon(hidden, recipe.lr, recipe.weight_decay, dtype=muon_dtype)] if hidden else [])


def clip_gradients(parameters: Iterable[Tensor], limit: float | None) -> float:
    """The gradient's norm before it is cut to ``limit``. Skips the sorting by device of ``clip_grad_norm_``."""
    gradients = [item.grad for item in parameters if item.grad is not None]
    norm = float(torch.stack(torch._foreach_norm(gradients)).norm()) if gradients else 0.0
    if limit is not None and norm > limit:
        torch._foreach_mul_(gradients, torch.tensor(limit / norm, device=gradients[0].device))
    return norm


def schedule(recipe: Recipe, progress: float) -> tuple[float, float]:
    """The learning rate and Adam's beta1 at a progress between 0 and 1."""
    peak, start = recipe.lr, recipe.lr / START_DIVISOR
    if recipe.schedule == "one_cycle":
        if progress < 0.3:
            return _cosine(start, peak, progress / 0.3), _cosine(0.95, 0.85, progress / 0.3)
        late = (progress - 0.3) / 0.7
        return _cosine(peak, start / recipe.final_divisor, late), _cosine(0.85, 0.95, late)
    if recipe.schedule == "cosine_per_epoch":
        return _cosine(peak, 0, math.floor(progress * recipe.epochs + 1e-9) / recipe.epochs), 0.9
    if progress < WARMUP:
        return start + (peak - start) * progress / WARMUP, 0.9
    late = (progress - WARMUP) / (1 - WARMUP)
    return _cosine(peak, 0, late) if recipe.schedule == "warmup_cosine" else peak * (1 - late), 0.9


def set_rates(optimizers: list[Optimizer], lr: float, beta1: float) -> None:
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = lr
            if "betas" in group:
                group["betas"] = (beta1, group["betas"][1])


def _cosine(start: float, end: float, fraction: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * fraction)) / 2
