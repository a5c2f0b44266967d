"""A file server on this machine that stands in for every publisher."""

import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pooch.core

from pgot_pyg.datasets import download


def serve(folder, monkeypatch):
    """Serves ``folder`` at ``url`` and, as Google Drive, at ``drive``. ``cuts[path]`` responses end halfway."""
    state = SimpleNamespace(folder=folder, requests=[], cuts=defaultdict(int))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix("/uc?id=").lstrip("/")
            state.requests.append(name)
            if not (folder / name).is_file():
                self.send_error(404)
                return
            body = (folder / name).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if state.cuts[name] > 0 else body)
            state.cuts[name] -= 1

        def log_message(self, *arguments):
            pass

    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}/"
        state.drive = state.url + "uc?id="
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "DRIVE", state.drive)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()
