"""Between the user's units and the network's."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.spec import Task
from pgot_pyg.transforms import TRANSFORMS


@dataclass
class Encoding:
    """The normalisation and geometric features of a model, in float64 and differentiable.

    A column that was constant in training has a scale of 0. As an input it is ignored, since the network has
    learned nothing about it; as a target it is predicted exactly.

    Args:
        task: What goes in and what comes out.
        features: The transforms that add geometric inputs.
        meshed: Whether all training cases had cells or a wall for the features to read.
        pos_center: ``[D]`` the middle of the training meshes' bounding box.
        pos_scale: Half of that box's longest side.
        x_shift: ``[F]`` subtracted from the inputs, parameters and features.
        x_scale: ``[F]`` which are then divided by this.
        y_shift: ``[T]`` subtracted from the targets.
        y_scale: ``[T]`` which are then divided by this.
        y_std: ``[T]`` the targets' standard deviation in training, whether or not they are standardised.
    """

    task: Task
    features: list[Any]
    meshed: bool
    pos_center: Tensor
    pos_scale: Tensor
    x_shift: Tensor
    x_scale: Tensor
    y_shift: Tensor
    y_scale: Tensor
    y_std: Tensor

    def featurize(self, data: Data) -> MeshData:
        """A copy with centred positions, whose ``x`` holds the inputs, the parameters and the features."""
        case = MeshData.of(data)
        check_case(case, self.task)
        if self.features and self.meshed and not has_mesh(case):
            raise InputError(
                f"{case.get('name', 'This case')} holds bare points, but the model reads the walls of a mesh. "
                "Give it with its cells, like the training cases."
            )
        for key in ("pos", "nodes"):
            if key in case:
                case[key] = (case[key].double() - self.pos_center) / self.pos_scale
        if "measure" in case:
            dimension = case.cells.size(1) - 1 if "cells" in case else self.task.pos_dim
            case.measure = case.measure.double() / self.pos_scale**dimension
        if self.features and self.meshed:
            case.measure = point_measures(case)
        parts = [case.pos.new_zeros(case.num_nodes, 0) if case.x is None else case.x.double()]
        if self.task.params:
            parts.append(case.params.double().reshape(1, -1).expand(case.num_nodes, -1))
        case.x = torch.cat(parts, dim=1)
        for feature in self.features:
            case = feature(case)
        return case

    def check_width(self, case: MeshData) -> None:
        """Refuse a featurized case with other columns than the training cases had."""
        if case.x.size(1) != len(self.x_shift):
            raise InputError(
                f"{case.get('name', 'This case')} gives {case.x.size(1)} input columns where the model takes "
                f"{len(self.x_shift)}. Give it with the same kind of mesh and fields as the training cases."
            )

    def standardize(self, case: MeshData) -> MeshData:
        """A copy of a featurized case with ``x`` and ``y`` in the network's units."""
        self.check_width(case)
        case = MeshData.of(case)
        case.x = self.scale_inputs(case.x)
        if case.y is not None:
            case.y = (case.y - self.y_shift).mul_(_inverse(self.y_scale))
        return case

    def scale_inputs(self, x: Tensor) -> Tensor:
        return (x - self.x_shift).mul_(_inverse(self.x_scale))

    def decode(self, output: Tensor) -> Tensor:
        """The network's output ``[N, T]`` in the user's units."""
        return torch.addcmul(self.y_shift, output.cpu().double(), self.y_scale)

    def tensors(self) -> dict[str, Tensor]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.type is Tensor}

    def describe(self) -> dict[str, Any]:
        """All but the tensors, as plain values."""
        features = [{"name": TRANSFORMS.name_of(type(item)), "options": asdict(item)} for item in self.features]
        return {"task": asdict(self.task), "features": features, "meshed": self.meshed}

    @classmethod
    def restore(cls, description: dict[str, Any], tensors: dict[str, Tensor]) -> "Encoding":
        """The inverse of ``describe`` and ``tensors``."""
        features = [TRANSFORMS[item["name"]](**item["options"]) for item in description["features"]]
        return cls(Task.from_dict(description["task"]), features, description["meshed"], **tensors)


def has_mesh(case: MeshData) -> bool:
    return "cells" in case or "facets" in case


def check_case(case: MeshData, task: Task) -> None:
    """Refuse a case that is empty, is not finite, or has other columns than ``task`` states."""
    name, points = case.get("name", "This case"), case.num_nodes
    if not points:
        raise InputError(f"{name} has no points. Export it again, or leave it out.")
    shapes = {"pos": [points, task.pos_dim], "x": [points, sum(item.components for item in task.inputs)]}
    if case.y is not None:
        shapes["y"] = [points, sum(item.components for item in task.targets)]
    if task.params:
        shapes["params"] = [1, len(task.params)]
    for key, expected in shapes.items():
        value = case.get(key)
        value = torch.zeros(points, 0) if value is None else value.reshape(1, -1) if key == "params" else value
        if list(value.shape) != expected:
            raise InputError(f"{name}: '{key}' has shape {list(value.shape)} where {expected} is expected.")
        if not value.isfinite().all():
            raise InputError(f"{name}: '{key}' has NaN or infinite values. Repair this case, or leave it out.")


def _inverse(scale: Tensor) -> Tensor:
    return torch.where(scale > 0, 1 / scale, 0.0)
