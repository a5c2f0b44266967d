"""Size limits, text, and writing a file whole or not at all."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from charset_normalizer import from_bytes

from pgot_pyg.errors import InputError

MAX_FILE_BYTES = 64 * 2**30
MAX_TEXT_BYTES = 4 * 2**30
HEAD_BYTES = 2**16

logger = logging.getLogger("pgot_pyg.io")
Parsed = TypeVar("Parsed")


def check_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse what is not a file, is empty, or is larger than ``limit`` bytes."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} may not be read by this user. Change its permissions.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty. Export or copy it again.")
    if size > limit:
        raise InputError(
            f"{path} has {size / 2**20:,.0f} MiB, and the limit for this kind of file is {limit // 2**20:,} MiB. "
            "Export only the part that you need."
        )


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with ``\\n`` for every line end."""
    check_size(path, limit)
    text = from_bytes(path.read_bytes(), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Export it as ASCII or UTF-8 text.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def remembered(parse: Callable[[Path], Parsed]) -> Callable[[Path], Parsed]:
    """Keeps the last result until the file changes, so that a series is not parsed again for each of its steps."""
    last = lru_cache(maxsize=1)(lambda path, *_: parse(path))

    @wraps(parse)
    def current(path: Path) -> Parsed:
        stat = path.stat()
        return last(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    return current


def head(path: Path) -> bytes:
    """The start of a file, by which formats that share an extension are told apart."""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def tail(path: Path) -> bytes:
    """The end of a file, which may show that it is cut short."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
        return file.read()


def some_names(names: Sequence[str], count: int) -> str:
    """The first names, and how many more there are."""
    return ", ".join(names[:count]) + (f" and {len(names) - count:,} more" if len(names) > count else "")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` once the block has ended without an error."""
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another folder.") from error
