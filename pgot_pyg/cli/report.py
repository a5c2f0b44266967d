"""``pgot report``."""

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.designs import add_load_flags, read_loads
from pgot_pyg.cli.flags import add_config_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder.")
    parser.add_argument("--out", help="The page to write. By default, report.html in the run folder.")
    add_config_flags(parser, ("root",))
    add_load_flags(parser)


def run(args: Namespace) -> None:
    loads = read_loads(args)
    from pgot_pyg.analysis.report import write_report

    print(f"Wrote {write_report(args.run, args.out, args.root, loads)}")
