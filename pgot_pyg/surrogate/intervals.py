"""Split-conformal intervals, from a model's errors on cases that neither trained it nor picked its weights."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.forces import Body
from pgot_pyg.spec import CONFIDENCE, Loads, Task, columns
from pgot_pyg.surrogate.quantities import bears_load, field_load, level, load_figures, peaks, scored_rows

QUANTILES = 128
_ROUNDING = 1e-9


class Misses(NamedTuple):
    """One case's errors, each over the scale that :func:`error_scales` gives it.

    Args:
        points: ``[F, QUANTILES]`` evenly spaced quantiles of each field's error over the points.
        peaks: ``[K]`` those of the peaks.
        spread: ``[F]`` the scale of each field as a whole.
        loads: By patch, with "" for the whole body, ``[F, D + M]`` the unscaled error of each field's load.
    """

    points: Tensor
    peaks: Tensor
    spread: Tensor
    loads: dict[str, Tensor]


def error_scales(values: Tensor, case: MeshData, task: Task) -> tuple[Tensor, Tensor, Tensor]:
    """How large errors are expected to be, up to a factor: by field ``[F]``, by point ``[F, N]``, and by peak ``[K]``.

    They grow with how much the predicted field varies, and with how far a point's value is from its mean.
    """
    spreads, points, ends = [], [], []
    for item, part in zip(task.targets, columns(task.targets).values(), strict=True):
        rows = scored_rows(case, item)
        inside = values[rows, part]
        distance = (values[:, part] - inside.mean(0)).norm(dim=1)
        spreads.append(distance[rows].square().mean().sqrt() + _ROUNDING * inside.abs().max() + 1e-150)
        points.append(spreads[-1] + distance)
        places = [level(inside).argmax(), level(inside).argmin()]
        ends += [points[-1][rows][place] for place in places[: 1 + (item.components == 1)]]
    return torch.stack(spreads), torch.stack(points), torch.stack(ends)


def measure_misses(values: Tensor, case: MeshData, task: Task) -> Misses:
    """Those of the prediction ``values`` ``[N, T]`` against ``case.y``."""
    truth, parts = case.y.double(), list(zip(task.targets, columns(task.targets).values(), strict=True))
    error, (spread, scales, ends) = values - truth, error_scales(values, case, task)
    points = [
        _quantiles((error[:, part].norm(dim=1) / scale)[scored_rows(case, item)])
        for (item, part), scale in zip(parts, scales, strict=True)
    ]
    ours, theirs = (torch.stack(list(peaks(item, case, task).values())) for item in (values, truth))
    loads, unfit = {}, error.new_zeros(3 * task.pos_dim - 3)
    for patch in ("", *case.patches):
        with suppress(InputError):  # Such a wall bears no load at prediction either.
            body = Body(case, [patch] if patch else [])
            rows = [field_load(body, error[:, part], task) if bears_load(item, task) else unfit for item, part in parts]
            loads[patch] = torch.stack(rows)
    return Misses(torch.stack(points), (ours - theirs).abs() / ends, spread, loads)


def cases_needed(confidence: float) -> int:
    if not 0 < confidence < 1:
        raise InputError(f"--confidence cannot be {confidence}. Give a share between 0 and 1, such as 0.9.")
    return math.ceil(confidence / (1 - confidence) - _ROUNDING)


def conformal_limit(scores: Tensor, groups: Tensor, confidence: float) -> Tensor:
    """The score that a new case stays within; infinite if there are too few groups.

    Each group weighs the same, and the unseen case is taken to be as bad as the worst of them. With one score per
    group, this is the ``ceil(confidence (n + 1))``-th smallest of the n, as in split conformal prediction.

    Args:
        scores: ``[n, Q]`` for each case.
        groups: ``[n]`` cases with the same number are not independent of each other.
        confidence: The share to cover.
    """
    _, group, sizes = groups.unique(return_inverse=True, return_counts=True)
    if len(sizes) < cases_needed(confidence):
        return scores.new_tensor(math.inf)

    def suffices(limit: Tensor) -> bool:
        missed = torch.bincount(group, (scores > limit).double().mean(1)) / sizes
        return bool(missed.sum() + missed.max() <= (1 - confidence) * (len(sizes) + 1) + _ROUNDING)

    candidates = scores.nan_to_num(math.inf, math.inf).flatten().sort().values
    return candidates[bisect_left(range(len(candidates)), True, key=lambda index: suffices(candidates[index]))]


@dataclass
class Calibration:
    """The :class:`Misses` of n held-out cases, stacked, with each case's group.

    ``loads`` is ``[n, W, F, D + M]``, for the W ``walls`` that all of the cases have.
    """

    groups: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.long))
    points: Tensor = field(default_factory=lambda: torch.zeros(0))
    peaks: Tensor = field(default_factory=lambda: torch.zeros(0))
    spread: Tensor = field(default_factory=lambda: torch.zeros(0))
    loads: Tensor = field(default_factory=lambda: torch.zeros(0))
    walls: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, misses: Sequence[Misses], groups: Sequence[Any]) -> "Calibration":
        if not misses:
            return cls()
        numbers = {group: number for number, group in enumerate(groups)}
        walls = [wall for wall in misses[0].loads if all(wall in item.loads for item in misses)]
        loads = [torch.stack([item.loads[wall] for wall in walls] or [torch.zeros(0)]) for item in misses]
        points, ends, spread = map(torch.stack, list(zip(*misses, strict=True))[:3])
        return cls(torch.tensor([numbers[group] for group in groups]), points, ends, spread, torch.stack(loads), walls)

    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def suffices(self, confidence: float) -> bool:
        return len(self.groups.unique()) >= cases_needed(confidence)

    def covers(self, loads: Loads, task: Task) -> bool:
        """Whether all of the cases have the wall that ``loads`` integrates over."""
        return set(loads.patches(task) or [""]) <= set(self.walls)

    def describe(self, confidence: float = CONFIDENCE) -> str:
        """What the intervals rest on, or why there are none."""
        count, percent = len(self.groups.unique()), f"{100 * confidence:g} %"
        unit = "held-out cases" if count == len(self.groups) else "groups of held-out cases"
        if self.suffices(confidence):
            return f"{percent} intervals are calibrated on {count} {unit}."
        return (
            f"No intervals: {percent} needs {cases_needed(confidence)} {unit}, and this model has {count}. "
            "Train with more test cases" + (", or lower --confidence." if count else ".")
        )

    def field_margins(self, values: Tensor, case: MeshData, task: Task, confidence: float) -> dict[str, Tensor]:
        """For each field, ``[N, 1]`` the distance from the prediction within which the truth lies."""
        if not self.suffices(confidence):
            return {}
        scales = error_scales(values, case, task)[1][..., None]
        limits = [conformal_limit(scores, self.groups, confidence) for scores in self.points.unbind(1)]
        return {item.name: limit * scale for item, limit, scale in zip(task.targets, limits, scales, strict=True)}

    def margins(
        self, values: Tensor, case: MeshData, task: Task, loads: Loads | None, confidence: float
    ) -> dict[str, Tensor]:
        """The same for each peak and each figure of ``loads``, as far as the held-out cases can tell."""
        if not self.suffices(confidence):
            return {}
        spread, _, ends = error_scales(values, case, task)
        misses = dict(zip(peaks(values, case, task), (self.peaks * ends).t(), strict=True))
        if loads is not None and self.covers(loads, task):
            signs = values.new_tensor([loads.signs().get(item.name, 0.0) for item in task.targets])
            by_field = self.loads[:, [self.walls.index(wall) for wall in loads.patches(task) or [""]]].sum(1)
            scaled = (by_field * signs[:, None]).sum(1) * (spread @ signs.abs() / (self.spread @ signs.abs()))[:, None]
            basis = [load_figures(loads, row, case, task) for row in torch.eye(scaled.size(1), dtype=scaled.dtype)]
            misses |= {name: (scaled @ torch.stack([row[name] for row in basis])).abs() for name in basis[0]}
        return {name: conformal_limit(scores[:, None], self.groups, confidence) for name, scores in misses.items()}


def _quantiles(scores: Tensor) -> Tensor:
    return scores.sort().values[((torch.arange(QUANTILES) + 0.5).double() * len(scores) / QUANTILES).long()]
