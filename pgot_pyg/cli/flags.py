"""Flags and output that several commands share."""

import argparse
import json
import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

from docstring_parser import parse
from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.spec import TrainConfig, literal_choices

DATASET_FLAGS = ("dataset", "root", "target", "input", "param", "patch", "dataset_options")


class _Names(argparse.Action):
    """Collects names over repeats of a flag. They replace those of a configuration file."""

    repeated = False

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) if self.repeated else ()), *values])
        self.repeated = True


def add_config_flags(parser: ArgumentParser, names: Collection[str] | None = None) -> None:
    """One flag for each of these fields of ``TrainConfig`` (all by default), with its docstring as help."""
    helps = {item.arg_name: item.description for item in parse(TrainConfig.__doc__ or "").params}
    defaults = TrainConfig()
    for item in fields(TrainConfig):
        if names is not None and item.name not in names:
            continue
        options: dict[str, Any] = {"type": item.type, "default": getattr(defaults, item.name)}
        if item.type == list[str] | None:
            options = {"action": _Names, "nargs": "*", "metavar": "NAME"}
        elif item.type is bool:
            options = {"action": "store_true"}
        elif item.type == bool | None:
            options |= {"nargs": "?", "const": True}
        elif choices := literal_choices(item.type):
            options["metavar"] = "{" + ",".join(choices) + "}"
        parser.add_argument("--" + item.name.replace("_", "-"), help=helps[item.name], **options)


def read_config(args: Namespace) -> TrainConfig:
    """The settings among the parsed flags."""
    return TrainConfig(**{item.name: args[item.name] for item in fields(TrainConfig) if item.name in args})


def add_json_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON, and nothing else, on standard output.")


def show(args: Namespace, work: Callable[[], tuple[dict[str, Any], str]]) -> None:
    """Print the values or the text that ``work`` returns. Whatever it prints itself goes to standard error."""
    with redirect_stdout(sys.stderr):
        values, text = work()
    strict = json.loads(json.dumps(values), parse_constant=lambda _: None)
    print(json.dumps(strict, indent=1) if args.json else text)
