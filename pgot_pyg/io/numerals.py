"""Numbers as people and spreadsheets write them: with a decimal point or comma, and with grouped thousands."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from pgot_pyg.errors import InputError

_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "D": "e", "d": "e", "E": "e"})
_SPACED_GROUP = r"(?<=\d)[ '\u2019\u00a0\u2009\u202f](?=\d{3}(?!\d))"


def parse_numbers(cells: pd.DataFrame, path: Path, comma_by_default: bool) -> pd.DataFrame:
    """The value of each text cell, and NaN where it is no number.

    ``1,234`` and ``1.234`` can be read in two ways. The cells that cannot decide it: first those of the same column,
    then those of the whole table.

    Args:
        cells: Stripped text, indexed by line number.
        path: For messages.
        comma_by_default: Whether ``1,234`` is a decimal where nothing decides it. If not, that is an error.
    """
    readings = [_read_both(cells.iloc[:, index]) for index in range(cells.shape[1])]
    marks = [_marks_in_use(point, comma) for point, comma in readings]
    values = []
    for index, (point, comma) in enumerate(readings):
        used = marks[index] or set().union(*marks)
        doubtful = cells.iloc[:, index][np.abs(point - comma) > 0]
        if not used and (comma_by_default or not doubtful.str.contains(",").any()):
            point = np.fmin(np.abs(point), np.abs(comma)) * np.sign(np.fmax(point, comma))
        elif len(used) != 1 and len(doubtful):
            raise InputError(
                f"{path}, line {doubtful.index[0]}: {doubtful.iloc[0]!r} in column {cells.columns[index]!r} is "
                "ambiguous, as its mark may be a decimal mark or a thousands separator. Write all numbers with a "
                "decimal point and no thousands separator."
            )
        first, second = (comma, point) if used == {","} else (point, comma)
        values.append(np.where(np.isnan(first), second, first))
    return pd.DataFrame(np.reshape(values, cells.shape[::-1]).T, index=cells.index, columns=cells.columns)


def _marks_in_use(point: np.ndarray, comma: np.ndarray) -> set[str]:
    """The decimal marks that some cell of a column needs in order to be a number."""
    pairs = {".": (point, comma), ",": (comma, point)}
    return {mark for mark, (own, other) in pairs.items() if (~np.isnan(own) & np.isnan(other)).any()}


def _read_both(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    text = column.str.translate(_SIGNS).str.replace(_SPACED_GROUP, "", regex=True)
    return _read(text, ".", ","), _read(text, ",", ".")


def _read(text: pd.Series, decimal: str, group: str) -> np.ndarray:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{re.escape(group)}\d{{3}})+)"
    mark = re.escape(decimal)
    valid = text.str.fullmatch(rf"[+-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?")
    plain = text.where(valid, "nan").str.replace(group, "").str.replace(decimal, ".")
    return plain.to_numpy(dtype=object).astype(np.float64)
