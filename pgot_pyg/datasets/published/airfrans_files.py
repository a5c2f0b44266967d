"""The raw files of AirfRANS (Bonnet et al. 2022), from which both its mesh and its grid version are made."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from scipy.spatial import KDTree
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents, Record
from pgot_pyg.datasets.download import Remote, reading
from pgot_pyg.datasets.published.benchmark import Benchmark
from pgot_pyg.datasets.published.mesh_files import read_arrays
from pgot_pyg.errors import InputError
from pgot_pyg.geometry.boundary import orient_facets, vertex_normals
from pgot_pyg.spec import Task

VISCOSITY = 1.56e-5
_CASES = ("Dataset/airFoil2D_*/", "airFoil2D_*/")


class Inflow(NamedTuple):
    """The speed in m/s and the angle of attack in degrees."""

    speed: float
    angle: float

    @classmethod
    def from_name(cls, name: str) -> "Inflow":
        try:
            return cls(*(float(name.split("_")[part]) for part in (2, 3)))
        except (IndexError, ValueError) as error:
            raise InputError(f"{name} does not name its inflow. Call it airFoil2D_SST_<speed>_<angle>_...") from error

    @property
    def velocity(self) -> tuple[float, float]:
        return self.speed * math.cos(math.radians(self.angle)), self.speed * math.sin(math.radians(self.angle))


class Wall(NamedTuple):
    """The airfoil's outline. Its ``normal`` and the normals of its ``facets`` point into the fluid."""

    pos: Tensor
    facets: Tensor
    normal: Tensor


class Flow(NamedTuple):
    """The internal mesh with its point arrays. ``distance`` is positive in the fluid."""

    pos: Tensor
    quads: Tensor
    velocity: Tensor
    pressure: Tensor
    viscosity: Tensor
    distance: Tensor


def read_wall(folder: Path) -> Wall:
    pos, lines, (normal,) = read_arrays(folder / f"{folder.name}_aerofoil.vtp", 2, Normals=3)
    pos, normal = pos[:, :2], normal[:, :2]
    facets = orient_facets(pos, lines)
    inward = (vertex_normals(pos, facets) * normal).sum() < 0
    return Wall(pos, facets, -normal if inward else normal)


def read_flow(folder: Path) -> Flow:
    path = folder / f"{folder.name}_internal.vtu"
    pos, quads, (velocity, pressure, viscosity, distance) = read_arrays(path, 4, U=3, p=1, nut=1, implicit_distance=1)
    return Flow(pos[:, :2], quads, velocity[:, :2], pressure, viscosity, -distance)


def wall_nodes(folder: Path, flow: Flow, wall: Wall) -> Tensor:
    """The row of the internal mesh at each point of the outline, which the files list in another order."""
    low, high = wall.pos.aminmax(dim=0)
    near = ((flow.pos >= low - 1e-6) & (flow.pos <= high + 1e-6)).all(1).nonzero()[:, 0]
    gaps, rows = KDTree(flow.pos[near], balanced_tree=False).query(wall.pos)
    if stray := int((gaps > 1e-6).sum()):
        raise InputError(
            f"{folder}: {stray} points of the airfoil are not in the internal mesh. Unpack the case again."
        )
    return near[rows]


class AirfRANSFiles(Benchmark):
    """Caches every case once. The manifest then says which belong to a task, and to which split."""

    title = "AirfRANS"
    licence = "ODbL 1.0"
    posed: ClassVar[Task]

    def read(self, folder: Path) -> MeshData:
        raise NotImplementedError

    def remotes(self) -> list[Remote]:
        url = "https://data.isir.upmc.fr/extrality/NeurIPS_2022/Dataset.zip"
        checksum = "6b301d75dee77fc6c7de6e551c44332be4acc84e30b253e9c60cfa756f6c96db"
        return [Remote("Dataset.zip", url, 10_029_067_577, checksum)]

    def sources(self) -> Iterable[Path]:
        if folders := self.find(*_CASES):
            return [
                *folders[0].parent.glob("manifest.json"),
                *(path for item in folders for path in item.glob("*.vt?")),
            ]
        return super().sources()

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        with self.members(_CASES) as folders:
            path = folders[0].parent / "manifest.json"
            with reading(path):
                manifest = json.loads(path.read_text()) if path.exists() else None
            for folder in self.progress(folders):
                add(self.read(folder))
        return Contents(self.posed, [] if manifest else ["there is no manifest.json"], {"manifest": manifest})

    def listed(self, records: list[Record], train: str, test: str, validation: float) -> list[Record]:
        """The cases in two lists of the manifest, in its order. The last share of the first list validates."""
        manifest = self.extra["manifest"]
        if not manifest:
            return records
        if missing := [key for key in (train, test) if key not in manifest]:
            raise InputError(f"The manifest.json below {self.root} has no list {missing[0]}. Use the published one.")
        known = {record.name: record for record in records}
        training, testing = ([known[name] for name in manifest[key] if name in known] for key in (train, test))
        kept = len(training) - int(validation * len(training))
        parts = {"train": training[:kept], "val": training[kept:], "test": testing}
        return [replace(record, split=split) for split, part in parts.items() for record in part]
