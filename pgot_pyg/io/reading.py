"""Reads any known format, and turns whatever goes wrong into an ``InputError``."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

from pgot_pyg.errors import InputError
from pgot_pyg.io import formats
from pgot_pyg.io.files import check_size, some_names
from pgot_pyg.io.formats import OPENFOAM, Format, extension, format_of, is_openfoam
from pgot_pyg.io.isolation import isolated
from pgot_pyg.io.layout import case_files, members
from pgot_pyg.io.mesh import Mesh, assemble

_LISTED = 50
_PASSED_BACK_MEGABYTES = 200  # VTK cannot serialise a grid over 2 GB, so the child only tries larger files.
_PATIENCE = 30
_PATIENCE_PER_MEGABYTE = 5

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_mesh(path: str | Path, patch: Sequence[str] = (), time: float | None = None) -> Mesh:
    """A mesh file, or a folder that holds one case.

    Args:
        path: The file or folder.
        patch: Keep only these patches.
        time: The step of a time series; the last by default. A file without a series ignores it.
    """
    path = Path(path)
    files = _files(path)
    meshes = [_read_file(file, time) for file in files]
    return (meshes[0] if len(meshes) == 1 else _combine(path, meshes, bool(patch))).pick(patch)


def time_steps(path: Path) -> list[float]:
    """The steps of a time series, and nothing for a single state."""
    steps = {step for file in _files(path) if (kind := _format(file)).times for step in _call(kind, kind.times, file)}
    return sorted(steps) if len(steps) > 1 else []


def read_all(items: Iterable[Item], read: Callable[[Item], Result]) -> Iterator[Result]:
    """Yields ``read(item)`` for every good item, and then raises one error that lists all the bad ones.

    Items that have a ``path`` and fail in the same way share a line.
    """
    problems: dict[str, dict[str, str]] = {}
    for item in items:
        try:
            result = read(item)
        except InputError as error:
            path = str(getattr(item, "path", ""))
            problems.setdefault(str(error).replace(path, ""), {}).setdefault(path, str(error))
        else:
            yield result
    lines = []
    for alike in problems.values():
        first, *others = alike
        names = [os.path.relpath(other, Path(first).parent) for other in others]
        lines.append(alike[first] + (f" Likewise: {some_names(names, _LISTED)}." if others else ""))
    if len(lines) > 1:
        lines.insert(0, f"{sum(map(len, problems.values()))} cases cannot be used:")
    if lines:
        raise InputError("\n  ".join(lines))


def _files(path: Path) -> list[Path]:
    if not path.is_dir() or is_openfoam(path):
        return [path]
    if not (files := case_files(path)):
        raise InputError(f"{path} holds no mesh file. Export the case into it, or name its file in cases.csv.")
    return files


def _format(path: Path) -> Format:
    if not (is_openfoam(path) or (formats.FORMATS.get(extension(path)) is OPENFOAM and path.exists())):
        check_size(path)
    return format_of(path)


def _read_file(path: Path, time: float | None) -> Mesh:
    kind = _format(path)
    steps = time_steps(path) if time is not None else []
    step = min(steps, key=lambda step: abs(step - (time or 0)), default=None)
    if step is not None and not np.isclose(step, time or 0, rtol=1e-6, atol=0):
        raise InputError(f"{path} has no step at time {time:g}. The nearest of its {len(steps)} steps is {step:.8g}.")
    mesh: Mesh = _call(kind, kind.reader, path, step)
    if bad := int((~np.isfinite(mesh.points)).any(axis=1).sum()):
        raise InputError(f"{path}: {bad} points have NaN or infinite coordinates. Export the mesh again.")
    return mesh


def _call(kind: Format, function: str, path: Path, *arguments: Any) -> Any:
    read = resolve_name(f"{formats.__name__}.{function}")
    try:
        if not kind.fragile:
            return read(path, *arguments)
        megabytes = sum(file.stat().st_size for file in members(path)) / 2**20
        seconds = min(_PATIENCE + _PATIENCE_PER_MEGABYTE * megabytes, 1e6)
        if megabytes <= _PASSED_BACK_MEGABYTES:
            return isolated(read, path, *arguments, seconds=seconds)
        isolated(lambda: read(path, *arguments) is None, seconds=seconds)
        return read(path, *arguments)
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind.name}: {cause}. {kind.remedy}.") from error


def _combine(folder: Path, meshes: list[Mesh], picking: bool) -> Mesh:
    """One mesh with the folder's other files as its patches, named by what their names do not share with the folder."""
    top = max(mesh.dimension for mesh in meshes)
    bodies = [mesh for mesh in meshes if mesh.dimension == top]
    if len(bodies) > 1 and not picking:
        raise InputError(
            f"{folder} holds {len(bodies)} meshes, such as {bodies[0].path.name} and {bodies[1].path.name}, so it is "
            "not one case. Name the files to use in a cases.csv beside it, or pick a surface with --patch."
        )
    whole = assemble(folder, [(mesh.path.stem.removeprefix(folder.name).lstrip("_-."), mesh.grid) for mesh in meshes])
    return Mesh(folder, whole.grid, bodies[0].patches | whole.patches, whole.stored_points)
