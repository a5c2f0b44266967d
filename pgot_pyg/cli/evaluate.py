"""``pgot evaluate``."""

from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_config_flags, add_json_flag, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder or a model file.")
    parser.add_argument("--dataset", help="Other cases to score. By default, the run's own test cases.")
    add_config_flags(parser, ("root", "dataset_options"))
    add_json_flag(parser)


def run(args: Namespace) -> None:
    def work() -> tuple[dict[str, Any], str]:
        from pgot_pyg.training import evaluate_run
        from pgot_pyg.training.summary import format_results

        results = evaluate_run(args.run, args.dataset, args.root, args.dataset_options, quiet=False)
        return results, format_results(results)

    show(args, work)
