"""Graphs for message passing. Each transform takes one case or a batch."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import remove_self_loops, to_undirected

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.neighbors import curve_order, mesh_rows, nearest_points, neighbor_graph


@dataclass
class NeighborGraph(BaseTransform):
    """Sets ``edge_index`` to the edges into each point from its nearest ``k`` others within ``radius``."""

    k: int = 16
    radius: float | None = None

    def forward(self, data: Data) -> Data:
        data.edge_index, data.edge_attr = neighbor_graph(data.pos, self.k, self.radius, data.batch), None
        return data


@dataclass
class MeshEdges(BaseTransform):
    """Sets ``edge_index`` to the edges of the cells, in both directions. An existing one is kept.

    Samples that are no cell's corner (a cloud, cell centres, a subset) are joined to their nearest ``k`` instead.
    """

    k: int = 8

    def forward(self, data: Data) -> Data:
        if data.edge_index is not None:
            return data
        case = MeshData.of(data)
        edges = torch.zeros(2, 0, dtype=torch.long, device=case.pos.device)
        if "cells" in case and "nodes" not in case:
            corners = torch.triu_indices(case.cells.size(1), case.cells.size(1), offset=1)
            edges = remove_self_loops(case.cells.t()[corners].flatten(1).long())[0]
        loose = torch.bincount(edges.flatten(), minlength=case.num_nodes) == 0
        if loose.any():
            near = neighbor_graph(case.pos, self.k, batch=case.batch)
            edges = torch.cat([edges, near[:, loose[near[1]]]], dim=1)
        data.edge_index = _both_ways(edges, case.num_nodes)
        return data


@dataclass
class GraphLevels(BaseTransform):
    """Adds ``depth`` ever coarser graphs, each on one in ``stride`` points of the level before.

    For level ``l`` from 0, ``parent_index_l`` holds the nearest coarser point of each of its points, in their order,
    and ``coarse_index_l`` the edges between those coarser points and their nearest ``k``. Both hold rows of ``pos``,
    so PyG batches them.
    """

    depth: int = 3
    stride: int = 4
    k: int = 6

    def forward(self, data: Data) -> Data:
        meshes = [self._levels(data.pos, rows) for rows in mesh_rows(data.pos, data.batch)]
        for key in meshes[0]:
            data[key] = torch.cat([mesh[key] for mesh in meshes], dim=-1)
        return data

    def _levels(self, pos: Tensor, rows: Tensor) -> dict[str, Tensor]:
        levels, order = {}, rows[curve_order(pos[rows])]
        for level in range(self.depth):
            order = order[:: self.stride]
            parents = order[nearest_points(pos[order], pos[rows], 1)[0][:, 0]]
            rows = parents.unique()
            levels[f"parent_index_{level}"] = parents
            levels[f"coarse_index_{level}"] = rows[_both_ways(neighbor_graph(pos[rows], self.k), len(rows))]
        return levels


def _both_ways(edges: Tensor, points: int) -> Tensor:
    """Each edge once in each direction, sorted by target."""
    return to_undirected(edges, num_nodes=points).flip(0)
