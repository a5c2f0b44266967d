"""What the readers of text formats share."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from pgot_pyg.io.files import read_text

Blocks = list[tuple[int, np.ndarray]]


def numbers(text: str) -> np.ndarray:
    """All numbers of a text, between spaces or commas, also with Fortran's ``1D+03`` and ``1.0-100``."""
    text = text.translate(str.maketrans(",dD", " ee")).strip()
    text = re.sub(r"-(?<=\d-)(?=\d{3}(?!\S))", "e-", text)
    return np.fromstring(text, sep=" ") if text else np.zeros(0)


def rows_of(text: str, width: int) -> np.ndarray:
    """One row of ``width`` numbers per line; NaN where a line has fewer."""
    if not text.strip():
        return np.zeros((0, width))
    source = BytesIO(text.replace(",", " ").encode())
    return pd.read_csv(source, names=range(width), dtype=np.float64, sep=r"\s+", index_col=False).to_numpy()


def positions_of(labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of ``wanted`` stands among a file's own node or element numbers."""
    index = pd.Index(labels.astype(np.int64))
    if not index.is_unique:
        raise ValueError(f"number {index[index.duplicated()][0]} is defined twice")
    found = index.get_indexer(wanted.astype(np.int64).ravel())
    if (found < 0).any():
        raise ValueError(f"number {wanted.ravel()[found < 0][0]:.0f} is used but not defined")
    return found.reshape(wanted.shape)


def with_includes(path: Path, pattern: str, within: Sequence[Path] = ()) -> str:
    """A deck's text, with each line that matches ``pattern`` replaced by the file that its group names."""
    if path.resolve() in within:
        raise ValueError(f"{path.name} includes itself")

    def included(match: re.Match[str]) -> str:
        return with_includes(path.parent / match[1].strip(), pattern, [*within, path.resolve()]).rstrip("\n")

    return re.sub(pattern, included, read_text(path))
