import pytest
import torch

from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import area_vectors, boundary_facets, orient_facets, vertex_normals, wall_facets
from pgot_pyg.geometry.measures import simplex_measures
from tests.geometry.shapes import join, scramble, shell, sphere

pytestmark = pytest.mark.parametrize("dim", [2, 3])


def radial(vertices, facets, centre=0.0):
    """1 where a facet's normal points away from the centre, else -1."""
    return (area_vectors(vertices, facets) * (vertices[facets].mean(1) - centre)).sum(1).sign()


def test_boundary_obeys_the_divergence_theorem(dim):
    vertices, cells, _ = scramble(*shell(60, dim))
    facets = boundary_facets(vertices, cells)
    flux = (area_vectors(vertices, facets) * vertices[facets].mean(1)).sum()
    assert flux / dim == pytest.approx(simplex_measures(vertices, cells).sum())


def test_seams_and_collapsed_cells_are_no_walls(dim):
    vertices, cells = shell(60, dim)
    collapsed = cells[:5, [0, *range(dim)]]
    soup = vertices[torch.cat([cells, collapsed])].flatten(0, 1)
    facets = boundary_facets(soup, torch.arange(len(soup)).view(-1, dim + 1))
    assert len(facets) == len(boundary_facets(vertices, cells))


def test_nested_and_separate_bodies(dim):
    nested = [sphere(40, dim, radius) for radius in (1.0, 2.0, 3.0)]
    vertices, facets, order = scramble(*join(*nested, sphere(40, dim, 1.0, 10.0)))
    facets = orient_facets(vertices + 1e6, facets)
    body = order[facets[:, 0]] // 40
    assert torch.equal(radial(vertices, facets, 10.0 * (body == 3)[:, None]) > 0, body != 1)


def test_overlapping_bodies_both_face_outwards(dim):
    vertices, facets, order = scramble(*join(sphere(80, dim), sphere(80, dim, 0.2, dim**-0.5)))
    facets = orient_facets(vertices, facets)
    assert (radial(vertices, facets, dim**-0.5 * (order[facets[:, :1]] >= 80)) > 0).all()


@pytest.mark.parametrize("side", [1, -1])
def test_open_surface_keeps_its_majority_winding(dim, side):
    vertices, facets = sphere(60, dim)
    facets = facets[vertices[facets].mean(1)[:, 0] > 0]
    wanted = torch.where(torch.arange(len(facets)) % 4 == 0, -side, side)
    stored = torch.where((radial(vertices, facets) == wanted)[:, None], facets, facets.flip(1))
    assert (radial(vertices, orient_facets(vertices, stored)) == side).all()


@pytest.mark.parametrize("with_cells", [True, False])
def test_wall_of_a_hole_points_into_the_hole(dim, with_cells):
    vertices, cells = shell(60, dim)
    stored = sphere(60, dim)[1]
    facets = wall_facets(MeshData(pos=vertices, facets=stored, **({"cells": cells} if with_cells else {})))
    assert (radial(vertices, facets) < 0).all()
    assert torch.equal(facets.sort(1).values, stored.sort(1).values)


def test_wall_that_shares_no_face_with_the_cells(dim):
    vertices, cells = shell(60, dim)
    wall, stored = sphere(47, dim)
    case = MeshData(pos=torch.cat([vertices, wall]), cells=cells, facets=stored + len(vertices))
    assert (radial(case.pos, wall_facets(case)) < 0).all()


def test_vertex_normals_of_a_soup_are_the_spheres(dim):
    vertices, facets = sphere(400, dim)
    soup = vertices[facets].flatten(0, 1)
    normals = vertex_normals(soup, orient_facets(soup, torch.arange(len(soup)).view(-1, dim)))
    assert (normals - soup).norm(dim=1).max() < 0.03
