"""What the training cases spanned, and how a new case lies outside it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.outline import outline
from pgot_pyg.spec import Task, columns
from pgot_pyg.surrogate.quantities import axis_names

SHAPES = 256
WRONG_UNITS = 5.0
TOO_COARSE = 2.5
# Another mesh of the same shape may move its bounds by this share of its size, and its spectrum by this distance.
BOUNDS_NOISE, SPECTRUM_NOISE = 0.02, 0.01
RIDGE = 0.01
SHAPE_QUANTILE, SHAPE_SLACK = 0.98, 1.15
_PARTS = ("the shape's", "the inner walls'")


@dataclass(frozen=True)
class Envelope:
    """One row for each training case; the last four only for up to ``SHAPES`` of them.

    Args:
        size: ``[n]`` the longest side of the bounding box.
        params: ``[n, P]``.
        inputs: ``[n, 2, F]`` the lowest and highest value of each input column.
        bodies: ``[m]``, as in :class:`~pgot_pyg.geometry.outline.Outline`.
        bounds: ``[m, 2, 2, D]`` likewise.
        spectrum: ``[m, 2, S]`` likewise.
        spacing: ``[m]`` likewise.
    """

    size: Tensor
    params: Tensor
    inputs: Tensor
    bodies: Tensor
    bounds: Tensor
    spectrum: Tensor
    spacing: Tensor

    @classmethod
    def of(cls, case: MeshData, task: Task, shape: bool = True) -> "Envelope":
        """That of one case, with or without its shape."""
        none = torch.zeros(1, 0, dtype=torch.float64)
        params = case.params.detach().double().reshape(1, -1) if task.params else none
        inputs = torch.stack((case.x.detach().double() if task.inputs else none).aminmax(dim=0))
        rows = [torch.tensor(value)[None] for value in outline(case)] if shape else [torch.zeros(0)] * 4
        return cls(_size(case)[None], params, inputs[None], rows[0], rows[1], rows[2].float(), rows[3])

    @classmethod
    def join(cls, parts: list["Envelope"]) -> "Envelope":
        rows = ([getattr(part, item.name) for part in parts] for item in fields(cls))
        return cls(*(torch.cat([row for row in column if len(row)]) for column in rows))

    def tensors(self) -> dict[str, Tensor]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def check_units(self, case: MeshData) -> None:
        """Refuse a mesh that is many times larger or smaller than every training mesh."""
        if not case.pos.numel() or not case.pos.isfinite().all():
            return  # The encoding says what is wrong with these.
        size, (low, high) = float(_size(case)), map(float, self.size.aminmax())
        if size > WRONG_UNITS * high > 0 or 0 < size < low / WRONG_UNITS:
            raise InputError(
                f"{case.get('name', 'This case')} is {size:.4g} long, {size / float(self.size.mean()):.3g} times the "
                f"training meshes ({_span(low, high)}), so its units are likely wrong. Scale it, or if they are "
                "right, give --any-size (any_size=True in Python)."
            )

    def reasons(self, case: MeshData, task: Task) -> list[str]:
        """Each way in which the case lies outside the training data. None for an ordinary case."""
        new = Envelope.of(case, task)
        return [*self._odd_values(new, task), *self._odd_shape(new, task)]

    def _odd_values(self, new: "Envelope", task: Task) -> Iterator[str]:
        for index, name in enumerate(task.params):
            yield from _outside(name, new.params[0, index], self.params[:, index], gap=0.0)
        for name, part in columns(task.inputs).items():
            for index in range(part.start, part.stop):
                label = name if part.stop - part.start == 1 else f"{name}[{index - part.start}]"
                for end, value in zip(("lowest", "highest"), new.inputs[0, :, index], strict=True):
                    yield from _outside(f"the {end} {label}", value, self.inputs[:, :, index].flatten())

    def _odd_shape(self, new: "Envelope", task: Task) -> Iterator[str]:
        if not (self.bodies == new.bodies).any():
            counts = " or ".join(map(str, self.bodies.unique().tolist()))
            yield f"it has {int(new.bodies)} closed walls, where the training cases have {counts}"
            return
        if self.spacing.all() and (ratio := float(new.spacing / self.spacing.quantile(0.9))) > TOO_COARSE:
            yield f"the finest parts of its wall are meshed {ratio:.1f} times as coarsely as in the training cases"
        for part, label in enumerate(_PARTS):
            own, known = new.bounds[0, part], self.bounds[:, part]
            known = known[known.isfinite().all(2).all(1)]
            if not (own.isfinite().all() and len(known)):
                continue
            noise = BOUNDS_NOISE * float(known.diff(dim=1).amax(2).mean())
            for axis, name in enumerate(axis_names(task)):
                ends, others = own[:, axis], known[:, :, axis]
                yield from _outside(f"{label} extent in {name}", ends.diff()[0], others.diff(), noise=noise)
                yield from _outside(f"{label} middle in {name}", ends.mean(), others.mean(1), noise=noise)
        scores = [cloud.score(new.spectrum[0, part]) for part, cloud in enumerate(self._clouds)]
        for label, score in zip(_PARTS, scores, strict=True):
            if score > 1:
                yield f"{label} form is unlike the training shapes, at {score:.1f} times the distance that is usual"

    @cached_property
    def _clouds(self) -> list["_Cloud"]:
        return [_Cloud(self.spectrum[:, part].unique(dim=0).double()) for part in range(len(_PARTS))]


class _Cloud:
    """A Mahalanobis distance from distinct rows ``[m, S]``, with a limit from leaving each of them out in turn."""

    def __init__(self, rows: Tensor) -> None:
        count, self.mean = len(rows), rows.mean(0)
        centred = rows - self.mean
        floor = SPECTRUM_NOISE**2 + RIDGE**2 * centred.square().sum() / count
        self.inverse = torch.linalg.inv(centred.t() @ centred + count * floor * torch.eye(rows.size(1))) * count
        self.limit = 1.0
        if count > 1:
            # Leaving a row out moves the mean and takes a term of rank one from the scatter matrix.
            own, stretch = ((centred @ self.inverse) * centred).sum(1), count / (count - 1)
            left_out = (stretch**2 * own / (1 - stretch * own / count)).sqrt()
            usual = float(left_out.quantile(SHAPE_QUANTILE, interpolation="higher"))
            self.limit = max(SHAPE_SLACK * usual, 1.0)

    def score(self, row: Tensor) -> float:
        offset = row.double() - self.mean
        return float((offset @ self.inverse @ offset).sqrt()) / self.limit


def _size(case: MeshData) -> Tensor:
    low, high = case.vertices.detach().double().aminmax(dim=0)
    return (high - low).max()


def _outside(label: str, value: Tensor, known: Tensor, gap: float = 0.1, noise: float = 0.0) -> Iterator[str]:
    """A sample's range falls short of its source's by about one part in n at each end, and more if it has tails."""
    low, high = map(float, known.aminmax())
    slack = (high - low) * (gap + min(2 / known.numel(), 0.25)) + noise + 1e-6 * max(abs(low), abs(high))
    if not low - slack <= value <= high + slack:
        yield f"{label} is {float(value):.4g}, where the training cases have {_span(low, high)}"


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in (low, high)))
