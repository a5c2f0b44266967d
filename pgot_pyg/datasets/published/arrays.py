"""Cases from plain arrays: structured meshes, and samples taken from a file by their position in it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pgot_pyg.data import FIELD, REGION, MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.measures import unit
from pgot_pyg.spec import Task


def make_case(
    task: Task,
    name: str,
    pos: ArrayLike | Tensor,
    fields: Mapping[str, ArrayLike | Tensor],
    regions: dict[str, Tensor] | None = None,
    **keys: Tensor | str | None,
) -> MeshData:
    """A case with the ``x`` and ``y`` of ``task``. Leading axes of ``pos`` and the fields are flattened row-major."""
    points = torch.tensor(np.asarray(pos), dtype=torch.float64).flatten(0, -2)
    if not points.isfinite().all():
        raise InputError(f"{name} has NaN or infinite coordinates. Replace its file with the published one.")
    case = MeshData(pos=points, name=name, **{key: value for key, value in keys.items() if value is not None})
    for key, values in fields.items():
        case[FIELD + key] = torch.tensor(np.asarray(values), dtype=torch.float32).reshape(len(points), -1)
    for key, mask in (regions or {}).items():
        case[REGION + key] = mask
    case = case.select(task)
    case.x = case.x.float()
    return case


def check_shape(path: Path, shape: tuple[int, ...], **axes: int | None) -> None:
    """Refuse an array whose axes are not these, in this order. None stands for any length."""
    if len(shape) != len(axes) or any(size not in (None, got) for got, size in zip(shape, axes.values(), strict=True)):
        expected = ", ".join(name if size is None else f"{size} {name}" for name, size in axes.items())
        raise InputError(
            f"{path} holds an array of shape {shape}, not ({expected}). Replace it with the published file."
        )


def grid_points(*axes: np.ndarray) -> np.ndarray:
    """``[len(x), len(y), 2]``, so that x is the slowest axis."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def grid_rows(rows: int, columns: int) -> Tensor:
    return torch.arange(rows * columns).view(rows, columns)


def grid_triangles(rows: int, columns: int) -> Tensor:
    """The cells of a structured mesh whose nodes are flattened row-major."""
    node = grid_rows(rows, columns)
    return split_quads(torch.stack([node[:-1, :-1], node[1:, :-1], node[1:, 1:], node[:-1, 1:]], dim=2).view(-1, 4))


def split_quads(quads: Tensor) -> Tensor:
    """Every quadrilateral's triangle 1-2-3, then every one's 1-3-4."""
    return torch.cat([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def chain(nodes: Tensor) -> Tensor:
    """The segments that join ``nodes`` in order."""
    return torch.stack([nodes[:-1], nodes[1:]], dim=1)


def block_splits(total: int, train: int, test: int, *, test_last: bool) -> dict[int, str]:
    """The samples in use: the first train, and the test block follows them or ends the file.

    A file with fewer samples than the protocol uses is divided in the protocol's proportion.
    """
    if total < train + test:
        test = min(total, max(1, round(total * test / (train + test))))
        train = total - test
    start = total - test if test_last else train
    return dict.fromkeys(range(train), "train") | dict.fromkeys(range(start, start + test), "test")


def length_departures(total: int, published: int) -> list[str]:
    return [] if total == published else [f"{total} samples in the files, where the published ones have {published}"]


def surface_regions(surface: Tensor) -> dict[str, Tensor]:
    return {"surface": surface, "volume": ~surface}


def summed_normals(points: int, faces: Tensor, normals: Tensor) -> Tensor:
    """At each point, the sum of its faces' ``normals`` at length 1. Zero at points on no face."""
    shares = normals.repeat_interleave(faces.size(1), dim=0)
    return unit(normals.new_zeros(points, normals.size(1)).index_add(0, faces.flatten(), shares))
