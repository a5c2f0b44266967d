"""Plain descriptions of what is learned and how. Imports no torch, so that ``pgot --help`` is instant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate
from os import PathLike, fspath
from typing import Any, Literal, get_args

from pgot_pyg.errors import InputError

CONFIDENCE = 0.9
SMOOTHING = 0.02

LossName = Literal["relative_l2", "mse", "balanced"]
OptimizerName = Literal["adam", "adamw", "muon"]
ScheduleName = Literal["one_cycle", "cosine_per_epoch", "warmup_cosine", "warmup_linear"]


@dataclass(frozen=True)
class Field:
    """A named quantity on a mesh.

    Args:
        name: As the user's files spell it.
        components: 1 for a scalar.
        location: Whether the files hold it on points or on cells.
        region: The region on which it has meaning and is scored. Everywhere by default.
    """

    name: str
    components: int = 1
    location: Literal["point", "cell"] = "point"
    region: str | None = None


def columns(fields: tuple[Field, ...]) -> dict[str, slice]:
    """Where each field lies when they are stacked side by side."""
    ends = accumulate(item.components for item in fields)
    return {item.name: slice(end - item.components, end) for item, end in zip(fields, ends, strict=True)}


@dataclass(frozen=True)
class Task:
    """What goes in and what comes out.

    Args:
        targets: The columns of ``y``.
        inputs: The columns of ``x``.
        params: The columns of ``params``.
        pos_dim: The columns of ``pos``.
        patch: The boundary patches to learn on. The whole mesh by default.
        cell_dim: The dimension of the meshes' cells, 0 for point clouds. Files of another are refused. Any by default.
        flat_axis: The axis that 2D meshes stored in 3D leave out, where several are constant. The last by default.
    """

    targets: tuple[Field, ...]
    inputs: tuple[Field, ...] = ()
    params: tuple[str, ...] = ()
    pos_dim: int = 3
    patch: tuple[str, ...] = ()
    cell_dim: int | None = None
    flat_axis: int | None = None

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Task":
        """The inverse of ``dataclasses.asdict``, also after a trip through JSON."""
        return cls(
            targets=tuple(Field(**item) for item in values["targets"]),
            inputs=tuple(Field(**item) for item in values["inputs"]),
            params=tuple(values["params"]),
            pos_dim=values["pos_dim"],
            patch=tuple(values["patch"]),
            cell_dim=values.get("cell_dim"),
            flat_axis=values.get("flat_axis"),
        )

    def selection(self) -> dict[str, Any]:
        """The settings of ``TrainConfig`` that pose this task on a folder."""
        target, inputs = ([item.name for item in group] for group in (self.targets, self.inputs))
        return {"target": target, "input": inputs, "param": list(self.params), "patch": list(self.patch)}

    def describe(self, part: str) -> str:
        """One of the attributes, in words."""
        value = getattr(self, part)
        if part in ("targets", "inputs"):
            value = tuple(item.name + (f" ({item.components})" if item.components > 1 else "") for item in value)
        return (", ".join(value) or "none") if isinstance(value, tuple) else str(value)

    def check_same(self, other: "Task", source: str) -> None:
        """Refuse a dataset, named by ``source``, that poses another task than this model's."""
        for part in ("targets", "inputs", "params", "pos_dim", "cell_dim", "flat_axis"):
            ours, theirs = self.describe(part), other.describe(part)
            if ours != theirs and None not in (getattr(self, part), getattr(other, part)):
                raise InputError(
                    f"{source} does not fit the model: it has {part} {theirs}, where the model has {ours}. "
                    "Give cases like those that it was trained on."
                )


@dataclass(frozen=True)
class Loads:
    """Which forces to report. Vectors have two components for a mesh in 2D, where forces are per unit span.

    Args:
        pressure: The predicted field that is the pressure.
        shear: The predicted field that is the wall shear stress.
        shear_on: What that stress acts on. By default the body, but the fluid for OpenFOAM's wallShearStress.
        ambient: Subtracted from the pressure. It matters on a wall that is not closed.
        patch: The patches to integrate over. The whole body by default.
        center: The point that moments are taken about. The origin by default.
        flow: The direction of the free stream. It adds drag, and lift in 2D or with up.
        up: Lift is the force along the part of this direction that is normal to the free stream.
        angle: Degrees by which the flow is turned towards up: a number, or a case parameter's name.
        speed: The free stream's speed, or a parameter's name. With density and area, it adds coefficients.
        density: 1 for kinematic pressure. For a pressure coefficient, give 2 and a speed of 1.
        area: The reference area; in 2D, the chord.
        length: The reference length. It adds the moment coefficients.
    """

    pressure: str | None = None
    shear: str | None = None
    shear_on: Literal["body", "fluid"] | None = None
    ambient: float = 0.0
    patch: Sequence[str] = ()
    center: Sequence[float] | None = None
    flow: Sequence[float] | None = None
    up: Sequence[float] | None = None
    angle: float | str | None = None
    speed: float | str | None = None
    density: float | None = None
    area: float | None = None
    length: float | None = None

    def signs(self) -> dict[str, float]:
        """The fields that make up the load, each with its sign."""
        side = self.shear_on or ("fluid" if self.shear == "wallShearStress" else "body")
        terms = ((self.pressure, 1.0), (self.shear, -1.0 if side == "fluid" else 1.0))
        return {name: sign for name, sign in terms if name is not None}

    def patches(self, task: Task) -> list[str]:
        """Empty for the whole body, which the patches that the model learned on also name."""
        names = list(dict.fromkeys([self.patch] if isinstance(self.patch, str) else self.patch))
        return [] if set(names) == set(task.patch) else names


