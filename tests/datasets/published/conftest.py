import hashlib
from dataclasses import replace
from types import SimpleNamespace

import gdown
import pytest

from pgot_pyg.datasets import download
from pgot_pyg.datasets.published import benchmark
from tests.datasets.loopback import serve


@pytest.fixture
def running_server(tmp_path, monkeypatch):
    yield from serve(tmp_path / "served", monkeypatch)


@pytest.fixture(autouse=True)
def server(running_server, monkeypatch):
    """Every download of every test goes to the loopback server, with the size and checksum of what it serves."""
    folder = running_server.folder

    def fetch(remote, raw, licence):
        body = (folder / remote.path).read_bytes() if (folder / remote.path).exists() else b""
        host = running_server.drive if "/uc?id=" in remote.url else running_server.url
        remote = replace(remote, url=host + remote.path, size=len(body), sha256=hashlib.sha256(body).hexdigest())
        return download.fetch(remote, raw, licence)

    def list_folder(url, **options):
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.csv")]
        return [SimpleNamespace(id=name, path=f"Darcy/{name}") for name in names]

    monkeypatch.setattr(benchmark, "fetch", fetch)
    monkeypatch.setattr(gdown, "download_folder", list_folder)
    return running_server


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"
