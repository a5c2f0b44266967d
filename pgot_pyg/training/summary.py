"""A run and its results, in words."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pgot_pyg.surrogate import Surrogate
from pgot_pyg.training.run_folder import RECORD, RESULTS, RunFolder, RunRecord
from pgot_pyg.transforms import TRANSFORMS

_NOT_FIGURES = ("relative_l2", "cases", "published", "departures", "notes", "per_case")


def describe_model(surrogate: Surrogate) -> dict[str, Any]:
    """What a surrogate is and what it reads, as plain values."""
    task = surrogate.task
    return {
        "model": surrogate.model_name,
        "parameters": sum(item.numel() for item in surrogate.model.parameters()),
        "targets": {item.name: item.components for item in task.targets},
        "inputs": {item.name: item.components for item in task.inputs},
        "params": list(task.params),
        "features": [TRANSFORMS.name_of(type(item)) for item in surrogate.encoding.features],
        "pos_dim": task.pos_dim,
        "patch": list(task.patch),
    }


def inspect_run(path: Path) -> tuple[dict[str, Any], str]:
    """What a run folder or a model file holds, as plain values and as text."""
    surrogate, folder = Surrogate.load(path, device="cpu"), RunFolder(path)
    record = folder.record() if folder.has(RECORD) else None
    facts, text = describe_model(surrogate), format_run(surrogate, record)
    if record is not None:
        facts |= asdict(record) | {"splits": {split: list(cases) for split, cases in record.splits.items()}}
        facts["results"] = folder.results() if folder.has(RESULTS) else None
        text += "\n" + (format_results(facts["results"]) if facts["results"] else "This run has not finished.")
    return facts, text


def format_run(surrogate: Surrogate, record: RunRecord | None) -> str:
    task, facts = surrogate.task, describe_model(surrogate)
    inputs = [f"positions in {task.pos_dim}D" + (f" on {task.describe('patch')}" if task.patch else "")]
    inputs += [f"fields {task.describe('inputs')}"] if task.inputs else []
    inputs += [f"parameters {task.describe('params')}"] if task.params else []
    inputs += [f"features {', '.join(facts['features'])}"] if facts["features"] else []
    lines = {
        "Targets": task.describe("targets"),
        "Inputs": "; ".join(inputs),
        "Model": f"{facts['model']}, {facts['parameters']:,} parameters",
    }
    if record is not None:
        config, recipe, path = record.config, record.recipe, record.path
        length = f"{config.minutes:g} minutes" if config.minutes else f"{recipe.epochs} epochs"
        lines["Cases"] = ", ".join(f"{len(cases)} {split}" for split, cases in record.splits.items())
        lines["Recipe"] = (
            f"{config.recipe}: {length}, {recipe.optimizer} at {recipe.lr:g}, batch {recipe.batch_size}, "
            f"{path.precision}{', compiled' if path.compile else ''}"
        )
    return "\n".join(f"{name:<9}{text}" for name, text in lines.items())


def format_results(results: dict[str, Any]) -> str:
    """Our figures, with other people's below them where there are any."""
    lines = []
    if results["cases"]:
        lines.append(f"Relative L2 error, mean over {results['cases']} cases")
        lines += _table([[name, _number(value)] for name, value in results["relative_l2"].items()])
    ours = {name: value for name, value in results.items() if name not in _NOT_FIGURES}
    published = {f"{source} (as published)": figures for source, figures in results["published"].items()}
    compared = list(dict.fromkeys(name for figures in published.values() for name in figures))
    if compared:
        rows = {"This run" + (" (other protocol)" if results["departures"] else ""): ours} | published
        cells = [[source, *(_number(figures.get(name)) for name in compared)] for source, figures in rows.items()]
        lines += ["", *_table([["", *compared], *cells])]
    if others := [[name, _number(value)] for name, value in ours.items() if name not in compared]:
        lines += ["", *_table(others)]
    if results["departures"]:
        lines += ["", "Not the published protocol:", *(f"  - {text}" for text in results["departures"])]
    return "\n".join(lines + results["notes"])


def _number(value: Any) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
