"""``pgot prepare``."""

from jsonargparse import ArgumentParser, Namespace

from pgot_pyg.cli.flags import DATASET_FLAGS, add_config_flags, read_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser, DATASET_FLAGS)


def run(args: Namespace) -> None:
    config = read_config(args)
    from pgot_pyg.datasets.opening import open_configured

    dataset = open_configured(config)
    points = [record.points for record in dataset.records]
    print(f"{len(points)} cases of {min(points):,} to {max(points):,} points are ready in {dataset.cache}")
    for part in ("targets", "inputs", "params"):
        print(f"{part.capitalize():<9}{dataset.task.describe(part)}")
    for text in dataset.departures:
        print(f"Not the published protocol: {text}")
