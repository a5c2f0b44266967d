"""Small meshes whose geometry is known exactly."""

import numpy as np
import torch
from scipy.spatial import ConvexHull, Delaunay


def fill(points):
    """The simplices of the points' convex hull."""
    return torch.from_numpy(Delaunay(points).simplices).long()


def loop(count):
    """The segments that join so many nodes in order, and the last to the first."""
    return torch.stack([torch.arange(count), torch.arange(count).roll(-1)], dim=1)


def circle(count, radius=1.0):
    """Vertices from the x axis on, their counter-clockwise segments, and their angles."""
    angle = torch.arange(count, dtype=torch.float64) * 2 * np.pi / count
    return radius * torch.stack([angle.cos(), angle.sin()], dim=1), loop(count), angle


def sphere(count, dim, radius=1.0, centre=0.0):
    """Vertices on a circle or sphere, and its facets in arbitrary windings."""
    steps = np.arange(count) + 0.5
    if dim == 2:
        points = np.column_stack([np.cos(2 * np.pi * steps / count), np.sin(2 * np.pi * steps / count)])
    else:
        height, angle = 1 - 2 * steps / count, np.pi * (1 + 5**0.5) * steps
        ring = np.sqrt(1 - height**2)
        points = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    return torch.tensor(points * radius + centre), torch.tensor(ConvexHull(points).simplices).long()


def shell(count, dim):
    """The space between radii 1 and 2, filled with simplices."""
    vertices = torch.cat([sphere(count, dim, radius)[0].roll(turn, 1) for turn, radius in enumerate((1.0, 1.5, 2.0))])
    cells = fill(vertices)
    return vertices, cells[(cells >= count).any(1)]


def join(*meshes):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    rows = [cells + start for (_, cells), start in zip(meshes, starts, strict=False)]
    return torch.cat([vertices for vertices, _ in meshes]), torch.cat(rows)


def scramble(vertices, cells):
    """The same mesh with new node numbers, cell order and windings, and the old number of each node."""
    order = torch.randperm(len(vertices))
    cells = order.argsort()[cells][torch.randperm(len(cells))]
    return vertices[order], cells.gather(1, torch.rand(cells.shape).argsort(1)), order
