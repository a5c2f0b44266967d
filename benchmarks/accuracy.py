"""Test error after equal time: the default ``fit`` beside PhysicsNeMo's Transolver and FLARE. Use an idle machine.

Usage: python -m benchmarks.accuracy DATASET --out DIR [--target FIELD] [--root DIR] [--minutes 5] [--seeds 0 1 2]

``plain`` peers get positions, wall distance and normals, and AdamW with a one-cycle schedule. ``equipped`` peers
get all that our recipe has besides the network: its inputs, optimizer, batches, subsets and precision. In each
group, short runs choose the model and rate, and then the size, by validation loss. Repeating the command resumes it.
"""

import argparse
import statistics
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import torch

from benchmarks.peers import Peer
from pgot_pyg import Surrogate, fit
from pgot_pyg.datasets.opening import open_dataset
from pgot_pyg.training.run_folder import RESULTS, RunFolder

PEERS = ("Transolver", "FLARE")
SIZES = ((64, 3, 4, 32), (96, 4, 4, 32))  # channels, layers, heads, slices
RATES = (2e-3, 5e-3, 1.2e-2)
PLAIN = {
    "features": ["WallFeatures"],
    "optimizer": "adamw",
    "schedule": "one_cycle",
    "weight_decay": 1e-5,
    "batch_size": 2,
    "subsample": 0,
    "precision": "float32",
}
Candidate = tuple[str, tuple[int, ...], float]


class Contest:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.dataset = open_dataset(args.dataset, args.root, target=args.target)

    def run(self, name: str, model: Any, minutes: float, seed: int, **settings: Any) -> RunFolder:
        folder = RunFolder(str(self.args.out / f"{name}-{minutes:g}min-seed{seed}"))
        if not folder.has(RESULTS):
            fit(
                model, self.dataset, minutes=minutes, seed=seed, out=folder.path, overwrite=True, quiet=True, **settings
            )
        return folder

    def run_peer(self, group: str, candidate: Candidate, minutes: float, seed: int, settings: dict) -> RunFolder:
        name, size, rate = candidate
        task = self.dataset.task
        encoding = Surrogate.load(self.ours[0].path).encoding
        inputs = len(encoding.x_shift)
        if settings is PLAIN:
            inputs = sum(item.components for item in task.inputs) + len(task.params) + task.pos_dim + 1
        torch.manual_seed(seed)
        model = Peer(name, inputs, len(encoding.y_shift), task.pos_dim, *size)
        return self.run(f"{group}-{name}-{size[0]}x{size[1]}-{rate:g}", model, minutes, seed, **settings, lr=rate)

    def race(self, group: str, settings: dict) -> None:
        def validation_loss(candidate: Candidate) -> float:
            log = self.run_peer(group, candidate, self.args.search_minutes, 0, settings).log()
            return min(row["val_loss"] for row in log if row.get("val_loss"))

        name, _, rate = min(product(PEERS, SIZES[:1], RATES), key=validation_loss)
        best = min(product([name], SIZES, [rate]), key=validation_loss)
        runs = [self.run_peer(group, best, self.args.minutes, seed, settings) for seed in self.args.seeds]
        print(f"{group} peer {best}: {describe(runs)}; ours has {error(self.ours) / error(runs):.2f} of it", flush=True)

    def hold(self) -> None:
        self.ours = [self.run("ours", "PGOT", self.args.minutes, seed) for seed in self.args.seeds]
        print(f"{self.args.dataset}, {self.args.minutes:g} minutes, {torch.get_num_threads()} threads")
        print(f"default: {describe(self.ours)}", flush=True)
        self.race("plain", PLAIN)
        record = self.ours[0].record()
        shared = ("features", "optimizer", "schedule", "weight_decay", "batch_size", "subsample")
        equipped = {key: asdict(record.recipe)[key] or 0 for key in shared} | {"precision": record.path.precision}
        self.race("equipped", equipped)


def errors(runs: list[RunFolder]) -> list[float]:
    return [statistics.mean(run.results()["relative_l2"].values()) for run in runs]


def error(runs: list[RunFolder]) -> float:
    return statistics.mean(errors(runs))


def describe(runs: list[RunFolder]) -> str:
    return f"{error(runs):.4f} ({', '.join(f'{value:.4f}' for value in errors(runs))})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--target", nargs="+")
    parser.add_argument("--root")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--search-minutes", type=float, default=0.75)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    Contest(parser.parse_args()).hold()
