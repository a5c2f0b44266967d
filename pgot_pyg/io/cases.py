"""The cases of a folder, with what its ``cases.csv`` says about them."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import pandas as pd

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import logger, read_text
from pgot_pyg.io.formats import FORMATS, extension, holds_fields, is_openfoam
from pgot_pyg.io.layout import CASE_TABLE, find_cases, is_prediction, members, visible, warn_left_out
from pgot_pyg.io.reading import read_all, time_steps
from pgot_pyg.io.tables import Table, find_table

MAX_TABLE_BYTES = 64 * 2**20
TIME = "time"
_SKIP = "skip"
_RESERVED = ("file", "split", "group")
_FILE = re.compile(r"file[-_ ]?(name)?", re.IGNORECASE)
_QUANTITY = r"[-+]?[\d.,]*\d\s*(?:[%°]\w?|\s[^\d\s].*|[a-zA-Z]+/\w+)"
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
    _SKIP: _SKIP,
    "": None,
}


@dataclass(frozen=True)
class CaseRow:
    """One case.

    Args:
        path: Its file or folder.
        name: Unique among the cases, and fit to be a file name.
        params: Its parameters. One whose cell is empty is absent.
        split: ``train``, ``val`` or ``test``, where the table says so.
        group: The table's group.
        time: The step to read, if the file is a time series.
    """

    path: Path
    name: str
    params: dict[str, float] = field(default_factory=dict)
    split: str | None = None
    group: str | None = None
    time: float | None = None


def list_cases(source: str | Path, params: Sequence[str] | None = None, *, solved: bool = False) -> list[CaseRow]:
    """The cases of a folder or of one file, with a time series unrolled into its steps.

    Args:
        source: A folder, or one case. One case takes its rows from the ``cases.csv`` beside it, if there are any.
        params: The columns to read as parameters, in any letter case; they take the spelling given here. By
            default, all the numeric ones.
        solved: Pass over bare meshes, such as STL files, that lie beside results.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder. Check the path.")
    if source.name.lower() == CASE_TABLE:
        source = source.parent
    single = not source.is_dir() or is_openfoam(source)
    folder = source.parent if single else source
    table = case_table(folder)
    if single:
        rows = _read_rows(table, params, only=source) if table and params != () else []
        rows = [replace(row, split=None) for row in rows] or [CaseRow(source, _stem(source))]
    else:
        found, others = find_cases(folder)
        if table:
            rows = _read_rows(table, params)
            rows = [row for row in rows if row.split != _SKIP] + _without_a_row(rows, found + others, table)
        else:
            bare = (
                {path for path in found if not holds_fields(path)} if solved and any(map(holds_fields, found)) else ()
            )
            rows = [CaseRow(path, _stem(path)) for path in found if path not in bare]
            warn_left_out(sorted(bare), folder, "as their format holds no results")
            warn_left_out(others, folder, f"as cases are either files or sub-folders. A {CASE_TABLE} can list both")
        if not rows:
            remedy = "Add one row per case" if table else f"Add one result per case, as one of: {' '.join(FORMATS)}"
            raise InputError(f"{table or folder} holds no cases. {remedy}.")
    return _with_unique_names(_unroll(rows))


def _without_a_row(rows: list[CaseRow], found: list[Path], table: Path) -> list[CaseRow]:
    """A file like those that the table lists is a case all the same, with empty cells. Any other is a stray."""
    listed = {row.path for row in rows}
    used = {piece for path in listed for piece in (path, *members(path))}
    used |= {parent for inner in {path.parent for path in used} for parent in (inner, *inner.parents)}
    kinds = {_kind(path) for path in listed if path.parent == table.parent}
    rest = [path for path in found if path not in used]
    warn_left_out((path for path in rest if _kind(path) not in kinds), table.parent, "as they have no row in the table")
    return [CaseRow(path, _stem(path)) for path in rest if _kind(path) in kinds]


def _kind(path: Path) -> str:
    return "folder" if path.is_dir() else extension(path)


def case_table(folder: Path) -> Path | None:
    """The folder's ``cases.csv``, in any letter case."""
    return next((path for path in visible(folder) if path.name.lower() == CASE_TABLE), None)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _stem(path: Path) -> str:
    name = Path(os.path.normpath(path.absolute())).name
    return name[: -len(extension(path))] if extension(path) in FORMATS and not path.is_dir() else name


