"""Probes of trained runs: their figures as a table, as JSON and as pictures."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pgot_pyg.analysis.probe.decoders import probe
from pgot_pyg.analysis.probe.pictures import curves_picture, gradients_picture, reconstructions_picture
from pgot_pyg.errors import InputError
from pgot_pyg.surrogate.model_file import model_path, write_bytes
from pgot_pyg.training import load_run
from pgot_pyg.training.run_folder import RunFolder


def probe_runs(
    runs: Sequence[str | Path], out: str | Path, root: str | None = None, cases: int = 32, steps: int = 400
) -> dict[str, dict[str, Any]]:
    """Probe each run, and write ``probe.json`` and pictures that overlay them all.

    Args:
        runs: Run folders.
        out: The folder to write in.
        root: Where the datasets are cached, if that has moved.
        cases: The most training cases to fit the decoders on, and the most test cases to score them on.
        steps: The decoders' training steps.

    Returns:
        By run: the :meth:`Probe.summary`, and each layer's ``gradient_share`` at the ``gradient_steps`` of training.
    """
    if cases < 1:
        raise InputError(f"The probe cannot use {cases} cases. Give 1 or more.")
    folders = list(dict.fromkeys(model_path(run).resolve().parent for run in runs))
    shared = Path(os.path.commonpath([folder.parent for folder in folders]))
    Path(out).mkdir(parents=True, exist_ok=True)

    probes, results = {}, {}
    for folder in folders:
        surrogate, dataset, splits = load_run(folder, root)
        seen, unseen = (
            map(surrogate.encode, map(dataset.__getitem__, indices[:cases]))
            for indices in (splits["train"], splits["test"] or splits["val"])
        )
        name = folder.relative_to(shared).as_posix()
        probes[name] = probe(surrogate.model, seen, unseen, steps)
        log = [row for row in RunFolder(folder).log() if "gradient_share" in row]
        results[name] = probes[name].summary() | {
            "gradient_steps": [row["step"] for row in log],
            "gradient_share": [row["gradient_share"] for row in log],
        }
    files = {
        "probe.json": json.dumps(results).encode(),
        "forgetting.png": curves_picture(probes),
        "reconstructions.png": reconstructions_picture(probes),
        "gradient_shares.png": gradients_picture(results),
    }
    for name, content in files.items():
        write_bytes(Path(out) / name, content)
    return results


def format_probes(results: dict[str, dict[str, Any]]) -> str:
    """For each run and stage, the decoder's error and the mean gradient share in the second half of training."""
    lines = []
    for name, result in results.items():
        late = result["gradient_share"][len(result["gradient_share"]) // 2 :]
        shares = [f"{sum(column) / len(column):.0%}" for column in zip(*late, strict=True)]
        lines.append(f"{name}: recovering the {result['target']} of held-out cases")
        lines.append(f"  {'':<10}{'MSE':>10}{'unexplained':>14}{'gradient share':>17}")
        for index, stage in enumerate(result["stages"]):
            share = shares[index - 1] if 0 < index <= len(shares) else ""
            lines.append(f"  {stage:<10}{result['mse'][index]:>10.2e}{result['unexplained'][index]:>14.2%}{share:>17}")
    return "\n".join(line.rstrip() for line in lines)
