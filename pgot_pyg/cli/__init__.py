"""The ``pgot`` command. A command is one module, with ``add_arguments`` and ``run``, and one row in the table.

Command modules import torch only inside ``run``, so that help is instant.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from importlib import import_module

from pgot_pyg.errors import InputError, one_line

COMMANDS = {
    "train": "Train a model, and score it on held-out cases.",
    "evaluate": "Score a trained model.",
    "predict": "Predict fields on new meshes.",
    "sensitivity": "Differentiate a force or a peak with respect to the shape and the parameters.",
    "report": "Write a run's errors and intervals as one HTML page.",
    "export": "Write a model as an ONNX file or a torch.export program.",
    "inspect": "Show what a mesh file, a folder of cases or a run holds.",
    "prepare": "Download or generate a dataset, and process it.",
    "compare": "Train several models, options and seeds on equal terms.",
    "diagnose": "Show where a model errs, and what its slices and gates look like.",
    "probe": "Show, layer by layer, how much of the geometry a trained model retains.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0, or 1 for bad input, 2 for bad flags and 130 when interrupted."""
    started = time.monotonic()
    try:
        command, flags = _split(list(sys.argv[1:] if argv is None else argv))
        from jsonargparse import ArgumentParser

        module = import_module(f"{__name__}.{command}")
        parser = ArgumentParser(prog=f"pgot {command}", description=COMMANDS[command], exit_on_error=False)
        module.add_arguments(parser)
        args = parser.parse_args(flags)
        args.started = started
        module.run(args)
    except SystemExit as stop:
        return int(stop.code or 0)
    except argparse.ArgumentError as error:
        return _fail(f"{one_line(error)}. See --help.", 2)
    except (InputError, OSError) as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt as stop:
        return _fail(str(stop) or "Interrupted.", 130)
    return 0


def _split(argv: list[str]) -> tuple[str, list[str]]:
    """The command's name and its flags."""
    listing = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="pgot",
        usage="pgot COMMAND [flags]",
        description=f"Learn surrogates of PDE solvers from results on meshes.\n\ncommands:\n{listing}",
        epilog="'pgot COMMAND --help' lists a command's flags.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        exit_on_error=False,
    )
    parser.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS)
    return parser.parse_args(argv[:1] or ["--help"]).command, argv[1:]


def _fail(message: str, status: int) -> int:
    print(f"pgot: {message}", file=sys.stderr)
    return status
