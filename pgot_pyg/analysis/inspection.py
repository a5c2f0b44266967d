"""What a mesh file or a folder of cases holds, and how to train on it."""

import math
import re
import shlex
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv

from pgot_pyg.io.cases import CaseRow, list_cases
from pgot_pyg.io.files import some_names
from pgot_pyg.io.formats import is_openfoam
from pgot_pyg.io.grids import LOCATIONS, arrays
from pgot_pyg.io.mesh import KINDS, Mesh
from pgot_pyg.io.reading import read_all, read_mesh, time_steps

_LIKELY_TARGET = re.compile(r"^(p|cp|u|sv_p)$|pressure|stress|mises|displacement|velocity|temperature", re.IGNORECASE)
_LABEL = re.compile(r"(_id|ID|Ids?|Level)$|^Normals$|PARTITION")
_PLACES = {"point": "points", "cell": "cells", "patch": "patches only"}
_SHOWN = 5


def inspect_path(path: str | Path) -> dict[str, Any]:
    """Plain values that describe a file, or every case of a folder. See docs/your-data.md for the keys."""
    path = Path(path)
    if path.is_dir() and not is_openfoam(path):
        return _describe_folder(path)
    return _describe(read_mesh(path)) | {"times": time_steps(path)}


def _describe(mesh: Mesh) -> dict[str, Any]:
    fields: dict[str, int] = {}
    ranges: dict[str, list[float] | None] = {}
    locations: dict[str, list[str]] = defaultdict(list)
    for location in LOCATIONS:
        for name, values in mesh.arrays[location].items():
            fields.setdefault(name, values.shape[1])
            ranges.setdefault(name, _range(values))
            locations[name].append(location)
    patches = {}
    for name, grid in mesh.patches.items():
        own = arrays(grid, "cell") | arrays(grid, "point")
        patches[name] = {"cells": grid.n_cells, "fields": {field: values.shape[1] for field, values in own.items()}}
        for field in (field for field in own if field not in mesh.field_names):
            fields[field], locations[field] = own[field].shape[1], ["patch"]
            ranges[field] = _range([*(ranges.get(field) or ()), *(_range(own[field]) or ())])
    kinds = enumerate(np.bincount(mesh.grid.celltypes).tolist() if mesh.dimension else ())
    cells = {pv.CellType(kind).name.lower(): count for kind, count in kinds if count}
    stored = mesh.arrays["cell"] | mesh.arrays["point"]
    return {
        "path": str(mesh.path),
        "points": mesh.stored_points or mesh.grid.n_points,
        "cells": sum(cells.values()),
        "fields": fields,
        "locations": dict(locations),
        "ranges": ranges,
        "not_finite": [name for name, values in stored.items() if not np.isfinite(values).all()],
        "vectors": mesh.vectors,
        "kind": KINDS[mesh.dimension],
        "cell_types": cells,
        "dimensions": 2 if mesh.flat_axes else 3,
        "bounds": [mesh.points.min(axis=0).tolist(), mesh.points.max(axis=0).tolist()],
        "patches": patches,
    }


def _range(values: Any) -> list[float] | None:
    values = np.asarray(values, dtype=np.float64)
    finite = values[np.isfinite(values)]
    return [finite.min().item(), finite.max().item()] if finite.size else None


def _describe_folder(folder: Path) -> dict[str, Any]:
    rows = list_cases(folder)
    cases = list(read_all(rows, lambda row: _describe(read_mesh(row.path, time=row.time))))
    first = cases[0]
    fields = {name: count for case in cases for name, count in case["fields"].items()}
    params = dict.fromkeys(name for row in rows for name in row.params)
    summary = {
        "path": str(folder),
        "cases": len(rows),
        "points": [function(case["points"] for case in cases) for function in (min, max)],
        "cells": [function(case["cells"] for case in cases) for function in (min, max)],
        "fields": fields,
        "locations": {name: where for case in cases for name, where in case["locations"].items()},
        "ranges": {name: _range([case["ranges"].get(name) or [math.nan] * 2 for case in cases]) for name in fields},
        "vectors": first["vectors"],
        "kind": Counter(case["kind"] for case in cases).most_common(1)[0][0],
        "dimensions": max(case["dimensions"] for case in cases),
        "bounds": [function([case["bounds"] for case in cases], axis=(0, 1)).tolist() for function in (np.min, np.max)],
        "patches": {name: patch for case in reversed(cases) for name, patch in case["patches"].items()},
        "params": {name: _range([row.params.get(name, math.nan) for row in rows]) for name in params},
        "splits": dict(Counter(row.split for row in rows if row.split)),
        "differences": _differences(rows, cases),
    }
    return summary | {"command": _command(folder, summary, cases)}


