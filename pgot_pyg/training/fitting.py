"""A whole run, from the dataset to the test errors and pictures."""

import copy
import json
import time
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from torch.nn import Module

from pgot_pyg.datasets import DATASETS
from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.datasets.opening import locate_dataset, open_configured
from pgot_pyg.datasets.plain import PlainDataset
from pgot_pyg.errors import InputError
from pgot_pyg.models import MODELS
from pgot_pyg.spec import TrainConfig
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.surrogate.model_file import MODEL_FILE
from pgot_pyg.surrogate.novelty import Envelope
from pgot_pyg.training import assembly
from pgot_pyg.training.batches import Batches, reseed
from pgot_pyg.training.clock import Clock
from pgot_pyg.training.closing import close_run, closing_seconds
from pgot_pyg.training.devices import Devices
from pgot_pyg.training.hardware import portable_path
from pgot_pyg.training.loop import Trainer
from pgot_pyg.training.losses import Loss
from pgot_pyg.training.run_folder import CHECKPOINT, RESULTS, RunFolder, RunRecord
from pgot_pyg.training.store import CaseStore
from pgot_pyg.training.summary import format_results, format_run
from pgot_pyg.training.survey import Survey, survey_cases


def fit(model: str | Module = "PGOT", dataset: Any = "Plate", **settings: Any) -> Surrogate:
    """Train a surrogate. Its test results are in ``.metrics``.

    Args:
        model: A model's name, or any module from ``Data`` to ``[N, T]``, which is trained in place. A module gets
            centred ``pos``, and standardised inputs and parameters as ``x``; it gets features only if asked.
        dataset: A built-in dataset's name, a folder of mesh files, any PyG dataset, or a list of ``Data``.
        settings: The fields of ``TrainConfig``, which are the flags of ``pgot train``. Files are written only if
            ``out`` is given.
    """
    known = [item.name for item in fields(TrainConfig)]
    if unknown := [name for name in settings if name not in known]:
        raise InputError(f"fit has no setting {unknown[0]!r}. Its settings: {', '.join(known)}.")
    if not isinstance(model, str | Module):
        raise InputError(f"The model is {model!r}. Give a model's name or an instance of a torch module.")
    named = isinstance(dataset, str | Path)
    source = (str(dataset.absolute()) if isinstance(dataset, Path) else dataset) if named else ""
    name = model if isinstance(model, str) else MODELS.name_of(type(model)) or type(model).__name__
    config = TrainConfig(model=name, dataset=source, **settings)
    return train(config, None if isinstance(model, str) else model, None if named else dataset)


def train(
    config: TrainConfig, module: Module | None = None, cases: Any = None, started: float | None = None
) -> Surrogate:
    """Carry out, or carry on, the run that ``config`` describes.

    Args:
        config: The settings.
        module: The network, in place of the one that they name.
        cases: The dataset, in place of the one that they name.
        started: When the budget of ``minutes`` began, on ``time.monotonic``. Now by default.
    """
    started = time.monotonic() if started is None else started
    assembly.check_model(config, module)
    parent = None if config.init is None else Surrogate.load(config.init, module, "cpu")
    config = _resolve(config, module, cases, parent)
    devices = Devices(config.devices, config.accelerator)
    quiet = config.quiet or devices.rank > 0
    folder = RunFolder(config.out if devices.rank == 0 else None)

    with folder.claim(config), closing(CaseStore(folder.path)) as store:
        record = folder.record() if config.resume and (folder.has(CHECKPOINT) or folder.has(RESULTS)) else None
        if record is not None:
            record.check_settings(config)
        dataset = open_configured(config) if cases is None else cases
        dataset = dataset if isinstance(dataset, CaseDataset) else PlainDataset(dataset)
        splits, survey = _split_and_survey(config, dataset, parent, quiet)
        if record is not None:
            record.check_data(survey.splits, config.out)
        finished = folder.results() if record is not None and folder.has(RESULTS) else None
        checkpoint = folder.checkpoint() if record is not None and finished is None else None

        devices.launch()
        record, finished, checkpoint = devices.broadcast((record, finished, checkpoint))
        if finished is not None:
            surrogate = Surrogate.load(str(config.out), module, str(devices.device))
            surrogate.metrics = finished
            _say(f"{config.out} is already finished.\n{format_results(finished)}", quiet)
            return surrogate

        surrogate, record = _assemble(config, record, dataset, splits, survey, module, parent, devices)
        batches = Batches(surrogate, record.recipe, dataset, splits, config.seed, devices, store)
        targets = assembly.target_moments(record.recipe, survey)
        assembly.fill_statistics(surrogate.encoding, batches.featurize(quiet), targets, fine_tuning=parent is not None)
        batches.standardize(quiet)
        loss = Loss(record.recipe, surrogate.encoding, targets, devices.device)
        batches.rehearse(loss)
        _say(format_run(surrogate, record), quiet)

        clock = Clock(started, record.recipe.epochs * batches.steps_per_epoch, config.minutes)
        if config.minutes:
            clock.reserve = closing_seconds(surrogate, dataset, splits, devices, folder)
        if record.path.compile:
            batches.surrogate = copy.deepcopy(surrogate)
            batches.surrogate.model.compile()
        trainer = Trainer(record, batches, loss, clock, folder)
        if checkpoint is None:
            folder.begin(record)
        trainer.start(checkpoint)
        trainer.run(quiet)
        surrogate.model.eval().load_state_dict(trainer.model.state_dict())

        surrogate.metrics = close_run(surrogate, dataset, splits, record, trainer, quiet)
        surrogate.envelope = Envelope.join(
            [survey.envelope, *([parent.envelope] if parent and parent.envelope else [])]
        )
        if folder.path is not None:
            folder.write(MODEL_FILE, surrogate.serialize())
        folder.write(RESULTS, json.dumps(surrogate.metrics, indent=1))
        text = f"{format_results(surrogate.metrics)}\n{surrogate.calibration.describe()}"
        _say(text + (f"\nSaved in {config.out}" if config.out else ""), quiet)
        return surrogate


