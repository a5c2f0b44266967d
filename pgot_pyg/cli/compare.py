"""``pgot compare``."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_config_flags, add_json_flag, show
from pgot_pyg.errors import InputError
from pgot_pyg.spec import TrainConfig

_OWN = ("dataset", "model", "seed", "out", "resume", "overwrite")
_SHARED = [item.name for item in fields(TrainConfig) if item.name not in _OWN]


def add_arguments(parser: ArgumentParser) -> None:
    several: dict[str, Any] = {"action": "extend", "nargs": "+"}
    parser.add_argument("sweep", nargs="?", help="A YAML sweep file, which the flags override.")
    parser.add_argument("--datasets", "--dataset", **several, metavar="NAME", help="Names or folders; a table each.")
    parser.add_argument("--models", "--model", **several, metavar="NAME", help="Models, or names of the file's rows.")
    parser.add_argument("--seeds", "--seed", type=int, nargs="+", metavar="SEED", help="One run for each.")
    parser.add_argument("--grid", **several, metavar="NAME=VALUES", help="Settings to vary, as in lr=0.001,0.003.")
    parser.add_argument("--out", help="The comparison's folder. Runs that it holds already are resumed or reused.")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="Carry on, which is the default.")
    again.add_argument("--overwrite", action="store_true", help="Train all runs anew.")
    add_config_flags(parser, _SHARED)
    parser.set_defaults(recipe=None, devices=None)
    add_json_flag(parser)


def run(args: Namespace) -> None:
    if not (args.sweep or args.models or args.grid):
        raise InputError("There is nothing to compare. Give a sweep file, --models or --grid.")
    flags = {name: args[name] for name in ("datasets", "models", "seeds", *_SHARED) if args[name] not in (None, {})}
    flags = {name: value for name, value in flags.items() if name != "quiet" or value}
    stem = Path(args.sweep).stem if args.sweep else Path((args.datasets or [TrainConfig.dataset])[0]).resolve().name
    out = args.out or f"runs/compare-{stem}".lower()
    runs: list[dict[str, Any]] = []

    def work() -> tuple[dict[str, Any], str]:
        from pgot_pyg.analysis.compare import compare
        from pgot_pyg.analysis.compare.report import format_report

        report = compare(args.sweep, out, overwrite=args.overwrite, grid=_read_grid(args.grid or []), **flags)
        runs.extend(report["runs"])
        return report, f"{format_report(report)}\n\nSaved in {out}"

    show(args, work)
    if failed := [item["error"] for item in runs if "error" in item]:
        raise InputError(f"{len(failed)} of {len(runs)} runs failed. The first: {failed[0]}")


def _read_grid(texts: list[str]) -> dict[str, Any]:
    from pgot_pyg.analysis.compare.sweep import parse_yaml

    axes = [text.partition("=") for text in texts]
    if bad := [name for name, _, values in axes if not values]:
        raise InputError(f"--grid {bad[0]} has no values. Write it like --grid lr=0.001,0.003.")
    return {name: parse_yaml(f"[{values}]", f"--grid {name}") for name, _, values in axes}
