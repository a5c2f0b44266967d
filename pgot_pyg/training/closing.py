"""The end of a run: the test errors and the pictures, and how long they will take."""

import time
from typing import Any

from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.surrogate.intervals import Calibration
from pgot_pyg.training.devices import Devices
from pgot_pyg.training.evaluation import score_cases, share_scoring, summarize
from pgot_pyg.training.loop import Trainer
from pgot_pyg.training.run_folder import CURVE, PREDICTIONS, RunFolder, RunRecord

EXIT_SECONDS = 1.0
MARGIN = 1.3
SHOWN_ROWS = 6
FEW_STEPS = 10


def closing_seconds(
    surrogate: Surrogate, dataset: CaseDataset, splits: dict[str, list[int]], devices: Devices, folder: RunFolder
) -> float:
    """The time to keep for the last validation, the evaluation and the pictures, measured on one training case."""
    points = [record.points for record in dataset.records]
    index = sorted(splits["train"], key=points.__getitem__)[len(splits["train"]) // 2]
    began = time.monotonic()
    score_cases(surrogate, dataset, [index])
    scoring = time.monotonic() - began
    held_out = sum(points[other] for other in splits["val"] + splits["test"]) / points[index]
    seconds = scoring * held_out / devices.size
    if folder.path is not None:
        from pgot_pyg.training import pictures

        began = time.monotonic()
        pictures.prediction_picture([("", surrogate.predict(dataset[index], any_size=True))], rows=1)
        rows = min(3 * len(surrogate.task.targets), SHOWN_ROWS)
        seconds += (time.monotonic() - began) * (rows + 1) + EXIT_SECONDS
    return MARGIN * seconds


def close_run(
    surrogate: Surrogate,
    dataset: CaseDataset,
    splits: dict[str, list[int]],
    record: RunRecord,
    trainer: Trainer,
    quiet: bool,
) -> dict[str, Any]:
    """Evaluate and calibrate on the test cases, draw the pictures, and return the results."""
    scores, records = share_scoring(surrogate, dataset, splits["test"], trainer.devices, quiet), dataset.records
    surrogate.calibration = Calibration.of(
        [item.misses for item in scores], [records[item.index].group for item in scores]
    )
    results = summarize(surrogate, dataset, scores, record)
    if record.config.minutes and trainer.state.step < FEW_STEPS:
        results["notes"].append(f"The time sufficed for only {trainer.state.step} training steps. Raise --minutes.")
    if trainer.folder.path is not None:
        from pgot_pyg.training import pictures

        places = {item.name: index for index, item in enumerate(dataset.records)}
        chosen = [(f"{rank} test case", places[name]) for rank, name in _telling_cases(results["per_case"])]
        chosen = chosen[: max(SHOWN_ROWS // len(surrogate.task.targets), 1)] or [("training case", splits["train"][0])]
        shown = [(label, surrogate.predict(dataset[index], any_size=True)) for label, index in chosen]
        trainer.folder.write(PREDICTIONS, pictures.prediction_picture(shown, rows=SHOWN_ROWS))
        trainer.folder.write(CURVE, pictures.learning_curve(trainer.state.log, record.recipe.loss))
    return results


def _telling_cases(errors: dict[str, dict[str, float | None]]) -> list[tuple[str, str]]:
    """The median, the worst and the best case, as far as they differ."""
    order = sorted(errors, key=lambda name: sum(filter(None, errors[name].values())))
    ranks: dict[str, str] = {}
    for rank, place in (("median", (len(order) - 1) // 2), ("worst", -1), ("best", 0)) if order else ():
        ranks.setdefault(order[place], rank)
    return [(rank, name) for name, rank in ranks.items()]
