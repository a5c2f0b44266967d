"""One table from file extension to reader.

A reader is ``read(path, time) -> Mesh``. It may raise anything: ``read_mesh`` turns that into an ``InputError``.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import head


class Holds(IntEnum):
    """What a format is mostly used for. Of several files in a case's folder, the lowest kind is the case."""

    RESULTS = 0
    TABLE = 1
    GEOMETRY = 2


@dataclass(frozen=True)
class Format:
    """How to read one kind of file.

    Args:
        name: For messages.
        reader: ``module:function`` in this package.
        holds: What it is mostly used for.
        times: ``module:function`` that lists a file's time steps, for formats that can hold a series.
        fragile: Whether a damaged file can crash the reader, which then runs in a process of its own.
        remedy: What to do if it cannot be read.
    """

    name: str
    reader: str
    holds: Holds = Holds.RESULTS
    times: str | None = None
    fragile: bool = False
    remedy: str = "If it is damaged or cut short, export or copy it again"


VTK = Format("VTK", "vtk:read_vtk")
OPENFOAM = Format("OpenFOAM", "solvers:read_openfoam", times="solvers:openfoam_times", fragile=True)
TECPLOT = Format("Tecplot", "tecplot:read_tecplot", times="tecplot:tecplot_times")
NASTRAN = Format("Nastran", "nastran:read_nastran", Holds.GEOMETRY)
_FROM_FLUENT = "Open it in Fluent, and export it as .cas.h5, CGNS or EnSight"
FLUENT_MESH = Format("Fluent", "solvers:read_legacy_fluent", Holds.GEOMETRY, fragile=True, remedy=_FROM_FLUENT)
POINTS = Format("point table", "points:read_points", Holds.TABLE)

_BY_EXTENSIONS = {
    ".vtu .vtp .vtk .vts .vtr .vti .vtm .vtmb .pvtu .pvtp .pvts .pvtr .pvti": VTK,
    ".pvd .vtkhdf .hdf": Format("VTK", "vtk:read_vtk", times="vtk:vtk_times"),
    ".foam .openfoam": OPENFOAM,
    ".case .encas": Format("EnSight", "solvers:read_ensight", times="solvers:ensight_times", fragile=True),
    ".cgns": Format("CGNS", "solvers:read_cgns", times="solvers:cgns_times", fragile=True),
    ".cas": Format("Fluent", "solvers:read_legacy_fluent", fragile=True, remedy=_FROM_FLUENT),
    ".cas.h5 .dat.h5": Format("Fluent", "solvers:read_fluent", fragile=True),
    ".e .exo .ex2 .exii .g .gen": Format("Exodus", "solvers:read_exodus", times="solvers:exodus_times", fragile=True),
    ".xdmf .xmf": Format("XDMF", "solvers:read_xdmf", times="solvers:xdmf_times", fragile=True),
    ".tec .tp .plt": TECPLOT,
    ".su2": Format("SU2", "su2:read_su2", Holds.GEOMETRY),
    ".msh": Format("Gmsh", "exchange:read_gmsh", Holds.GEOMETRY),
    ".inp": Format("Abaqus", "abaqus:read_abaqus", Holds.GEOMETRY),
    ".bdf .nas .fem": NASTRAN,
    ".stl": Format("STL", "surfaces:read_stl", Holds.GEOMETRY),
    ".obj": Format("OBJ", "surfaces:read_obj", Holds.GEOMETRY),
    ".ply": Format("PLY", "exchange:read_ply", Holds.GEOMETRY),
    ".csv .tsv .txt .dat .xyz .xy .raw": POINTS,
    ".npz": Format("NumPy archive", "points:read_npz"),
}
FORMATS = {extension: kind for extensions, kind in _BY_EXTENSIONS.items() for extension in extensions.split()}

_BY_CONTENT = [
    (".dat .txt", rb"(?im)^(\xef\xbb\xbf)?[ \t]*VARIABLES\s*[=\"]|\A#!TDV", TECPLOT),
    (".dat", rb"(?im)^(BEGIN BULK|GRID[ ,*]+\d)", NASTRAN),
    (".msh", rb"\A\s*\(", FLUENT_MESH),
]


def extension(path: Path) -> str:
    """In lower case, and with both parts of ``.cas.h5``."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".h5" else [path.suffix]).lower()


def holds_fields(path: Path) -> bool:
    """False for the formats that store a bare mesh."""
    return extension(path) not in (".stl", ".obj", ".su2", ".inp", ".bdf", ".nas", ".fem")


def is_openfoam(folder: Path) -> bool:
    return (folder / "system" / "controlDict").is_file()


def format_of(path: Path) -> Format:
    """By the extension, and by the first bytes where several formats share it."""
    if is_openfoam(path):
        return OPENFOAM
    suffix = extension(path)
    if suffix not in FORMATS:
        raise InputError(f"{path}: {suffix or 'this'} is not a known format. Export it as one of: {' '.join(FORMATS)}.")
    for extensions, pattern, kind in _BY_CONTENT:
        if suffix in extensions.split() and re.search(pattern, head(path)):
            return kind
    return FORMATS[suffix]