def _resolve(config: TrainConfig, module: Module | None, cases: Any, parent: Surrogate | None) -> TrainConfig:
    """The settings with names as the tables spell them and paths that hold from any working folder."""
    if cases is not None and any((config.target, config.input, config.param, config.patch, config.dataset_options)):
        raise InputError("A dataset object sets its own target, input, param, patch and options. Leave them out.")
    if config.resume and config.out is None:
        raise InputError("There is no run to resume without a run folder. Give out= as well.")
    if config.init and config.out and Path(config.init).resolve().is_relative_to(Path(config.out).resolve()):
        raise InputError(f"{config.out} holds the model to fine-tune, which would be lost. Change --out.")
    root, init = (path and str(Path(path).expanduser().resolve()) for path in (config.root, config.init))
    config = replace(config, root=root, init=init)
    if cases is None:
        config = replace(config, dataset=locate_dataset(config.dataset, prefer_folder=bool(config.target)))
    if parent is not None:
        return assembly.inherit(config, parent, is_folder=cases is None and config.dataset not in DATASETS)
    return config if module is not None else replace(config, model=MODELS.spelling(config.model))


def _split_and_survey(
    config: TrainConfig, dataset: CaseDataset, parent: Surrogate | None, quiet: bool
) -> tuple[dict[str, list[int]], Survey]:
    source = config.dataset or "The dataset"
    if parent is not None:
        parent.task.check_same(dataset.task, source)
    seed = config.seed if config.split_seed is None else config.split_seed
    splits = dataset.split_indices(seed, assembly.base_recipe(config, dataset).validation)
    if not splits["train"]:
        raise InputError(f"{source} has no training cases. Mark some cases as 'train' in the split column.")
    reseed(config.seed)
    return splits, survey_cases(dataset, splits, quiet)


def _assemble(
    config: TrainConfig,
    record: RunRecord | None,
    dataset: CaseDataset,
    splits: dict[str, list[int]],
    survey: Survey,
    module: Module | None,
    parent: Surrogate | None,
    devices: Devices,
) -> tuple[Surrogate, RunRecord]:
    """The untrained surrogate and the record of all choices. A resumed run keeps those that it made at first."""
    module = module if parent is None else parent.model
    recipe, records = assembly.base_recipe(config, dataset), dataset.records
    problem = assembly.pose_problem(config, survey, [records[i].points for i in splits["train"]], devices)
    if record is None:
        recipe = assembly.final_recipe(config, recipe, problem, module is not None, devices.size)
    else:
        recipe = record.recipe
    encoding = parent.encoding if parent else assembly.new_encoding(recipe, survey, dataset, splits["train"][0])
    torch.manual_seed(config.seed)
    model = (assembly.new_model(recipe, encoding) if module is None else module).to(devices.device)
    if record is None:
        path = devices.broadcast(assembly.final_path(config, recipe, problem, model))
        record = RunRecord(config, recipe, path, survey.splits, assembly.protocol_departures(config, dataset, recipe))
    elif config.precision is None:
        record = replace(record, path=portable_path(record.path, devices.device))
    subset = recipe.subsample if recipe.average_subsets else parent.subset if parent else None
    return Surrogate(model, encoding, subset), replace(record, config=config)


def _say(text: str, quiet: bool) -> None:
    if not quiet:
        print(text, flush=True)
