import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay
from torch_geometric.data import Data

from pgot_pyg import InputError, MeshData
from pgot_pyg.geometry import grid as grid_module
from pgot_pyg.nn.grid import sample_grid
from pgot_pyg.transforms.rasterize import PointGeometry, Rasterize
from tests.grid_cases import annulus, box, gridded, smooth

SQUARE = [[-1.1, -1.1], [1.1, 1.1]]


def parts(case):
    return case.raster_geometry[:, 0].bool(), case.raster_geometry[:, 1], case.raster_geometry[:, 2:]


def test_mask_and_signed_distance_of_an_annulus():
    mask, distance, nodes = parts(Rasterize((41, 37), SQUARE)(annulus(4, 256)))
    exact = (nodes.norm(dim=1) - 0.7).abs() - 0.3
    torch.testing.assert_close(distance, exact, atol=1e-4, rtol=0)
    assert torch.equal(mask[exact.abs() > 1e-4], exact[exact.abs() > 1e-4] < 0)


def test_mask_of_a_cube_with_a_void():
    case = box(4, 3)
    case.cells = case.cells[(case.pos[case.cells].mean(1) - 0.5).abs().amax(1) > 1 / 6]
    corners = case.pos[case.cells]
    case.cells = case.cells[torch.linalg.det(corners[:, 1:] - corners[:, :1]).abs() > 1e-12]
    mask, _, nodes = parts(Rasterize(12)(case))
    reach = (nodes - 0.5).abs().amax(1)
    assert torch.equal(mask, (reach > 1 / 6) & (reach < 0.5))


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_the_mask_agrees_with_qhull(seed, dim):
    pos = torch.rand(20, dim, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    mesh = Delaunay(pos)
    grid = grid_module.Grid(torch.full((dim,), 0.1).double(), torch.ones(dim).double(), (7, 5, 6)[:dim])
    found = grid_module.containing_cells(grid, pos, torch.from_numpy(mesh.simplices).long())
    assert found.tolist() == mesh.find_simplex(grid.nodes()).tolist()


@pytest.mark.parametrize(("method", "order"), [("nearest", 1), ("linear", 2)])
def test_there_and_back_converges(method, order):
    probes = 0.2 + 0.6 * torch.rand(2000, 2, dtype=torch.float64)

    def error(size):
        case = Rasterize(size + 3, method=method)(box(size))
        values, nodes = (part.unflatten(0, (1, size + 3, size + 3)) for part in (case.raster_x, parts(case)[2]))
        return (sample_grid(values, nodes, probes) - smooth(probes)).norm()

    assert math.log2(error(16) / error(64)) / 2 == pytest.approx(order, abs=0.25)


def test_samples_are_left_as_they_are():
    case = annulus()
    result = Rasterize(16)(case)
    assert all(result[key] is value for key, value in case)
    assert "raster_x" not in case


def test_cell_centres_keep_the_mask_of_their_mesh():
    mesh = annulus(12, 64)
    centres = mesh.pos[mesh.cells].mean(1)
    case = Rasterize(24)(MeshData(pos=centres, nodes=mesh.pos, cells=mesh.cells, x=smooth(centres)))
    mask, _, nodes = parts(case)
    assert torch.equal(case.raster_geometry, Rasterize(24)(mesh).raster_geometry)
    assert (case.raster_x - smooth(nodes))[mask].abs().max() < 0.08


def test_a_cloud_covers_its_domain_and_keeps_its_hole():
    mask, _, nodes = parts(Rasterize(48, SQUARE)(Data(pos=annulus(12, 96).pos)))
    exact = (nodes.norm(dim=1) - 0.7).abs() - 0.3
    assert mask[exact < 0].all()
    assert not mask[exact > 0.08].any()


def test_a_curve_becomes_a_band():
    ring = torch.arange(256)
    case = MeshData(pos=annulus(2, 256).pos[256:], cells=torch.stack([ring, ring.roll(1)], 1))
    _, distance, nodes = parts(Rasterize(23, SQUARE)(case))
    torch.testing.assert_close(distance, (nodes.norm(dim=1) - 1).abs() - 0.1 / math.sqrt(2), atol=1e-4, rtol=0)


def test_gridded_data_passes_through():
    case = Rasterize(8, SQUARE)(gridded((41, 51)))
    mask, distance, nodes = parts(case)
    assert torch.equal(case.raster_x, case.x)
    assert torch.equal(nodes, case.pos)
    assert torch.equal(mask, case["region:domain"])
    near = nodes.norm(dim=1) < 0.7
    assert (distance - (0.5 - nodes.norm(dim=1)))[near].abs().max() < 0.05


def test_a_grid_in_the_wrong_order_is_refused():
    case = gridded((4, 6))
    case.grid_shape = torch.tensor([[6, 4]])
    with pytest.raises(InputError, match="no uniform grid"):
        Rasterize()(case)


def test_a_case_that_sticks_out_is_covered_or_refused():
    with pytest.warns(UserWarning, match="sticks out"):
        nodes = parts(Rasterize(8, SQUARE)(annulus(outer=1.2)))[2]
    assert nodes.amax(0).tolist() == pytest.approx([1.2, 1.2])
    with pytest.raises(InputError, match="far outside"):
        Rasterize(8, SQUARE)(annulus(outer=3))


def test_a_mesh_that_the_grid_cannot_resolve_is_refused():
    far_field = Data(pos=torch.cat([annulus().pos, 500 * annulus(2, 8).pos]))
    with pytest.raises(InputError, match="cannot resolve"):
        Rasterize(64)(far_field)


@pytest.mark.parametrize(
    "options", [{"resolution": 1}, {"resolution": (8, 8, 8)}, {"resolution": 10**5}, {"window": SQUARE[::-1]}]
)
def test_bad_grids_are_refused(options):
    with pytest.raises(InputError):
        Rasterize(**options)(annulus())


def test_point_geometry_is_the_signed_distance_at_the_samples():
    case = PointGeometry()(annulus(7, 256))
    torch.testing.assert_close(case.point_geometry[:, 1], (case.pos.norm(dim=1) - 0.7).abs() - 0.3, atol=1e-4, rtol=0)
