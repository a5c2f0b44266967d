"""Tecplot's ASCII format. VTK's reader skips line zones, rounds to float32 and renames variables."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np
import pyvista as pv

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import head, read_text, remembered
from pgot_pyg.io.formats.parsing import Blocks, numbers
from pgot_pyg.io.formats.points import coordinate_columns, field_columns
from pgot_pyg.io.grids import attributes, lattice, make_grid
from pgot_pyg.io.mesh import Mesh, assemble

_RECORD = re.compile(
    r"^[ \t]*(TITLE|VARIABLES|ZONE|TEXT|GEOMETRY|FILETYPE|CUSTOMLABELS|DATASETAUXDATA|VARAUXDATA)\b", re.I | re.M
)
_DATA = re.compile(r"\n[ \t]*[-+.\d]")
_QUOTED = r""""(?:\\.|[^"\\])*"|'[^'\n]*'"""
_OPTION = re.compile(rf"([A-Za-z][\w.]*)\s*=\s*({_QUOTED}|\([^)]*\)|[^\s,]+)")
_ALIASES = {"NODES": "N", "ELEMENTS": "E", "DATAPACKING": "F", "ZONETYPE": "ET"}
_ELEMENTS = {
    "LINESEG": (pv.CellType.LINE, 2),
    "TRIANGLE": (pv.CellType.TRIANGLE, 3),
    "QUADRILATERAL": (pv.CellType.QUAD, 4),
    "TETRAHEDRON": (pv.CellType.TETRA, 4),
    "BRICK": (pv.CellType.HEXAHEDRON, 8),
}


@dataclass
class _Zone:
    """A zone, whose numbers are parsed when they are first needed. It may share those of an earlier zone."""

    names: list[str]
    options: dict[str, str]
    text: str
    zones: list["_Zone"]
    number: int

    @property
    def time(self) -> float | None:
        return float(self.options["SOLUTIONTIME"]) if "SOLUTIONTIME" in self.options else None

    @property
    def element(self) -> str | None:
        """The kind of finite element, or nothing for an ordered zone."""
        default = "QUADRILATERAL" if "E" in self.options else "ORDERED"
        kind = self.options.get("ET", default).upper().removeprefix("FE")
        if kind != "ORDERED" and kind not in _ELEMENTS:
            raise ValueError(f"zones of type FE{kind} are not supported; export CGNS, EnSight or VTK instead")
        return None if kind == "ORDERED" else kind

    @property
    def shape(self) -> list[int]:
        return [int(self.options.get(key, 1)) for key in "IJK"]

    @cached_property
    def centred(self) -> set[int]:
        """The variables that lie on cells."""
        location = self.options.get("VARLOCATION", "").upper()
        if "[" not in location:
            return {index for index, word in enumerate(re.findall(r"[A-Z]+", location)) if word != "NODAL"}
        return {index for index, word in _assignments(location).items() if word != "NODAL"}

    @cached_property
    def shared(self) -> dict[int, "_Zone"]:
        """The zone that each shared variable comes from."""
        sources = _assignments(self.options.get("VARSHARELIST", ""))
        sources |= {int(index) - 1: "" for index in re.findall(r"\d+", self.options.get("D", ""))}
        return {index: self._earlier(source) for index, source in sources.items()}

    @cached_property
    def contents(self) -> tuple[dict[int, np.ndarray], Blocks]:
        """The values of each variable, and the cells."""
        values = numbers(re.sub(r"(\d+)\*([^\s,]+)", _repeated, self.text) if "*" in self.text else self.text)
        absent = self.shared.keys() | _assignments(self.options.get("PASSIVEVARLIST", "")).keys()
        own = [index for index in range(len(self.names)) if index not in absent]
        if self.element:
            points, cells = (int(self.options.get(key, self.options.get(old, 0))) for key, old in ("NI", "EJ"))
        else:
            points = prod(self.shape) if "I" in self.options or "J" in self.options else len(values) // len(own)
            cells = prod(max(size - 1, 1) for size in self.shape)
        sizes = [cells if index in self.centred else points for index in own]
        donor = self.options.get(
            "CONNECTIVITYSHAREZONE", "" if "FECONNECT" in self.options.get("D", "").upper() else None
        )
        corners = _ELEMENTS[self.element][1] if self.element and donor is None else 0
        total, expected = sum(sizes), sum(sizes) + cells * corners
        if len(values) < expected or (len(values) > expected and "FACENEIGHBORCONNECTIONS" not in self.options):
            raise ValueError(f"zone {self.number + 1} has {len(values)} numbers where its header announces {expected}")
        if "BLOCK" in self.options.get("F", "").upper() or self.centred:
            columns = np.split(values[:total], np.cumsum(sizes)[:-1])
        else:
            columns = list(values[:total].reshape(points, len(own)).T.copy())
        variables = {index: zone.contents[0][index] for index, zone in self.shared.items()}
        variables |= dict(zip(own, columns, strict=False))
        if not self.element:
            blocks = lattice(self.shape) if prod(self.shape) > 1 else []
        elif donor is not None:
            blocks = self._earlier(donor).contents[1]
        else:
            blocks = [(_ELEMENTS[self.element][0], values[total:expected].astype(np.int64).reshape(-1, corners) - 1)]
        return variables, blocks if cells else []

    def _earlier(self, number: str) -> "_Zone":
        return self.zones[: self.number][int(number or 0) - 1]

    def grid(self) -> pv.UnstructuredGrid:
        variables, blocks = self.contents
        axes = coordinate_columns(self.names)
        if not axes:
            raise ValueError(f"none of its variables ({', '.join(self.names)}) is named as a coordinate, such as X")
        zero = np.zeros_like(variables[min(axes.values())])
        grid = make_grid(np.column_stack([variables.get(axes.get(axis, -1), zero) for axis in range(3)]), blocks)
        for index in filter(variables.__contains__, field_columns(self.names)):
            on_cells = index in self.shared.get(index, self).centred
            attributes(grid, "cell" if on_cells else "point").set_array(variables[index], self.names[index])
        return grid


