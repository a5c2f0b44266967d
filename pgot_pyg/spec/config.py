"""The settings of one run."""

import math
from dataclasses import dataclass, field, fields
from os import PathLike, fspath
from typing import Any, Literal, get_args

from pgot_pyg.errors import InputError
from pgot_pyg.spec.recipe import LossName, LossTerm, OptimizerName, Recipe, ScheduleName


@dataclass
class TrainConfig:
    """The flags of ``pgot train`` and the keywords of ``fit``. Those from ``features`` on override the recipe.

    Args:
        dataset: A built-in dataset's name, or a folder of mesh files.
        root: Where datasets are downloaded and cached.
        target: The fields of a folder's files to predict.
        input: The fields of a folder's files that the model may read.
        param: The columns of cases.csv to use. All numeric ones by default.
        patch: The boundary patches to learn on. The whole mesh by default.
        dataset_options: A built-in dataset's own options, as in --dataset-options.task=scarce.
        model: The network's name.
        model_options: The network's own options, as in --model-options.num_layers=4.
        memory: The layers into which geometry memory is injected.
        memory_injection: How geometry memory is injected.
        memory_encoder: The network that encodes the geometry for the memory.
        init: A run or model file to fine-tune. Its architecture, fields and normalisation are kept.
        recipe: The dataset's published protocol, or settings tuned to the problem and the budget.
        epochs: The length of the run in passes over the training cases.
        minutes: The length of the whole run by the clock, preparation and evaluation included.
        seed: Seeds the weights, the order of cases and subsampling.
        split_seed: Seeds the choice of held-out cases. The seed by default.
        out: The run folder.
        resume: Continue the run in that folder.
        overwrite: Replace the run in that folder.
        quiet: Print nothing but errors.
        devices: Processes on this machine, each with one GPU or a share of the CPU.
        accelerator: What to train on. A GPU by default, if there is one.
        precision: Of the matrix products in training. Chosen for the hardware by default.
        compile: Compile the model for training. Needs a C++ compiler.
        features: The transforms that add geometric inputs.
        standardize_inputs: Bring each input column to zero mean and unit variance.
        standardize_targets: The same for the targets.
        loss: What is minimised.
        loss_terms: The summands of the loss, each with fields, a region and a weight.
        optimizer: Muon takes the hidden matrices and leaves the rest to AdamW.
        lr: The peak learning rate.
        weight_decay: The weight decay.
        clip: The largest gradient norm; 0 for no clipping.
        schedule: How the rate follows the run's progress.
        final_divisor: The one-cycle schedule ends at its starting rate divided by this.
        batch_size: Cases per step, over all devices together.
        subsample: Points drawn per case and step; 0 for all.
        pool: The most points of a case that are encoded, and from which those are drawn; 0 for all.
        average_subsets: Predict by averaging random subsets of that size.
        validation: Hold validation cases out of training.
    """

    dataset: str = "Plate"
    root: str | None = None
    target: list[str] | None = None
    input: list[str] | None = None
    param: list[str] | None = None
    patch: list[str] | None = None
    dataset_options: dict[str, Any] = field(default_factory=dict)
    model: str = "PGOT"
    model_options: dict[str, Any] = field(default_factory=dict)
    memory: str | None = None
    memory_injection: str | None = None
    memory_encoder: str | None = None
    init: str | None = None
    recipe: Literal["paper", "tuned"] = "tuned"
    epochs: int | None = None
    minutes: float | None = None
    seed: int = 0
    split_seed: int | None = None
    out: str | None = None
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False
    devices: int = 1
    accelerator: Literal["cpu", "cuda"] | None = None
    precision: Literal["float32", "bf16"] | None = None
    compile: bool | None = None
    features: list[str] | None = None
    standardize_inputs: bool | None = None
    standardize_targets: bool | None = None
    loss: LossName | None = None
    loss_terms: list[dict[str, Any]] | None = None
    optimizer: OptimizerName | None = None
    lr: float | None = None
    weight_decay: float | None = None
    clip: float | None = None
    schedule: ScheduleName | None = None
    final_divisor: float | None = None
    batch_size: int | None = None
    subsample: int | None = None
    pool: int | None = None
    average_subsets: bool | None = None
    validation: bool | None = None

    def __post_init__(self) -> None:
        for item in fields(self):
            value, flag = getattr(self, item.name), "--" + item.name.replace("_", "-")
            choices = literal_choices(item.type)
            if value is None:
                continue
            if isinstance(value, PathLike):
                setattr(self, item.name, fspath(value))
            elif item.type == list[str] | None:
                setattr(self, item.name, list(dict.fromkeys([value] if isinstance(value, str) else value)))
            elif choices and value not in choices:
                raise InputError(f"{flag} cannot be {value!r}. Choose one of: {', '.join(choices)}.")
            elif item.name in _POSITIVE and not 0 < value < math.inf:
                raise InputError(f"{flag} must be a finite number above 0, not {value}.")
            elif item.name in _NOT_NEGATIVE and not 0 <= value < 2**63:
                raise InputError(f"{flag} must be 0 or more, and below 2^63, not {value}.")
        if self.epochs and self.minutes:
            raise InputError("Both --epochs and --minutes set the length of the run. Give one of them.")
        if self.resume and self.overwrite:
            raise InputError("--resume keeps the run and --overwrite replaces it. Give one of them.")

    def overrides(self) -> dict[str, Any]:
        """The fields of the recipe that are set here, as ``Recipe`` holds them."""
        names = [item.name for item in fields(Recipe) if item.name != "model_options"]
        values = {name: getattr(self, name) for name in names if getattr(self, name, None) is not None}
        if self.features is not None:
            values["features"] = tuple(self.features)
        if self.loss_terms is not None:
            try:
                values["loss_terms"] = tuple(map(LossTerm.from_dict, self.loss_terms))
            except TypeError as error:
                raise InputError(f"--loss-terms: {error}. A term has fields, a region and a weight.") from error
        return values | {name: None for name in ("clip", "subsample", "pool") if values.get(name) == 0}

    def network_options(self) -> dict[str, Any]:
        """The model's constructor arguments that are set here."""
        memory = {name: getattr(self, name) for name in ("memory", "memory_injection", "memory_encoder")}
        return self.model_options | {name: value for name, value in memory.items() if value is not None}


_POSITIVE = ("epochs", "minutes", "devices", "lr", "final_divisor", "batch_size")
_NOT_NEGATIVE = ("seed", "split_seed", "weight_decay", "clip", "subsample", "pool")


def literal_choices(annotation: Any) -> list[str]:
    """The strings of a ``Literal``, also inside a union."""
    return [
        text for part in get_args(annotation) for text in ([part] if isinstance(part, str) else literal_choices(part))
    ]
