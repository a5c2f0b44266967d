"""Decoders on frozen features, and the features' radial spectra, layer by layer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import GELU, Conv2d, Conv3d, Linear, Module, Sequential, Sigmoid

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.grid_domain import mesh_domain
from pgot_pyg.geometry.neighbors import nearest_points
from pgot_pyg.models.base import MeshModel
from pgot_pyg.models.grid_model import GridModel
from pgot_pyg.transforms.rasterize import PointGeometry, Rasterize

MASK, WALL_DISTANCE, COORDINATES = "mask", "wall distance", "coordinates"
_HELD_VALUES = 1 << 27
_POINTS_PER_STEP = 4096
_WIDTH = 16


@dataclass
class View:
    """What a model holds of one case, on its grid where it has one and at the points otherwise.

    Args:
        sites: The nodes, with ``grid_shape``, or the points, with their mesh.
        features: ``[n, C]`` after the lifting and after each layer.
        geometry: The mask, the wall distance and the coordinates, each ``[n, k]``.
    """

    sites: MeshData
    features: list[Tensor]
    geometry: dict[str, Tensor]

    @property
    def shape(self) -> tuple[int, ...] | None:
        return tuple(self.sites.grid_shape.flatten().tolist()) if "grid_shape" in self.sites else None


@dataclass
class Probe:
    """The findings, with one entry for the lifting and one for each layer.

    Args:
        target: What the decoders recover: the mask, or else the wall distance, or else the coordinates.
        mse: Their mean squared error on the unseen cases.
        unexplained: The same over the target's variance: 0 for perfect recall and 1 for none.
        spectra: The share of the features' Fourier magnitude at each whole wavenumber.
        example: The first unseen case.
        reconstructions: The decoders' output for it.
    """

    target: str
    mse: list[float]
    unexplained: list[float]
    spectra: list[list[float]]
    example: View
    reconstructions: list[Tensor]

    @property
    def stages(self) -> list[str]:
        return ["lifting", *(f"layer {index}" for index in range(len(self.mse) - 1))]

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("target", "stages", "mse", "unexplained", "spectra")}


def probe(model: Module, seen: Iterable[MeshData], unseen: Iterable[MeshData], steps: int = 400) -> Probe:
    """Train a small decoder on each layer's features of the ``seen`` cases, and score it on the ``unseen`` ones.

    Args:
        model: Stays frozen.
        seen: Cases as the model takes them. They are read until their features fill half a gigabyte.
        unseen: Likewise.
        steps: Adam steps for each decoder, of one case each.
    """
    if not isinstance(model, MeshModel):
        raise InputError(f"{type(model).__name__} has no layers to probe. Make it a MeshModel with layer_features.")
    if steps < 1:
        raise InputError(f"The decoders cannot train for {steps} steps. Give 1 or more.")
    train, test = _views(model, seen), _views(model, unseen)
    if not train or not test:
        raise InputError("Probing needs training cases and held-out ones. Train on more cases, or name a test split.")
    target = _choose_target(train)
    on_grid = all(view.shape for view in train + test)
    truth = torch.cat([view.geometry[target] for view in test])
    variance = float(truth.var(0, correction=0).mean().clamp(min=1e-30))

    mse, reconstructions = [], []
    for stage in range(len(train[0].features)):
        decoder = _train_decoder(train, stage, target, on_grid, steps)
        with torch.no_grad():
            outputs = [decoder(view.features[stage], view.shape) for view in test]
        mse.append(float((torch.cat(outputs) - truth).square().mean()))
        reconstructions.append(outputs[0])
    spectra = torch.nn.utils.rnn.pad_sequence([_spectra(view) for view in test], batch_first=True).mean(0)
    return Probe(target, mse, [value / variance for value in mse], spectra.T.tolist(), test[0], reconstructions)


def radial_spectrum(values: Tensor) -> Tensor:
    """The share of the Fourier magnitudes of ``[*shape, C]`` in each ring ``kappa <= |k| < kappa + 1``."""
    shape = values.shape[:-1]
    magnitude = torch.fft.fftn(values, dim=tuple(range(len(shape)))).abs().sum(-1)
    steps = [torch.arange(size).minimum(size - torch.arange(size)) for size in shape]
    ring = torch.stack(torch.meshgrid(*steps, indexing="ij")).square().sum(0).double().sqrt().long()
    return ring.flatten().bincount(magnitude.flatten()) / magnitude.sum().clamp(min=1e-30)


@torch.no_grad()
def _views(model: MeshModel, cases: Iterable[MeshData]) -> list[View]:
    training, views, held = model.training, [], 0
    try:
        model.eval()
        for case in cases:
            views.append(_view(model, case))
            held += sum(z.numel() for z in views[-1].features)
            if held > _HELD_VALUES:
                break
    finally:
        model.train(training)
    return views


def _view(model: MeshModel, case: MeshData) -> View:
    if isinstance(model, GridModel):
        (grids,) = model.grids(case)
        features = [z.flatten(0, -2) for z in model.grid_features(grids)]
        geometry = grids.geometry.flatten(0, -2).cpu()
        sites = MeshData(pos=geometry[:, 2:], grid_shape=torch.tensor([grids.geometry.shape[1:-1]]))
    else:
        features, sites = model.layer_features(case), MeshData.of(case).cpu()
        geometry = PointGeometry()(sites).point_geometry
    geometry = geometry.float()
    targets = {MASK: geometry[:, :1], WALL_DISTANCE: geometry[:, 1:2].abs(), COORDINATES: sites.pos.float()}
    return View(sites, [z.float().cpu() for z in features], targets)


def _choose_target(views: list[View]) -> str:
    """A mesh's points all lie in the domain, and a surface's all on the wall: then there is nothing to recover."""
    for name in (MASK, WALL_DISTANCE):
        if any(view.geometry[name].max() - view.geometry[name].min() > 1e-4 for view in views):
            return name
    return COORDINATES


class _Decoder(Module):
    """Convolution, GELU, convolution, and a sigmoid for a mask. Off a grid, the convolutions are pointwise."""

    def __init__(self, features: Tensor, truth: Tensor, is_mask: bool, grid_dim: int | None) -> None:
        super().__init__()
        self.on_grid = grid_dim is not None
        self.spread, self.mean = torch.std_mean(features, 0, correction=0)
        self.scale, self.shift = (
            (torch.ones(()), torch.zeros(())) if is_mask else torch.std_mean(truth, 0, correction=0)
        )
        sizes = [(features.size(1), _WIDTH), (_WIDTH, truth.size(1))]
        conv = Conv2d if grid_dim == 2 else Conv3d
        first, second = (conv(*size, 3, padding=1) if self.on_grid else Linear(*size) for size in sizes)
        self.net = Sequential(first, GELU(), second, *([Sigmoid()] if is_mask else []))

    def forward(self, features: Tensor, shape: tuple[int, ...] | None) -> Tensor:
        z = (features - self.mean) / (self.spread + 1e-6)
        if self.on_grid and shape is not None:
            z = self.net(z.unflatten(0, (1, *shape)).movedim(-1, 1)).movedim(1, -1).flatten(0, -2)
        else:
            z = self.net(z)
        return self.shift + self.scale * z


@torch.enable_grad()
def _train_decoder(views: list[View], stage: int, target: str, on_grid: bool, steps: int) -> _Decoder:
    """Every stage gets the same seed, so that only the features differ."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        pairs = [(view.features[stage], view.geometry[target]) for view in views]
        features, truth = map(torch.cat, zip(*pairs, strict=True))
        decoder = _Decoder(features, truth, target == MASK, views[0].sites.pos.size(1) if on_grid else None)
        optimizer = torch.optim.Adam(decoder.parameters(), 1e-2, betas=(0.9, 0.99))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for step in range(steps):
            if on_grid:
                (z, expected), shape = pairs[step % len(views)], views[step % len(views)].shape
            else:
                rows = torch.randint(len(truth), (_POINTS_PER_STEP,))
                z, expected, shape = features[rows], truth[rows], None
            optimizer.zero_grad()
            (decoder(z, shape) - expected).square().mean().backward()
            optimizer.step()
            schedule.step()
    return decoder


def _spectra(view: View) -> Tensor:
    """``[rings, stages]``. Features on a mesh are first rasterized by nearest neighbour, with zeros outside it."""
    if view.shape:
        shape, fields = view.shape, view.features
    else:
        grid = Rasterize().grid_for(view.sites)
        rows, inside = nearest_points(view.sites.pos, grid.nodes(), 1)[0][:, 0], mesh_domain(view.sites, grid).mask
        shape, fields = grid.shape, [z[rows] * inside[:, None] for z in view.features]
    return torch.stack([radial_spectrum(z.unflatten(0, shape)) for z in fields], dim=1)
