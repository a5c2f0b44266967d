"""Forces and moments that a fluid exerts on a body, in 2D (per unit span) and 3D.

Everything is differentiable in the pressure, the shear and the vertices. ``shear`` is always the traction of the fluid
on the body, so it points downstream in attached flow; OpenFOAM's ``wallShearStress`` is its negative.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import area_vectors, is_surface, orient_facets, wall_facets
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import as_array, label_rows, sheets

Vector = Tensor | Sequence[float]
Location = Literal["point", "facet"]


class Load(NamedTuple):
    """A force ``[D]`` and its moment: ``[3]`` in 3D, and ``[1]``, counter-clockwise, in 2D."""

    force: Tensor
    moment: Tensor

    def about(self, center: Tensor) -> "Load":
        """The same load, with its moment moved from the origin to ``center``."""
        return Load(self.force, self.moment - _cross(center, self.force))

    def coefficients(
        self,
        velocity: Vector,
        *,
        density: float = 1.0,
        area: float | Tensor = 1.0,
        length: float | Tensor = 1.0,
        up: Vector | None = None,
    ) -> dict[str, Tensor]:
        """The ``drag``, ``lift`` and ``moment`` coefficients.

        Args:
            velocity: The free stream. Drag is the force along it.
            density: 1 for kinematic pressure. For a pressure coefficient, give 2 and a velocity of length 1.
            area: The reference area; in 2D, the chord.
            length: The moment's reference length.
            up: Lift is the force along the part of ``up`` that is normal to the free stream. In 2D the default is
                the free stream turned counter-clockwise. In 3D there is no ``lift`` without it.
        """
        velocity = torch.as_tensor(velocity, dtype=self.force.dtype, device=self.force.device)
        if velocity.shape != self.force.shape or not velocity.any():
            raise InputError(
                f"The free stream is {velocity.tolist()}. Give {len(self.force)} components, not all zero."
            )
        along, reference = unit(velocity), density * velocity.square().sum() * area / 2
        result = {"drag": self.force @ along / reference, "moment": self.moment / (reference * length)}
        if up is not None:
            up = torch.as_tensor(up, dtype=along.dtype, device=along.device)
            across = unit(up) - (unit(up) @ along) * along
            if across.norm() < 1e-6:
                raise InputError(f"up={up.tolist()} lies along the free stream. Give the direction of lift.")
            result["lift"] = self.force @ unit(across) / reference
        elif len(along) == 2:
            result["lift"] = _cross(along, self.force)[0] / reference
        return result


def surface_load(
    vertices: Tensor,
    facets: Tensor,
    pressure: Tensor | None = None,
    shear: Tensor | None = None,
    *,
    location: Location = "point",
    center: Vector | None = None,
    orient: bool = True,
) -> Load:
    """The load on an outline or a surface. Exact for values that are linear on each facet.

    Args:
        vertices: ``[V, D]``.
        facets: ``[W, D]`` segments or triangles.
        pressure: ``[V]`` or ``[W]``, with or without a last axis of 1.
        shear: ``[V, D]`` or ``[W, D]``.
        location: Whether the values belong to the vertices or to the facets.
        center: The point that the moment is taken about. The origin by default.
        orient: Wind the facets as :func:`~pgot_pyg.geometry.boundary.orient_facets` does. Otherwise their normals
            must already point into the fluid.
    """
    dim = vertices.size(1)
    if dim not in (2, 3) or facets.size(1) != dim:
        raise InputError(
            f"Facets of {facets.size(1)} corners in {dim}D bear no load. Give segments in 2D or triangles in 3D."
        )
    if location not in ("point", "facet"):
        raise InputError(f"Unknown location {location!r}. Choose one of: point, facet.")
    facets = orient_facets(vertices, facets) if orient else facets
    areas, arms = area_vectors(vertices, facets), vertices[facets]
    if center is not None:
        arms = arms - torch.as_tensor(center, dtype=arms.dtype, device=arms.device)

    def at_corners(values: Tensor, name: str, components: int) -> Tensor:
        values = _checked(values, name, len(vertices if location == "point" else facets), components)
        return values[facets] if location == "point" else values[:, None]

    pushes = torch.zeros_like(arms)  # [W, corners, D]: the traction times the facet's measure
    if pressure is not None:
        pushes = pushes - at_corners(pressure, "pressure", 1) * areas[:, None]
    if shear is not None:
        pushes = pushes + at_corners(shear, "shear", dim) * areas.norm(dim=1)[:, None, None]
    # Over a simplex of k corners, the product of two hat functions has the mean (1 + [i = j]) / (k (k + 1)).
    moments = _cross(arms + arms.sum(1, keepdim=True), pushes) / (dim * (dim + 1))
    return Load(pushes.mean(1).sum(0), moments.sum((0, 1)))


class Body:
    """The wall that :func:`body_load` integrates over, found once for any number of loads."""

    def __init__(self, case: MeshData, patch: str | Sequence[str] = ()) -> None:
        self.case = case
        self.facets = _body_facets(case, [patch] if isinstance(patch, str) else patch)
        self.samples = _adjacent_samples(case, self.facets) if "nodes" in case else None

    def load(self, pressure: Tensor | None = None, shear: Tensor | None = None, center: Vector | None = None) -> Load:
        count, dim = self.case.pos.shape
        if pressure is not None:
            pressure = _checked(pressure, "pressure", count, 1)
        if shear is not None:
            shear = _checked(shear[:, :dim] if shear.shape[1:] == (3,) else shear, "shear", count, dim)
        if self.samples is None:
            return surface_load(self.case.pos, self.facets, pressure, shear, center=center, orient=False)
        pressure, shear = (None if values is None else values[self.samples] for values in (pressure, shear))
        nodes = self.case.nodes
        return surface_load(nodes, self.facets, pressure, shear, location="facet", center=center, orient=False)


def body_load(
    case: MeshData,
    pressure: Tensor | None = None,
    shear: Tensor | None = None,
    *,
    patch: str | Sequence[str] = (),
    center: Vector | None = None,
) -> Load:
    """The load on the body of one case, from values at its samples, whether those are nodes or cell centres.

    A surface mesh is the body's skin. A volume mesh is the fluid, and the body is its wall without the closed outer
    boundary. A body that touches the outer boundary, such as a car on the road, must be named by ``patch``.

    Args:
        case: With ``cells`` or ``facets``.
        pressure: ``[N]`` or ``[N, 1]``.
        shear: ``[N, D]``. A third column is ignored in 2D.
        patch: The patches that make up the body.
        center: The point that the moment is taken about. The origin by default.
    """
    return Body(case, patch).load(pressure, shear, center)


def simplex_gradients(vertices: Tensor, cells: Tensor, values: Tensor) -> Tensor:
    """The gradient ``[E, C, D]`` of nodal ``values`` ``[V, C]`` in each triangle (2D) or tetrahedron (3D)."""
    values = values.to(vertices.dtype)
    edges, rises = (item[cells[:, 1:]] - item[cells[:, :1]] for item in (vertices, values))
    return torch.linalg.solve(edges, rises).mT


def wall_shear(gradient: Tensor, normal: Tensor, viscosity: float) -> Tensor:
    """A Newtonian fluid's viscous traction ``[n, D]`` on a wall.

    Args:
        gradient: ``[n, D, D]`` velocity gradients.
        normal: ``[n, D]`` unit normals that point into the fluid.
        viscosity: Dynamic; or kinematic, to go with kinematic pressure.
    """
    strain = (gradient + gradient.mT) / 2
    divergence = strain.diagonal(dim1=1, dim2=2).sum(1, keepdim=True)
    return 2 * viscosity * ((strain * normal[:, None]).sum(2) - divergence / 3 * normal)


def _cross(first: Tensor, second: Tensor) -> Tensor:
    if first.size(-1) == 2:
        return first[..., :1] * second[..., 1:] - first[..., 1:] * second[..., :1]
    return torch.linalg.cross(first.to(second.dtype), second)


def _checked(values: Tensor, name: str, rows: int, components: int) -> Tensor:
    matrix = values[:, None] if values.dim() == 1 else values
    if matrix.shape != (rows, components):
        raise InputError(f"The {name} has shape {list(values.shape)}. Give it the shape [{rows}, {components}].")
    return matrix


def _body_facets(case: MeshData, patch: Sequence[str]) -> Tensor:
    """The body's facets, with normals that point into the fluid."""
    name, known = case.get("name", "This case"), ", ".join(case.patches) or "none"
    facets = wall_facets(case)
    if facets is None:
        raise InputError(f"{name} has no wall to integrate over. Use a mesh with its cells, not bare points.")
    if unknown := [item for item in patch if item not in case.patches]:
        raise InputError(f"{name} has no patch {unknown[0]!r}. Its patches: {known}.")
    fluid = _fills_fluid(case, facets)
    facets = facets.flip(1) if fluid else facets
    if patch:
        return facets[torch.stack([case.patches[item] for item in patch]).any(0)]
    if not fluid:
        return facets

    points = case.vertices.detach()
    sheet, _, closed = sheets(label_rows(as_array(points))[as_array(facets)])
    cones = ((points[facets[:, 0]] - points[facets[0, 0]]) * area_vectors(points, facets)).sum(1)
    outer = closed & (np.bincount(sheet, as_array(cones)) < 0)
    # The far field of a mesh one cell thick is an open band, known by reaching both ends of every axis.
    ends = [(points == end)[facets].any(1) for end in points.aminmax(dim=0)]
    outer |= np.all([np.bincount(sheet, reach) for reach in as_array(torch.cat(ends, dim=1)).T], axis=0)
    if outer.all():
        raise InputError(
            f"{name} has no body apart from its outer boundary. Name the body's patches; its patches: {known}."
        )
    return facets[torch.as_tensor(~outer[sheet], device=facets.device)]


