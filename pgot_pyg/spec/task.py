"""What a model reads and predicts."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

from pgot_pyg.errors import InputError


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
