import numpy as np
import pytest
import torch
from scipy.interpolate import CloughTocher2DInterpolator

from pgot_pyg.datasets.generated.solvers.bracket import BracketShape, mesh_bracket, solve_bracket
from pgot_pyg.datasets.generated.solvers.curves import UNIT_SQUARE, Blob
from pgot_pyg.datasets.generated.solvers.darcy import mesh_polygon, solve_darcy
from pgot_pyg.datasets.generated.solvers.flow import Heating, solve_flow
from pgot_pyg.datasets.generated.solvers.plate import mesh_plate, random_plate, solve_plate
from pgot_pyg.geometry.boundary import boundary_facets

# Ghia, Ghia and Shin (1982): height, then u on the vertical centre line at Re = 100 and Re = 400.
GHIA = np.array(
    [
        [0.0547, -0.03717, -0.08186],
        [0.1016, -0.06434, -0.14612],
        [0.1719, -0.10150, -0.24299],
        [0.2813, -0.15662, -0.32726],
        [0.4531, -0.21090, -0.17119],
        [0.5000, -0.20581, -0.11477],
        [0.6172, -0.13641, 0.02135],
        [0.7344, 0.00332, 0.16256],
        [0.8516, 0.23151, 0.29093],
        [0.9531, 0.68717, 0.55892],
        [0.9766, 0.84123, 0.75837],
    ]
)


def relative_error(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(truth)


def test_small_hole_gives_kirschs_stress():
    solution = solve_plate(mesh_plate(Blob((0.5, 0.5), 0.01)))
    offset = (solution.pos - 0.5) @ (1, 1j)
    near, twice = (0.01 / np.abs(offset)) ** 2, 2 * np.angle(offset) - np.pi
    radial = (1 - near + (1 - 4 * near + 3 * near**2) * np.cos(twice)) / 2
    hoop = (1 + near - (1 + 3 * near**2) * np.cos(twice)) / 2
    shear = -(1 + 2 * near - 3 * near**2) * np.sin(twice) / 2
    truth = np.sqrt(radial**2 - radial * hoop + hoop**2 + 3 * shear**2)
    assert relative_error(solution.fields["stress"][near > 0.04], truth[near > 0.04]) < 0.005


def test_plate_labels_agree_with_a_finer_solve():
    labels, finer = (random_plate(np.random.default_rng(0), times).fields["stress"] for times in (0, 1))
    assert 0 < relative_error(labels, finer) < 0.005


@pytest.mark.parametrize("load", [(0.0, 0.0, 1.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)])
def test_upright_leg_of_a_long_bracket_obeys_beam_theory(load):
    width, thickness = 0.5, 0.1
    shape = BracketShape(6.0, width, width, 0.0, thickness, 0.0, np.pi / 2, window_position=0.25)
    mesh = mesh_bracket(shape, resolution=0.6)
    solution = solve_bracket(mesh, load)
    along = np.repeat(mesh.blank.points[:, 0], mesh.layers)
    leg = (along > 3.2) & (along < 3.7)
    x, y, z = (solution.pos[leg] - shape.bend(np.array([[5.74, 0.0]]), 3)[0, 1]).T
    axial = (load[2] + 12 * z * (load[0] * x / thickness**2 + load[1] * y / width**2)) / (width * thickness)
    shear = (load[0] * (1.5 - 6 * (x / thickness) ** 2) + load[1] * (1.5 - 6 * (y / width) ** 2)) / (width * thickness)
    assert relative_error(solution.fields["stress"][leg], np.sqrt(axial**2 + 3 * shear**2)) < 0.03


def test_bracket_tetrahedra_fit_together():
    mesh = mesh_bracket(BracketShape())
    wall = boundary_facets(torch.tensor(mesh.points), torch.tensor(mesh.tetrahedra))
    assert len(wall) == 2 * len(mesh.blank.triangles) + 2 * len(mesh.blank.segments) * (mesh.layers - 1)


def test_darcy_converges_to_a_manufactured_solution():
    def exact(x, y):
        return np.sin(np.pi * x) * np.sin(np.pi * y)

    def source(x, y):
        return 2 * np.pi**2 * (1 + x * x) * exact(x, y) - 2 * np.pi * x * np.cos(np.pi * x) * np.sin(np.pi * y)

    errors = []
    for resolution in (0.5, 1.0):
        solution = solve_darcy(mesh_polygon(UNIT_SQUARE, resolution), lambda x, y: 1 + x * x, source)
        errors.append(relative_error(solution.fields["pressure"], exact(*solution.pos.T)))
    assert errors[1] < min(errors[0] / 6, 1e-5)


@pytest.mark.parametrize(("column", "reynolds"), [(1, 100), (2, 400)])
def test_empty_cavity_gives_ghias_table(column, reynolds):
    mesh = mesh_polygon(UNIT_SQUARE, 1.4)
    flow = solve_flow(mesh, 1 / reynolds, lambda points: np.isclose(points[:, 1], 1) & (abs(points[:, 0] - 0.5) < 0.5))
    speed = CloughTocher2DInterpolator(mesh.points, flow["velocity"][:, 0])(0.5, GHIA[:, 0])
    assert np.abs(speed - GHIA[:, column]).max() < 0.01


def test_heated_cavity_gives_the_peak_speed_of_de_vahl_davis():
    """His 1983 benchmark at a Rayleigh number of 1,000: heated at the left, and cooled at the right."""
    mesh, line = mesh_polygon(UNIT_SQUARE), np.linspace(0.01, 0.99, 99)
    flow = solve_flow(mesh, 0.71, lambda points: np.zeros(len(points)), Heating(1.0, 710.0, hot=(3,), cold=(1,)))
    velocity = CloughTocher2DInterpolator(mesh.points, flow["velocity"])
    assert velocity(0.5, line)[:, 0].max() == pytest.approx(3.649, rel=0.003)
    assert line[velocity(0.5, line)[:, 0].argmax()] == pytest.approx(0.813, abs=0.01)