@dataclass(frozen=True)
class LossTerm:
    """One summand of the loss: some target fields (all by default) on a region (everywhere by default)."""

    fields: tuple[str, ...] = ()
    region: str | None = None
    weight: float = 1.0

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "LossTerm":
        return replace(cls(**values), fields=tuple(values.get("fields", ())))


@dataclass(frozen=True)
class Recipe:
    """How a model is trained. The defaults are the protocol of the paper's four standard benchmarks.

    Args:
        model_options: Constructor arguments by model name, such as ``{"PGOT": {"num_slices": 32}}``.
        features: Names of the transforms that add geometric inputs.
        standardize_inputs: Bring each column of ``x`` to zero mean and unit variance.
        standardize_targets: The same for ``y``.
        loss: ``relative_l2`` per case in the user's units, ``mse`` of standardised values, or ``balanced``: a
            relative L2 per field, on the field's region, that ignores units and offsets.
        loss_terms: The summands of the loss.
        optimizer: ``muon`` takes the hidden matrices and leaves the rest to AdamW.
        lr: The peak learning rate.
        weight_decay: Decoupled weight decay.
        clip: The largest gradient norm.
        schedule: How the rate follows the run's progress.
        final_divisor: ``one_cycle`` ends at its starting rate divided by this.
        batch_size: Cases per step.
        epochs: The length of a run that is given neither epochs nor minutes.
        subsample: Points drawn per case and step.
        pool: The most points of a case that are encoded for training, and from which those are drawn.
        average_subsets: Predict by averaging random subsets of that size, rather than on the whole mesh.
        validation: Hold validation cases out of training where the dataset names none.
    """

    model_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    features: tuple[str, ...] = ()
    standardize_inputs: bool = True
    standardize_targets: bool = True
    loss: LossName = "relative_l2"
    loss_terms: tuple[LossTerm, ...] = (LossTerm(),)
    optimizer: OptimizerName = "adamw"
    lr: float = 1e-3
    weight_decay: float = 1e-5
    clip: float | None = 0.1
    schedule: ScheduleName = "one_cycle"
    final_divisor: float = 1e4
    batch_size: int = 1
    epochs: int = 500
    subsample: int | None = None
    pool: int | None = None
    average_subsets: bool = False
    validation: bool = False

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Recipe":
        """The inverse of ``dataclasses.asdict``, also after a trip through JSON."""
        terms = tuple(map(LossTerm.from_dict, values["loss_terms"]))
        return replace(cls(**values), features=tuple(values["features"]), loss_terms=terms)


@dataclass(frozen=True)
class Problem:
    """What automatic choices may depend on. Never the dataset's name, and never a measured time.

    Args:
        cases: Training cases.
        points: Mean points per training case.
        bounds: The lower and upper corner of the training meshes, in normalised coordinates.
        work: The run's budget, in points passed through training by a small model.
        grid_shape: The grid on which all cases already lie, if they do.
        meshed: Whether the cases have cells or a wall, rather than bare points.
        epochs: The length of the run, if the user gave it so.
    """

    cases: int
    points: int
    bounds: tuple[tuple[float, ...], tuple[float, ...]]
    work: float
    grid_shape: tuple[int, ...] | None = None
    meshed: bool = True
    epochs: int | None = None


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
        return values | {name: None for name in ("clip", "subsample") if values.get(name) == 0}

    def network_options(self) -> dict[str, Any]:
        """The model's constructor arguments that are set here."""
        memory = {name: getattr(self, name) for name in ("memory", "memory_injection", "memory_encoder")}
        return self.model_options | {name: value for name, value in memory.items() if value is not None}


_POSITIVE = ("epochs", "minutes", "devices", "lr", "final_divisor", "batch_size")
_NOT_NEGATIVE = ("seed", "split_seed", "weight_decay", "clip", "subsample")


def literal_choices(annotation: Any) -> list[str]:
    """The strings of a ``Literal``, also inside a union."""
    return [
        text for part in get_args(annotation) for text in ([part] if isinstance(part, str) else literal_choices(part))
    ]
