"""Which files make up a case, and which cases a folder holds."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import MAX_TEXT_BYTES, check_size, head, logger, some_names
from pgot_pyg.io.formats import FORMATS, OPENFOAM, Holds, extension, format_of, is_openfoam
from pgot_pyg.io.formats.points import looks_like_points

CASE_TABLE = "cases.csv"
PREDICTION_MARK = "pgot_prediction"
PREDICTION_TABLE_START = b"case,file,novel,"

ABAQUS_INCLUDE = r'(?im)^\*INCLUDE *, *INPUT *= *"?([^"\n\r]+).*'
NASTRAN_INCLUDE = r"""(?im)^INCLUDE +['"]([^'"]+).*"""
_XML_LINK = r"""\b(?:file|Source)\s*=\s*["']([^"']+)"""
_XDMF_LINK = r""">\s*([^<>:]+):/|href\s*=\s*["']([^"']+)"""
_ENSIGHT_LINK = r'(?im)^\s*(?:model|measured|(?:scalar|vector|tensor)[^:\n]*):.*?(?:"([^"\n]+)"|(\S+))\s*$'
_LINKS = {
    **dict.fromkeys([".vtm", ".vtmb", ".pvd", ".pvtu", ".pvtp", ".pvts", ".pvtr", ".pvti"], _XML_LINK),
    **dict.fromkeys([".xdmf", ".xmf"], _XDMF_LINK),
    **dict.fromkeys([".case", ".encas"], _ENSIGHT_LINK),
    ".inp": r'(?im)^\*(?:INCLUDE|NODE|ELEMENT)\b.*\bINPUT *= *"?([^",\n\r]+)',
    **dict.fromkeys([".bdf", ".nas", ".fem"], NASTRAN_INCLUDE),
}


def members(path: Path) -> set[Path]:
    """The files that reading ``path`` depends on, itself included."""
    found, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _linked(file)
    return {file for file in found if os.path.isfile(file)}  # noqa: PTH113 (a link may be too long for a name)


def _linked(path: Path) -> list[Path]:
    suffix = extension(path)
    if path.is_dir() or FORMATS.get(suffix) is OPENFOAM:
        folder = path if path.is_dir() else path.parent
        return [file for file in folder.rglob("*") if file.is_file()] if is_openfoam(folder) else case_files(folder)
    if suffix in (".cas", ".cas.h5"):
        return [path.with_name(path.name[: -len(suffix)] + suffix.replace("cas", "dat"))]
    if suffix not in _LINKS:
        return []
    try:
        check_size(path, MAX_TEXT_BYTES)
    except InputError:
        return []  # Reading the file will report it.
    text = os.fsdecode(path.read_bytes())
    links = [match[match.lastindex or 0].strip() for match in re.finditer(_LINKS[suffix], text)]
    files = []
    for link in dict.fromkeys(links):
        file = os.path.normpath(path.parent / link)
        files += glob.glob(glob.escape(file).replace("[*]", "?")) if "*" in link else [file]  # noqa: PTH207
    return list(map(Path, files))


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without hidden ones and editors' lock files."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))


def is_prediction(path: Path) -> bool:
    """Whether this package wrote the file, which is then no solver's result."""
    if extension(path) not in (".vtu", ".csv") or not path.is_file() or not os.access(path, os.R_OK):
        return False
    start = head(path)
    return f'Name="{PREDICTION_MARK}"'.encode() in start or start.startswith(PREDICTION_TABLE_START)


def _whole_files(folder: Path) -> list[Path]:
    """The files directly in ``folder`` that have a known extension, and are neither predictions nor pieces."""
    known = [file for file in visible(folder) if extension(file) in FORMATS and not file.is_dir()]
    known = [file for file in known if not is_prediction(file)]
    pieces = {piece for file in known for piece in _pieces(file)}
    return [file for file in known if file not in pieces and file.name.lower() != CASE_TABLE]


def _pieces(path: Path) -> set[Path]:
    return set() if FORMATS[extension(path)] is OPENFOAM else members(path) - {path}


def _holds(path: Path) -> Holds | None:
    """Nothing for notes, and for tables without coordinates."""
    if not os.access(path, os.R_OK) or not path.is_file():
        return FORMATS[extension(path)].holds  # Reading it will say what is wrong.
    kind = format_of(path).holds
    return kind if kind != Holds.TABLE or looks_like_points(path) else None


def case_files(folder: Path) -> list[Path]:
    """The files of a case that is a folder: its results, or failing those its tables, or its geometry."""
    files = [file for file in _whole_files(folder) if file.stem != "history"]  # SU2's log takes its results' extension.
    kinds = {file: kind for file in files if (kind := _holds(file)) is not None}
    best = min(kinds.values(), default=None)
    return [file for file, kind in kinds.items() if kind == best]


def find_cases(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files or its sub-folders, whichever hold more cases; and then the others.

    Predictions are cases only where there is nothing else.
    """
    kinds = {file: _holds(file) for file in _whole_files(folder)}
    found = {extension(file) for file, kind in kinds.items() if kind is not None}
    # Where all cases are files of one kind, another of that kind is a bad case rather than a note.
    files = [file for file, kind in kinds.items() if kind is not None or found == {extension(file)}]
    taken = {piece.parent for file in files for piece in _pieces(file)}
    taken |= {parent for inner in taken for parent in inner.parents}
    inner = [entry for entry in visible(folder) if entry.is_dir() and entry not in taken]
    folders = [entry for entry in inner if is_openfoam(entry) or case_files(entry)]
    if not files and not folders:
        return [file for file in visible(folder) if extension(file) == ".vtu" and is_prediction(file)], []
    return (files, folders) if len(files) >= len(folders) else (folders, files)


def warn_left_out(paths: Iterable[Path], folder: Path, reason: str) -> None:
    if names := [path.name for path in paths]:
        logger.warning("%s: left out %s, %s.", folder, some_names(names, 20), reason)
