"""``pgot train``."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import add_config_flags, read_config
from pgot_pyg.spec import TrainConfig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", action="config", help="A YAML file of settings. Flags after it take precedence.")
    add_config_flags(parser)


def run(args: Namespace) -> None:
    config = read_config(args)
    from pgot_pyg.training import train

    train(replace(config, out=config.out or _default_folder(config)), started=args.started)


def _default_folder(config: TrainConfig) -> str:
    """The next free one of ``runs/DATASET-MODEL``, ``-2`` and so on; the latest when resuming or overwriting."""
    stem = f"runs/{Path(config.dataset).resolve().name}-{config.model}".lower()

    def numbered(number: int) -> str:
        return stem if number <= 1 else f"{stem}-{number}"

    free = next(number for number in count(1) if not Path(numbered(number)).exists())
    return numbered(free - 1 if config.resume or config.overwrite else free)