def _fills_fluid(case: MeshData, facets: Tensor) -> bool:
    """Whether the case has a volume of cells or of points beside its wall."""
    if "cells" in case and len(case.cells):
        return not is_surface(case)
    if "surface" in case.regions:
        return not case.regions["surface"].all()
    return "nodes" in case or len(facets.unique()) < case.num_nodes


def _adjacent_samples(case: MeshData, facets: Tensor) -> Tensor:
    """For samples at cell centres: the one whose cell each facet is, or is a face of."""
    name = case.get("name", "This case")
    if "owner" not in case:
        raise InputError(f"{name} is a subset of its mesh's points. Give values on the whole mesh.")
    place = label_rows(as_array(case.nodes))

    def incidence(rows: np.ndarray, simplices: Tensor) -> csr_array:
        entries = (rows.repeat(simplices.size(1)), place[as_array(simplices)].ravel())
        return csr_array((np.ones(simplices.numel()), entries), shape=(rows.max() + 1, len(place))).sign()

    # Counting shared corners also serves where the wall and its cell split a quadrilateral along different diagonals.
    wall = incidence(np.arange(len(facets)), facets)
    shared = (wall @ incidence(as_array(case.owner), case.cells).T).tocoo()
    whole = shared.data == np.diff(wall.indptr)[shared.row]
    found, first = np.unique(shared.row[whole], return_index=True)
    if len(found) < len(facets):
        raise InputError(f"{name}: {len(facets) - len(found)} wall facets touch no cell. Export the whole mesh again.")
    return torch.as_tensor(shared.col[whole][first], dtype=torch.long, device=facets.device)
