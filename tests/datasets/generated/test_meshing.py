import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skfem import Basis, ElementTriP1

from pgot_pyg.datasets.generated.solvers.curves import Blob
from pgot_pyg.datasets.generated.solvers.plate import draw_void, mesh_plate
from pgot_pyg.errors import InputError


@given(st.integers(0, 10**6), st.floats(0.5, 1.5), st.floats(1, 6))
def test_curved_mesh_has_the_exact_area_and_no_slivers(seed, resolution, grading):
    void = draw_void(np.random.default_rng(seed))
    mesh = mesh_plate(void, resolution, grading, seed)
    area = 1 - np.pi * void.radius**2 * (1 + np.square(void.amplitudes).sum() / 2)
    assert Basis(mesh.curved(3), ElementTriP1(), intorder=4).dx.sum() == pytest.approx(area, rel=1e-4)
    corners = mesh.points[mesh.triangles] @ (1, 1j)
    angles = np.angle((np.roll(corners, 1, 1) - corners) / (np.roll(corners, -1, 1) - corners), deg=True)
    assert np.abs(angles).min() > 12


def test_refined_mesh_keeps_its_nodes_and_follows_the_curve():
    mesh = mesh_plate(Blob((0.5, 0.5), 0.2), 0.5)
    fine = mesh.refined(2)
    np.testing.assert_array_equal(fine.points[: len(mesh.points)], mesh.points)
    np.testing.assert_allclose(np.linalg.norm(fine.points[fine.segments[fine.curve == 4]] - 0.5, axis=2), 0.2)
    assert fine.boundary_mass(4).sum() == pytest.approx(0.4 * np.pi)


def test_void_that_cuts_the_edge_is_refused():
    with pytest.raises(InputError, match="cross"):
        mesh_plate(Blob((0.1, 0.5), 0.2))


@pytest.mark.parametrize("resolution", [0.0, -1.0, float("nan")])
def test_resolution_must_be_positive(resolution):
    with pytest.raises(InputError, match="positive"):
        mesh_plate(Blob((0.5, 0.5), 0.2), resolution)
