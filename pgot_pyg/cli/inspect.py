"""``pgot inspect``."""

from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_json_flag, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="A mesh file, a folder of cases, a run folder or a model file.")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    def work() -> tuple[dict[str, Any], str]:
        path = Path(args.path)
        if path.suffix == ".safetensors" or (path / "model.safetensors").exists():
            from pgot_pyg.training.summary import inspect_run

            return inspect_run(path)
        from pgot_pyg.analysis.inspection import format_inspection, inspect_path

        facts = inspect_path(path)
        return facts, format_inspection(facts)

    show(args, work)
