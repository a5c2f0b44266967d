"""Plain descriptions of what is learned and how. Imports no torch, so that ``pgot --help`` is instant."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal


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
    """

    targets: tuple[Field, ...]
    inputs: tuple[Field, ...] = ()
    params: tuple[str, ...] = ()
    pos_dim: int = 3
    patch: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Task":
        """The inverse of ``dataclasses.asdict``, also after a trip through JSON."""
        return cls(
            targets=tuple(Field(**item) for item in values["targets"]),
            inputs=tuple(Field(**item) for item in values["inputs"]),
            params=tuple(values["params"]),
            pos_dim=values["pos_dim"],
            patch=tuple(values["patch"]),
        )


@dataclass(frozen=True)
class LossTerm:
    """One summand of the loss: some target fields (all by default) on a region (everywhere by default)."""

    fields: tuple[str, ...] = ()
    region: str | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class Recipe:
    """How a model is trained. The defaults are the protocol of the paper's four standard benchmarks.

    Args:
        model_options: Constructor arguments by model name, such as ``{"PGOT": {"num_slices": 32}}``.
        features: Names of the transforms that add geometric inputs.
        standardize_inputs: Bring each column of ``x`` to zero mean and unit variance.
        standardize_targets: The same for ``y``.
        loss: ``relative_l2`` per case in the user's units, or ``mse`` of standardised values.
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
        average_subsets: Predict by averaging random subsets of that size, rather than on the whole mesh.
        validation: Hold validation cases out of training where the dataset names none.
    """

    model_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    features: tuple[str, ...] = ()
    standardize_inputs: bool = True
    standardize_targets: bool = True
    loss: Literal["relative_l2", "mse"] = "relative_l2"
    loss_terms: tuple[LossTerm, ...] = (LossTerm(),)
    optimizer: Literal["adam", "adamw", "muon"] = "adamw"
    lr: float = 1e-3
    weight_decay: float = 1e-5
    clip: float | None = 0.1
    schedule: Literal["one_cycle", "cosine_per_epoch", "warmup_cosine", "warmup_linear"] = "one_cycle"
    final_divisor: float = 1e4
    batch_size: int = 1
    epochs: int = 500
    subsample: int | None = None
    average_subsets: bool = False
    validation: bool = False


@dataclass(frozen=True)
class Problem:
    """What automatic choices may depend on. Never the dataset's name, and never a measured time.

    Args:
        cases: Training cases.
        points: Mean points per training case.
        bounds: The lower and upper corner of the training meshes, in normalised coordinates.
        work: The run's budget, in points passed through training by a small model.
        grid_shape: The grid on which all cases already lie, if they do.
    """

    cases: int
    points: int
    bounds: tuple[tuple[float, ...], tuple[float, ...]]
    work: float
    grid_shape: tuple[int, ...] | None = None