def _repeated(match: re.Match[str]) -> str:
    if int(match[1]) > 2**28:
        raise ValueError(f"it repeats a value {match[1]} times")
    return f"{match[2]} " * int(match[1])


def _assignments(text: str) -> dict[int, str]:
    """``([1,3-4]=A, [6])`` as ``{0: "A", 2: "A", 3: "A", 5: ""}``."""
    return {
        index: value
        for ranges, value in re.findall(r"\[([^\]]*)\]\s*(?:=\s*(\w+))?", text)
        for first, last in re.findall(r"(\d+)\s*(?:-\s*(\d+))?", ranges)
        for index in range(int(first) - 1, int(last or first))
    }


def _unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"').strip() if word[0] in "\"'" else word


@remembered
def _zones(path: Path) -> list[_Zone]:
    if head(path).startswith(b"#!"):
        raise InputError(f"{path} is in Tecplot's binary format, which cannot be read. Export it as Tecplot ASCII.")
    pieces = _RECORD.split(re.sub(r"(?m)^[ \t]*#.*", "", read_text(path)))
    names: list[str] = []
    zones: list[_Zone] = []
    for keyword, record in zip(map(str.upper, pieces[1::2]), pieces[2::2], strict=True):
        start = data.start() if (data := _DATA.search(record)) else len(record)
        header, body = record[:start], record[start:]
        if keyword == "VARIABLES":
            names = list(map(_unquoted, re.findall(rf"{_QUOTED}|[^\s,]+", header.lstrip("= \t\n"))))
        if keyword == "ZONE" or (keyword == "VARIABLES" and body):
            if not names:
                raise ValueError("it has no VARIABLES line")
            header = re.sub(rf"(?i)AUXDATA\s+{_OPTION.pattern}", "", header)
            options = {_ALIASES.get(key.upper(), key.upper()): _unquoted(word) for key, word in _OPTION.findall(header)}
            zones.append(_Zone(names, options, body, zones, len(zones)))
    static = [zone for zone in zones if zone.options.get("STRANDID") == "0"]
    for zone in static if len(static) < len(zones) else ():
        zone.options.pop("SOLUTIONTIME", None)  # Beside strands that move, such a zone belongs to every step.
    return zones


def tecplot_times(path: Path) -> list[float]:
    return sorted({zone.time for zone in _zones(path) if zone.time is not None})


def read_tecplot(path: Path, time: float | None) -> Mesh:
    time = max(tecplot_times(path), default=None) if time is None else time
    zones = [zone for zone in _zones(path) if zone.time in (None, time)]
    return assemble(path, [(zone.options.get("T", f"zone {zone.number + 1}"), zone.grid()) for zone in zones])
