"""A comparison as tables and as a plot of error against time."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pgot_pyg.analysis.compare.sweep import Run
from pgot_pyg.io import write_table
from pgot_pyg.surrogate.model_file import write_bytes
from pgot_pyg.training.pictures import to_png
from pgot_pyg.training.run_folder import RunFolder

Record = dict[str, Any]

COSTS = {
    "parameters": "parameters",
    "epochs": "epochs",
    "seconds": "seconds",
    "cases_per_second": "cases/s",
    "predict_ms": "predict ms",
    "peak_memory_mb": "peak MB",
}


def summarize(outcomes: list[tuple[Run, Record | None]]) -> Record:
    """``runs`` as they ended, and ``rows`` with the ``mean`` and sample ``std`` of each figure over the seeds."""
    runs: list[Record] = []
    groups = defaultdict(list)
    for run, outcome in outcomes:
        record = {"dataset": run.table, "name": run.row, "seed": run.config.seed, "folder": run.config.out}
        runs.append(record | ({"error": "Not finished."} if outcome is None else outcome))
        groups[run.table, run.row].append(runs[-1])
    rows = []
    for (table, name), group in groups.items():
        done = [run for run in group if "error" not in run]
        figures = pd.DataFrame([run["errors"] | {key: run[key] for key in COSTS} for run in done], dtype=float)
        statistics = {"mean": figures.mean(), "std": figures.std()}
        values = {
            key: {kind: None if pd.isna(column[key]) else float(column[key]) for kind, column in statistics.items()}
            for key in figures.dropna(axis=1, how="all")
        }
        rows.append({"dataset": table, "name": name, "seeds": len(done), "planned": len(group), "figures": values})
    return {"rows": rows, "runs": runs}


def format_report(report: Record) -> str:
    """For each dataset, a table of errors and one of costs. Then the runs that are missing from them."""
    blocks = []
    for table, rows in _grouped(report["rows"], "dataset").items():
        errors, costs = [], []
        for row in rows:
            seeds = str(row["seeds"]) + (f" of {row['planned']}" if row["seeds"] < row["planned"] else "")
            figures = row["figures"]
            errors.append({"seeds": seeds} | {key: _spread(figures[key]) for key in figures if key not in COSTS})
            costs.append({title: _number(figures[key]["mean"]) for key, title in COSTS.items() if key in figures})
        frames = [pd.DataFrame(cells, index=[row["name"] for row in rows]) for cells in (errors, costs)]
        blocks += [f"{table}: mean +- standard deviation over seeds; L2 is the relative L2 error"]
        blocks += [frame.fillna("-").to_string(line_width=120) for frame in frames if not frame.empty]
    missing = [run for run in report["runs"] if "error" in run]
    blocks += ["\n".join(f"{r['name']} on {r['dataset']}, seed {r['seed']}: {r['error']}" for r in missing)]
    return "\n\n".join(filter(None, blocks))


def write_report(report: Record, out: Path) -> None:
    write_bytes(out / "comparison.json", json.dumps(report, indent=1).encode())
    write_bytes(out / "comparison.txt", f"{format_report(report)}\n".encode())
    rows = [
        {key: row[key] for key in ("dataset", "name", "seeds")}
        | {f"{key} {kind}": value for key, figure in row["figures"].items() for kind, value in figure.items()}
        for row in report["rows"]
    ]
    write_table(rows, out / "comparison.csv")
    done = [run for run in report["runs"] if "error" not in run]
    if done:
        write_bytes(out / "comparison.png", _picture(done))
    else:
        (out / "comparison.png").unlink(missing_ok=True)


def _grouped(records: list[Record], key: str) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return groups


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _spread(figure: Record) -> str:
    return _number(figure["mean"]) + ("" if figure["std"] is None else f" +- {figure['std']:.2g}")


def _picture(runs: list[Record]) -> bytes:
    tables = _grouped(runs, "dataset")
    figure = Figure(figsize=(12, 4 * len(tables)), layout="constrained")
    for (curves, ends), (table, members) in zip(
        figure.subplots(len(tables), 2, squeeze=False), tables.items(), strict=True
    ):
        _draw_table(curves, ends, members)
        curves.set_title(table, loc="left", parse_math=False)
    return to_png(figure)


def _draw_table(curves: Axes, ends: Axes, runs: list[Record]) -> None:
    """The loss of each run over time on the left, and its test error at the end on the right."""
    logs = {run["folder"]: RunFolder(run["folder"]).log() for run in runs}
    key = "val_loss" if all(log[-1].get("val_loss") for log in logs.values()) else "loss"
    rows, handles = _grouped(runs, "name"), []
    for number, seeds in enumerate(rows.values()):
        color, marker = colormaps["tab10"](number % 10), "os^Dv"[number // 10 % 5]
        for run in seeds:
            points = [(row["seconds"], row[key]) for row in logs[run["folder"]] if row.get(key)]
            curves.plot([x for x, _ in points], [y for _, y in points], color=color, marker=marker, ms=2, lw=1)
        errors = pd.DataFrame([run["errors"] for run in seeds], dtype=float).filter(regex="^test L2 ").mean(axis=1)
        handles += ends.plot([run["seconds"] for run in seeds], errors, marker, color=color)
    losses = ", ".join(sorted({RunFolder(folder).record().recipe.loss for folder in logs}))
    curves.set_ylabel(f"{'validation' if key == 'val_loss' else 'training'} loss ({losses})")
    ends.set_ylabel("test relative L2, mean over fields")
    for ax in (curves, ends):
        ax.set(xlabel="seconds", xlim=(0, 1.05 * max(run["seconds"] for run in runs) + 0.01))
        ax.set_yscale("log" if ax.dataLim.y1 > 0 else "linear")
        ax.grid(alpha=0.25, which="both")
    legend = ends.legend(handles, list(rows), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    for text in legend.get_texts():
        text.set_parse_math(False)
