"""``pgot predict``."""

from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.designs import add_design_flags, add_load_flags, read_loads, read_set_flag
from pgot_pyg.spec import CONFIDENCE

_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder or a model file.")
    parser.add_argument("source", help="A mesh file, or a folder of them with an optional cases.csv.")
    parser.add_argument("--out", required=True, help="The folder that takes one .vtu file per case, and their table.")
    add_design_flags(parser)
    parser.add_argument("--confidence", type=float, default=CONFIDENCE, help="The share that intervals cover.")
    parser.add_argument("--table-only", action="store_true", help="Write no .vtu files.")
    add_load_flags(parser)


def run(args: Namespace) -> None:
    sweep, loads, out = read_set_flag(args), read_loads(args), Path(args.out)
    from pgot_pyg.surrogate import Surrogate
    from pgot_pyg.surrogate.folders import TABLE, predict_files

    surrogate, options = Surrogate.load(args.run), {"table_only": args.table_only, "any_size": args.any_size}
    rows = predict_files(surrogate, Path(args.source), out, sweep, loads, args.confidence, **options)
    lines = _figures(rows[0]) if len(rows) == 1 else []
    fields = out / f"{rows[0]['case']}.vtu" if len(rows) == 1 else f"{len(rows)} predictions to {out}"
    lines += [f"Wrote {out / TABLE}" if args.table_only else f"Wrote {fields}, with the table {out / TABLE}"]
    lines += [surrogate.calibration.describe(args.confidence)]
    if (
        loads
        and surrogate.calibration.suffices(args.confidence)
        and not surrogate.calibration.covers(loads, surrogate.task)
    ):
        lines += ["The forces have none, as not all of those cases have this wall."]
    if novel := [row for row in rows if row["reason"]]:
        lines += [f"{len(novel)} of {len(rows)} lie outside the training data, where errors can be much larger:"]
        lines += [f"  {row['case']}: {row['reason']}" for row in novel[:_SHOWN]]
        lines += [f"  and {len(novel) - _SHOWN} more; see the table."] if len(novel) > _SHOWN else []
    print("\n".join(lines))


def _figures(row: dict[str, Any]) -> list[str]:
    values = {name: value for name, value in row.items() if isinstance(value, float)}
    ends = {name: [f"{name}_{end}" for end in ("low", "high")] for name in values if f"{name}_low" in values}
    shown = [name for name in values if not any(name in pair for pair in ends.values())]
    width, lines = max(map(len, shown)), []
    for name in shown:
        interval = " to ".join(f"{values[end]:.5g}" for end in ends.get(name, ()))
        lines.append(f"{name:<{width}}  {values[name]:<12.5g}{interval}".rstrip())
    return lines
