"""Errors on held-out cases, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import Module
from tqdm import tqdm

from pgot_pyg.data import MeshData, fingerprint
from pgot_pyg.datasets import DATASETS
from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.datasets.opening import locate_dataset, open_configured
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Task, TrainConfig, columns
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.surrogate.encoding import check_case
from pgot_pyg.surrogate.intervals import Misses, measure_misses
from pgot_pyg.surrogate.model_file import MODEL_FILE
from pgot_pyg.training.devices import Devices
from pgot_pyg.training.run_folder import RECORD, RESULTS, RunFolder, RunRecord
from pgot_pyg.training.survey import on_region


@dataclass
class Score:
    """One case's errors.

    Args:
        index: The case's place in the dataset.
        name: Its name.
        fingerprint: Of its contents.
        relative_l2: By field; None where the truth is zero throughout.
        metrics: The dataset's own figures.
        misses: What the intervals are calibrated on.
    """

    index: int
    name: str
    fingerprint: str
    relative_l2: dict[str, float | None]
    metrics: dict[str, float]
    misses: Misses


def relative_l2(case: MeshData, prediction: Tensor, task: Task) -> dict[str, float | None]:
    """The norm of each field's error over the norm of its truth, on the field's region."""
    errors = {}
    for item, part in zip(task.targets, columns(task.targets).values(), strict=True):
        truth, guess = (on_region(values[:, part].double(), case, item) for values in (case.y, prediction))
        size = truth.norm()
        errors[item.name] = float((guess - truth).norm() / size) if size > 0 else None
    return errors


def score_cases(surrogate: Surrogate, dataset: CaseDataset, indices: Sequence[int], quiet: bool = True) -> list[Score]:
    records, scores = dataset.records, []
    for index in tqdm(indices, "Evaluating", unit="case", delay=2, leave=False, disable=quiet):
        case = MeshData.of(dataset[index])
        check_case(case, surrogate.task)
        values = surrogate.predict(case, any_size=True).values
        errors = relative_l2(case, values, dataset.task)
        metrics = dataset.case_metrics(case, values, surrogate.encoding.y_std)
        misses = measure_misses(values, case, surrogate.task)
        scores.append(Score(index, records[index].name, fingerprint(case.to_dict()), errors, metrics, misses))
    return scores


def share_scoring(
    surrogate: Surrogate, dataset: CaseDataset, indices: Sequence[int], devices: Devices, quiet: bool
) -> list[Score]:
    """The scores of some cases, each counted once however many devices share them."""
    mine = devices.share(indices, [item.points for item in dataset.records])
    return sorted(devices.gather(score_cases(surrogate, dataset, mine, quiet)), key=lambda score: score.index)


def evaluate(
    surrogate: Surrogate,
    dataset: CaseDataset,
    indices: Sequence[int],
    record: RunRecord | None = None,
    devices: Devices | None = None,
    quiet: bool = True,
) -> dict[str, Any]:
    """The results on some cases.

    Returns:
        ``relative_l2`` by field as the mean over ``cases``, the dataset's own figures, other people's under
        ``published``, our ``departures`` from their protocol, ``notes``, and the errors ``per_case``.
    """
    return summarize(
        surrogate, dataset, share_scoring(surrogate, dataset, indices, devices or Devices(), quiet), record
    )


def summarize(
    surrogate: Surrogate, dataset: CaseDataset, scores: list[Score], record: RunRecord | None
) -> dict[str, Any]:
    means, notes = {}, []
    for name in columns(surrogate.task.targets):
        errors = [error for score in scores if (error := score.relative_l2[name]) is not None]
        means[name] = sum(errors) / len(errors) if errors else None
        if len(errors) < len(scores):
            notes.append(f"{name} is zero throughout {len(scores) - len(errors)} cases, which have no relative error.")
    if not scores:
        notes.append("There is no test error: too few cases to hold any out. Evaluate on another folder of cases.")
    trained = set(record.splits["train"].values()) if record else set()
    if seen := sum(score.fingerprint in trained for score in scores):
        notes.append(f"{seen} of these {len(scores)} cases were trained on, so the errors are optimistic.")
    return {
        "relative_l2": means,
        "cases": len(scores),
        **(dataset.summarize([score.metrics for score in scores]) if scores else {}),
        "published": dataset.published(),
        "departures": dataset.departures + (record.departures if record else []),
        "notes": notes,
        "per_case": {score.name: score.relative_l2 for score in scores},
    }


def load_run(
    run: str | Path, root: str | Path | None = None, model: Module | None = None
) -> tuple[Surrogate, CaseDataset, dict[str, list[int]]]:
    """A run's surrogate, its dataset, and the indices of the cases in each split.

    Args:
        run: The run folder, or the model file in it.
        root: Where the dataset is cached, if that has moved.
        model: A fresh instance of the module, if it is not part of this package.
    """
    surrogate, record = Surrogate.load(run, model), _record_of(run)
    if record is None or not record.config.dataset:
        raise InputError(f"{run} does not say where its cases are. Name them with --dataset.")
    dataset = _open_for(surrogate, record.config, root)
    places = {item.name: index for index, item in enumerate(dataset.records)}
    if gone := [name for names in record.splits.values() for name in names if name not in places]:
        raise InputError(f"{record.config.dataset} no longer has the case {gone[0]} of {run}. Restore it.")
    return surrogate, dataset, {split: [places[name] for name in names] for split, names in record.splits.items()}


def evaluate_run(
    run: str | Path,
    dataset: str | Path | None = None,
    root: str | Path | None = None,
    options: dict[str, Any] | None = None,
    quiet: bool = True,
) -> dict[str, Any]:
    """The results of a saved model.

    Args:
        run: A run folder or a model file.
        dataset: By default the run's own, of which its test cases are scored. Of any other, the test cases are
            scored if it names some, and otherwise all.
        root: Where datasets are downloaded and cached.
        options: The dataset's own options.
        quiet: Show no progress.
    """
    record = _record_of(run)
    source = None if dataset is None else locate_dataset(dataset)
    own = record is not None and source in (None, record.config.dataset)
    if (source is None and not own) or (own and not options):
        surrogate, cases, splits = load_run(run, root)
        indices = splits["test"]
    else:
        surrogate = Surrogate.load(run)
        config = record.config if record and own else TrainConfig(dataset=str(source))
        cases = _open_for(surrogate, replace(config, dataset_options=config.dataset_options | (options or {})), root)
        indices = _test_cases(cases, record)
    results = evaluate(surrogate, cases, indices, record, quiet=quiet)
    if record is not None and Path(run).is_dir() and not RunFolder(run).has(RESULTS):
        results["notes"].append("This run has not finished. These are the errors of its last checkpoint.")
    return results


def _open_for(surrogate: Surrogate, config: TrainConfig, root: str | Path | None) -> CaseDataset:
    """The dataset that ``config`` names. A folder is read for the model's own fields, whatever else it has gained."""
    config = config if config.dataset in DATASETS else replace(config, **surrogate.task.selection())
    dataset = open_configured(replace(config, root=str(root) if root else config.root))
    surrogate.task.check_same(dataset.task, config.dataset)
    return dataset


def _record_of(run: str | Path) -> RunRecord | None:
    folder = RunFolder(Path(run).parent if Path(run).name == MODEL_FILE else run)
    return folder.record() if folder.has(RECORD) else None


def _test_cases(dataset: CaseDataset, record: RunRecord | None) -> list[int]:
    """The run's own test cases if this is a copy of its data, else those that the dataset names, else all."""
    names = [item.name for item in dataset.records]
    if record is not None:
        known = {name: mark for cases in record.splits.values() for name, mark in cases.items()}
        marks = (fingerprint(dataset[index].to_dict()) == known[name] for index, name in enumerate(names))
        if set(names) == set(known) and all(marks):
            return [index for index, name in enumerate(names) if name in record.splits["test"]]
    return [index for index, item in enumerate(dataset.records) if item.split == "test"] or list(range(len(names)))
