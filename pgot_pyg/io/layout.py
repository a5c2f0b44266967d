"""Which files make up a case, and which cases a folder holds."""

import glob
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import MAX_TEXT_BYTES, check_size, head
from pgot_pyg.io.formats import FORMATS, OPENFOAM, Holds, extension, format_of, is_openfoam

CASE_TABLE = "cases.csv"
logger = logging.getLogger(__name__)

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
    return {file for file in found if file.is_file()}


def _linked(path: Path) -> list[Path]:
    suffix = extension(path)
    if path.is_dir() or FORMATS.get(suffix) is OPENFOAM:
        folder = path if path.is_dir() else path.parent
        return [file for file in folder.rglob("*") if file.is_file()] if is_openfoam(folder) else case_files(folder)
    if suffix in (".cas", ".cas.h5"):
        return [path.with_name(path.name[: -len(suffix)] + suffix.replace("cas", "dat"))]
    if suffix not in _LINKS or not path.is_file():
        return []
    links = [match[match.lastindex or 0].strip() for match in re.finditer(_LINKS[suffix], _markup(path))]
    files = []
    for link in dict.fromkeys(links):
        files += path.parent.glob(glob.escape(link).replace("[*]", "?")) if "*" in link else [path.parent / link]
    return [Path(os.path.normpath(file)) for file in files]


def _markup(path: Path) -> str:
    check_size(path, MAX_TEXT_BYTES)
    return os.fsdecode(path.read_bytes())


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without hidden ones and editors' lock files."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))


def mesh_files(folder: Path) -> list[Path]:
    """The files directly in ``folder`` that are meshes in their own right: no pieces, notes or other tables."""
    known = [file for file in visible(folder) if extension(file) in FORMATS and not file.is_dir()]
    known = [file for file in known if file.name.lower() != CASE_TABLE]
    pieces = {piece for file in known for piece in _pieces(file)}
    files = [file for file in known if file not in pieces]
    found = {file for file in files if FORMATS[extension(file)].holds != Holds.TABLE or _has_points(file)}
    # Where the cases are tables, one without coordinates is a bad case rather than a note.
    shared = {suffix for suffix, count in Counter(map(extension, found)).items() if 2 * count > len(files)}
    return [file for file in files if file in found or extension(file) in shared]


def _pieces(path: Path) -> set[Path]:
    try:
        return set() if FORMATS[extension(path)] is OPENFOAM else members(path) - {path}
    except InputError:
        return set()  # Reading the file will report it.


def _has_points(path: Path) -> bool:
    from pgot_pyg.io.formats.points import looks_like_points

    return path.is_file() and (format_of(path).holds != Holds.TABLE or looks_like_points(path, head(path)))


def case_files(folder: Path) -> list[Path]:
    """The files of a case that is a folder: its results, or failing those its tables, or its geometry."""
    files = mesh_files(folder)
    best = min((format_of(file).holds for file in files), default=None)
    return [file for file in files if format_of(file).holds == best]


def find_cases(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files or its sub-folders, whichever hold more cases; and then the others."""
    files = mesh_files(folder)
    taken = {piece.parent for file in files for piece in members(file)}
    taken |= {parent for inner in taken for parent in inner.parents}
    inner = [entry for entry in visible(folder) if entry.is_dir() and entry not in taken]
    folders = [entry for entry in inner if is_openfoam(entry) or mesh_files(entry)]
    return (files, folders) if len(files) >= len(folders) else (folders, files)


def warn_left_out(paths: Iterable[Path], folder: Path, reason: str) -> None:
    names = [path.name for path in paths]
    if names:
        more = f" and {len(names) - 20} more" if len(names) > 20 else ""
        logger.warning("%s: left out %s%s, %s.", folder, ", ".join(names[:20]), more, reason)
