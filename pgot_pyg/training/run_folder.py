"""The folder that a run leaves, which one process writes at a time."""

import io
import json
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from pgot_pyg.errors import InputError
from pgot_pyg.spec import Recipe, TrainConfig
from pgot_pyg.surrogate.model_file import FORMAT_VERSION, MODEL_FILE, check_version, damaged, write_bytes
from pgot_pyg.training.hardware import ComputePath

RECORD, CONFIG, LOG, CHECKPOINT, RESULTS = "run.json", "config.yaml", "metrics.jsonl", "checkpoint.pt", "results.json"
CURVE, PREDICTIONS = "learning_curve.png", "predictions.png"
# The results mark a run as finished, and the checkpoint as begun, so a run is cleared in this order.
FILES = (RESULTS, CHECKPOINT, MODEL_FILE, LOG, CURVE, PREDICTIONS, CONFIG, RECORD)
_ACTIONS = ("out", "resume", "overwrite", "quiet")
_FREE_ON_RESUME = (*_ACTIONS, "devices", "accelerator", "root", "dataset")


@dataclass
class RunRecord:
    """Everything that was given or chosen for a run.

    Args:
        config: The user's settings. ``dataset`` is empty where a Python object was given.
        recipe: As it was resolved.
        path: The precision and compilation.
        splits: For each split, the fingerprint of each case by name.
        departures: Each way in which the training is not the published protocol's.
    """

    config: TrainConfig
    recipe: Recipe
    path: ComputePath
    splits: dict[str, dict[str, str]]
    departures: list[str]

    def check_settings(self, config: TrainConfig) -> None:
        """Refuse to resume with other settings, naming the difference."""
        then, now = (json.loads(json.dumps(asdict(item))) for item in (self.config, config))
        changed = [name for name in now if name not in _FREE_ON_RESUME and then[name] != now[name]]
        if changed:
            text = "; ".join(f"--{name.replace('_', '-')} was {then[name]} and is {now[name]}" for name in changed)
            raise InputError(f"{config.out} cannot be resumed: {text}. Repeat the first command, or change --out.")

    def check_data(self, splits: dict[str, dict[str, str]], out: str | None) -> None:
        """Refuse to resume with other cases, naming the difference."""
        then, now = (
            {name: (split, mark) for split, cases in item.items() for name, mark in cases.items()}
            for item in (self.splits, splits)
        )
        changes = [f"{name} is new" for name in now if name not in then]
        changes += [f"{name} is gone" for name in then if name not in now]
        changes += [f"{name} has changed" for name in now if name in then and now[name][1] != then[name][1]]
        changes = changes or [f"{name} is in another split" for name in now if now[name] != then[name]]
        if changes:
            more = f" and {len(changes) - 3} more" if len(changes) > 3 else ""
            raise InputError(
                f"{out} cannot be resumed, since the data differs: case {', '.join(changes[:3])}{more}. "
                "Restore the data, or change --out."
            )


class RunFolder:
    """Reads and writes a run's files, each of which appears only when whole.

    Args:
        path: The folder. With None, as on all processes but the first, nothing is read or written.
    """

    def __init__(self, path: str | Path | None) -> None:
        self.path = None if path is None else Path(path)

    def has(self, name: str) -> bool:
        return self.path is not None and (self.path / name).exists()

    @contextmanager
    def claim(self, config: TrainConfig) -> Iterator[None]:
        """Lock the folder. One that this made is removed again if no run was begun in it."""
        if self.path is None:
            yield
            return
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        made, lock = not self.path.exists(), FileLock(self.path / ".lock", blocking=False)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"Another process is training in {self.path}. Wait for it, or change --out.") from error
        try:
            if any(map(self.has, FILES)) and not (config.overwrite or (config.resume and self.has(RECORD))):
                remedy = "--resume to continue it or " if self.has(RECORD) else ""
                raise InputError(f"{self.path} already holds a run. Change --out, or add {remedy}--overwrite.")
            for leftover in [path for name in FILES for path in self.path.glob(f".[0-9]*.{name}")]:
                leftover.unlink()  # Half written by a process that was killed.
            yield
        finally:
            lock.release()
            if made and not self.has(RECORD):
                with suppress(OSError):
                    Path(lock.lock_file).unlink(missing_ok=True)
                    self.path.rmdir()

    def begin(self, record: RunRecord) -> None:
        """Replace the files of any earlier run. Other files stay."""
        for name in FILES:
            if self.path is not None:
                (self.path / name).unlink(missing_ok=True)
        values = json.loads(json.dumps(asdict(record)))
        self.write(RECORD, json.dumps({"format_version": FORMAT_VERSION} | values, indent=1))
        settings = {name: value for name, value in values["config"].items() if name not in _ACTIONS}
        self.write(CONFIG, yaml.safe_dump({k: v for k, v in settings.items() if v is not None}, sort_keys=False))

    def write(self, name: str, content: str | bytes) -> None:
        if self.path is not None:
            write_bytes(self.path / name, content.encode() if isinstance(content, str) else content)

    def write_log(self, rows: list[dict[str, Any]]) -> None:
        self.write(LOG, "".join(json.dumps(row) + "\n" for row in rows))

    def record(self) -> RunRecord:
        with self._reading(RECORD) as path:
            values = json.loads(path.read_text())
            check_version(path, values["format_version"])
            recipe, compute = Recipe.from_dict(values["recipe"]), ComputePath(**values["path"])
            return RunRecord(TrainConfig(**values["config"]), recipe, compute, values["splits"], values["departures"])

    def results(self) -> dict[str, Any]:
        with self._reading(RESULTS) as path:
            return json.loads(path.read_text())

    def log(self) -> list[dict[str, Any]]:
        with self._reading(LOG) as path:
            return [json.loads(line) for line in path.read_text().splitlines()]

    def checkpoint(self) -> dict[str, Any]:
        with self._reading(CHECKPOINT) as path, zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise damaged(path)
            return torch.load(path, map_location="cpu", weights_only=True)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        if self.path is None or not self.has(name):
            raise InputError(f"{self.path} has no {name}. Give a folder that 'pgot train' wrote.")
        try:
            yield self.path / name
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RuntimeError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
            raise damaged(self.path / name) from error


def serialize(checkpoint: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save(checkpoint, buffer)
    return buffer.getvalue()
