"""``pgot sensitivity``."""

from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.designs import add_design_flags, add_load_flags, read_loads, read_set_flag
from pgot_pyg.cli.flags import add_json_flag, show
from pgot_pyg.spec import SMOOTHING


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder or a model file.")
    parser.add_argument("source", help="One case's mesh file.")
    parser.add_argument("--of", required=True, help="The scalar, such as drag, FIELD_soft_max or FIELD_mean.")
    parser.add_argument("--out", required=True, help="The .vtu file that takes the derivatives as fields.")
    add_design_flags(parser)
    parser.add_argument(
        "--smoothing",
        type=float,
        default=SMOOTHING,
        help="The length over which normal_sensitivity is averaged, as a share of the wall's size.",
    )
    add_json_flag(parser)
    add_load_flags(parser)


def run(args: Namespace) -> None:
    sweep, loads, out = read_set_flag(args), read_loads(args), Path(args.out)

    def work() -> tuple[dict[str, Any], str]:
        from pgot_pyg.analysis.sensitivity import sensitivity
        from pgot_pyg.surrogate import Surrogate
        from pgot_pyg.surrogate.folders import check_replaceable, one_design

        surrogate = Surrogate.load(args.run)
        row = one_design(surrogate, Path(args.source), sweep)
        check_replaceable(out)
        result = sensitivity(
            surrogate, row.path, args.of, row.params, loads=loads, time=row.time, any_size=args.any_size
        )
        result.save(out, args.smoothing)
        novelty = result.prediction.novelty
        lines = [f"{args.of} = {result.value:.5g}"]
        lines += [f"  per unit of {name}: {slope:+.5g}" for name, slope in result.params.items()]
        lines += [f"Outside the training data: {reason}." for reason in novelty]
        values = {"of": args.of, "value": result.value, "params": result.params, "novelty": novelty}
        return values, "\n".join([*lines, f"Wrote {out}"])

    show(args, work)
