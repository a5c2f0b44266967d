"""``pgot export``."""

from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.designs import add_design_flags, read_set_flag
from pgot_pyg.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", help="A run folder or a model file.")
    parser.add_argument(
        "--out", required=True, help="A .onnx file, a .pt2 file for torch.export, or with --case a .npz."
    )
    parser.add_argument("--case", help="Write the graph's inputs for this mesh file, in place of the graph.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the file if it exists.")
    add_design_flags(parser)


def run(args: Namespace) -> None:
    sweep, out = read_set_flag(args), Path(args.out)
    if sweep and args.case is None:
        raise InputError("The graph takes the parameters as an input. Leave --set out, or add --case.")
    if out.exists() and not args.overwrite:
        raise InputError(f"{out} exists. Change --out, or add --overwrite.")
    from pgot_pyg.analysis.export import export, graph_inputs, input_shapes, save_inputs
    from pgot_pyg.surrogate import Surrogate
    from pgot_pyg.surrogate.folders import one_design

    surrogate = Surrogate.load(args.run, device="cpu")
    if args.case is None:
        export(surrogate, out)
    else:
        row = one_design(surrogate, Path(args.case), sweep)
        save_inputs(graph_inputs(surrogate, row.path, row.params, time=row.time, any_size=args.any_size), out)
    task = surrogate.task
    meanings = {"inputs": task.describe("inputs"), "params": task.describe("params")}
    meanings |= dict.fromkeys(["features", "measure", "edge_index"], "computed from the mesh; see --case")
    print(f"Wrote {out}")
    for name, shape in input_shapes(surrogate).items():
        print(f"  in   {name} [{', '.join(map(str, shape))}]  {meanings.get(name, '')}".rstrip())
    for item in task.targets if args.case is None else ():
        print(f"  out  {item.name} [points, {item.components}]")
