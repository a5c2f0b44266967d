"""Standard operations, by the route that is fastest on a CPU. Each gives what its plain form would, to rounding."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import batch_norm

LARGE = 2**16  # values, below which a tensor's time is all overhead
MANY_POINTS = 4_000  # repay the kernels that oneDNN builds for each new shape
NORM_FLOOR = 1e-5


def fast_products(points: Tensor) -> AbstractContextManager[None]:
    """A context for work on these points, in which oneDNN multiplies float32 matrices where that is faster."""
    wanted = _eager_cpu(points) and len(points) >= MANY_POINTS and _prefers_onednn()
    return _onednn_products() if wanted else nullcontext()


@contextmanager
def _onednn_products() -> Iterator[None]:
    """PyTorch's one switch from MKL to oneDNN is a permission to round to bf16, which oneDNN uses only with AMX."""
    setting: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, setting.fp32_precision = setting.fp32_precision, "bf16"
    try:
        yield
    finally:
        setting.fp32_precision = before


@cache
def _prefers_onednn() -> bool:
    """MKL leaves AMD's AVX-512 unused, and is half as fast there. A trial product shows that nothing is rounded."""
    cpu = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    if not (cpu.get("sse4a") and cpu.get("avx512_f") and torch.backends.mkldnn.is_available()) or cpu.get("amx_bf16"):
        return False
    trial = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32, device="cpu")
    with _onednn_products(), torch.autocast("cpu", enabled=False):
        return torch.equal(trial @ torch.eye(256, dtype=torch.float32, device="cpu"), trial)


@cache
def keep_freed_memory() -> None:
    """Let glibc keep 60 MB of freed memory for reuse, where it would fault the pages in anew for every layer.

    It keeps twice the largest block, below 32 MiB, that it has ever taken back. This block is never touched.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")


class _Product(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(a: Tensor, b: Tensor, transposed: bool) -> Tensor:
        return a @ (b.mT if transposed else b)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, bool], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.transposed = inputs[2]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        a, b = ctx.saved_tensors
        return (gradient @ b, gradient.mT @ a, None) if ctx.transposed else (gradient @ b.mT, a.mT @ gradient, None)


def with_assignment(values: Tensor, assignment: Tensor, transposed: bool = False) -> Tensor:
    """``values @ assignment``, or ``@ assignment.mT``.

    The assignments are the largest tensor of a layer, and enter two products. Autograd's own rule returns their two
    gradients as views, one of them transposed, which are slow to add. These it adds in place.
    """
    assignment = lowered(assignment)
    return _Product.apply(values.to(assignment.dtype), assignment, transposed)


def slice_softmax(scores: Tensor) -> Tensor:
    """The softmax over the M slices of ``[B, H, M, T]``. It may overwrite ``scores``."""
    if torch.is_grad_enabled() or not _eager_cpu(scores) or scores.dtype != torch.float32 or scores.numel() < LARGE:
        return scores.softmax(2)
    scores.sub_(scores.amax(2, keepdim=True)).mul_(math.log2(math.e)).exp2_()
    return scores.mul_(scores.sum(2, keepdim=True).reciprocal_())


def normalize(x: Tensor) -> Tensor:
    """Layer norm of each column. It has no gain or bias: the affine map that always follows absorbs both."""
    if not _eager_cpu(x):
        centred = x - x.mean(0)
        return centred * (centred.square().mean(0) + NORM_FLOOR).rsqrt()
    return batch_norm(lowered(x), None, None, training=True, eps=NORM_FLOOR)  # the same, as one kernel


def lowered(x: Tensor) -> Tensor:
    """``x`` as autocast would hand it to a matrix product. Lowered early, it is half as much to keep and to read."""
    device = x.device.type
    return (
        x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) and x.dtype == torch.float32 else x
    )


def _eager_cpu(x: Tensor) -> bool:
    return x.is_cpu and not torch.compiler.is_compiling()
