"""Shape-Net Car (Umetani and Bickel 2018): surface pressure and the velocity round 889 cars."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from scipy.spatial import ConvexHull, KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents
from pgot_pyg.datasets.download import Remote
from pgot_pyg.datasets.published.arrays import make_case, split_quads, summed_normals, surface_regions
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, exactly, model_sizes
from pgot_pyg.datasets.published.mesh_files import read_arrays
from pgot_pyg.datasets.published.scores import coefficient_pair, coefficient_scores, means, relative_error
from pgot_pyg.geometry.boundary import area_vectors, orient_facets
from pgot_pyg.geometry.forces import surface_load
from pgot_pyg.geometry.measures import unit
from pgot_pyg.geometry.topology import label_rows
from pgot_pyg.spec import Field, LossTerm, Recipe, Task

SURFACE_FILE, VOLUME_FILE = "quadpress_smpl.vtk", "hexvelo_smpl.vtk"
FREE_STREAM = (0.0, 0.0, 20.0)
VISCOSITY = 1.8e-5
_FOLDS = ("mlcfd_data/training_data/param[0-8]*", "training_data/param[0-8]*", "param[0-8]/", "param[0-8].tar.gz")
_TASK = Task(
    targets=(Field("velocity", 3, region="volume"), Field("pressure", region="surface")),
    inputs=(Field("distance"), Field("direction", 3)),
)


class ShapeNetCar(Benchmark):
    """Fold ``param0`` is the test set. The flow runs along z.

    A case is the volume points that are not on the surface, then the surface points. ``x`` is the distance to the
    nearest surface point and the direction from it, which on the surface is the outward normal. There are no ``cells``,
    as the published hexahedra do not join the surface. ``quad_index`` ``[4, Q]`` holds the surface's quadrilaterals,
    and ``facets`` their halves.
    """

    title = "ShapeNetCar"
    licence = "none stated by its authors; the shapes come from ShapeNet"
    counts = Counts(train=789, test=100)
    points = exactly(32_186)
    recipe = Recipe(
        model_sizes(256, 32, 3, ffn_ratio=2),
        ("Coordinates",),
        loss_terms=(LossTerm(("velocity",), "volume"), LossTerm(("pressure",), "surface", 0.5)),
        optimizer="adam",
        weight_decay=0.0,
        clip=None,
        final_divisor=1e3,
        epochs=200,
    )
    reference = replace(recipe, loss="mse", loss_terms=(LossTerm(("velocity",)), recipe.loss_terms[1]))

    def remotes(self) -> list[Remote]:
        url = "http://www.nobuyuki-umetani.com/publication/mlcfd_data.zip"
        checksum = "f4c899769c92cdf17c997d2b0b0d0686fe11d753a691214ee5eb7d88580e34b3"
        return [Remote("mlcfd_data.zip", url, 2_029_047_879, checksum)]

    def sources(self) -> Iterable[Path]:
        folds = _folds(self.find(*_FOLDS)).values()
        return [
            path for fold in folds for path in (fold.rglob("*.vtk") if fold.is_dir() else [fold])
        ] or super().sources()

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        with self.members(_FOLDS) as paths:
            for fold, path in _folds(paths).items():
                for folder in self.progress(self._cars(path), fold):
                    case = read_car(folder)
                    case.split = "test" if fold == "param0" else "train"
                    add(case)
        return Contents(_TASK)

    def _cars(self, fold: Path) -> Iterator[Path]:
        """Four published folders have no surface file, and are no cars."""
        with nullcontext(fold) if fold.is_dir() else self.unpack(fold) as folder:
            yield from (path.parent for path in sorted(folder.rglob(SURFACE_FILE)))

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        surface = case.regions["surface"]
        return {
            "volume": relative_error(prediction[~surface, :3], case.y[~surface, :3]),
            "surface": relative_error(prediction[surface, 3], case.y[surface, 3]),
            **coefficient_pair("drag", drag(case, prediction), drag(case, case.y)),
            **coefficient_pair("transolver_drag", transolver_drag(case, prediction), transolver_drag(case, case.y)),
        }

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        scores = coefficient_scores(rows, "drag") | coefficient_scores(rows, "transolver_drag")
        return means(rows, "volume", "surface") | scores


def _folds(paths: list[Path]) -> dict[str, Path]:
    """Each fold's folder, or its tar where it has not been unpacked."""
    tars = {path.name.removesuffix(".tar.gz"): path for path in paths if path.name.endswith(".tar.gz")}
    return dict(sorted((tars | {path.name: path for path in paths if path.is_dir()}).items()))