def _differences(rows: list[CaseRow], cases: list[dict[str, Any]]) -> dict[str, list[str]]:
    """For each way in which some cases are unlike the others, their names."""
    found: dict[str, list[str]] = defaultdict(list)
    usual_kind = Counter(case["kind"] for case in cases).most_common(1)[0][0]
    widths = dict(reversed([pair for pair, _ in Counter(p for c in cases for p in c["fields"].items()).most_common()]))
    offered = [
        {"field": case["fields"], "patch": case["patches"], "parameter": row.params}
        for row, case in zip(rows, cases, strict=True)
    ]
    counts = Counter((kind, name) for own in offered for kind, names in own.items() for name in names)
    usual = [key for key, count in counts.items() if 2 * count >= len(cases)]
    sizes = [math.dist(*case["bounds"]) for case in cases]
    median = float(np.median(sizes))
    for row, case, own, size in zip(rows, cases, offered, sizes, strict=True):
        traits = [f"without {kind} {name}" for kind, name in usual if name not in own[kind]]
        traits += [f"with {kind} {name}" for kind in own for name in own[kind] if 2 * counts[kind, name] < len(cases)]
        traits += [f"with {n} components in {name}" for name, n in case["fields"].items() if n != widths[name]]
        traits += [f"with NaN or infinite values in {name}" for name in case["not_finite"]]
        if case["kind"] != usual_kind:
            traits.append(f"a {case['kind']} rather than a {usual_kind}")
        if not median / 10 <= size <= 10 * median:
            traits.append("over ten times larger or smaller than the others, as if in other units")
        for trait in traits:
            found[trait].append(row.name)
    return dict(found)


def _command(folder: Path, summary: dict[str, Any], cases: list[dict[str, Any]]) -> str | None:
    """Proposes a field that all cases have and that varies, preferring what engineers usually predict."""
    shared = set(summary["fields"]).intersection(*(case["fields"] for case in cases if case["fields"]))
    ranges = summary["ranges"]
    usable = [name for name in summary["fields"] if name in shared and ranges[name] and np.ptp(ranges[name]) > 0]
    usable = [name for name in usable if not _LABEL.search(name)]
    if not usable:
        return None
    on_patches = {name for name in usable if summary["locations"][name] == ["patch"]}
    target = min(usable, key=lambda name: (name in on_patches, not _LIKELY_TARGET.search(name)))
    holders = [name for name, patch in summary["patches"].items() if target in on_patches and target in patch["fields"]]
    target = next((name for name, parts in summary["vectors"].items() if target in parts), target)
    patch = ["--patch", *holders] if holders else []
    return shlex.join(["pgot", "train", "--dataset", str(folder), "--target", target, *patch, "--minutes", "10"])


def format_inspection(found: dict[str, Any]) -> str:
    """The result of ``inspect_path`` for a person to read."""
    cases = f"{found['cases']:,} cases, each " if "cases" in found else ""
    lines = [
        f"{found['path']}: {cases}a {found['kind']} in {found['dimensions']}D "
        f"with {_count(found['points'])} points and {_count(found['cells'])} cells",
        "Extent: " + ", ".join(f"{axis} {_span(ends)}" for axis, *ends in zip("xyz", *found["bounds"], strict=True)),
    ]
    if times := found.get("times"):
        lines.append(f"Time: {len(times)} steps, {_span([times[0], times[-1]])}. The ranges are those of the last.")
    sections = {
        "Fields": {
            name: f"{count} on {' and '.join(_PLACES[place] for place in found['locations'][name])}, "
            f"{_span(found['ranges'][name])}"
            + (", with NaN or infinite values" if name in found.get("not_finite", ()) else "")
            for name, count in found["fields"].items()
        },
        "Vectors from split components": {name: ", ".join(parts) for name, parts in found["vectors"].items()},
        "Patches": {
            name: f"{patch['cells']:,} cells"
            + "".join(f", {field}" for field in patch["fields"] if found["locations"].get(field) == ["patch"])
            for name, patch in found["patches"].items()
        },
        "Parameters": {name: _span(ends) for name, ends in found.get("params", {}).items()},
        "Splits": {name: f"{count:,} cases" for name, count in found.get("splits", {}).items()},
        "Cases unlike the others": {
            trait: some_names(names, _SHOWN) for trait, names in found.get("differences", {}).items()
        },
    }
    for title, entries in sections.items():
        if entries or title == "Fields":
            width = max(map(len, entries), default=0)
            lines += [f"{title}:{'' if entries else ' none'}"]
            lines += [f"  {name:<{width}}  {text}" for name, text in entries.items()]
    if found.get("command"):
        lines += ["To train:", f"  {found['command']}"]
    return "\n".join(lines)


def _count(value: int | list[int]) -> str:
    return " to ".join(f"{end:,}" for end in dict.fromkeys(value if isinstance(value, list) else [value]))


def _span(ends: list[float] | None) -> str:
    return " to ".join(f"{end:.6g}" for end in dict.fromkeys(ends)) if ends else "no finite value"
