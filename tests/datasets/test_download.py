import hashlib
import io
import tarfile
import zipfile

import pytest

from pgot_pyg.datasets.download import RETRIES, Remote, fetch, unpacked
from pgot_pyg.errors import InputError
from tests.datasets.loopback import serve

BODY = bytes(range(256)) * 8000
CHECKSUM = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    yield from serve(tmp_path / "served", monkeypatch)


@pytest.mark.parametrize("host", ["url", "drive"])
def test_a_broken_transfer_is_tried_again(server, tmp_path, capsys, host):
    (server.folder / "data").write_bytes(BODY)
    server.cuts["data"] = RETRIES
    remote = Remote("set/data.bin", getattr(server, host) + "data", len(BODY), CHECKSUM)
    assert fetch(remote, tmp_path / "raw", "CC0").read_bytes() == BODY
    assert [path.name for path in (tmp_path / "raw/set").iterdir()] == ["data.bin"]
    printed = capsys.readouterr()
    assert printed.err.startswith("Fetching data.bin (2 MB). Licence: CC0.") and "100%" in printed.err
    assert printed.out == ""


@pytest.mark.parametrize("host", ["url", "drive"])
@pytest.mark.parametrize(
    ("body", "cuts", "known", "cause"),
    [
        (None, 0, {}, "404"),
        (b"\n<!DOCTYPE html><title>Quota exceeded</title>", 0, {}, "web page"),
        (BODY, 99, {}, "Could not download"),
        (BODY[:100], 0, {"size": len(BODY)}, "ended after 100 bytes"),
        (BODY[::-1], 0, {"sha256": CHECKSUM}, "checksum"),
    ],
    ids=["dead link", "quota page", "cut off", "short", "checksum"],
)
def test_a_failure_names_the_url_and_the_place_and_keeps_nothing(server, tmp_path, host, body, cuts, known, cause):
    if body is not None:
        (server.folder / "data").write_bytes(body)
    server.cuts["data"] = cuts
    remote = Remote("set/data.bin", getattr(server, host) + "data", **known)
    with pytest.raises(InputError, match=cause) as caught:
        fetch(remote, tmp_path / "raw", "CC0")
    message = str(caught.value)
    assert remote.url in message and message.endswith(str(tmp_path / "raw/set/data.bin")) and "\n" not in message
    assert not list((tmp_path / "raw/set").iterdir())
    if cause == "checksum":
        assert len(server.requests) == 1


def test_archives_cannot_write_outside_their_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../escaped", "text")
    with unpacked(tmp_path / "a.zip", tmp_path / "scratch") as folder:
        assert (folder / "escaped").read_text() == "text"
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    with pytest.raises(InputError, match=r"a\.tar\.gz cannot be read"), unpacked(tmp_path / "a.tar.gz", folder):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar.gz", "a.zip"]


def test_a_damaged_archive_is_named(tmp_path):
    (tmp_path / "a.zip").write_text("<html>")
    with pytest.raises(InputError, match=r"a\.zip cannot be read"), unpacked(tmp_path / "a.zip", tmp_path / "scratch"):
        pass
