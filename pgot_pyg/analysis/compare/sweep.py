"""From a sweep file and flags to the settings of each run. docs/comparing.md describes the format."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, reduce
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError, ArgumentParser, get_loader

from pgot_pyg.errors import InputError, one_line
from pgot_pyg.io.files import read_text
from pgot_pyg.spec import TrainConfig

Settings = dict[str, Any]

MAX_BYTES = 2**20
MAX_RUNS = 10_000
_LISTS = {"datasets": "dataset", "models": "model", "seeds": "seed"}
_OPTIONS = ("model_options", "dataset_options")
_LENGTHS = ("epochs", "minutes")
_KEYS = [item.name for item in fields(TrainConfig) if item.name not in ("seed", "out", "resume", "overwrite")]


@dataclass(frozen=True)
class Run:
    """One training run: the table that it belongs to, its row there, and its settings."""

    table: str
    row: str
    config: TrainConfig


def parse_yaml(text: str, source: str) -> Any:
    try:
        return get_loader("yaml")(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {one_line(error)}.") from error


def plan_runs(sweep: str | Path | Settings | None = None, overrides: Settings | None = None) -> list[Run]:
    """All runs of a sweep, dataset by dataset and seed by seed, so that an unfinished table is still a fair one.

    Args:
        sweep: A YAML file, or what one would hold.
        overrides: Keys of the same format, which win. Its ``datasets`` and ``models`` are names: of the sweep's
            entries, or of others to take their place.
    """
    source = "The sweep" if sweep is None or isinstance(sweep, Mapping) else str(sweep)
    content = parse_yaml(read_text(Path(sweep), MAX_BYTES), source) if isinstance(sweep, str | Path) else sweep or {}
    try:
        return _expand(content, dict(overrides or {}))
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _expand(content: Any, flags: Settings) -> list[Run]:
    if not isinstance(content, Mapping):
        raise InputError("it must hold keys and values, such as 'models: [PGOT, FLARE]'.")
    shared = dict(content)
    for settings in (shared, flags):
        if "seed" in settings:
            settings.setdefault("seeds", [settings.pop("seed")])
    for key in ("datasets", "models"):
        if _LISTS[key] in flags:
            flags.setdefault(key, [flags.pop(_LISTS[key])])
    tables, rows = (_entries(key, shared, flags) for key in ("datasets", "models"))
    seeds = _listed("seeds", flags.pop("seeds", shared.pop("seeds", [0])))
    grid = _grid(shared.pop("grid", {}), flags.pop("grid", {}), flags)
    if (count := prod(map(len, [tables, rows, seeds, *grid.values()]))) > MAX_RUNS:
        raise InputError(f"it has {count:,} runs, and the limit is {MAX_RUNS:,}. Shorten its lists.")

    runs = {}
    for (table, data), seed, (row, model), *values in product(tables, seeds, rows, *grid.values()):
        point = dict(zip(grid, values, strict=True))
        label = ", ".join([row, *(f"{key.rpartition('.')[2]}={value}" for key, value in point.items())])
        config = _configure(reduce(_merge, [{"split_seed": 0}, shared, data, model, point, flags], {}), seed)
        if (table, label, config.seed) in runs:
            raise InputError(f"{label} on {table} with seed {seed} appears twice. Give each entry its own 'name'.")
        runs[table, label, config.seed] = Run(table, label, config)
    return list(runs.values())


def _listed(key: str, values: Any) -> list[Any]:
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{key} is {values!r}. Give a list of one or more values, in square brackets.")
    return list(values)


def _entries(key: str, shared: Settings, flags: Settings) -> list[tuple[str, Settings]]:
    """The named entries under ``datasets`` or ``models``, which is removed from both mappings."""
    single = _LISTS[key]
    default = shared.get(single, getattr(TrainConfig, single))
    entries = []
    for entry in _listed(key, shared.pop(key, [default])):
        entry = {single: default} | (dict(entry) if isinstance(entry, Mapping) else {single: entry})
        entries.append((str(entry.pop("name", entry[single])), entry))
    if key not in flags:
        return entries
    chosen = []
    for name in map(str, _listed(key, flags.pop(key))):
        own = [(label, entry) for label, entry in entries if label.casefold() == name.casefold()]
        # The shared options of the sweep's datasets mean nothing to another one.
        chosen += own or [(name, {single: name} | ({"dataset_options": None} if key == "datasets" else {}))]
    return chosen


def _grid(own: Any, given: Settings, flags: Settings) -> dict[str, list[Any]]:
    """The axes, without those that a flag fixes."""
    if not isinstance(own, Mapping):
        raise InputError(f"grid is {own!r}. Give each setting with its values, as in 'lr: [0.001, 0.003]'.")
    fixed = _merge({}, flags)
    fixed |= {f"{group}.{name}": value for group in _OPTIONS for name, value in fixed.pop(group, {}).items()}
    fixed |= dict.fromkeys(_LENGTHS) if fixed.keys() & _LENGTHS else {}
    axes = {str(key).replace("-", "_"): values for key, values in [*own.items(), *given.items()]}
    return {key: _listed(key, values) for key, values in axes.items() if key not in fixed}


def _merge(earlier: Settings, later: Settings) -> Settings:
    """Options merge key by key, and a length in epochs replaces one in minutes, or the other way round."""
    merged = {key: value for key, value in earlier.items() if not (key in _LENGTHS and any(map(later.get, _LENGTHS)))}
    for key, value in later.items():
        key, _, option = str(key).replace("-", "_").partition(".")
        if key not in _KEYS or (option and key not in _OPTIONS):
            known = ", ".join([*_LISTS, "grid", *_KEYS])
            raise InputError(f"{key + '.' * bool(option) + option!r} is no setting here. The settings: {known}.")
        value = {option: value} if option else value
        if key in _OPTIONS:
            if not isinstance(value, Mapping | None):
                raise InputError(f"{key} is {value!r}. Give names and values, as in {{num_layers: 4}}.")
            value = {} if value is None else merged.get(key, {}) | dict(value)
        merged[key] = value
    return merged


def _configure(settings: Settings, seed: Any) -> TrainConfig:
    """The settings, with their types checked."""
    for item in fields(TrainConfig):
        value = settings.get(item.name)
        if isinstance(value, Path) or (item.type == str | None and isinstance(value, int)):
            settings[item.name] = str(value)
        elif item.type == list[str] | None and isinstance(value, str | tuple):
            settings[item.name] = [value] if isinstance(value, str) else list(value)
    given = {key: value for key, value in (settings | {"seed": seed}).items() if value is not None}
    try:
        return TrainConfig(**_parser().parse_object(given, defaults=False).as_dict())
    except ArgumentError as error:
        raise InputError(f"{one_line(error)}.") from error


@cache
def _parser() -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    for item in fields(TrainConfig):
        parser.add_argument(f"--{item.name}", type=item.type)
    return parser
