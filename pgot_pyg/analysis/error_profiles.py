"""Where a model errs: by spatial frequency, by the wall's curvature, and by distance from the wall."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import is_surface
from pgot_pyg.geometry.curvature import wall_curvature
from pgot_pyg.geometry.measures import point_measures, unit
from pgot_pyg.geometry.neighbors import nearest_points
from pgot_pyg.spec import Field, columns
from pgot_pyg.transforms.wall import WallFeatures

BINS = 10
FREQUENCIES = torch.logspace(0, 9, 37, base=2, dtype=torch.float64).round().unique()
_DIRECTIONS = 32


def power_spectrum(pos: Tensor, values: Tensor, weights: Tensor, frequencies: Tensor) -> Tensor:
    """The squared Fourier coefficients ``[F, C]`` of ``values`` ``[N, C]`` less their mean, averaged over directions.

    The integrals are sums over the points, so any mesh serves, be it a volume or a surface.

    Args:
        pos: ``[N, D]``.
        values: ``[N, C]``.
        weights: ``[N]`` the measure of each point.
        frequencies: ``[F]`` in cycles per unit of ``pos``.
    """
    weights = weights[:, None] / weights.sum()
    weighted = weights * (values - (weights * values).sum(0))
    along = math.tau * _directions(pos.size(1)).to(pos) @ (pos - pos.mean(0)).t()
    power = values.new_zeros(len(frequencies), values.size(1))
    for row, frequency in enumerate(frequencies):
        phase = frequency * along
        power[row] = ((phase.cos() @ weighted) ** 2 + (phase.sin() @ weighted) ** 2).mean(0)
    return power


def binned_error(place: Tensor, squared_error: Tensor, bins: int = BINS) -> dict[str, list[float]]:
    """The root mean square error in bins of ``place`` that hold about equally many points.

    Equal values share a bin, and zero, which is the wall itself or its flat parts, has its own.
    """
    ordered = place.sort().values
    tolerance = 1e-9 * ordered[-1].abs()
    limits = pad(ordered[torch.arange(1, bins) * (len(place) - 1) // bins], (1, 0)) + tolerance
    index = torch.bucketize(place, limits).unique(return_inverse=True)[1]
    count = index.bincount()
    return {
        "value": (index.bincount(place) / count).tolist(),
        "error": (index.bincount(squared_error) / count).sqrt().tolist(),
        "points": count.tolist(),
    }


def error_profiles(
    results: Iterable[tuple[MeshData, Tensor]], targets: tuple[Field, ...], length: float
) -> dict[str, dict[str, Any]]:
    """For each target, on its region: the ``spectrum``, and the error by ``curvature`` and ``wall_distance``.

    A profile is left out where it has no meaning: wall distance on a surface, and curvature on a bare cloud.

    Args:
        results: Cases with ``y``, each with its prediction ``[N, T]``. Profiles keep their units.
        targets: The columns of ``y``.
        length: Frequencies are in cycles per this length.
    """
    spectra, samples = defaultdict(list), defaultdict(list)
    for case, prediction in results:
        case = MeshData.of(case).apply(lambda value: value.double() if value.is_floating_point() else value)
        measure, places = point_measures(case), _places(case)
        for item, part in zip(targets, columns(targets).values(), strict=True):
            inside = case.regions[item.region] if item.region else torch.ones(case.num_nodes, dtype=torch.bool)
            if not inside.any():
                continue
            truth, error = case.y[:, part], prediction[:, part] - case.y[:, part]
            pair = torch.cat([error, truth], dim=1)[inside]
            spectra[item.name].append(_resolved_spectrum(case.pos[inside] / length, pair, measure[inside]))
            for kind, (rows, place) in places.items():
                samples[item.name, kind].append(torch.stack([place, error[rows].square().sum(1)])[:, inside[rows]])

    profiles: dict[str, dict[str, Any]] = {}
    for name, powers in spectra.items():
        count = min(map(len, powers))
        error, truth = torch.stack([power[:count] for power in powers]).mean(0).view(count, 2, -1).sum(2).t().tolist()
        profiles[name] = {"spectrum": {"frequency": FREQUENCIES[:count].tolist(), "error": error, "truth": truth}}
    for (name, kind), parts in samples.items():
        place, squared_error = torch.cat(parts, dim=1)
        if place.any():
            profiles[name][kind] = binned_error(place, squared_error)
    return profiles


def _places(case: MeshData) -> dict[str, tuple[Tensor, Tensor]]:
    """For each profile, the samples that it covers and their values on its axis."""
    wall, curvature = wall_curvature(case)
    places = {"curvature": (nearest_points(case.pos, wall, 1)[0][:, 0], curvature)}
    if not is_surface(case):
        places["wall_distance"] = torch.arange(case.num_nodes), WallFeatures().columns(case)[:, 0]
    return places


def _resolved_spectrum(pos: Tensor, values: Tensor, measure: Tensor) -> Tensor:
    """The spectrum up to half a cycle per mean spacing of the points, beyond which the sums only alias."""
    weights = measure if measure.any() else torch.ones_like(measure)
    spacing = nearest_points(pos, pos, pos.size(1) + 1)[1][:, -1] @ weights / weights.sum()
    count = max(int((FREQUENCIES * spacing <= 0.5).sum()), 1)
    return power_spectrum(pos, values, weights, FREQUENCIES[:count])


def _directions(dim: int) -> Tensor:
    """Unit vectors spread evenly over half of all directions. Opposite ones have the same power."""
    share = (torch.arange(_DIRECTIONS, dtype=torch.float64) + 0.5) / _DIRECTIONS
    if dim == 2:
        return torch.stack([(math.pi * share).cos(), (math.pi * share).sin()], dim=1)
    angle, ring = math.pi * (1 + 5**0.5) * _DIRECTIONS * share, (1 - share**2).sqrt()
    return unit(torch.stack([share, ring * angle.cos(), ring * angle.sin()], dim=1)[:, :dim])
