"""AirfRANS on its own meshes, with its four tasks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Record
from pgot_pyg.datasets.published.airfrans_files import (
    VISCOSITY,
    AirfRANSFiles,
    Inflow,
    read_flow,
    read_wall,
    wall_nodes,
)
from pgot_pyg.datasets.published.arrays import make_case, split_quads, surface_regions
from pgot_pyg.datasets.published.benchmark import Counts, chosen, model_sizes
from pgot_pyg.datasets.published.figures import FIGURES
from pgot_pyg.datasets.published.scores import coefficient_pair, coefficient_scores, means
from pgot_pyg.geometry.forces import simplex_gradients, surface_load, wall_shear
from pgot_pyg.spec import Field, LossTerm, Recipe, Task

_COUNTS = {"full": (720, 80, 200), "scarce": (180, 20, 200), "reynolds": (454, 50, 496), "aoa": (724, 80, 196)}
_PRESSURE = 2


class AirfRANS(AirfRANSFiles):
    """RANS flow round 1,000 airfoils, of about 180,000 nodes each.

    ``x`` is the free stream, the wall distance and the outward normal, which is zero off the wall. ``corner_index``
    ``[3, K]`` holds each corner of a quadrilateral that lies on the wall, then its two neighbours, for the shear.

    Args:
        task: ``full``, ``scarce``, ``reynolds`` or ``aoa``. They share one cache.
        options: As for :class:`~pgot_pyg.datasets.published.benchmark.Benchmark`.
    """

    points = range(100_000, 300_000)
    posed = Task(
        targets=(Field("U", 2), Field("p"), Field("nut")),
        inputs=(Field("free_stream", 2), Field("distance"), Field("normal", 2)),
        pos_dim=2,
    )
    recipe = Recipe(
        model_sizes(256, 32, 3, ffn_ratio=2, reference=True),
        ("Coordinates",),
        loss_terms=(LossTerm(region="volume"), LossTerm(region="surface")),
        optimizer="adam",
        weight_decay=0.0,
        clip=None,
        epochs=400,
        subsample=32_000,
        average_subsets=True,
    )
    reference = replace(recipe, loss="mse", epochs=398)

    def __init__(
        self, root: str | Path, split: str | None = None, *args: Any, task: str = "full", **options: Any
    ) -> None:
        self.variant = chosen("task", task, tuple(_COUNTS))
        self.counts = Counts(*_COUNTS[task])
        super().__init__(root, split, *args, **options)

    def read(self, folder: Path) -> MeshData:
        inflow, wall, flow = Inflow.from_name(folder.name), read_wall(folder), read_flow(folder)
        nodes = wall_nodes(folder, flow, wall)
        surface = torch.zeros(len(flow.pos), dtype=torch.bool).index_fill(0, nodes, True)
        normal = torch.zeros(len(flow.pos), 2).index_copy(0, nodes, wall.normal.float())
        touching = flow.quads[surface[flow.quads].any(1)]
        corners = torch.stack([touching, touching.roll(-1, 1), touching.roll(1, 1)]).flatten(1)
        fields = {
            "U": flow.velocity,
            "p": flow.pressure,
            "nut": flow.viscosity,
            "free_stream": torch.tensor(inflow.velocity).expand(len(flow.pos), 2),
            "distance": flow.distance,
            "normal": normal,
        }
        return make_case(
            self.posed,
            folder.name,
            flow.pos,
            fields,
            surface_regions(surface),
            normal=normal,
            cells=split_quads(flow.quads),
            facets=nodes[wall.facets],
            corner_index=corners[:, surface[corners[0]]],
        )

    def arrange(self, records: list[Record]) -> list[Record]:
        test = "full_test" if self.variant == "scarce" else f"{self.variant}_test"
        return super().arrange(self.listed(records, f"{self.variant}_train", test, validation=0.1))

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        surface = case.regions["surface"]
        prediction = torch.where(surface[:, None] & (torch.arange(4) != _PRESSURE), 0.0, prediction.double())
        squares = ((prediction - case.y) / target_std).square()
        predicted, true = coefficients(case, prediction), coefficients(case, case.y)
        return {
            "volume": float(squares[~surface, _PRESSURE].mean()),
            "surface": float(squares[surface, _PRESSURE].mean()),
            "volume_all_channels": float(squares[~surface].mean()),
            **coefficient_pair("lift", predicted["lift"], true["lift"]),
            **coefficient_pair("drag", predicted["drag"], true["drag"]),
        }

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        """``volume`` and ``surface`` are the tables' columns: the mean squared error of standardised pressure alone."""
        scores = coefficient_scores(rows, "lift") | coefficient_scores(rows, "drag")
        return means(rows, "volume", "surface", "volume_all_channels") | scores

    def published(self) -> dict[str, dict[str, float]]:
        return FIGURES.get(f"AirfRANS {self.variant}", {})


def coefficients(case: MeshData, values: Tensor) -> dict[str, Tensor]:
    """The force coefficients of an AirfRANS case by its authors' formula, from ``values`` ``[N, 4]`` as in ``y``.

    A wall node's velocity gradient is VTK's: the mean over its quadrilaterals, each taken at that corner.
    """
    pos, values, corners, facets = case.pos.double(), values.double(), case.corner_index.T, case.facets
    gradient = scatter(simplex_gradients(pos, corners, values[:, :2]), corners[:, 0], 0, len(pos), reduce="mean")
    normal = case.normal[facets].double()
    shear = wall_shear(gradient[facets].flatten(0, 1), normal.flatten(0, 1), VISCOSITY).view_as(normal).mean(1)
    traction = shear - values[facets, _PRESSURE].mean(1, keepdim=True) * normal.mean(1)
    load = surface_load(pos, facets, shear=traction, location="facet", orient=False)
    return load.coefficients(Inflow.from_name(case.name).velocity)
