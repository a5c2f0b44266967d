import numpy as np
import pytest
import torch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.spatial import Delaunay

from pgot_pyg import MeshData
from pgot_pyg.training.pictures import draw_field


def meshed(dim):
    pos = torch.rand(60, dim).double() * torch.tensor([3, 1, 1][:dim])
    return MeshData(pos=pos, cells=torch.from_numpy(Delaunay(pos.numpy()).simplices).long())


def cell_centred(dim):
    case = meshed(dim)
    return MeshData(
        pos=case.pos[case.cells].mean(1), nodes=case.pos, cells=case.cells, owner=torch.arange(len(case.cells))
    )


def gridded(dim):
    return MeshData(pos=torch.cartesian_prod(torch.arange(9.0), torch.arange(4.0)), grid_shape=torch.tensor([[9, 4]]))


def bare(dim):
    return MeshData(pos=meshed(dim).pos)


@pytest.mark.parametrize(
    ("make", "dim"), [(gridded, 2), *((m, d) for m in (meshed, cell_centred, bare) for d in (2, 3))]
)
def test_high_values_are_drawn_where_they_are(make, dim):
    case, canvas = make(dim), FigureCanvasAgg(Figure(figsize=(2, 2)))
    draw_field(canvas.figure.subplots(), case, case.pos[:, 0], cmap="bwr")
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba()).astype(int)
    redness = pixels[..., 0] - pixels[..., 2]
    assert np.nonzero(redness > 60)[1].mean() > np.nonzero(redness < -60)[1].mean() + 30


def test_an_outline_is_value_against_position():
    pos = torch.tensor([[0.0, 0], [0.1, 2], [-0.1, 5]])
    ax = Figure().subplots()
    assert draw_field(ax, MeshData(pos=pos, cells=torch.tensor([[0, 1], [1, 2]])), torch.tensor([7, 8, 9])) is None
    assert np.array_equal(ax.collections[0].get_segments(), [[[0, 7], [2, 8]], [[2, 8], [5, 9]]])
