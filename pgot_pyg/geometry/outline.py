"""A shape in a few numbers that hardly depend on how it is meshed, and one that says how finely it is."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch.quasirandom import SobolEngine

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import wall_facets
from pgot_pyg.geometry.measures import simplex_measures
from pgot_pyg.geometry.topology import as_array, label_rows, sheets

WAVES = 64
_SAMPLES_PER_DIMENSION = {2: 512, 3: 4096}
_BINS = 64
_WAVE_NUMBER = 2.0
_THINNEST = 1e-3  # added to the variances, so that a flat wall is not stretched without end
_EVEN_STEPS = np.array([0.7548776662, 0.5698402910])


class Outline(NamedTuple):
    """The largest wall, and all other walls together, each in a frame of its own.

    So a small hole or a body in a far field counts as much as the boundary around it.

    Args:
        bodies: How many closed walls there are.
        bounds: ``[2, 2, D]`` the lower and upper corner of each of the two parts; NaN for one that is absent.
        spectrum: ``[2, 2 WAVES]`` each part's mean of plane waves, once it is centred and stretched to a
            radius of 1 in all directions. Without the stretch, all slender shapes would look alike.
        spacing: The length that the finest tenth of the wall's facets stay below; 0 without a wall.
    """

    bodies: int
    bounds: np.ndarray
    spectrum: np.ndarray
    spacing: float


def outline(case: MeshData) -> Outline:
    """That of the case's walls. In a bare cloud, its points stand in, and its marked surface is the second part."""
    facets, dim = wall_facets(case), case.pos.size(1)
    bounds, spectrum = np.full((2, 2, dim), np.nan), np.zeros((2, 2 * WAVES))
    if facets is None:
        points, regions = as_array(case.pos), {name: as_array(mask) > 0 for name, mask in case.regions.items()}
        clouds = [points[regions.get("domain", slice(None))], points[regions.get("surface", slice(0))]]
        for part, cloud in enumerate(clouds):
            if len(cloud):
                bounds[part], spectrum[part] = _box(cloud), _spectrum(cloud, np.ones(len(cloud)))
        return Outline(0, bounds, spectrum, 0.0)

    points, rows = as_array(case.vertices), as_array(facets)
    sizes = as_array(simplex_measures(case.vertices.detach().double(), facets))
    used, corners = np.unique(rows, return_inverse=True)
    sheet, _, closed = sheets(label_rows(points[used])[corners.reshape(rows.shape)])
    largest = sheet == np.bincount(sheet, sizes).argmax() if closed.any() else np.ones(len(sheet), dtype=bool)
    for part, chosen in enumerate((largest & (sizes > 0), ~largest & (sizes > 0))):
        if chosen.any():
            wall = points[rows[chosen]]
            bounds[part], spectrum[part] = _box(wall.reshape(-1, dim)), _spectrum(*_spread(wall, sizes[chosen]))
    return Outline(int(closed.sum()), bounds, spectrum, float(np.quantile(sizes, 0.1)) ** (1 / (dim - 1)))


def _box(points: np.ndarray) -> np.ndarray:
    return np.stack([points.min(0), points.max(0)])


def _spread(corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points and weights that cover facets ``[W, D, D]`` evenly, also where a few large ones make up a flat side."""
    dim = corners.shape[1]
    counts = np.ceil(sizes / sizes.sum() * _SAMPLES_PER_DIMENSION[dim]).astype(np.int64)
    facet = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(facet))
    if dim == 2:
        shares = ((steps - (counts.cumsum() - counts)[facet] + 0.5) / counts[facet])[:, None]
    else:
        shares = steps[:, None] * _EVEN_STEPS % 1
        shares = np.where(shares.sum(1, keepdims=True) > 1, 1 - shares, shares)
    edges = (corners[:, 1:] - corners[:, :1])[facet]
    return corners[facet, 0] + np.einsum("pk,pkd->pd", shares, edges), (sizes / counts)[facet]


def _spectrum(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.sum()
    points = points - weights @ points
    variances, directions = np.linalg.eigh((points.T * weights) @ points)
    points = points @ (directions / np.sqrt(variances + (_THINNEST * variances.sum() or 1.0))) @ directions.T
    points = points / (np.sqrt(weights @ np.square(points).sum(1)) or 1.0)
    if len(points) > _BINS**2 * 4:
        cell = label_rows(np.floor(points * _BINS / 4))
        sums = np.column_stack([np.bincount(cell, weights * axis) for axis in points.T])
        weights = np.bincount(cell, weights)
        points = sums / weights[:, None]
    phases, shares = torch.from_numpy(points).float() @ _waves(points.shape[1]), torch.from_numpy(weights).float()
    return torch.cat([shares @ phases.cos(), shares @ phases.sin()]).numpy() / np.sqrt(WAVES)


@cache
def _waves(dim: int) -> torch.Tensor:
    """``[D, WAVES]`` wave vectors, normally distributed and the same in every process."""
    return _WAVE_NUMBER * torch.special.ndtri(SobolEngine(dim).draw(WAVES + 2, dtype=torch.float32)[2:]).t()
