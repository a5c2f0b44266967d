"""The numbers that a design is judged by: peaks, forces, moments and coefficients. All are differentiable."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.forces import Body, Load
from pgot_pyg.geometry.measures import unit
from pgot_pyg.spec import Field, Loads, Task, columns


def axes(task: Task) -> list[int]:
    """Which of the files' coordinates the columns of ``pos`` are."""
    flat = task.flat_axis if task.pos_dim == 2 else None
    return list(range(task.pos_dim)) if flat is None else [axis for axis in range(3) if axis != flat]


def axis_names(task: Task) -> list[str]:
    return ["xyz"[axis] if axis < 3 else f"axis {axis}" for axis in axes(task)]


def scored_rows(case: MeshData, item: Field) -> Tensor | slice:
    """Where a field has meaning: on its region, if it has one and the case marks it."""
    mask = case.regions.get(item.region or "")
    return mask if mask is not None and mask.any() else slice(None)


def level(values: Tensor) -> Tensor:
    """A scalar field ``[N, 1]`` as it is, or a vector field's length, ``[N]``."""
    return values[:, 0] if values.size(1) == 1 else torch.linalg.vector_norm(values, dim=1)


def peaks(values: Tensor, case: MeshData, task: Task) -> dict[str, Tensor]:
    """``NAME_max`` of each field among ``values`` ``[N, T]``, and ``NAME_min`` of each scalar field."""
    found = {}
    for item, part in zip(task.targets, columns(task.targets).values(), strict=True):
        levels = level(values[scored_rows(case, item), part])
        found[f"{item.name}_max"] = levels.max()
        if item.components == 1:
            found[f"{item.name}_min"] = levels.min()
    return found


def field_load(body: Body, values: Tensor, task: Task) -> Tensor:
    """``[D + M]`` the force and the moment about the origin, of a scalar as pressure or of a vector as shear."""
    if values.size(1) == 1:
        return torch.cat(body.load(pressure=values))
    return torch.cat(body.load(shear=values[:, axes(task)] if values.size(1) == 3 else values))


def bears_load(item: Field, task: Task) -> bool:
    return task.pos_dim in (2, 3) and item.components in (1, task.pos_dim, 3)


def check_loads(loads: Loads, task: Task) -> None:
    """Refuse settings that are incomplete, or that do not fit the model."""
    if loads.pressure is None and loads.shear is None:
        raise InputError("Forces need the fields that cause them. Give --pressure, --shear or both.")
    for flag, scalar in (("pressure", True), ("shear", False)):
        fit = [item.name for item in task.targets if bears_load(item, task) and (item.components == 1) == scalar]
        if (name := getattr(loads, flag)) not in (None, *fit):
            raise InputError(f"--{flag} cannot be {name!r}. The model's fields that can: {', '.join(fit) or 'none'}.")
    for flag in ("center", "flow", "up"):
        vector = getattr(loads, flag)
        if vector is not None and (len(vector) != task.pos_dim or not all(map(math.isfinite, vector))):
            raise InputError(f"--{flag} needs one finite number for each of {', '.join(axis_names(task))}.")
        if vector is not None and flag != "center" and not any(vector):
            raise InputError(f"--{flag} is zero. Give a direction.")
    for flag in ("ambient", "angle", "speed", "density", "area", "length"):
        value, lowest = getattr(loads, flag), -math.inf if flag in ("ambient", "angle") else 0
        if isinstance(value, str) and value not in task.params:
            raise InputError(f"--{flag} {value} is no number or parameter. Parameters: {task.describe('params')}.")
        if value is not None and not isinstance(value, str) and not lowest < value < math.inf:
            raise InputError(f"--{flag} cannot be {value}. Give a finite number{'' if lowest else ' above 0'}.")
    reference = ("flow", "speed", "density", "area")
    needs: dict[str, tuple[str, ...]] = dict.fromkeys(("speed", "density", "area", "length"), reference)
    needs |= {"up": ("flow",), "angle": ("flow", "up")[: task.pos_dim - 1], "shear_on": ("shear",)}
    for flag, others in needs.items():
        if getattr(loads, flag) is not None and (missing := [name for name in others if getattr(loads, name) is None]):
            raise InputError(f"--{flag.replace('_', '-')} also needs --{' and --'.join(missing)}.")


def forces(loads: Loads, values: Tensor, case: MeshData, task: Task) -> dict[str, Tensor]:
    """The forces of the fields ``values`` ``[N, T]`` on a case."""
    check_loads(loads, task)
    body, parts = Body(case, loads.patches(task)), columns(task.targets)
    terms = [
        sign * field_load(body, values[:, parts[name]] - loads.ambient * (name == loads.pressure), task)
        for name, sign in loads.signs().items()
    ]
    return load_figures(loads, torch.stack(terms).sum(0), case, task)


def load_figures(loads: Loads, load: Tensor, case: MeshData, task: Task) -> dict[str, Tensor]:
    """What is reported of a load ``[D + M]`` about the origin. Each figure is linear in it."""
    dim, names = task.pos_dim, axis_names(task)
    params = dict(zip(task.params, case.params.double().flatten(), strict=True)) if task.params else {}
    total = Load(load[:dim], load[dim:]).about(load.new_tensor(loads.center or [0.0] * dim))
    moments = ["moment"] if dim == 2 else [f"moment_{name}" for name in names]
    found = dict(zip([*(f"force_{name}" for name in names), *moments], torch.cat(total), strict=True))
    if loads.flow is None:
        return found
    along = _direction(loads, params)
    resolved = total.coefficients(along, density=2.0, up=loads.up)
    found |= {name: resolved[name] for name in ("drag", "lift") if name in resolved}
    if loads.speed is None or loads.density is None or loads.area is None:
        return found
    head = loads.density * loads.area * _number(loads.speed, params) ** 2 / 2
    found |= {f"{name}_coefficient": resolved[name] / head for name in ("drag", "lift") if name in resolved}
    if loads.length is not None:
        found |= {f"{name}_coefficient": found[name] / (head * loads.length) for name in moments}
    return found


def _direction(loads: Loads, params: Mapping[str, Tensor]) -> Tensor:
    along = unit(torch.tensor(loads.flow, dtype=torch.float64))
    if loads.angle is None:
        return along
    up = torch.stack([-along[1], along[0]]) if loads.up is None else along.new_tensor(loads.up)
    angle = _number(loads.angle, params).deg2rad()
    return angle.cos() * along + angle.sin() * unit(up - (up @ along) * along)


def _number(value: float | str, params: Mapping[str, Tensor]) -> Tensor:
    return params[value] if isinstance(value, str) else torch.tensor(value, dtype=torch.float64)
