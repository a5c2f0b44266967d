"""Published mesh files as tensors, with their cells as stored."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pgot_pyg.errors import InputError


def read_arrays(path: Path, corners: int, **fields: int) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The points ``[N, 3]``, the cells ``[E, corners]``, and the named point fields of so many components.

    Cell fields of the same names are not read. With 0 corners, neither are the cells.
    """
    from pgot_pyg.io import read_mesh

    mesh = read_mesh(path)
    grid, stored = mesh.grid, mesh.arrays["point"]
    for name, components in fields.items():
        if name not in stored or stored[name].shape[1] != components:
            raise InputError(
                f"{path} has no point field {name!r} of {components} components; it has "
                f"{', '.join(stored) or 'none'}. Replace it with the published file."
            )
    if corners and (np.diff(grid.cell_offsets) != corners).any():
        raise InputError(f"{path} has cells without exactly {corners} corners. Replace it with the published file.")
    cells = grid.cell_connectivity.reshape(-1, corners) if corners else np.zeros((0, 0))
    values = [torch.tensor(stored[name]) for name in fields]
    return torch.tensor(mesh.points), torch.tensor(cells, dtype=torch.long), values
