"""The cases of the stored runs. ``python -m tests.stored.cases`` writes those of a new format version."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from scipy.spatial import Delaunay

from pgot_pyg import MeshData, fit
from pgot_pyg.models import MODELS
from pgot_pyg.surrogate.model_file import FORMAT_VERSION
from tests.tiny_models import tiny_options

HOME = Path(__file__).parent


def case(number, kind):
    """A stretched ``2d`` or ``3d`` mesh, or a 2D ``cloud``, from arithmetic alone, which no release changes."""
    steps = torch.tensor([0.8191725134, 0.6710436067, 0.5497004779], dtype=torch.float64)[: 3 if kind == "3d" else 2]
    pos = torch.arange(1, 41)[:, None] ** 2 * steps % 1
    cells = {} if kind == "cloud" else {"cells": torch.tensor(sorted(map(sorted, Delaunay(pos).simplices.tolist())))}
    pos[:, 0] *= 1 + number / 20
    params = torch.tensor([[1.0 + number % 3]], dtype=torch.float64)
    return MeshData(pos=pos, y=params * pos[:, :1] * pos[:, 1:2], params=params, name=f"case{number}", **cells)


def write_version():
    folder, small = HOME / f"v{FORMAT_VERSION}", {"hidden_channels": 8, "num_layers": 1, "heads": 2, "num_slices": 4}
    folder.mkdir()
    runs = {
        f"{name}-2d": (name, {"model_options": tiny_options(name) | {"hidden_channels": 4}}) for name in MODELS.entries
    }
    runs |= {f"PGOT-{kind}": ("PGOT", {"model_options": small}) for kind in ("3d", "cloud")}
    runs["paper-2d"] = (
        "PGOT",
        {"model_options": small, "recipe": "paper", "memory": "all", "memory_encoder": "deeponet"},
    )
    runs["PGOT-2d"] = "PGOT", {"model_options": small, "out": str(folder.relative_to(Path.cwd()) / "run")}
    expected = {}
    for name, (model, settings) in runs.items():
        kind = name.rpartition("-")[2]
        surrogate = fit(model, [case(number, kind) for number in range(10)], epochs=2, quiet=True, **settings)
        surrogate.save(folder / f"{name}.safetensors")
        expected[name] = surrogate.predict(case(4.5, kind)).values
    save_file(expected, folder / "predictions.st")
    for extra in [*folder.glob("run/*.png"), *folder.glob("run/.lock")]:
        extra.unlink()


if __name__ == "__main__":
    write_version()
