"""Abaqus and CalculiX input decks. meshio keeps only the last part, and does not place instances."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyvista as pv
from scipy.spatial.transform import Rotation

from pgot_pyg.io.files import read_text
from pgot_pyg.io.formats.parsing import Blocks, numbers, positions_of, rows_of, with_includes
from pgot_pyg.io.grids import CELL_TYPES, join, make_grid
from pgot_pyg.io.layout import ABAQUS_INCLUDE
from pgot_pyg.io.mesh import Mesh, with_cell_sets, with_point_sets

_FAMILIES = [
    (3, r"(?:[A-Z]*C3D|COH3D|GK3D|F3D|SC|CSS)(\d+)"),
    (2, r"(?:CP[SE]G?|[A-Z]*C2D|[A-Z]*CAX|CGAX|COH2D|COHAX|[MR]3D|SFM3D|DS|STRI|S)(\d)"),
    (1, r"(?:T[23]D|R2D|RAX|RB[23]D|DC1D)(\d)"),
]
_BEAM = r"(?:B[23]|PIPE[23]|SAX)(\d)"
_SHAPELESS = r"MASS|ROTARYI|SPRING|DASHPOT|CONN|DCOUP|GAP|HEATCAP|JOINT|D$"


@dataclass
class _Part:
    """Nodes, elements and sets, under the deck's own numbers."""

    nodes: list[np.ndarray] = field(default_factory=list)
    elements: Blocks = field(default_factory=list)
    sets: dict[tuple[str, str], list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def add(self, keyword: str, options: dict[str, str], body: str) -> None:
        if keyword == "NODE":
            self.nodes.append(rows := rows_of(re.sub(r",[ \t]*(?=,)", ",0", body), width=7)[:, :4])  # A blank is 0.
            self.sets["NSET", options.get("NSET", "")].append(rows[:, 0])
        elif keyword == "ELEMENT" and (shape := _shape(options["TYPE"].upper())):
            rows = numbers(body).reshape(-1, shape[1] + 1)
            ends_first = [0, 1, 3, 2] if shape == (1, 3) else slice(None)
            self.elements.append((CELL_TYPES[shape], rows[:, ends_first]))
            self.sets["ELSET", options.get("ELSET", "")].append(rows[:, 0])
        elif keyword in ("NSET", "ELSET") and "INTERNAL" not in options and not re.search("[A-Za-z]", body):
            ranges = np.nan_to_num(rows_of(body, width=3), nan=1).astype(np.int64) if "GENERATE" in options else None
            found = (
                [numbers(body)] if ranges is None else [np.arange(low, high + 1, step) for low, high, step in ranges]
            )
            self.sets[keyword, options[keyword]] += found
        elif keyword in ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY") or (keyword == "SYSTEM" and body.strip()):
            raise ValueError(f"*{keyword} is not supported; write the deck with every node and element listed")

    def copy(self) -> "_Part":
        sets = defaultdict(list, {key: list(members) for key, members in self.sets.items()})
        return _Part(list(self.nodes), list(self.elements), sets)


def _shape(name: str) -> tuple[int, int] | None:
    """The dimension and node count of an element type. Nothing for a mass, a spring and their like."""
    if re.match(_SHAPELESS, name):
        return None
    if beam := re.match(_BEAM, name):
        return 1, 3 if beam[1] == "2" else 2
    for dimension, pattern in _FAMILIES:
        if (match := re.match(pattern, name)) and (dimension, int(match[1])) in CELL_TYPES:
            return dimension, int(match[1])
    raise ValueError(f"element type {name} is not supported")


def _placed(points: np.ndarray, placement: str) -> np.ndarray:
    """An instance's translation, and then its rotation about an axis through two points."""
    values = numbers(placement)
    points = points + (values[:3] if len(values) else 0)
    if len(values) < 10:
        return points
    axis = values[6:9] - values[3:6]
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * values[9], degrees=True)
    return turn.apply(points - values[3:6]) + values[3:6]


def _instances(path: Path) -> list[tuple[_Part, str]]:
    """What the deck places, each with its placement. A deck without an assembly places all its parts."""
    text = re.sub(r"(?m)^[ \t]*\*\*.*\n?", "", with_includes(path, ABAQUS_INCLUDE))
    pieces = re.split(r"(?m)^[ \t]*\*((?:.*,[ \t]*\n(?=[ \t]*[A-Za-z]+[ \t]*=))*.*)", text)
    current = model = _Part()
    parts: dict[str, _Part] = {}
    instances: dict[str, tuple[_Part, str]] = {}
    for line, body in zip(pieces[1::2], pieces[2::2], strict=True):
        keyword, *words = (word.strip() for word in line.split(","))
        options = {key.strip().upper(): value.strip(' "') for key, _, value in (word.partition("=") for word in words)}
        keyword, name = keyword.upper(), options.get("NAME", "").upper()
        if keyword == "PART":
            current = parts[name] = _Part()
        elif keyword == "INSTANCE":
            current = parts[options["PART"].upper()].copy()
            instances[name] = (current, body)
        elif keyword in ("END PART", "END INSTANCE"):
            current = model
        else:
            body = (
                read_text(path.parent / options["INPUT"])
                if keyword in ("NODE", "ELEMENT") and "INPUT" in options
                else body
            )
            instances.get(options.get("INSTANCE", "").upper(), (current,))[0].add(keyword, options, body)
    if current is not model:
        raise ValueError("its last part or instance does not end")
    return [*(instances.values() or ((part, "") for part in parts.values())), (model, "")]


def read_abaqus(path: Path, time: float | None) -> Mesh:
    """Element sets of shells, and node sets that cover faces of the boundary, are patches."""
    grids: list[pv.UnstructuredGrid] = []
    sets: dict[str, dict[str, list[np.ndarray]]] = {"NSET": defaultdict(list), "ELSET": defaultdict(list)}
    counts = {"NSET": 0, "ELSET": 0}
    for part, placement in _instances(path):
        if not part.nodes:
            continue
        nodes = np.concatenate(part.nodes)
        blocks = [(kind, positions_of(nodes[:, 0], rows[:, 1:])) for kind, rows in part.elements]
        grids.append(make_grid(_placed(np.nan_to_num(nodes[:, 1:]), placement), blocks))
        labels = {"NSET": nodes[:, 0], "ELSET": np.concatenate([[], *(rows[:, 0] for _, rows in part.elements)])}
        for (kind, name), members in part.sets.items():
            sets[kind][name].append(counts[kind] + np.flatnonzero(np.isin(labels[kind], np.concatenate(members))))
        counts = {"NSET": counts["NSET"] + grids[-1].n_points, "ELSET": counts["ELSET"] + grids[-1].n_cells}
    if not grids or (mesh := Mesh(path, join(grids))).dimension == 0:
        raise ValueError("it holds no nodes or no elements")
    points, cells = ({name: np.concatenate(found) for name, found in own.items() if name} for own in sets.values())
    return with_cell_sets(with_point_sets(mesh, points), cells)
