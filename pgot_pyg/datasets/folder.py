"""A user's folder of solver results as a dataset."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pooch
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from pgot_pyg.data import PATCH, MeshData, fingerprint
from pgot_pyg.datasets.base import CaseDataset, Contents, Record
from pgot_pyg.errors import InputError
from pgot_pyg.io.cases import CaseRow, case_table, list_cases
from pgot_pyg.io.convert import to_case
from pgot_pyg.io.layout import members
from pgot_pyg.io.mesh import Mesh
from pgot_pyg.io.reading import read_all, read_mesh
from pgot_pyg.spec import Field, Task

_READING_VERSION = 1  # Raise it when the same files would give other cases.
_VALUES = ("x", "y", "params")
_SINGLE_PRECISION_RANGE = 1e3


class MeshFolder(CaseDataset):
    """One mesh file or sub-folder per case, and an optional ``cases.csv``. See docs/your-data.md.

    ``x``, ``y`` and ``params`` are float32, or float64 where an offset would leave too few digits for the variation.

    Args:
        folder: The cases. Nothing is written to it.
        targets: The fields to predict. May be left out if the files hold only one.
        inputs: The fields that the model may read.
        params: The columns of ``cases.csv`` to use. All the numeric ones by default.
        patch: The boundary patches to learn on. The whole mesh by default.
        root: Holds the cache. The user's cache folder by default.
        **options: Those of :class:`CaseDataset`.
    """

    def __init__(
        self,
        folder: str | Path,
        targets: str | Sequence[str] | None = None,
        inputs: str | Sequence[str] | None = (),
        params: str | Sequence[str] | None = None,
        patch: str | Sequence[str] | None = (),
        root: str | Path | None = None,
        **options: Any,
    ) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.targets, self.inputs, self.patch = _names(targets), _names(inputs), _names(patch)
        self.params = None if params is None else _names(params)
        self.rows = list_cases(self.folder, self.params, solved=True)
        super().__init__(root or pooch.os_cache("pgot_pyg"), **options)

    def settings(self) -> Any:
        return [_READING_VERSION, self.folder, self.targets, self.inputs, self.params, self.patch]

    def sources(self) -> Iterable[Path]:
        table = case_table(self.folder if self.folder.is_dir() else self.folder.parent)
        return {file for path in {row.path for row in self.rows} for file in members(path)} | {table or self.folder}

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        task = self._settle_task()
        shapes, contents, patches = [], [], []
        bounds: dict[str, list[torch.Tensor]] = defaultdict(list)

        def read(row: CaseRow) -> MeshData:
            case = to_case(self._read(row), task)
            case.name = row.name
            if task.params:
                case.params = torch.tensor([[row.params[name] for name in task.params]], dtype=torch.float64)
            return case

        for case in read_all(tqdm(self.rows, "Reading cases", disable=None, delay=2, leave=False), read):
            shapes.append(_shape_key(case))
            contents.append(fingerprint({key: case[key] for key in ("pos", *_VALUES) if key in case}))
            patches.append(set(case.patches))
            for key in _VALUES:
                bounds[key] += [torch.stack(case[key].aminmax(dim=0))] if key in case else []
            add(case)
        extra = {
            "placement": _place(self.rows, shapes, contents),
            "patches": sorted(set.intersection(*patches)),
            "double": any(_needs_double(torch.cat(ends)) for ends in bounds.values() if ends),
        }
        return Contents(task, extra=extra)

    def arrange(self, records: list[Record]) -> list[Record]:
        placement = self.extra["placement"]
        return [replace(record, **placement[record.name]) for record in records]

    def get(self, idx: int) -> MeshData:
        case = super().get(idx)
        for name in case.patches.keys() - self.extra["patches"]:
            del case[PATCH + name]  # A batch needs the same keys in all of its cases.
        for key in _VALUES:
            if key in case and not self.extra["double"]:
                case[key] = case[key].float()
        return case

    def _read(self, row: CaseRow) -> Mesh:
        return read_mesh(row.path, self.patch, row.time)

    def _settle_task(self) -> Task:
        """Takes the fields from the first case that has them, and looks on for as long as all cases are flat."""
        params, model, problem, flat = self._settle_params(), None, None, {0, 1, 2}
        unreadable: list[CaseRow] = []
        for row in self.rows:
            try:
                mesh = self._read(row)
            except InputError:
                unreadable.append(row)
                continue
            flat &= set(mesh.flat_axes)
            try:
                model = model or self._task_of(mesh)
            except InputError as error:
                problem = problem or error
            if model and not flat:
                break
        if model is None:
            list(read_all(unreadable if problem is None else (), self._read))
            raise problem or InputError(f"{self.folder} changed while it was being read. Try again.")
        return replace(model, params=params, pos_dim=2 if flat else 3, flat_axis=max(flat, default=None))

    def _task_of(self, mesh: Mesh) -> Task:
        targets = self.targets or _only_field(mesh, self.inputs)
        known = {part for name in self.inputs for part in mesh.parts_of(name)}
        if leaked := [name for name in targets if known & set(mesh.parts_of(name))]:
            raise InputError(f"{leaked[0]!r} is both a target and an input. Remove it from --input.")

        def field(name: str) -> Field:
            values, location = mesh.values(name)
            return Field(name, values.shape[1], location if mesh.dimension else "point")

        return Task(
            tuple(map(field, targets)), tuple(map(field, self.inputs)), patch=self.patch, cell_dim=mesh.dimension
        )

    def _settle_params(self) -> tuple[str, ...]:
        """The parameters, which every case must have. No result may be listed twice."""
        present = tuple(dict.fromkeys(name for row in self.rows for name in row.params))
        names = present if self.params is None else self.params
        if unknown := [name for name in names if name not in present]:
            columns = ", ".join(dict.fromkeys(name for row in list_cases(self.folder) for name in row.params))
            raise InputError(f"{self.folder} has no parameter {unknown[0]!r}. Its parameters: {columns or 'none'}.")
        first: dict[tuple[Path, float | None], CaseRow] = {}

        def check(row: CaseRow) -> None:
            if missing := [name for name in names if name not in row.params]:
                raise InputError(
                    f"{row.path} has no value of {missing[0]!r}, as other cases do. Give it one in cases.csv, "
                    "set its split to 'skip', or choose the parameters with --param."
                )
            if first.setdefault((row.path, row.time), row) is not row:
                raise InputError(f"{row.path} has several rows in cases.csv, but holds one result. Keep one row.")

        list(read_all(self.rows, check))
        return names


def _names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def _only_field(mesh: Mesh, inputs: tuple[str, ...]) -> tuple[str, ...]:
    names = [name for name in mesh.joined_names if name not in inputs]
    if len(names) != 1:
        choice = f"Choose with --target among: {', '.join(names)}" if names else "Export it with the solver's results"
        raise InputError(f"{mesh.path} has {len(names) or 'no'} fields to predict. {choice}.")
    return (names[0],)


def _needs_double(ends: torch.Tensor) -> bool:
    """Whether a column varies by so little of its size, or is so large, that float32 would blur it."""
    size, spread = ends.abs().amax(0), ends.amax(0) - ends.amin(0)
    return bool((((spread > 0) & (size > _SINGLE_PRECISION_RANGE * spread)) | size.float().isinf()).any())


def _shape_key(case: MeshData) -> str:
    """The same for cases whose walls have the same points, in any order, and stored in either precision."""
    corners = next((case[key] for key in ("facets", "cells") if key in case and len(case[key])), None)
    points = case.vertices if corners is None else case.vertices[corners.unique()]
    points = points if _needs_double(points) else points.float()
    return hashlib.sha256(np.unique(points.numpy() + 0.0, axis=0).tobytes()).hexdigest()


def _place(rows: list[CaseRow], shapes: list[str], contents: list[str]) -> dict[str, dict[str, str | None]]:
    """Each case's group and split. Cases are linked by the table's group, their file, their shape, or being copies."""
    ties: list[Sequence[Any]] = [[row.group for row in rows], [row.path for row in rows]]
    ties += [keys for keys in (shapes, contents) if len(set(keys)) > 1]
    first: dict[tuple[int, Any], int] = {}
    links = [
        (index, first.setdefault((kind, key), index))
        for kind, keys in enumerate(ties)
        for index, key in enumerate(keys)
        if key is not None
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(rows), len(rows)))
    labels = connected_components(graph, directed=False)[1]
    leader: dict[int, CaseRow] = {}
    decided: dict[int, CaseRow] = {}
    for label, row in zip(labels, rows, strict=True):
        leader.setdefault(label, row)
        if row.split and (other := decided.setdefault(label, row)).split != row.split:
            raise InputError(
                f"cases.csv puts {other.path.name} in {other.split} and {row.path.name} in {row.split}, but they share "
                "a group, a time series or their geometry, so the score would flatter. Put them in the same split."
            )
    return {
        row.name: {"group": leader[label].name, "split": decided.get(label, row).split}
        for label, row in zip(labels, rows, strict=True)
    }
