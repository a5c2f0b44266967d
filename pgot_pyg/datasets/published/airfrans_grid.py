"""AirfRANS resampled onto a Cartesian grid, as in the geometric-forgetting paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Record
from pgot_pyg.datasets.published.airfrans_files import VISCOSITY, AirfRANSFiles, Inflow, read_flow, read_wall
from pgot_pyg.datasets.published.arrays import make_case
from pgot_pyg.datasets.published.benchmark import Counts, exactly
from pgot_pyg.datasets.published.figures import FIGURES
from pgot_pyg.datasets.published.gridded import GEOMETRY, RECIPE, fluid_error
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.distance import nearest_wall
from pgot_pyg.geometry.grid import Grid
from pgot_pyg.geometry.grid_domain import DOMAIN
from pgot_pyg.spec import Field, Task


class AirfRANSGrid(AirfRANSFiles):
    """Velocity and pressure from Re, the angle of attack, the signed distance and the mask.

    Each node takes the values of the nearest mesh node, and zero inside the airfoil. The mask is 1 and the signed
    distance is negative in the fluid. The test set is the ``full`` task's, and the last quarter of that task's training
    list validates.

    Args:
        resolution: Nodes along each axis, from 2 to 2048.
        window: The grid's lower and upper corner, within the published meshes' extent, which is the default.
        options: As for :class:`~pgot_pyg.datasets.published.benchmark.Benchmark`.
    """

    counts = Counts(train=600, val=200, test=200)
    points = exactly(128 * 128)
    posed = Task((Field("U", 2, region=DOMAIN), Field("p", region=DOMAIN)), GEOMETRY, ("reynolds", "angle"), pos_dim=2)
    recipe = RECIPE

    def __init__(
        self,
        root: str | Path,
        split: str | None = None,
        *args: Any,
        resolution: int = 128,
        window: Sequence[Sequence[float]] = ((-2.0, -1.5), (4.0, 1.5)),
        **options: Any,
    ) -> None:
        if not isinstance(resolution, int) or not 2 <= resolution <= 2048:
            raise InputError(f"The resolution is {resolution!r}. Give a whole number from 2 to 2048.")
        match window:
            case [[left, bottom], [right, top]] if -2 <= left < right <= 4 and -1.5 <= bottom < top <= 1.5:
                lower, upper = torch.tensor(window, dtype=torch.float64)
            case _:
                raise InputError(f"The window is {window}. Give two corners within [[-2, -1.5], [4, 1.5]].")
        self.grid = Grid(lower, upper, (resolution, resolution))
        super().__init__(root, split, *args, **options)

    def settings(self) -> Any:
        return [self.grid.lower.tolist(), self.grid.upper.tolist(), self.grid.shape]

    def read(self, folder: Path) -> MeshData:
        inflow, wall, flow = Inflow.from_name(folder.name), read_wall(folder), read_flow(folder)
        nodes = self.grid.nodes()
        distance, closest, normal = nearest_wall(nodes, wall.pos, wall.facets)
        fluid = ((nodes - closest) * normal).sum(1) >= 0
        nearest = KDTree(flow.pos, balanced_tree=False).query(nodes)[1]
        fields = {
            "U": flow.velocity[nearest] * fluid[:, None],
            "p": flow.pressure[nearest] * fluid[:, None],
            "signed_distance": torch.where(fluid, -distance, distance),
            "mask": fluid,
        }
        params, shape = torch.tensor([[inflow.speed / VISCOSITY, inflow.angle]]), torch.tensor([self.grid.shape])
        return make_case(self.posed, folder.name, nodes, fields, {DOMAIN: fluid}, params=params, grid_shape=shape)

    def arrange(self, records: list[Record]) -> list[Record]:
        self.departures.append("the paper gives neither its window, nor the members of its splits, nor its schedule")
        return super().arrange(self.listed(records, "full_train", "full_test", validation=0.25))

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        return fluid_error(case, prediction)

    def published(self) -> dict[str, dict[str, float]]:
        return FIGURES["AirfRANSGrid"]
