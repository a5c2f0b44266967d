"""``pgot predict``."""

from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_set_flag, read_set_flag


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder or a model file.")
    parser.add_argument("source", help="A mesh file, or a folder of them with an optional cases.csv.")
    parser.add_argument("--out", required=True, help="The folder that takes one .vtu file per case.")
    add_set_flag(parser)


def run(args: Namespace) -> None:
    params = read_set_flag(args)
    from pgot_pyg.surrogate import Surrogate
    from pgot_pyg.surrogate.folders import predict_files

    written = predict_files(Surrogate.load(args.run), Path(args.source), Path(args.out), params)
    print(f"Wrote {written[0]}" if len(written) == 1 else f"Wrote {len(written)} predictions to {args.out}")
