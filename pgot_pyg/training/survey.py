"""One pass over a dataset before training: checks, fingerprints and the training cases' statistics."""

import random
import statistics
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from pgot_pyg.data import REGION, MeshData, fingerprint
from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.errors import InputError
from pgot_pyg.io.files import some_names
from pgot_pyg.spec import Field, columns
from pgot_pyg.surrogate.encoding import check_case, has_mesh
from pgot_pyg.surrogate.novelty import SHAPES, Envelope

SIZE_RATIO = 20  # between a case and the median; inches for millimetres is 25.4


class Moments:
    """The mean and spread of each column, merged block by block so that a large offset costs no accuracy."""

    def __init__(self, width: int) -> None:
        self.count, self.mean, self.squares = torch.zeros(3, width, dtype=torch.float64).unbind()

    def add(self, values: Tensor, part: slice = slice(None)) -> None:
        """Take in rows ``[N, k]`` of the columns in ``part``."""
        if not values.numel():
            return
        values, count = values.double(), len(values)
        mean = values[0] + (values - values[0]).mean(0)
        gap, weight = mean - self.mean[part], count / (self.count[part] + count)
        self.squares[part] += (values - mean).square_().sum(0) + gap.square() * self.count[part] * weight
        self.mean[part] += gap * weight
        self.count[part] += count

    @property
    def std(self) -> Tensor:
        """Exactly 0 for a column that varies by rounding alone."""
        std = (self.squares / self.count.clamp_min(1)).sqrt()
        return torch.where(std > 1e-14 * self.mean.abs(), std, 0.0)


@dataclass
class Survey:
    """What the cases hold.

    Args:
        splits: For each split, the fingerprint of each case by name.
        lower: ``[D]`` the lower corner of the training meshes.
        upper: ``[D]`` their upper corner.
        everywhere: Of the targets on all training points.
        regional: Of each target on its own region.
        meshed: Whether all training cases have cells or a wall.
        grid_shape: The grid on which all training cases lie, if they do.
        envelope: What the training cases span.
    """

    splits: dict[str, dict[str, str]]
    lower: Tensor
    upper: Tensor
    everywhere: Moments
    regional: Moments
    meshed: bool
    grid_shape: tuple[int, ...] | None
    envelope: Envelope

    def frame(self) -> tuple[Tensor, Tensor]:
        """The centre and the one scale that bring the training meshes into [-1, 1]."""
        scale = (self.upper - self.lower).max() / 2
        return (self.lower + self.upper) / 2, torch.where(scale > 0, scale, 1.0)


def region_mask(case: MeshData, region: str) -> Tensor:
    if REGION + region not in case:
        known = ", ".join(MeshData.of(case).regions) or "none"
        raise InputError(f"The cases have no region {region!r}. Their regions: {known}.")
    return case[REGION + region]


def on_region(values: Tensor, case: MeshData, item: Field) -> Tensor:
    """The rows of ``values`` on which the field has meaning."""
    return values if item.region is None else values[region_mask(case, item.region)]


def survey_cases(dataset: CaseDataset, splits: dict[str, list[int]], quiet: bool = True) -> Survey:
    """Read and check every case, so that bad input is found before training starts."""
    task, records, parts = dataset.task, dataset.records, columns(dataset.task.targets)
    width = sum(item.components for item in task.targets)
    everywhere = Moments(width)
    regional = Moments(width) if any(item.region for item in task.targets) else everywhere
    lower = torch.full((task.pos_dim,), torch.inf, dtype=torch.float64)
    upper, meshed, grids = -lower, True, set()
    prints: dict[str, dict[str, str]] = {name: {} for name in splits}
    spans: list[Envelope] = []
    sizes: dict[str, float] = {}
    shaped = set(random.Random(0).sample(splits["train"], min(SHAPES, len(splits["train"]))))
    members = [(name, index) for name, indices in splits.items() for index in indices]
    for split, index in tqdm(members, "Checking", unit="case", delay=2, leave=False, disable=quiet):
        case = MeshData.of(dataset[index])
        check_case(case, task)
        prints[split][records[index].name] = fingerprint(case.to_dict())
        low, high = case.vertices.double().aminmax(dim=0)
        if split != "test":  # a test may probe other sizes
            sizes[records[index].name] = float((high - low).max())
        if split != "train":
            continue
        lower, upper = lower.minimum(low), upper.maximum(high)
        meshed &= has_mesh(case)
        grids.add(tuple(case.grid_shape.flatten().tolist()) if "grid_shape" in case else None)
        spans.append(Envelope.of(case, task, shape=index in shaped))
        everywhere.add(case.y)
        for item in task.targets if regional is not everywhere else ():
            regional.add(on_region(case.y[:, parts[item.name]], case, item), parts[item.name])
    _check_sizes(sizes)
    grid = grids.pop() if len(grids) == 1 else None
    return Survey(prints, lower, upper, everywhere, regional, meshed, grid, Envelope.join(spans))


def _check_sizes(sizes: dict[str, float]) -> None:
    """One mesh in other units would set the scale for all, and leave the rest too small to learn from."""
    usual = statistics.median_low([size for size in sizes.values() if size > 0] or [0.0])
    odd = [name for name, size in sizes.items() if size > 0 and not 1 / SIZE_RATIO <= size / usual <= SIZE_RATIO]
    if odd:
        raise InputError(
            f"{some_names(odd, 3)}: the mesh is {sizes[odd[0]]:.4g} long where most are near {usual:.4g}, so its "
            "units are likely wrong. Scale it, or leave it out."
        )
