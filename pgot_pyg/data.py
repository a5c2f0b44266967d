"""The one ``Data`` convention of every reader, transform and model. See docs/data.md."""

import copy
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor
from torch_geometric.data import Data

from pgot_pyg.errors import InputError
from pgot_pyg.spec import Field, Task

FIELD = "field:"
REGION = "region:"
PATCH = "patch:"
_SAMPLE_KEYS = ("pos", "x", "y", "measure", "normal", "point_geometry")


class MeshData(Data):
    """One case: values at N sample points, and the mesh that they came from. Only ``pos`` is required.

    Args:
        pos: ``[N, D]`` sample points; float64 until centred.
        x: ``[N, F]`` inputs.
        y: ``[N, T]`` targets.
        params: ``[1, P]`` case parameters.
        measure: ``[N]`` length, area or volume that each sample stands for.
        normal: ``[N, D]`` wall normals as a source gives them, zero off the wall.
        nodes: ``[V, D]`` mesh nodes, only where they differ from the samples (cell centres, a subset).
        cells: ``[E, k]`` simplices of the mesh's own dimension, as rows of ``vertices``.
        owner: ``[E]`` the sample that each simplex belongs to, only where samples are cell centres.
        facets: ``[W, D]`` the wall: segments in 2D and triangles in 3D, as rows of ``vertices``.
        grid_shape: ``[1, D]`` where the samples are a uniform Cartesian grid, flattened with x slowest.
        name: The case's name.
        group: Cases that share it stay on one side of a split.
        split: ``train``, ``val`` or ``test``, where the source says so.

    Users' names live behind prefixes, so that none can clash with these or be shifted by batching:
    ``field:NAME`` is ``[N, k]``, ``region:NAME`` is a mask ``[N]``, and ``patch:NAME`` is a mask ``[W]``.
    """

    @property
    def vertices(self) -> Tensor:
        """The points that ``cells`` and ``facets`` refer to."""
        return self.nodes if "nodes" in self else self.pos

    @property
    def num_nodes(self) -> int:
        return self.pos.size(0)

    @property
    def fields(self) -> dict[str, Tensor]:
        return self._behind(FIELD)

    @property
    def regions(self) -> dict[str, Tensor]:
        return self._behind(REGION)

    @property
    def patches(self) -> dict[str, Tensor]:
        return self._behind(PATCH)

    def _behind(self, prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): value for key, value in self if key.startswith(prefix)}

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key in ("cells", "facets"):
            return self.vertices.size(0)
        if key == "owner":
            return self.num_nodes
        return 0 if ":" in key else super().__inc__(key, value, *args, **kwargs)

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 0 if ":" in key else super().__cat_dim__(key, value, *args, **kwargs)

    @classmethod
    def of(cls, data: Data) -> "MeshData":
        """A shallow copy of any ``Data``, with ``x`` and ``y`` as matrices and PyG's ``face`` as ``cells``."""
        if data.pos is None:
            raise InputError("This Data has no 'pos'. Give it point coordinates of shape [points, dimensions].")
        case = cls(**{key: value for key, value in data if key != "num_nodes"})
        for key in ("x", "y"):
            if key in case and case[key].dim() == 1:
                case[key] = case[key][:, None]
        if "face" in case and "cells" not in case:
            case.cells = case.face.t()
        return case

    def take(self, index: Tensor) -> "MeshData":
        """The samples at ``index``. The mesh stays whole; edges and the grid shape no longer apply and are dropped."""
        part = copy.copy(self)
        if "cells" in self or "facets" in self:
            part.nodes = self.vertices
        for key, value in self:
            if key in _SAMPLE_KEYS or key.startswith((FIELD, REGION)):
                part[key] = value[index]
            elif key in ("owner", "grid_shape", "face", "edge_index", "edge_attr"):
                del part[key]
        return part

    def stack(self, fields: tuple[Field, ...]) -> Tensor:
        """The named fields side by side, ``[N, components]``."""
        present, source = self.fields, self.get("name", "This case")
        for item in fields:
            if item.name not in present:
                raise InputError(f"{source} has no field {item.name!r}. Its fields: {', '.join(present) or 'none'}.")
            values = present[item.name]
            if values.size(1) != item.components:
                raise InputError(
                    f"{source}: field {item.name!r} has {values.size(1)} components where {item.components} are "
                    "expected. Export it in the same way for every case."
                )
            if bad := int((~values.isfinite()).sum()):
                raise InputError(
                    f"{source}: field {item.name!r} has {bad} NaN or infinite values. "
                    "Solve this case again, or leave it out."
                )
        return torch.cat([present[item.name] for item in fields] or [self.pos.new_zeros(self.num_nodes, 0)], dim=1)

    def select(self, task: Task, *, targets: bool = True) -> "MeshData":
        """A copy whose fields are replaced by the ``x`` and ``y`` that ``task`` names."""
        case = MeshData(**{key: value for key, value in self if not key.startswith(FIELD)})
        case.x = self.stack(task.inputs)
        if targets:
            case.y = self.stack(task.targets)
        return case

    def save(self, path: Path) -> None:
        """Write the tensors and strings to a file that loads without pickle."""
        tensors = {
            key: value.clone(memory_format=torch.contiguous_format) for key, value in self if isinstance(value, Tensor)
        }
        strings = {key: value for key, value in self if isinstance(value, str)}
        numbers = {key: torch.as_tensor(value) for key, value in self if key not in tensors and key not in strings}
        path.write_bytes(save(tensors | numbers, strings or None))

    @classmethod
    def load(cls, path: Path) -> "MeshData":
        with safe_open(path, "pt") as file:
            return cls(**{key: file.get_tensor(key) for key in file.keys()}, **(file.metadata() or {}))  # noqa: SIM118


def fingerprint(values: Mapping[str, Any]) -> str:
    """A short name for the tensors among ``values``, which changes with any of their bits."""
    state = hashlib.sha256()
    for key, value in sorted(values.items()):
        if isinstance(value, Tensor) and value.layout == torch.strided:
            state.update(f"{key}{list(value.shape)}".encode())
            if value.numel():
                state.update(value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return state.hexdigest()[:16]
