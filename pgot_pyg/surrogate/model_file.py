"""The model file: tensors and a JSON description in one safetensors file, which loads without pickle."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pgot_pyg.data import fingerprint
from pgot_pyg.errors import InputError
from pgot_pyg.io.files import replacing

MODEL_FILE = "model.safetensors"
FORMAT_VERSION = 1


def pack(description: dict[str, Any], groups: dict[str, dict[str, Tensor]]) -> bytes:
    """The file's bytes. Complex tensors are stored as pairs of reals."""
    tensors = {f"{group}.{name}": value for group, values in groups.items() for name, value in values.items()}
    paired = [name for name, value in tensors.items() if value.is_complex()]
    for name, value in tensors.items():
        value = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        tensors[name] = torch.view_as_real(value) if name in paired else value
    contents = {"description": description, "complex": paired, "checksum": fingerprint(tensors)}
    return save(tensors, {"format_version": str(FORMAT_VERSION), "pgot_pyg": json.dumps(contents)})


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file through to the disk, or leave the old one as it was."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def model_path(run: str | Path) -> Path:
    """The model file of a run folder, or ``run`` if it is a file."""
    path = Path(run) / MODEL_FILE if Path(run).is_dir() else Path(run)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a folder that 'pgot train' wrote, or its {MODEL_FILE}.")
    return path


def unpack(path: Path) -> tuple[dict[str, Any], dict[str, dict[str, Tensor]]]:
    """The inverse of ``pack``."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        version, contents = int(metadata["format_version"]), json.loads(metadata["pgot_pyg"])
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(path) from error
    check_version(path, version)
    if contents.get("checksum") != fingerprint(tensors):
        raise damaged(path)
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        group, _, name = key.partition(".")
        groups.setdefault(group, {})[name] = torch.view_as_complex(value) if key in contents["complex"] else value
    return contents["description"], groups


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this pgot_pyg reads ({FORMAT_VERSION}). Upgrade pgot_pyg."
        )


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or pgot_pyg did not write it. Copy it again, or train again.")
