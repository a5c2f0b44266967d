"""The domain of a case as a grid sees it: mask, signed distance, and the samples that each node draws on."""

from typing import NamedTuple

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import boundary_facets
from pgot_pyg.geometry.distance import nearest_wall
from pgot_pyg.geometry.grid import Grid, barycentric, containing_cells, mask_distance
from pgot_pyg.geometry.neighbors import nearest_points

DOMAIN = "domain"


class Domain(NamedTuple):
    """``mask`` and ``distance`` (negative inside) at a grid's nodes, and for a volume mesh the ``cell`` of each."""

    mask: Tensor
    distance: Tensor
    cell: Tensor | None = None


def own_grid(case: MeshData) -> Grid:
    """The grid that the samples of a case with ``grid_shape`` are."""
    shape = tuple(torch.as_tensor(case.grid_shape).flatten().tolist())
    grid = Grid(case.pos[0], case.pos[-1], shape)
    fits = len(shape) == case.pos.size(1) and min(shape) > 1 and torch.Size(shape).numel() == case.num_nodes
    if not fits or not ((grid.nodes() - case.pos).abs() < 0.05 * grid.spacing.abs()).all():
        raise InputError(
            f"{case.get('name', 'This case')}: its {case.num_nodes} points are no uniform grid of shape {list(shape)} "
            "with x the slowest axis. Reorder them, or leave grid_shape out to have them rasterized."
        )
    return grid


def gridded_domain(case: MeshData, grid: Grid) -> Domain:
    """For samples on a grid: the region named ``domain``, or else the whole grid."""
    mask = case.regions.get(DOMAIN, case.pos.new_ones(case.num_nodes)).bool()
    return Domain(mask, mask_distance(grid, mask))


def mesh_domain(case: MeshData, grid: Grid) -> Domain:
    """For any other case.

    A volume mesh is the union of its cells. A surface or a point cloud has no volume, so it is thickened: by half a
    grid cell's diagonal, and each point of a cloud at least by the distance to its D-th nearest neighbour.
    """
    nodes, vertices, dim = grid.nodes(), case.vertices, case.pos.size(1)
    corners = case.cells.size(1) if "cells" in case and len(case.cells) else 0
    if corners == dim + 1:
        cell = containing_cells(grid, vertices, case.cells)
        distance = nearest_wall(nodes, vertices, boundary_facets(vertices, case.cells))[0]
        return Domain(cell >= 0, torch.where(cell >= 0, -distance, distance), cell)
    thickness = grid.spacing.norm() / 2
    if corners == dim:
        distance = nearest_wall(nodes, vertices, case.cells)[0] - thickness
    else:
        closest = vertices[nearest_points(vertices, nodes, 1)[0][:, 0]]
        neighbor = vertices[nearest_points(vertices, closest, dim + 1)[0][:, -1]]
        distance = (nodes - closest).norm(dim=1) - (neighbor - closest).norm(dim=1).maximum(thickness)
    return Domain(distance <= 0, distance)


def interpolate(case: MeshData, values: Tensor, nodes: Tensor, cell: Tensor | None) -> Tensor:
    """The samples' ``values`` at ``nodes``.

    Where the samples are the vertices of a volume mesh, this is linear within the ``cell`` of each node, and the
    nearest sample outside the mesh. Otherwise it weighs the 2^D nearest samples by their inverse squared distance.
    """
    pos = case.pos
    if cell is None or "nodes" in case:
        rows, _ = nearest_points(pos, nodes, 2 ** pos.size(1))
        squares = (pos[rows] - nodes[:, None]).square().sum(-1)
        squares = squares + 1e-12 * squares.mean().detach() + torch.finfo(squares.dtype).tiny
        return _blend(values[rows], (-squares.log()).softmax(1))
    inside = cell >= 0
    rows = case.cells[cell[inside]]
    result = values.new_empty(len(nodes), values.size(1))
    result[inside] = _blend(values[rows], barycentric(pos[rows], nodes[inside]))
    result[~inside] = values[nearest_points(pos, nodes[~inside], 1)[0][:, 0]]
    return result


def _blend(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights[..., None].to(values.dtype)).sum(1)
