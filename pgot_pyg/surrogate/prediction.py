"""What a surrogate returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Task, columns


@dataclass
class Prediction:
    """The predicted fields of one case, in the user's units.

    Args:
        values: ``[N, T]`` all targets side by side, in float64.
        case: The case as it was given.
        task: Names the columns of ``values``.
        mesh: The file's own mesh, if the case came from a file.
    """

    values: Tensor
    case: MeshData
    task: Task
    mesh: Any = None

    @property
    def fields(self) -> dict[str, Tensor]:
        """``[N, components]`` for each target, under its training name."""
        return {name: self.values[:, part] for name, part in columns(self.task.targets).items()}

    def save(self, path: str | Path) -> None:
        """Write the fields on the user's own mesh and coordinates, as a ``.vtu`` file that ParaView opens."""
        from pgot_pyg import io

        path = Path(path)
        if path.suffix != ".vtu":
            raise InputError(f"{path}: predictions are saved as VTK files. End the name in .vtu.")
        if self.mesh is None:
            io.write_case(self.case, self.fields, path)
        else:
            io.write_mesh(self.mesh, self.fields, self.task, path)
