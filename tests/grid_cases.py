"""Small cases with known geometry, for the tests of grids and geometry memory."""

import math

import torch

from pgot_pyg import MeshData
from pgot_pyg.geometry.grid import Grid
from tests.geometry.shapes import fill


def annulus(rings=6, spokes=32, inner=0.4, outer=1.0):
    """Triangles between two circles, with one smooth input."""
    radius = torch.linspace(inner, outer, rings, dtype=torch.float64)[:, None]
    angle = torch.arange(spokes, dtype=torch.float64) * 2 * math.pi / spokes
    pos = torch.stack([radius * angle.cos(), radius * angle.sin()], -1).flatten(0, 1)
    here = torch.arange(len(pos)).view(rings, spokes)
    ahead = here.roll(-1, 1)
    triangles = [(here[:-1], here[1:], ahead[1:]), (here[:-1], ahead[1:], ahead[:-1])]
    cells = torch.cat([torch.stack(corners, -1).flatten(0, 1) for corners in triangles])
    return MeshData(pos=pos, cells=cells, x=smooth(pos))


def box(size, dim=2):
    """The unit square or cube, cut into simplices."""
    pos = Grid(torch.zeros(dim).double(), torch.ones(dim).double(), (size,) * dim).nodes()
    return MeshData(pos=pos, cells=fill(pos), x=smooth(pos))


def gridded(shape, radius=0.5):
    """A grid on [-1, 1]^D whose domain is everything but a ball."""
    pos = Grid(-torch.ones(len(shape)).double(), torch.ones(len(shape)).double(), shape).nodes()
    case = MeshData(pos=pos, x=smooth(pos), grid_shape=torch.tensor([shape]))
    case["region:domain"] = pos.norm(dim=1) > radius
    return case


def smooth(pos):
    return torch.sin(3 * pos[:, :1]) * torch.cos(2 * pos[:, 1:2])
