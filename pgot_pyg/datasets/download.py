"""Downloads that appear only when whole, and archives unpacked for as long as they are read."""

import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pgot_pyg.errors import InputError, one_line

DRIVE = "https://drive.google.com/uc?id="
RETRIES = 2
_TIMEOUT = (5, 60)  # seconds to connect, and between bytes
_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error)


@dataclass(frozen=True)
class Remote:
    """A published file.

    Args:
        path: Where it belongs below the folder of raw files.
        url: Where it is published.
        size: In bytes, if known.
        sha256: Its checksum, if known.
    """

    path: str
    url: str
    size: int | None = None
    sha256: str | None = None


class _WrongFile(Exception):
    """The server sent all that it meant to, so another attempt would only fetch the same."""


def fetch(remote: Remote, folder: Path, licence: str) -> Path:
    """Download a file to its place below ``folder``. Its size and licence, then the progress, go to standard error."""
    import pooch

    target = folder / remote.path
    size = "size not published" if remote.size is None else f"{remote.size / 1e6:,.0f} MB"
    print(f"Fetching {target.name} ({size}). Licence: {licence}.", file=sys.stderr)

    def download(url: str, output: str, _: object) -> None:
        if url.startswith(DRIVE):
            _from_drive(url, output)
        else:
            pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 20, timeout=_TIMEOUT)(url, output, None)
        _verify(remote, Path(output))

    store = pooch.Pooch(
        target.parent, "", registry={target.name: None}, urls={target.name: remote.url}, retry_if_failed=RETRIES
    )
    try:
        store.fetch(target.name, downloader=download)
    except (OSError, ValueError, _WrongFile) as error:
        raise download_error(remote.url, target, error) from error
    return target


def list_drive_folder(url: str, target: Path) -> list[Remote]:
    """The files in a Google Drive folder, without downloading them. ``target`` is where a manual copy belongs."""
    import gdown

    try:
        files = gdown.download_folder(url, skip_download=True, quiet=True, use_cookies=False, timeout=_TIMEOUT)
    except (OSError, gdown.exceptions.DownloadError) as error:
        raise download_error(url, target, error) from error
    return [Remote(file.path, DRIVE + file.id) for file in files if not isinstance(file, str)]


def download_error(url: str, target: Path, cause: object) -> InputError:
    return InputError(f"Could not download {url} ({one_line(cause)}). Download it by hand to {target.absolute()}")


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turns a library's complaint about a raw file into one line that names the file. ``errors`` adds kinds."""
    try:
        yield
    except InputError:
        raise
    except _UNREADABLE + errors as error:
        raise InputError(f"{path} cannot be read ({one_line(error)}). Replace it with the published file.") from error


@contextmanager
def unpacked(archive: Path, scratch: Path) -> Iterator[Path]:
    """Unpack a zip or tar into ``scratch``, which is removed afterwards. No member can land outside it."""
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        with reading(archive):
            if archive.suffix == ".zip":
                with zipfile.ZipFile(archive) as file:
                    members = [item for item in file.infolist() if "__MACOSX" not in item.filename]
                    _check_room(archive, sum(item.file_size for item in members), scratch)
                    file.extractall(scratch, members)
            else:
                with tarfile.open(archive) as tar:
                    tar.extractall(scratch, filter="data")
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_room(archive: Path, size: int, folder: Path) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{archive} unpacks to {size / 1e9:.1f} GB, and {folder.parent} has {free / 1e9:.1f} GB free. "
            "Make room, or choose another root."
        )


def _from_drive(url: str, output: str) -> None:
    import gdown

    try:
        with Path(output).open("wb") as file:
            gdown.download(url, file, use_cookies=False, timeout=_TIMEOUT)
    except gdown.exceptions.DownloadError as error:
        raise ValueError(str(error)) from error  # the kind of error after which pooch tries again


def _verify(remote: Remote, path: Path) -> None:
    import pooch

    with path.open("rb") as file:
        if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise _WrongFile("the server sent a web page, perhaps about a quota, in place of the file")
    size = path.stat().st_size
    if size < (remote.size or 1):
        raise ValueError(f"it ended after {size:,} bytes")
    if remote.sha256 is not None and (found := pooch.file_hash(str(path))) != remote.sha256:
        raise _WrongFile(f"its SHA-256 checksum is {found}, not {remote.sha256}")
