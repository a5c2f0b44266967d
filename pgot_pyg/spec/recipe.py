"""How a model is trained, and what that may depend on."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

LossName = Literal["relative_l2", "mse", "balanced"]
OptimizerName = Literal["adam", "adamw", "muon"]
ScheduleName = Literal["one_cycle", "cosine_per_epoch", "warmup_cosine", "warmup_linear"]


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
