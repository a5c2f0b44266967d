"""Delimited text tables. A table starts at the line that names the columns its reader needs."""

import csv
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgot_pyg.errors import InputError
from pgot_pyg.io.files import HEAD_BYTES, replacing
from pgot_pyg.io.numerals import parse_numbers

SPACES = r"\s+"
_DELIMITERS = (";", "\t", ",", "|", SPACES)
_COMMENT = r"(?m)^[#%]+(?:[ \t].*|[^,;\t|\n]*)$"
_TITLE_LINES = 200
_NOT_A_NUMBER = r"(?i)[+-]?(nan|inf|infinity)|"


@dataclass(frozen=True)
class Table:
    """The text below a header.

    Args:
        path: For messages.
        names: The columns; ``""`` for one without a name.
        delimiter: Between cells.
        body: The rows.
        first_line: The number of the body's first line in the file.
    """

    path: Path
    names: list[str]
    delimiter: str
    body: str
    first_line: int

    def cells(self) -> pd.DataFrame:
        """Stripped text by line number, without blank rows, comments, or repeats of the header."""
        body = re.sub(_COMMENT, "", self.body)
        body = "\n".join(
            line.rstrip(" \t" if self.delimiter == SPACES else f" {self.delimiter}") for line in body.split("\n")
        )
        cells = self._parse(body, dtype=str, na_filter=False, skip_blank_lines=False).fillna("").apply(_stripped)
        cells.index += self.first_line
        repeats = (cells.iloc[:, : len(self.names)] == self.names).all(axis=1)
        cells = cells[(cells != "").any(axis=1) & ~repeats]
        if len(extra := cells.index[cells.iloc[:, -1] != ""]):
            raise self._too_long(extra[0])
        return cells.iloc[:, :-1].set_axis(self.names, axis=1)

    def values(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The number in each of ``cells``, and NaN where there is none."""
        return parse_numbers(cells, self.path, comma_by_default=self.delimiter == ";")

    def numbers(self) -> pd.DataFrame:
        """The numeric columns, in each of which every row must have a number."""
        try:
            plain = self._parse(self.body, dtype=np.float64)
            if plain.iloc[:, :-1].notna().all(axis=None) and plain.iloc[:, -1].isna().all():
                return plain.iloc[:, :-1].set_axis(self.names, axis=1)
        except ValueError:
            pass  # Not plain numbers throughout: read it cell by cell.
        cells = self.cells()
        values = self.values(cells)
        numeric = values.notna().any().to_numpy() | np.array([_no_text(cells, i).all() for i in range(cells.shape[1])])
        numeric &= (cells != "").any().to_numpy()
        for index in np.flatnonzero(numeric).tolist():
            bad = values.iloc[:, index].isna() & ~_no_text(cells, index)
            bad.iloc[-1] |= cells.iloc[-1, index] == "" and bool((cells.iloc[:-1, index] != "").all())
            if bad.any():
                raise self.not_a_number(cells.iloc[:, index][bad])
        return values.loc[:, numeric]

    def not_a_number(self, cells: pd.Series) -> InputError:
        """The error for the first of these cells of one column."""
        found = f"holds {cells.iloc[0]!r}" if cells.iloc[0] else "is empty"
        return InputError(
            f"{self.path}, line {cells.index[0]}: column {cells.name!r} {found} where a number is expected. "
            "Write a plain number there, or export the file again if it is cut short."
        )

    def _parse(self, body: str, **options: Any) -> pd.DataFrame:
        """The cells, with one column more than the header has, which takes a trailing delimiter."""
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                return pd.read_csv(
                    BytesIO(body.encode()),
                    sep=self.delimiter,
                    names=range(len(self.names) + 1),
                    index_col=False,
                    skipinitialspace=True,
                    **options,
                )
        except pd.errors.ParserWarning:
            raise self._too_long(self.first_line) from None
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise self._too_long(self.first_line + int(line[1]) - 1) from error
            raise InputError(f"{self.path} has a quote that is never closed. Close or remove it.") from error

    def _too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line}: more cells than the header's {len(self.names)} names. Name every column; "
            "with decimal commas, separate the cells by semicolons."
        )


def find_table(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first line whose cells satisfy ``is_header``. What stands above it is a title."""
    lines = text[:HEAD_BYTES].split("\n")[:_TITLE_LINES]
    for delimiter in _DELIMITERS:
        for number, line in enumerate(lines):
            names = split_line(line.lstrip("#% "), delimiter)
            if not (len(names) > 1 or delimiter == ",") or not is_header(names):
                continue
            below = next((row for row in lines[number + 1 :] if row.strip() and row[0] not in "#%"), "")
            if is_header(split_line(below, delimiter)):
                continue  # A title that reads like a header.
            if delimiter == SPACES and len(names) > len(below.split()) > 0:
                spaced = re.split(r"\s{2,}", line.lstrip("#% ").strip())  # Names with spaces in them.
                names = spaced if is_header(spaced) else names
            start = sum(map(len, lines[: number + 1])) + number + 1
            return Table(path, names, delimiter, text[start:] or "\n", number + 2)
    return None


def split_line(line: str, delimiter: str) -> list[str]:
    """The stripped cells of one line."""
    if delimiter == SPACES:
        line, delimiter = " ".join(line.split()), " "
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def write_table(rows: Sequence[Mapping[str, Any]], path: str | Path) -> None:
    """Write a CSV file whose text a spreadsheet will not run as a formula. Rows may lack columns."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    with replacing(Path(path)) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, names))
        writer.writerows([_inert(row.get(name, "")) for name in names] for row in rows)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r]|\s*[=+\-@]", cell) else cell


def _stripped(column: pd.Series) -> pd.Series:
    return column.str.strip()


def _no_text(cells: pd.DataFrame, index: int) -> pd.Series:
    return cells.iloc[:, index].str.fullmatch(_NOT_A_NUMBER)
