"""How a predicted scalar changes with the shape and with the parameters."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import cg
from torch import Tensor
from torch_geometric.data import Data

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import vertex_normals, wall_facets
from pgot_pyg.geometry.measures import point_measures, simplex_measures, vertex_measures
from pgot_pyg.geometry.topology import as_array, label_rows
from pgot_pyg.models.slice_model import SliceModel
from pgot_pyg.spec import SMOOTHING, Loads, Task, columns
from pgot_pyg.surrogate import Prediction, Surrogate
from pgot_pyg.surrogate.quantities import axes, forces, level, peaks, scored_rows
from pgot_pyg.transforms.rasterize import Rasterize

Objective = Callable[[dict[str, Tensor], MeshData], Tensor]
NORM_POWER = 8


@dataclass
class Sensitivity:
    """The derivatives of one scalar, in the user's units.

    Args:
        value: The scalar.
        vertices: ``[V, D]`` its derivative with respect to each vertex of the mesh.
        params: Its derivative with respect to each parameter.
        prediction: The fields that it was computed from.
    """

    value: float
    vertices: Tensor
    params: dict[str, float]
    prediction: Prediction

    def normal(self, smoothing: float = SMOOTHING) -> Tensor | None:
        """``[V]`` the change per unit of volume that the wall sweeps as it moves outwards; None without a wall.

        Outwards is out of a volume mesh, and out of the body that a surface encloses. Off the wall it is zero.

        Args:
            smoothing: The length over which it is averaged along the wall, as a share of the wall's longest side.
        """
        if not 0 <= smoothing <= 1:
            raise InputError(f"--smoothing cannot be {smoothing}. Give a share of the wall's size, from 0 to 1.")
        points, facets = self.prediction.case.vertices.double(), wall_facets(self.prediction.case)
        if facets is None:
            return None
        place = label_rows(as_array(points))
        push = np.bincount(place, as_array((self.vertices * vertex_normals(points, facets)).sum(1)))
        mass = np.bincount(place, as_array(vertex_measures(points, facets)))
        radius = smoothing * np.ptp(as_array(points[facets.flatten()]), axis=0).max()
        matrix = diags_array(np.where(mass > 0, mass, 1.0)) + radius**2 * _laplacian(points, facets, place)
        density = cg(matrix, push * (mass > 0), rtol=1e-9, M=diags_array(1 / matrix.diagonal()))[0]
        return torch.from_numpy(density[place])

    def save(self, path: str | Path, smoothing: float = SMOOTHING) -> None:
        """Write the predicted fields, the vector ``sensitivity`` and ``normal_sensitivity`` to a ``.vtu`` file."""
        vectors = self.vertices.new_zeros(len(self.vertices), 3)
        vectors[:, axes(self.prediction.task)] = self.vertices
        normal = self.normal(smoothing)
        extra = {"sensitivity": vectors} | ({} if normal is None else {"normal_sensitivity": normal[:, None]})
        self.prediction.save(path, extra=extra)


def sensitivity(
    surrogate: Surrogate,
    source: str | Path | Data,
    of: str | Objective,
    params: Mapping[str, float] | None = None,
    *,
    loads: Loads | None = None,
    time: float | None = None,
    any_size: bool = False,
) -> Sensitivity:
    """Differentiate a scalar through the network, the normalisation, the geometric features and the integration.

    Args:
        surrogate: The model.
        source: A mesh file or a ``Data``, as for :meth:`Surrogate.predict`, like ``params``, ``time``, ``any_size``.
        of: One of :func:`scalars`, or a function from the predicted fields and the case to a scalar.
        loads: Which forces there are to choose from.
    """
    prediction = surrogate.predict(source, params, time=time, any_size=any_size)
    task = surrogate.task
    if isinstance(of, str) and of not in (known := scalars(prediction.values, prediction.case, task, loads)):
        hint = " Forces need --pressure or --shear." if loads is None else ""
        raise InputError(f"There is no quantity {of!r}. Choose one of: {', '.join(known)}.{hint}")
    if any(_grid_follows(item, surrogate, prediction.case) for item in surrogate.transforms):
        raise InputError(
            f"This {surrogate.model_name} fits its grid to the mesh, a step that has no derivative. "
            "Use a model without a grid, such as PGOT, or one whose fixed window holds this mesh."
        )
    frozen = Surrogate(copy.deepcopy(surrogate.model).requires_grad_(False), surrogate.encoding, surrogate.subset)
    if isinstance(frozen.model, SliceModel):
        frozen.model.recompute = True
    with torch.enable_grad():
        shift = torch.zeros_like(prediction.case.vertices, dtype=torch.float64, requires_grad=True)
        case = moved(prediction.case, shift)
        case.params = case.params.clone().requires_grad_()
        values = frozen.infer(case)
        if isinstance(of, str):
            value = scalars(values, case, task, loads)[of]
        else:
            value = of(Prediction(values, case, task).fields, case)
        by_vertex, by_param = torch.autograd.grad(value, [shift, case.params], materialize_grads=True)
    if not (by_vertex.isfinite().all() and by_param.isfinite().all()):
        raise InputError(f"{case.get('name', 'This case')} has no finite derivative. Look for collapsed cells in it.")
    return Sensitivity(value.item(), by_vertex, dict(zip(task.params, by_param[0].tolist(), strict=True)), prediction)


def scalars(values: Tensor, case: MeshData, task: Task, loads: Loads | None = None) -> dict[str, Tensor]:
    """The peaks and forces, each field's ``NAME_mean`` over the mesh, and its 8-norm ``NAME_soft_max``.

    A peak's derivative belongs to the one point where it lies. The 8-norm follows the peak, and is smooth.
    """
    found, measure = peaks(values, case, task), point_measures(case)
    for item, part in zip(task.targets, columns(task.targets).values(), strict=True):
        rows = scored_rows(case, item)
        levels, shares = level(values[rows, part]), measure[rows] / measure[rows].sum()
        size = levels.detach().abs().max().clamp_min(torch.finfo(levels.dtype).tiny)
        found[f"{item.name}_mean"] = shares @ levels
        found[f"{item.name}_soft_max"] = size * (shares @ (levels / size) ** NORM_POWER) ** (1 / NORM_POWER)
    return found | ({} if loads is None else forces(loads, values, case, task))


def moved(case: MeshData, shift: Tensor) -> MeshData:
    """A copy whose vertices are displaced by ``shift`` ``[V, D]``. Cell centres and measures follow them."""
    case = MeshData.of(case)
    case["nodes" if "nodes" in case else "pos"] = case.vertices.double() + shift
    if "owner" in case:
        pairs = (case.owner[:, None] * len(shift) + case.cells).unique()
        cell, corner = pairs // len(shift), pairs % len(shift)
        sums = shift.new_zeros(case.pos.shape).index_add(0, cell, shift[corner])
        case.pos = case.pos + sums / torch.bincount(cell, minlength=case.num_nodes).clamp_min(1)[:, None]
    if "measure" in case:
        case.measure = point_measures(case)
    return case


def _grid_follows(transform: object, surrogate: Surrogate, case: MeshData) -> bool:
    if not isinstance(transform, Rasterize):
        return False
    if transform.window is None:
        return True
    points = (case.vertices - surrogate.encoding.pos_center) / surrogate.encoding.pos_scale
    lower, upper = points.new_tensor(transform.window)
    return bool(((points < lower) | (points > upper)).any())


def _laplacian(points: Tensor, facets: Tensor, place: np.ndarray) -> coo_array:
    """A graph Laplacian on the wall's edges. It is the finite-element one on segments and equilateral triangles."""
    corners, count = facets.size(1), place.max() + 1
    pairs = facets[:, list(combinations(range(corners), 2))]
    squares = (points[pairs[..., 0]] - points[pairs[..., 1]]).square().sum(2).mean(1, keepdim=True)
    weights = (2 / corners * simplex_measures(points, facets)[:, None] / squares).nan_to_num().expand(pairs.shape[:2])
    links = coo_array((as_array(weights).ravel(), place[as_array(pairs)].reshape(-1, 2).T), shape=(count, count))
    links = links + links.T
    return diags_array(links.sum(1)) - links
