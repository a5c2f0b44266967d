"""``pgot probe``."""

from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_config_flags, add_json_flag, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="Run folders. Several are overlaid.")
    parser.add_argument(
        "--out", help="The folder for the pictures and probe.json. By default, probe/ in the first run."
    )
    parser.add_argument("--cases", type=int, default=32, help="Cases to train the decoders on, and to score them on.")
    parser.add_argument("--steps", type=int, default=400, help="Training steps of each decoder.")
    add_config_flags(parser, ("root",))
    add_json_flag(parser)


def run(args: Namespace) -> None:
    def work() -> tuple[dict[str, Any], str]:
        from pgot_pyg.analysis.probe.runs import format_probes, probe_runs
        from pgot_pyg.surrogate.model_file import model_path

        out = args.out or model_path(args.runs[0]).parent / "probe"
        results = probe_runs(args.runs, out, args.root, args.cases, args.steps)
        return results, f"{format_probes(results)}\nPictures are in {out}"

    show(args, work)
