"""Encoded cases, in a fixed amount of memory."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch_geometric.data import Data

MEMORY_BUDGET = 64 * 2**20


class _Spilled(NamedTuple):
    kind: type
    others: dict[str, Any]
    offset: int
    size: int


class CaseStore:
    """Holds cases in memory up to a budget, and the rest in a nameless file that ends with the process.

    Args:
        folder: On the disk that takes the file. The system's temporary folder by default.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.free = MEMORY_BUDGET
        self.entries: dict[int, Data | _Spilled] = {}

    def __getitem__(self, index: int) -> Data:
        entry = self.entries[index]
        if not isinstance(entry, _Spilled):
            return entry
        self.file.seek(entry.offset)
        return entry.kind(**load(self.file.read(entry.size)), **entry.others)

    def __setitem__(self, index: int, case: Data) -> None:
        """Store a case. It takes the place of the one that it replaces, if it fits there."""
        old = self.entries.get(index)
        if isinstance(old, Data):
            self.free += _bytes(old)
        if _bytes(case) <= self.free:
            self.free -= _bytes(case)
            self.entries[index] = case
            return
        tensors = _tensors(case)
        content = save({key: value.clone(memory_format=torch.contiguous_format) for key, value in tensors.items()})
        fits = isinstance(old, _Spilled) and len(content) <= old.size
        offset = self.file.seek(old.offset) if old is not None and fits else self.file.seek(0, 2)
        self.file.write(content)
        others = {key: value for key, value in case if key not in tensors}
        self.entries[index] = _Spilled(type(case), others, offset, len(content))

    def close(self) -> None:
        self.file.close()


def _tensors(case: Data) -> dict[str, Tensor]:
    return {key: value for key, value in case if type(value) is Tensor and value.layout == torch.strided}


def _bytes(case: Data) -> int:
    """With a kilobyte for each tensor's bookkeeping, which dominates on small meshes."""
    return sum(value.nbytes + 1024 for value in _tensors(case).values())
