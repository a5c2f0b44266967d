"""``pgot diagnose``."""

from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_config_flags, add_json_flag, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder.")
    parser.add_argument("--out", help="The folder to write to. RUN/diagnostics by default.")
    parser.add_argument("--split", choices=("train", "val", "test"), default="test", help="The cases to use.")
    parser.add_argument("--cases", type=int, default=20, help="At most this many of them.")
    parser.add_argument("--layer", type=int, default=-1, help="The layer to map, from 0; -1 is the last.")
    parser.add_argument("--head", type=int, default=0, help="The head whose slices are mapped.")
    add_config_flags(parser, ("root",))
    add_json_flag(parser)


def run(args: Namespace) -> None:
    def work() -> tuple[dict[str, Any], str]:
        from pgot_pyg.analysis.diagnose import diagnose, format_diagnosis

        options = {name: args[name] for name in ("split", "cases", "layer", "head", "root")}
        report = diagnose(args.run, args.out, **options)
        return report, format_diagnosis(report)

    show(args, work)
