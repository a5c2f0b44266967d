"""What the shape looks like from each point, at several distances. Lengths suit meshes of about [-1, 1]."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.wall_sums import curved_wall, gaussian_sums, wall_sums
from pgot_pyg.transforms.feature import Feature
from pgot_pyg.transforms.wall import see_wall

RADII = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
SOLID_RADII = RADII[2:]  # in 3D the smallest two would cost ten times as much as all the others
BEND_RADII = 3
LAYERS = (0.002, 0.02, 0.1)
MAX_EXTENT = 40  # beyond it, the wall would be cut into more pieces than memory holds


@dataclass
class ShapeFeatures(Feature):
    """Appends the columns of ``WallFeatures``, then these, which follow the shape rather than its mesh:

    - ``exp(-distance / thickness)`` for three thicknesses, which magnifies boundary layers;
    - the ``wall_sums`` around the point, at radii from 1/64 (1/16 in 3D) to 1;
    - how the wall bends away from its tangent where it is nearest, at the three smallest radii.

    The last two are zero without facets. Centre and scale the mesh first, as ``fit`` does.
    """

    def columns(self, case: MeshData) -> Tensor:
        wall, (count, dim) = see_wall(case), case.pos.shape
        radii = RADII if dim < 3 else SOLID_RADII
        normal, distance = wall.normal.to(case.pos), wall.distance[:, None]
        columns = [distance, normal, (-distance / distance.new_tensor(LAYERS)).exp()]
        if wall.facets is None:
            return torch.cat([*columns, case.pos.new_zeros(count, len(radii) * (2 * dim + 2) + BEND_RADII)], dim=1)
        if (extent := float(case.vertices.detach().abs().max())) > MAX_EXTENT:
            raise InputError(
                f"{case.get('name', 'This case')} reaches {extent:.3g} times as far as the meshes that its shape "
                "features are scaled for. Check its units and its origin."
            )
        curved = curved_wall(case.vertices, wall.facets)
        for index, radius in enumerate(radii):
            bends = index < BEND_RADII
            points = torch.cat([case.pos, wall.closest]) if bends and wall.closest is not case.pos else case.pos
            sums = wall_sums(points, curved, radius)
            columns.append(sums[:count])
            if bends:
                size, offset = sums[-count:, :1], sums[-count:, 1 : 1 + dim]
                columns.append((offset * normal).sum(1, keepdim=True) / size.clamp_min(1e-3))
        return torch.cat(columns, dim=1)


@dataclass
class CloudFeatures(Feature):
    """For bare points: at radii from 1/16 to 1, how much of the cloud lies around each point, and to which side.

    They show where the cloud ends. They also show how densely it was sampled, so keep that alike between cases.
    """

    def columns(self, case: MeshData) -> Tensor:
        share, columns = case.pos.new_full((case.num_nodes, 1), 1 / case.num_nodes), []
        for radius in SOLID_RADII:
            sums = gaussian_sums(case.pos / radius, case.pos / radius, share, share[:, :0])
            columns += [sums[:, :1].log(), sums[:, 1:] / sums[:, :1]]
        return torch.cat(columns, dim=1)