def read_car(folder: Path) -> MeshData:
    """One car from its two VTK files."""
    skin, quads, (pressure,) = read_arrays(folder / SURFACE_FILE, 4, point_scalars=1)
    air, _, (velocity,) = read_arrays(folder / VOLUME_FILE, 0, point_vectors=3)
    skin_place, air_place = torch.from_numpy(label_rows(torch.cat([skin, air]).numpy())).split([len(skin), len(air)])
    by_place = velocity.new_zeros(len(skin) + len(air), 3)
    by_place[air_place] = velocity
    apart = ~torch.isin(air_place, skin_place)
    air = air[apart]

    facets = orient_facets(skin, split_quads(quads))
    normal = summed_normals(len(skin), quads, unit(_halves(skin, facets).sum(0)))
    offset = air - skin[KDTree(skin).query(air)[1]]
    fields = {
        "velocity": torch.cat([velocity[apart], by_place[skin_place]]),
        "pressure": torch.cat([pressure.new_zeros(len(air), 1), pressure]),
        "distance": torch.cat([offset.norm(dim=1), skin.new_zeros(len(skin))]),
        "direction": torch.cat([unit(offset), normal]),
    }
    return make_case(
        _TASK,
        f"{folder.parent.name}_{folder.name}",
        torch.cat([air, skin]),
        fields,
        surface_regions(torch.arange(len(air) + len(skin)) >= len(air)),
        normal=torch.cat([torch.zeros_like(air), normal]).float(),
        facets=facets + len(air),
        quad_index=quads.T + len(air),
    )


def drag(case: MeshData, values: Tensor) -> Tensor:
    """The drag coefficient as the PGOT paper defines it: unit density, over the car's frontal rectangle.

    The shear comes from the tangential velocity at the nearest volume point, over that point's distance.

    Args:
        case: A car.
        values: ``[N, 4]``, velocity and pressure.
    """
    pos, surface, values = case.pos.double(), case.regions["surface"], values.double()
    normal, centres = unit(area_vectors(pos, case.facets)), pos[case.facets].mean(1)
    air = pos[~surface]
    nearest = KDTree(air.detach(), balanced_tree=False).query(centres.detach())[1]
    velocity, gap = values[~surface][nearest, :3], (air[nearest] - centres).norm(dim=1, keepdim=True)
    shear = VISCOSITY * (velocity - (velocity * normal).sum(1, keepdim=True) * normal) / gap.clamp(min=1e-6)
    load = surface_load(pos, case.facets, values[case.facets, 3].mean(1), shear, location="facet", orient=False)
    front = pos[case.facets.flatten(), :2]
    return load.coefficients(FREE_STREAM, area=(front.amax(0) - front.amin(0)).prod())["drag"]


def transolver_drag(case: MeshData, values: Tensor) -> Tensor:
    """The drag coefficient as Transolver's code computes it.

    Its density is 0.3, its area is the frontal convex hull's, and its shear term is no wall-normal gradient.
    """
    pos, values, quads = case.pos.double(), values.double(), case.quad_index.T
    halves = _halves(pos, case.facets)
    weights = pos.new_tensor([[-1, 1, 1, -1], [-1, -1, 1, 1], [-1, 1, -1, 1]])
    slopes = (values[quads, 2] @ weights.T) / ((weights @ pos[quads]).norm(dim=2) + 1e-8)
    stress = values[quads, 3].mean(1) + VISCOSITY * slopes.sum(1)
    force = -(halves.norm(dim=2).sum(0) * unit(halves.sum(0))[:, 2] * stress).sum()
    area = ConvexHull(pos[case.regions["surface"], :2].detach()).volume
    return 2 * force / (0.3 * FREE_STREAM[2] ** 2 * area)


def _halves(pos: Tensor, facets: Tensor) -> Tensor:
    """The area vectors ``[2, Q, 3]`` of each quadrilateral's two triangles."""
    return area_vectors(pos, facets).view(2, -1, 3)
