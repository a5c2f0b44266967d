"""The fastest way to compute on this machine."""

import shutil
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch.nn import Module

from pgot_pyg.models.base import MeshModel
from pgot_pyg.spec import Problem, Recipe


@dataclass(frozen=True)
class ComputePath:
    """How the training steps are computed. Prediction is always in float32 and not compiled.

    Args:
        precision: Of the model's matrix products.
        compile: Whether the model is compiled.
        muon_precision: Of Muon's orthogonalisation.
    """

    precision: Literal["float32", "bf16"] = "float32"
    compile: bool = False
    muon_precision: Literal["float32", "bf16"] = "float32"


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 matrices itself. Emulation is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if not torch.backends.mkldnn.is_available():
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.cpu._is_avx512_bf16_supported()


def can_compile() -> bool:
    """Whether there is a C++ compiler, which ``torch.compile`` needs."""
    return any(map(shutil.which, ("g++", "clang++", "cl")))


def portable_path(path: ComputePath, device: torch.device) -> ComputePath:
    """A recorded path, less what the machine that resumes the run cannot do."""
    compiled = path.compile and can_compile()
    return replace(path, compile=compiled) if has_bf16(device) else ComputePath(compile=compiled)


def choose_path(recipe: Recipe, problem: Problem, model: Module) -> ComputePath:
    """The default path for a model that is already on its device.

    Small steps are all overhead, to which bf16 only adds. Compiling is left to the user: on a CPU it takes most of a
    minute and gains little over the tiles as they are, and on a GPU it has not been measured.
    """
    native = has_bf16(next(model.parameters()).device)
    step_points = recipe.batch_size * min(problem.points, recipe.subsample or problem.points)
    large = isinstance(model, MeshModel) and step_points >= 1_500
    return ComputePath(
        precision="bf16" if native and large else "float32", muon_precision="bf16" if native else "float32"
    )