def _read_rows(path: Path, params: Sequence[str] | None, only: Path | None = None) -> list[CaseRow]:
    table = find_table(path, read_text(path, MAX_TABLE_BYTES), lambda names: any(map(_FILE.fullmatch, names)))
    if table is None:
        raise InputError(f"{path} has no 'file' column. Add a header line such as: file,speed,angle")
    cells = table.cells()
    keys = ["file" if _FILE.fullmatch(name) else name.casefold() for name in table.names]
    spelled = [key if key in (*_RESERVED, TIME) else name for key, name in zip(keys, table.names, strict=True)]
    if repeated := [key for key, count in Counter(spelled).items() if key and count > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename or remove one.")
    text = {key: cells.iloc[:, keys.index(key)].to_dict() for key in _RESERVED if key in keys}
    rest = cells.loc[:, [key not in text and (key != "" or index > 0) for index, key in enumerate(keys)]]
    skipped = [line for line, split in text.get("split", {}).items() if split.casefold() == _SKIP and only is None]
    values = _parameters(table, rest.drop(skipped), params).to_dict("index")
    resolve = _Resolver(path.parent)
    if only is not None:
        cells = cells[[resolve(file) == only for file in text["file"].values()]]

    def row(line: int) -> CaseRow:
        written, split = text["file"][line], text.get("split", {}).get(line, "")
        if (file := resolve(written)) is None:
            cause = f"there is no file {written!r} in {path.parent}" if written else "the 'file' cell is empty"
            raise InputError(f"{path}, line {line}: {cause}. Correct the row, or remove it.")
        if split.casefold() not in _SPLITS:
            raise InputError(f"{path}, line {line}: unknown split {split!r}. Write train, val, test or skip.")
        name = "_".join([*Path(written.replace("\\", "/")).parent.parts, _stem(file)]).lstrip("./_") or _stem(file)
        own = {key: value for key, value in values.get(line, {}).items() if not pd.isna(value)}
        group = _folded(text.get("group", {}).get(line, "")) or None
        return CaseRow(file, name, own, _SPLITS[split.casefold()], group)

    rows = list(read_all(cells.index, row))
    if len({_stem(item.path) for item in rows}) == len({item.path for item in rows}):
        rows = [replace(item, name=_stem(item.path)) for item in rows]
    uses, number = Counter(item.path for item in rows), {line: n for n, line in enumerate(text["file"], start=1)}
    return [
        replace(item, name=f"{item.name}_{number[line]}") if uses[item.path] > 1 else item
        for line, item in zip(cells.index, rows, strict=True)
    ]


def _parameters(table: Table, cells: pd.DataFrame, wanted: Sequence[str] | None) -> pd.DataFrame:
    """The numeric columns. A column that is mostly numbers, or is asked for, must hold nothing else."""
    cells = cells.loc[:, (cells != "").any()]
    if "" in cells.columns:
        raise InputError(f"{table.path} has a column without a name. Name it in the header, or remove it.")
    if wanted is not None:
        spelling = {name.casefold(): name for name in (TIME, *wanted)}
        alike = Counter(name.casefold() for name in cells)  # Letter case counts where it tells R from r.
        loose = [name for name in cells if alike[name.casefold()] == 1 and name not in wanted]
        cells = cells.rename(columns={name: spelling.get(name.casefold(), name) for name in loose})
        cells = cells.loc[:, cells.columns.isin([TIME, *wanted])]
    values = table.values(cells)
    for name, column in cells.items():
        filled, numeric = column != "", values[name].abs() < float("inf")
        if wanted is None and 2 * (numeric | column.str.fullmatch(_QUANTITY)).sum() < filled.sum():
            logger.warning("%s: column %r holds text, so it is not a parameter.", table.path, name)
            del values[name]
        elif (filled & ~numeric).any():
            raise table.not_a_number(column[filled & ~numeric])
    return values


class _Resolver:
    """Finds what a ``file`` cell means, also with backslashes, in another letter case, or without its extension."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.spellings = cache(self._spellings)

    def __call__(self, written: str) -> Path | None:
        path = self.folder / written.replace("\\", "/")
        if not written or os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return path if written else None
        matches = self.spellings(path.parent).get(_folded(path.name), [])
        if len(matches) > 1:  # The result, rather than its geometry, the folder of its pieces or a prediction.
            results = [file for file in matches if file.is_file() and extension(file) in FORMATS]
            matches = [file for file in results if holds_fields(file) and not is_prediction(file)] or matches
        return matches[0] if len(matches) == 1 else path if os.path.isdir(path) else None  # noqa: PTH112

    @staticmethod
    def _spellings(folder: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in visible(folder) if os.path.isdir(folder) else ():  # noqa: PTH112
            for spelling in {_folded(path.name), _folded(_stem(path))}:
                found.setdefault(spelling, []).append(path)
        return found


def _unroll(rows: list[CaseRow]) -> list[CaseRow]:
    """A row of a time series stands for all its steps, unless its ``time`` column picks one."""
    steps_of = cache(_steps)
    unrolled = []
    for row in rows:
        steps = steps_of(row.path)
        given = next((value for name, value in row.params.items() if name.casefold() == TIME), None)
        if not steps or given is not None:
            unrolled.append(replace(row, time=given if steps else None))
            continue
        for index, time in enumerate(steps):
            name = f"{row.name}_t{index:0{len(str(len(steps) - 1))}}"
            unrolled.append(replace(row, name=name, params=row.params | {TIME: time}, time=time))
    return unrolled


def _steps(path: Path) -> list[float]:
    try:
        return time_steps(path)
    except InputError:
        return []  # Reading the file will report it, together with all other bad files.


def _with_unique_names(rows: list[CaseRow]) -> list[CaseRow]:
    """Tells ``a.vtu`` from ``a.stl`` by the extension, and any that still clash by their place in the list."""
    for label in (lambda row, _: row.path.suffix[1:], lambda _, number: number):
        uses = Counter(row.name.casefold() for row in rows)
        rows = [
            replace(row, name=f"{row.name}_{label(row, number)}") if uses[row.name.casefold()] > 1 else row
            for number, row in enumerate(rows, start=1)
        ]
    return rows
