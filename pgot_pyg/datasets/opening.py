"""From what a user calls a dataset to the dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from pgot_pyg.datasets import DATASETS
from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.errors import InputError
from pgot_pyg.registry import check_options
from pgot_pyg.spec import TrainConfig

_RESERVED = ("root", "split", "transform", "pre_transform", "pre_filter")


def default_root(name: str) -> Path:
    """Where a built-in dataset is kept: under ``datasets/`` in a checkout, else in the user's cache folder."""
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "datasets").is_dir():
        return checkout / "datasets" / name
    return user_cache_path("pgot_pyg") / name


def locate_dataset(name_or_folder: str | Path, prefer_folder: bool = False) -> str:
    """The table's spelling of a built-in dataset, or a folder's absolute path.

    Args:
        name_or_folder: What the user gave.
        prefer_folder: Whether a folder wins over a built-in dataset of the same name.
    """
    text, path = str(name_or_folder), Path(name_or_folder).expanduser()
    if text in DATASETS and not (prefer_folder and path.is_dir()):
        return DATASETS.spelling(text)
    if text and path.is_dir():
        return str(path.resolve())
    if path.is_file():
        raise InputError(f"{text} is a single file. Give the folder that holds one mesh file per case.")
    raise InputError(f"{text!r} is neither a folder nor a built-in dataset ({', '.join(DATASETS.entries)}).")


def open_dataset(
    name_or_folder: str | Path,
    root: str | Path | None = None,
    *,
    options: dict[str, Any] | None = None,
    target: Sequence[str] | None = None,
    input: Sequence[str] | None = None,
    param: Sequence[str] | None = None,
    patch: Sequence[str] | None = None,
) -> CaseDataset:
    """Download, generate or read a dataset, unless it is cached.

    Args:
        name_or_folder: A built-in dataset's name in any letter case, or a folder of mesh files.
        root: Holds downloads and caches. A user's folder is only read.
        options: Further arguments of the dataset's class.
        target: The fields to predict. A built-in dataset states this and the next three itself.
        input: The fields that the model may read.
        param: The columns of ``cases.csv`` to use. All numeric ones by default.
        patch: The boundary patches to learn on.
    """
    source = locate_dataset(name_or_folder, prefer_folder=bool(target) or isinstance(name_or_folder, Path))
    options = options or {}
    if source not in DATASETS:
        from pgot_pyg.datasets.folder import MeshFolder

        check_options(MeshFolder, options, (*_RESERVED, "folder", "targets", "inputs", "params", "patch"))
        return MeshFolder(source, target or (), input or (), param, patch or (), root=root, **options)

    check_options(DATASETS[source], options, _RESERVED)
    dataset = DATASETS[source](root or default_root(source), **options)
    given = {"target": target, "input": input, "param": param, "patch": patch}
    for name, own in dataset.task.selection().items():
        if (names := given[name]) and set(names) != set(own):
            raise InputError(f"{source} sets its own {name} ({', '.join(own) or 'none'}). Leave --{name} out.")
    return dataset


def open_configured(config: TrainConfig) -> CaseDataset:
    """The dataset that a run's settings name."""
    selection = {name: getattr(config, name) for name in ("target", "input", "param", "patch")}
    return open_dataset(config.dataset, config.root, options=config.dataset_options, **selection)
