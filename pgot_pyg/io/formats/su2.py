"""SU2 meshes, with their markers under their own names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pgot_pyg.io.files import read_text
from pgot_pyg.io.formats.parsing import Blocks, rows_of
from pgot_pyg.io.grids import make_grid, make_part
from pgot_pyg.io.mesh import Mesh, assemble

_CORNERS = {1: 1, 3: 2, 5: 3, 9: 4, 10: 4, 12: 8, 13: 6, 14: 5}  # SU2 numbers its elements as VTK does.


def read_su2(path: Path, time: float | None) -> Mesh:
    text = re.sub(r"%.*", "", read_text(path))
    zones = [_sections(zone) for zone in re.split(r"(?=NDIME\s*=)", text)[1:]]
    parts, stored = [], 0
    for sections in zones:
        first = {key: (value, body) for key, value, body in reversed(sections)}
        if missing := [key for key in ("NELEM", "NPOIN", "NMARK") if key not in first]:
            raise ValueError(f"it has no {missing[0]} section")
        points = _rows(*first["NPOIN"], width=6)[:, : int(first["NDIME"][0])]
        names = [value for key, value, _ in sections if key == "MARKER_TAG"]
        markers = [_blocks(value, body) for key, value, body in sections if key == "MARKER_ELEMS"]
        if len(markers) < int(first["NMARK"][0]):
            raise ValueError(f"it has {len(markers)} of its {first['NMARK'][0]} markers")
        parts.append(("", make_grid(points, _blocks(*first["NELEM"]))))
        parts += [(name, make_part(points, blocks)) for name, blocks in zip(names, markers, strict=True) if blocks]
        stored += len(points)
    return replace(assemble(path, parts), stored_points=stored)


def _sections(text: str) -> list[tuple[str, str, str]]:
    """Each ``KEY= value`` line with the text below it."""
    pieces = re.split(r"(?m)^[ \t]*([A-Z_]+)[ \t]*=(.*)", text)
    return list(zip(pieces[1::3], map(str.strip, pieces[2::3]), pieces[3::3], strict=True))


def _rows(count: str, body: str, width: int) -> np.ndarray:
    rows, expected = rows_of(body, width), int(count.split()[0])
    if len(rows) != expected:
        raise ValueError(f"a section has {len(rows)} rows where it announces {expected}")
    return rows


def _blocks(count: str, body: str) -> Blocks:
    rows = _rows(count, body, width=10)
    blocks = []
    for kind in np.unique(rows[:, 0]).astype(int):
        corners = rows[rows[:, 0] == kind, 1 : 1 + _CORNERS.get(kind, 9)]
        if kind not in _CORNERS or np.isnan(corners).any():
            raise ValueError(f"an element of type {kind} is unknown or incomplete")
        blocks.append((kind, corners.astype(np.int64)))
    return blocks
