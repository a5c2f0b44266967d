"""Point tables: delimited text and NumPy archives."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyvista as pv

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import HEAD_BYTES, head, logger, read_text
from pgot_pyg.io.grids import SIMPLICES, make_grid
from pgot_pyg.io.mesh import Mesh
from pgot_pyg.io.tables import SPACES, Table, find_table, split_line

_WORD = r"(?:coord\.)?(?:coord(?:inate)?s?|coor|pos(?:ition)?|loc(?:ation)?|points?|centroid)"
_COORDINATE = re.compile(
    rf"(?:(?P<x>[xyz])(?:[-_ ]?{_WORD})?|{_WORD}[-_ :.\[]?(?P<y>[xyz])\]?|points[:_](?P<zero>[012])"
    r"|(?:coord\.)?coor(?P<one>[123]))(?P<unit>\s*[(\[].*[)\]]|/\w+|[_, ]+[mc]?m)?",
    re.IGNORECASE,
)
_NUMBERING = re.compile(r"(point|node|cell|global)[-_ ]?(id|index|number|label)|node|id|index|", re.IGNORECASE)
_SETTING = r"(?:\n[A-Za-z_]\w*=[^\n]*|\n[ \t]*)+\Z"
_EXPONENT = r"[eE][-+]\d\d+"
_CUT_NUMBER = rf"(?:{_EXPONENT}[ \t,;]*\n[^\n=]*){{3}}\Z(?<!\n)"  # Rows that end in exponents, and no last line end.
_POSITIONS = ("pos", "points", "positions", "coords", "coordinates", "xyz", "xy", "nodes", "vertices")
_CELLS = ("cells", "faces", "triangles", "elements")


def _axis(match: re.Match[str]) -> int:
    kind = next(kind for kind in ("x", "y", "zero", "one") if match[kind])
    return {"zero": "012", "one": "123"}.get(kind, "xyz").index(match[kind].lower())


def coordinate_columns(names: list[str]) -> dict[int, int]:
    """The first column of each axis. A bare name goes before ``x/c`` or ``Y(O2)``."""
    found = [(match, index) for index, name in enumerate(names) if (match := _COORDINATE.fullmatch(name.strip()))]
    found.sort(key=lambda pair: (bool(pair[0]["unit"]), pair[1]), reverse=True)
    return {_axis(match): index for match, index in found}


def field_columns(names: list[str]) -> list[int]:
    """All but the coordinates, which Fluent may write twice."""
    taken = {names[index] for index in coordinate_columns(names).values()}
    return [index for index, name in enumerate(names) if name not in taken]


def cloud(path: Path, names: list[str], columns: list[np.ndarray]) -> Mesh:
    """The point cloud of named columns. Those that only number the points are no fields."""
    axes = coordinate_columns(names)
    zero = np.zeros(len(columns[0]))
    grid = make_grid(np.column_stack([columns[axes[axis]] if axis in axes else zero for axis in range(3)]))
    fields = [(names[index], columns[index]) for index in field_columns(names)]
    fields = [pair for pair in fields if not _NUMBERING.fullmatch(pair[0])]
    if repeated := [name for name, count in Counter(name for name, _ in fields).items() if count > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename or remove one.")
    for name, values in fields:
        grid.point_data.set_array(values, name)
    return Mesh(path, grid)


def _is_header(names: list[str]) -> bool:
    return len(coordinate_columns(names)) > 1


def _headless(path: Path, text: str) -> Table | None:
    """Bare coordinates under at most a title line: two columns as in an airfoil file, or three in an .xyz file."""
    lines = text[:HEAD_BYTES].split("\n")
    for skip, line in enumerate(lines[: 2 if path.suffix.lower() in (".dat", ".xyz") else 1]):
        for delimiter in (";", SPACES, ","):
            cells = split_line(line, delimiter)
            fits = len(cells) == (3 if path.suffix.lower() == ".xyz" else 2)
            if fits and all(re.fullmatch(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?", cell) for cell in cells):
                return Table(path, list("xyz"[: len(cells)]), delimiter, text.split("\n", skip)[-1], skip + 1)
    return None


def _table(path: Path, text: str) -> Table | None:
    return find_table(path, text, _is_header) or _headless(path, text)


def looks_like_points(path: Path) -> bool:
    """Whether a file starts as a point table. The names that matter are ASCII in every encoding read."""
    return _table(path, "\n".join(head(path).replace(b"\0", b"").decode("ascii", "ignore").splitlines())) is not None


def read_points(path: Path, time: float | None) -> Mesh:
    text = read_text(path)
    if re.search(_CUT_NUMBER, text[-HEAD_BYTES:]) and not re.search(rf"{_EXPONENT}[\s,;]*\Z", text[-100:]):
        raise InputError(f"{path} ends in the middle of a number. Export or copy it again.")
    text = text[:-HEAD_BYTES] + re.sub(_SETTING, "\n", text[-HEAD_BYTES:])  # SU2 ends restart files with settings.
    if (table := _table(path, text)) is None:
        raise InputError(
            f"{path} has no header that names its coordinates. Add a line such as 'x,y,z,pressure' above the numbers."
        )
    frame = table.numbers()
    names = list(frame.columns)
    if len(frame) == 0 or coordinate_columns(names).keys() != coordinate_columns(table.names).keys():
        raise InputError(f"{path} has no numbers under its coordinates' names. Export it again.")
    return cloud(path, names, list(np.ascontiguousarray(frame.to_numpy().T)))


def read_npz(path: Path, time: float | None) -> Mesh:
    """Positions as one array or as ``x``, ``y`` and ``z``; optional simplices; the other arrays as fields."""
    with np.load(path, allow_pickle=False) as archive:
        found = {name: values for name, values in archive.items() if values.dtype.kind in "biuf" and values.size > 1}
    key = next((name for name in found if name.lower() in _POSITIONS), None)
    axes = [list(found)[index] for _, index in sorted(coordinate_columns(list(found)).items())]
    if key is None and len(axes) < 2:
        raise InputError(f"{path} has no positions. Name them 'pos', or 'x' and 'y'. Its arrays: {', '.join(found)}.")
    points = found.pop(key) if key else np.stack([found.pop(name) for name in axes], axis=-1)
    if points.ndim < 2 or points.shape[-1] not in (2, 3):
        raise InputError(f"{path}: the positions have shape {points.shape}. Store them as [points, 2 or 3].")
    shape, blocks = points.shape[:-1], []
    points = points.reshape(-1, points.shape[-1])
    if name := next((name for name in found if name.lower() in _CELLS and found[name].dtype.kind in "iu"), None):
        rows = found.pop(name)
        flat = points.shape[1] == 2 or not np.ptp(points, axis=0).all()
        quads = rows.shape[1] == 4 and (flat or name.lower() == "faces")
        blocks = [(pv.CellType.QUAD if quads else SIMPLICES[rows.shape[1] - 1], rows)]
    grid = make_grid(points, blocks)
    for name, values in found.items():
        if values.shape[: len(shape)] == shape:
            grid.point_data.set_array(values.reshape(grid.n_points, -1), name)
        elif len(values) == grid.n_cells:
            grid.cell_data.set_array(values.reshape(grid.n_cells, -1), name)
        else:
            logger.warning("%s: left out %r, whose shape %s fits neither points nor cells.", path, name, values.shape)
    return Mesh(path, grid)
