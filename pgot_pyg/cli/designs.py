"""The flags that describe new designs and their forces."""

import math
from dataclasses import fields
from typing import Any

from docstring_parser import parse
from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.errors import InputError
from pgot_pyg.spec import Loads

_VECTOR: dict[str, Any] = {"type": float, "nargs": "+", "metavar": "X"}
_LOAD_FLAGS: dict[str, dict[str, Any]] = {
    **{name: {"metavar": "FIELD"} for name in ("pressure", "shear")},
    **dict.fromkeys(["center", "flow", "up"], _VECTOR),
    **{name: {"metavar": "NUMBER|NAME"} for name in ("angle", "speed")},
    "shear_on": {"choices": ["body", "fluid"]},
    "patch": {"action": "extend", "nargs": "+", "metavar": "NAME"},
}


def add_design_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        metavar="NAME=VALUE",
        help="Case parameters, in place of those in cases.csv. In predict, NAME=A,B,C sweeps one.",
    )
    parser.add_argument("--any-size", action="store_true", help="Also take meshes whose size suggests other units.")


def read_set_flag(args: Namespace) -> dict[str, list[float]]:
    sweep = {}
    for text in args["set"] or ():
        name, _, numbers = text.rpartition("=")
        try:
            sweep[name] = [float(number) for number in numbers.split(",")]
        except ValueError:
            name = ""
        if not name or not all(map(math.isfinite, sweep[name])):
            raise InputError(f"--set {text} is not of the form NAME=NUMBER. Write it like speed=40 or speed=30,40,50.")
    return sweep


def add_load_flags(parser: ArgumentParser) -> None:
    """One flag for each field of ``Loads``, with its docstring as help."""
    group = parser.add_argument_group("Forces")
    for item in parse(Loads.__doc__ or "").params:
        options = _LOAD_FLAGS.get(item.arg_name, {"type": float})
        group.add_argument("--" + item.arg_name.replace("_", "-"), help=item.description, **options)


def read_loads(args: Namespace) -> Loads | None:
    given = {item.name: args[item.name] for item in fields(Loads) if args[item.name] is not None}
    given |= {name: _number_or_name(given[name]) for name in ("angle", "speed") if name in given}
    return Loads(**given) if given else None


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
