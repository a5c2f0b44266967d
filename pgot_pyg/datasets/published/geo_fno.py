"""Elasticity, Airfoil and Pipe (Li et al. 2023), with Transolver's protocol."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.base import Contents
from pgot_pyg.datasets.download import DRIVE, Remote, reading
from pgot_pyg.datasets.published.arrays import (
    block_splits,
    chain,
    check_shape,
    grid_rows,
    grid_triangles,
    length_departures,
    make_case,
)
from pgot_pyg.datasets.published.benchmark import Benchmark, Counts, exactly, model_sizes
from pgot_pyg.datasets.published.scores import relative_error
from pgot_pyg.spec import Field, Recipe, Task


class _GeoFNO(Benchmark):
    counts = Counts(train=1000, test=200)
    samples: ClassVar[int]

    def open_arrays(self) -> list[tuple[Path, np.ndarray]]:
        arrays = []
        for path in map(self.obtain, self.remotes()):
            with reading(path):
                arrays.append((path, np.load(path, mmap_mode="r")))
        return arrays

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        return {"error": relative_error(prediction, case.y)}


class Elasticity(_GeoFNO):
    """Scalar stress at 972 points of a unit cell round a void. The files hold no connectivity."""

    title = "Elasticity"
    samples = 2000
    points = exactly(972)
    recipe = Recipe(model_sizes(128, 64, 2), ("Coordinates",), standardize_inputs=False, schedule="cosine_per_epoch")

    def remotes(self) -> list[Remote]:
        return [
            Remote(
                "elasticity/Meshes/Random_UnitCell_XY_10.npy",
                DRIVE + "1I-fO-RsFvD3nqBuFrg67R0yqTFdD_gpA",
                31_104_080,
                "29c615b7c8b0ef94252e4def4cd9999653b8759104619eb728b91a1cac5b665f",
            ),
            Remote(
                "elasticity/Meshes/Random_UnitCell_sigma_10.npy",
                DRIVE + "1Ia5izgUum-IQLdO6PW70HO8AdAqA_IVb",
                15_552_080,
                "eb8102b580001bab80ee99bfc33289f727491e1d8edab2a4a94abc37a348fa1a",
            ),
        ]

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        (pos_path, pos), (stress_path, stress) = self.open_arrays()
        check_shape(pos_path, pos.shape, points=None, coordinates=2, samples=None)
        check_shape(stress_path, stress.shape, points=len(pos), samples=pos.shape[2])
        task = Task((Field("stress"),), pos_dim=2)
        for index, split in block_splits(pos.shape[2], self.counts.train, self.counts.test, test_last=True).items():
            add(make_case(task, f"elasticity_{index}", pos[..., index], {"stress": stress[:, index]}, split=split))
        return Contents(task, length_departures(pos.shape[2], self.samples))


class _Structured(_GeoFNO):
    """Node coordinates in the files X and Y, and ``channels`` fields in Q, of which one is the target."""

    target: ClassVar[str]
    channel: ClassVar[int]
    channels: ClassVar[int]

    def wall(self, pos: np.ndarray) -> Tensor:
        raise NotImplementedError

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        (x_path, x), (y_path, y), (q_path, q) = self.open_arrays()
        check_shape(x_path, x.shape, samples=None, rows=None, columns=None)
        total, rows, columns = x.shape
        check_shape(y_path, y.shape, samples=total, rows=rows, columns=columns)
        check_shape(q_path, q.shape, samples=total, channels=self.channels, rows=rows, columns=columns)
        task, cells = Task((Field(self.target),), pos_dim=2), grid_triangles(rows, columns)
        for index, split in block_splits(total, self.counts.train, self.counts.test, test_last=False).items():
            pos, fields = np.stack([x[index], y[index]], axis=-1), {self.target: q[index, self.channel]}
            name = f"{self.title.lower()}_{index}"
            add(make_case(task, name, pos, fields, cells=cells, facets=self.wall(pos), split=split))
        return Contents(task, length_departures(total, self.samples))


class Airfoil(_Structured):
    """The Mach number of transonic Euler flow round an airfoil, on a C-grid of 221 x 51 nodes."""

    title = "Airfoil"
    samples = 2490
    points = exactly(221 * 51)
    target, channel, channels = "mach", 4, 5
    recipe = Recipe(
        model_sizes(128, 64, 2), ("Coordinates",), standardize_inputs=False, standardize_targets=False, batch_size=4
    )

    def remotes(self) -> list[Remote]:
        return [
            Remote(
                "airfoil/naca/NACA_Cylinder_X.npy",
                DRIVE + "16EY0obqsccypaDFVY0wlsXX73SlD5TMy",
                224_518_448,
                "23902420694ba8552e427480aa6b26c08ea4e7e0b2454ee83cd9e1d29060f35f",
            ),
            Remote(
                "airfoil/naca/NACA_Cylinder_Y.npy",
                DRIVE + "1rJUPtIhTAsG8TQnqV5mljjgQlyz0NJvJ",
                224_518_448,
                "710c77e42c3fe49edcfc951b59693511e12f5491f9dcb77a506f395178481155",
            ),
            Remote(
                "airfoil/naca/NACA_Cylinder_Q.npy",
                DRIVE + "1AjW0t0YolY680J6xTQJ_g5bqTSJAZDZc",
                1_122_591_728,
                "f79dfdaa3be95a5183981531e59b5a372cf3dd69986109f45426b3eb5410c58c",
            ),
        ]

    def wall(self, pos: np.ndarray) -> Tensor:
        """The innermost grid line without the wake cut, along which it runs out and back through the same points."""
        line = pos[:, 0]
        doubled = np.linalg.norm(line - line[::-1], axis=1) <= 1e-8 * np.ptp(line)
        return chain(grid_rows(*pos.shape[:2])[:, 0])[torch.from_numpy(~(doubled[:-1] & doubled[1:]))]


class Pipe(_Structured):
    """The horizontal velocity in a curved pipe, on 129 x 129 nodes."""

    title = "Pipe"
    samples = 2310
    points = exactly(129 * 129)
    target, channel, channels = "velocity_x", 0, 3
    recipe = Recipe(model_sizes(128, 64, 2, ffn_ratio=2), ("Coordinates",), batch_size=4)
    reference = replace(recipe, batch_size=8)

    def remotes(self) -> list[Remote]:
        return [
            Remote("pipe/Pipe_X.npy", DRIVE + "1_FS-9Z1eZ3BmlDvANB7Y4-auwxwNnhnY"),
            Remote("pipe/Pipe_Y.npy", DRIVE + "1ZjB4kEauqViMmz18ZfVaMpiuFhgZtRDX"),
            Remote("pipe/Pipe_Q.npy", DRIVE + "1Yj1EOYwCYBhlURISNHqvE3atVLDS_Jmp"),
        ]

    def wall(self, pos: np.ndarray) -> Tensor:
        node = grid_rows(*pos.shape[:2])
        return torch.cat([chain(node[:, 0]), chain(node[:, -1])])
