"""Nastran bulk data. meshio takes a shell's angle for a node, and ignores coordinate systems and includes."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from pgot_pyg.io.formats.parsing import positions_of, with_includes
from pgot_pyg.io.grids import CELL_TYPES, make_grid
from pgot_pyg.io.layout import NASTRAN_INCLUDE
from pgot_pyg.io.mesh import Mesh

# The dimension of each element card, and its node counts without and with mid-side nodes.
_ELEMENTS = {
    **dict.fromkeys(["CBAR", "CBEAM", "CROD", "CTUBE"], (1, 2, 2)),
    **dict.fromkeys(["CTRIA3", "CTRIAR"], (2, 3, 3)),
    **dict.fromkeys(["CQUAD4", "CQUADR", "CSHEAR"], (2, 4, 4)),
    **dict.fromkeys(["CTRIA6", "CTRIAX"], (2, 3, 6)),
    **dict.fromkeys(["CQUAD8", "CQUAD", "CQUADX"], (2, 4, 8)),
    **dict.fromkeys(["CPYRAM", "CPYRA"], (3, 5, 13)),
    "CTETRA": (3, 4, 10),
    "CPENTA": (3, 6, 15),
    "CHEXA": (3, 8, 20),
}
_VTK_ORDER = {15: [*range(9), 12, 13, 14, 9, 10, 11], 20: [*range(12), *range(16, 20), *range(12, 16)]}


def _cards(text: str) -> dict[str, list[list[str]]]:
    """The data fields of each card, in small, large or free format, with continuation lines joined."""
    cards: dict[str, list[list[str]]] = defaultdict(list)
    fields: list[str] = []
    for line in filter(str.strip, re.sub(r"\$.*", "", text).expandtabs(8).split("\n")):
        key = (line.partition(",")[0] if "," in line else line[:8]).strip()
        count = 4 if "*" in key else 8
        if "," in line:
            cells = line.split(",")[1:]
            cells = (cells + [""] * count)[: count if len(cells) <= count + 1 else len(cells)]
        else:
            cells = [line[start : start + 64 // count] for start in range(8, 72, 64 // count)]
        if key and key[0] not in "+*":
            cards[key.rstrip("*")].append(fields := [])
        fields += map(str.strip, cells)
    return cards


def _reals(cards: list[list[str]], start: int, count: int) -> np.ndarray:
    """Fields as numbers. A blank is 0, and ``1.5-3`` is ``1.5E-3``."""
    text = " ".join(cell or "0" for card in cards for cell in (card + [""] * (start + count))[start : start + count])
    return np.array(re.sub(r"(?<=[\d.])(?=[+-])|D", "E", text).split(), dtype=np.float64).reshape(-1, count)


def _in_basic_system(grids: np.ndarray, cards: dict[str, list[list[str]]]) -> np.ndarray:
    systems = {int(card[0]): (kind, card) for kind in "RCS" for card in cards[f"CORD2{kind}"]}

    @cache
    def frame(system: int) -> tuple[np.ndarray, np.ndarray]:
        card = systems[system][1]
        origin, on_z, in_xz = basic(int(card[1] or 0), _reals([card], 2, 9).reshape(3, 3))
        z = on_z - origin
        y = np.cross(z, in_xz - origin)
        axes = np.stack([np.cross(y, z), y, z])
        return origin, axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def basic(system: int, local: np.ndarray) -> np.ndarray:
        if system == 0:
            return local
        if system not in systems:
            raise ValueError(f"coordinate system {system} is not defined by a CORD2R, CORD2C or CORD2S card")
        radius, (first, second) = local[:, :1], np.radians(local[:, 1:]).T
        if systems[system][0] == "C":
            local = np.column_stack([radius * np.column_stack([np.cos(first), np.sin(first)]), local[:, 2]])
        elif systems[system][0] == "S":
            across = np.sin(first)
            local = radius * np.column_stack([across * np.cos(second), across * np.sin(second), np.cos(first)])
        origin, axes = frame(system)
        return origin + local @ axes

    points = grids[:, 2:].copy()
    for system in np.unique(grids[:, 1]):
        points[grids[:, 1] == system] = basic(int(system), points[grids[:, 1] == system])
    return points


def read_nastran(path: Path, time: float | None) -> Mesh:
    *control, bulk = re.split(r"(?m)^[ \t]*BEGIN +BULK.*", with_includes(path, NASTRAN_INCLUDE).upper(), maxsplit=1)
    bulk, end, _ = bulk.partition("\nENDDATA")
    if control and not end:
        raise ValueError("it has BEGIN BULK but no ENDDATA")
    cards = _cards(bulk)
    grids, blocks = _reals(cards["GRID"], 0, 5), []
    for name, (dimension, corners, nodes) in _ELEMENTS.items():
        rows = _reals(cards[name], 2, nodes)
        full = rows.all(axis=1)
        for chosen in (rows[full][:, _VTK_ORDER.get(nodes, slice(None))], rows[~full, :corners]):
            if len(chosen):
                blocks.append((CELL_TYPES[dimension, chosen.shape[1]], positions_of(grids[:, 0], chosen)))
    if not blocks:
        raise ValueError("it holds no nodes or no elements")
    return Mesh(path, make_grid(_in_basic_system(grids, cards), blocks))
