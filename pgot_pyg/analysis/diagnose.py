"""The diagnostics of a run, as numbers and pictures."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import Tensor

from pgot_pyg.analysis.error_profiles import error_profiles
from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.models.slice_model import SliceModel
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.surrogate.model_file import write_bytes
from pgot_pyg.training import load_run
from pgot_pyg.training.drawing import INK, draw_field
from pgot_pyg.training.pictures import ACCENT, to_png

MAPPED_POINTS = 50_000
PANELS = 16
_AXES = {"curvature": "curvature of the wall", "wall_distance": "distance from the wall"}
_MAPS: dict[str, tuple[str, dict[str, Any]]] = {
    "slices": ("slice", {"vmin": 0}),
    "gate": ("channel", {"vmin": 0, "vmax": 1, "cmap": "coolwarm"}),
}


def diagnose(
    run: str | Path,
    out: str | Path | None = None,
    *,
    split: str = "test",
    cases: int = 20,
    layer: int = -1,
    head: int = 0,
    root: str | Path | None = None,
) -> dict[str, Any]:
    """Write a run's error profiles and, for a slice model, the maps of one layer on the first case.

    Args:
        run: A run folder.
        out: The folder to write to. ``diagnostics`` in the run's by default.
        split: The cases to use.
        cases: At most this many of them, evenly spread.
        layer: The layer to map, from 0; negative ones count from the last.
        head: The head whose slices are mapped.
        root: Where the dataset is cached, if that has moved.

    Returns:
        The ``cases`` used, ``error_profiles`` under ``fields``, and the ``files`` written.
    """
    if cases < 1:
        raise InputError(f"--cases must be at least 1, not {cases}.")
    surrogate, dataset, splits = load_run(run, root)
    if not (members := splits.get(split)):
        raise InputError(f"{run} has no {split} cases. Set --split to {' or '.join(filter(splits.get, splits))}.")
    count = min(cases, len(members))
    indices = [members[number * len(members) // count] for number in range(count)]

    mapped, maps = layer_maps(surrogate, dataset[indices[0]], layer, head)
    pictures = {f"{kind}.png": _map_picture(mapped, kind, values) for kind, values in maps.items()}
    results = ((case, surrogate.predict(case).values) for case in map(dataset.__getitem__, indices))
    profiles = error_profiles(results, surrogate.task.targets, 2 * float(surrogate.encoding.pos_scale))
    pictures["errors.png"] = _profile_picture(profiles)

    out = Path(out or (Path(run) if Path(run).is_dir() else Path(run).parent) / "diagnostics")
    out.mkdir(parents=True, exist_ok=True)
    records = dataset.records
    report = {"split": split, "cases": [records[index].name for index in indices], "fields": profiles}
    files = pictures | {"diagnostics.json": json.dumps(report, indent=1).encode()}
    for name, content in files.items():
        write_bytes(out / name, content)
    return report | {"files": [str(out / name) for name in files]}


@torch.no_grad()
def layer_maps(surrogate: Surrogate, case: MeshData, layer: int, head: int) -> tuple[MeshData, dict[str, Tensor]]:
    """The case, thinned if it is large, with one head's ``slices`` ``[N, M]`` and the ``gate`` ``[N, C]`` on it."""
    model = surrogate.model
    if not isinstance(model, SliceModel):
        return case, {}
    if not -len(model.layers) <= layer < len(model.layers):
        raise InputError(f"The model has no layer {layer}. Give --layer from 0 to {len(model.layers) - 1}.")
    if case.num_nodes > (limit := min(surrogate.subset or MAPPED_POINTS, MAPPED_POINTS)):
        case = case.take(torch.randperm(case.num_nodes, generator=torch.Generator().manual_seed(0))[:limit])
    maps = {kind: values.cpu() for kind, values in model.slice_maps(surrogate.encode(case))[layer].items()}
    if not 0 <= head < (heads := maps["slices"].size(1)):
        raise InputError(f"The model has no head {head}. Give --head from 0 to {heads - 1}.")
    return case, maps | {"slices": maps["slices"][:, head]}


def format_diagnosis(report: dict[str, Any]) -> str:
    lines = [f"Root mean square errors on {len(report['cases'])} {report['split']} cases"]
    for name, profiles in report["fields"].items():
        for kind, label in _AXES.items():
            if kind in profiles:
                value, error = profiles[kind]["value"], profiles[kind]["error"]
                ends = dict.fromkeys(f"{error[end]:.3g} at {value[end]:.3g}" for end in (0, -1))
                lines.append(f"  {name}, by {label}: {', '.join(ends)}")
            else:
                lines.append(f"  {name} has no profile by {label}, which is unknown or zero at all its points")
    return "\n".join([*lines, "Wrote", *(f"  {path}" for path in report["files"])])


def _profile_picture(profiles: dict[str, dict[str, Any]]) -> bytes:
    kinds = [kind for kind in _AXES if any(kind in item for item in profiles.values())]
    figure = Figure(figsize=(4.3 * (1 + len(kinds)), 3.3 * len(profiles)), layout="constrained")
    grid = figure.subplots(len(profiles), 1 + len(kinds), squeeze=False)
    for (first, *others), (name, item) in zip(grid, profiles.items(), strict=True):
        spectrum = item["spectrum"]
        for key, color in (("truth", INK), ("error", ACCENT)):
            first.plot(spectrum["frequency"], spectrum[key], ".-", color=color, label=key)
        first.set_xscale("log", base=2)
        first.xaxis.set_major_formatter("{x:g}")
        first.set(xlabel="cycles across the domain", ylabel="power")
        first.set_yscale("log" if max(spectrum["error"]) > 0 else "linear")
        first.set_title(name, loc="left", parse_math=False)
        first.legend(frameon=False)
        for ax, kind in zip(others, kinds, strict=True):
            ax.set_visible(kind in item)
            if kind in item:
                value = item[kind]["value"]
                ax.plot(range(len(value)), item[kind]["error"], ".-", color=ACCENT)
                ax.set_xticks(range(len(value)), [f"{number:.2g}" for number in value], rotation=45)
                ax.set(xlabel=f"{_AXES[kind]}, by quantile", ylabel="root mean square error", ylim=(0, None))
    return to_png(figure)


def _map_picture(case: MeshData, kind: str, values: Tensor) -> bytes:
    """The columns of ``values`` that vary most over the mesh."""
    noun, style = _MAPS[kind]
    shown = values.std(dim=0, correction=0).topk(min(PANELS, values.size(1))).indices.sort().values.tolist()
    side = math.ceil(math.sqrt(len(shown)))
    rows = math.ceil(len(shown) / side)
    figure = Figure(figsize=(3 * side + 1, 2.7 * rows))
    figure.subplots_adjust(left=0.05, right=0.88, bottom=0.06, top=0.93, hspace=0.4, wspace=0.3)
    for place, column in enumerate(shown, 1):
        ax = figure.add_subplot(rows, side, place)
        scale = draw_field(ax, case, values[:, column], **{"vmax": float(values[:, shown].max())} | style)
        ax.set_title(f"{noun} {column}", fontsize=9, y=1)
    if scale is not None:
        figure.colorbar(scale, cax=figure.add_axes((0.91, 0.2, 0.015, 0.6)))
    return to_png(figure)
