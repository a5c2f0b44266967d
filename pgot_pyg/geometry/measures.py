"""Lengths, areas and volumes of simplices, and the share of them that each point stands for."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.topology import as_array


def unit(vectors: Tensor) -> Tensor:
    """Rows scaled to length 1. Zero rows stay zero, with finite gradients."""
    length = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
    return vectors / torch.where(length > 0, length, 1.0)


def simplex_measures(vertices: Tensor, cells: Tensor) -> Tensor:
    """The length, area or volume ``[E]`` of segments, triangles or tetrahedra ``[E, k]``, whatever their winding."""
    if cells.size(1) == 1:
        return vertices.new_ones(len(cells))
    edges = vertices[cells[:, 1:]] - vertices[cells[:, :1]]
    if cells.size(1) == 2:
        return torch.linalg.vector_norm(edges[:, 0], dim=1)
    edges = torch.nn.functional.pad(edges, (0, 3 - edges.size(2)))
    across = torch.linalg.cross(edges[:, 0], edges[:, 1])
    if cells.size(1) == 3:
        return torch.linalg.vector_norm(across, dim=1) / 2
    return (across * edges[:, 2]).sum(1).abs() / 6


def vertex_measures(vertices: Tensor, cells: Tensor) -> Tensor:
    """Each simplex's measure shared equally among its corners, ``[V]``."""
    corners = cells.size(1)
    shares = simplex_measures(vertices, cells).repeat_interleave(corners) / corners
    return vertices.new_zeros(len(vertices)).index_add(0, cells.flatten(), shares)


def point_measures(case: MeshData) -> Tensor:
    """The length, area or volume ``[N]`` that each sample stands for.

    It comes from the cells where the samples are the mesh's nodes or cell centres, and otherwise from ``measure``.
    Failing that, other samples of a mesh collect the nodes nearest to them, and a bare cloud gets ``1 / N`` each.
    """
    meshed = "cells" in case and len(case.cells) > 0
    empty = case.pos.new_zeros(case.num_nodes)
    if meshed and "owner" in case:
        return empty.index_add(0, case.owner, simplex_measures(case.vertices, case.cells).to(empty))
    if meshed and "nodes" not in case:
        return vertex_measures(case.pos, case.cells)
    if "measure" in case:
        return case.measure
    if meshed:
        nearest = torch.as_tensor(KDTree(as_array(case.pos)).query(as_array(case.nodes))[1], device=empty.device)
        return empty.index_add(0, nearest, vertex_measures(case.nodes, case.cells).to(empty))
    return empty + 1 / max(case.num_nodes, 1)
