"""CPU time, on one thread, of FNO beside neuraloperator's, of geometry memory, and of rasterizing.

Usage: python -m benchmarks.grid [fno] [spectral] [memory] [rasterize]

``fno`` and ``spectral`` need ``pip install neuraloperator``.
"""

import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch
from torch_geometric.transforms import Compose

from benchmarks.timing import race
from pgot_pyg.data import MeshData
from pgot_pyg.geometry.grid import Grid
from pgot_pyg.models import MODELS
from pgot_pyg.nn.spectral import SpectralConv
from pgot_pyg.transforms import Rasterize
from tests.geometry.shapes import fill

# Batch, grid, width and modes. neuraloperator counts both signs of a frequency, so it gets twice the modes.
SIZES = [(4, (64, 64), 32, 12), (2, (128, 128), 32, 16), (1, (256, 256), 32, 32), (1, (32, 32, 32), 20, 6)]


def training_step(model: Module, data: Batch | Tensor) -> Callable[[], None]:
    """Forward, backward and AdamW. The fused update would not take the peer's complex weights, so neither gets it."""
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        model(data).square().mean().backward()
        optimizer.step()

    return step


def count(model: Module) -> str:
    return f"{sum(p.numel() * (1 + p.is_complex()) for p in model.parameters()) / 1e6:.2f} M"


def batch_for(model: Module, case: MeshData, size: int) -> Batch:
    return Batch.from_data_list([Compose(model.transforms())(case)] * size)


def plate(points: int) -> MeshData:
    """Random triangles in a square with a round hole."""
    pos = torch.rand(2 * points, 2) * 2 - 1
    pos = pos[pos.norm(dim=1) > 0.4][:points]
    cells = fill(pos)
    return MeshData(pos=pos, x=torch.randn(points, 3), cells=cells[pos[cells].mean(1).norm(dim=1) > 0.4])


def fno() -> None:
    from neuralop.models import FNO

    for cases, shape, width, modes in SIZES:
        dim = len(shape)
        pos = Grid(-torch.ones(dim), torch.ones(dim), shape).nodes()
        case = MeshData(pos=pos, x=torch.randn(len(pos), 1), grid_shape=torch.tensor([shape]))
        ours = MODELS["FNO"](1, 1, dim, hidden_channels=width, modes=modes)
        peer = FNO((2 * modes - 1,) * dim, 3, 1, width, use_channel_mlp=False)
        jobs = {
            f"ours ({count(ours)})": training_step(ours, batch_for(ours, case, cases)),
            f"neuraloperator ({count(peer)})": training_step(peer, torch.randn(cases, 3, *shape)),
        }
        print(f"FNO step, {cases} x {shape}, width {width}, {modes} modes: {race(jobs)}")


def spectral() -> None:
    """One layer by matrix products, beside one by the FFT."""
    from neuralop.layers.spectral_convolution import SpectralConv as ByFFT

    for cases, shape, width, modes in SIZES:
        ours, peer = SpectralConv(width, width, [modes] * len(shape)), ByFFT(width, width, [2 * modes - 1] * len(shape))
        jobs = {
            "products": training_step(ours, torch.randn(cases, *shape, width, requires_grad=True)),
            "FFT": training_step(peer, torch.randn(cases, width, *shape, requires_grad=True)),
        }
        print(f"Spectral layer, {cases} x {shape}, width {width}, {modes} modes: {race(jobs)}")


def memory() -> None:
    variants = {
        "none": {},
        "early": {"memory": "early"},
        "all": {"memory": "all"},
        "all, add": {"memory": "all", "memory_injection": "add"},
        "all, concat": {"memory": "all", "memory_injection": "concat"},
        "all, deeponet": {"memory": "all", "memory_encoder": "deeponet"},
    }
    slices = {"hidden_channels": 64, "num_layers": 4, "heads": 4, "num_slices": 32}
    case = plate(2000)
    for name, options in {"FNO": {}, "LNO": {}, "Transolver": slices, "PGOT": slices}.items():
        models = {label: MODELS[name](3, 1, 2, **options, **variant) for label, variant in variants.items()}
        jobs = {label: training_step(model, batch_for(model, case, 4)) for label, model in models.items()}
        print(f"{name} step with memory: {race(jobs)}")


def rasterize() -> None:
    mesh = plate(200_000)
    jobs = {
        "linear": partial(Rasterize(256), mesh),
        "nearest": partial(Rasterize(256, method="nearest"), mesh),
        "bare cloud": partial(Rasterize(256), MeshData(pos=mesh.pos, x=mesh.x)),
    }
    print(f"Rasterizing 200,000 points to 256 x 256: {race(jobs, 2)}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    parts = {part.__name__: part for part in (fno, spectral, memory, rasterize)}
    for name in sys.argv[1:] or parts:
        parts[name]()
