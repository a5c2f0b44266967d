"""Lower the stress around a void of fixed area by following a surrogate's sensitivities, and confirm it by solving.

pgot train --dataset Plate --minutes 3 --out runs/plate
python examples/improve_shape.py runs/plate
"""

import argparse
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree

from pgot_pyg import MeshData, Surrogate
from pgot_pyg.analysis.sensitivity import sensitivity
from pgot_pyg.datasets.generated.solvers.curves import Blob
from pgot_pyg.datasets.generated.solvers.plate import mesh_plate, solve_plate

RADIUS = 0.16
# The design: the cosine and sine parts of the void's waves of orders 2 and 3, kept within the training data's.
START = np.array([0.12, 0.08, 0.05, -0.04])
LIMITS = np.array([0.2, 0.2, 0.08, 0.08])
STEP, REACH = 0.04, 0.08
AROUND = np.linspace(0, 1, 720, endpoint=False)


def void(design: np.ndarray) -> Blob:
    waves = design[::2] - 1j * design[1::2]
    blob = Blob((0.5, 0.5), RADIUS, tuple(np.abs(waves)), tuple(np.angle(waves)))
    return replace(blob, radius=RADIUS / np.sqrt(1 + design @ design / 2))


def meshed(design: np.ndarray) -> MeshData:
    mesh = mesh_plate(void(design))
    return MeshData(pos=torch.tensor(mesh.points), cells=torch.tensor(mesh.triangles, dtype=torch.long))


def node_velocities(design: np.ndarray, points: np.ndarray) -> np.ndarray:
    """``[4, V, 2]`` how the nodes move with each design variable: with the void's edge, and less with distance."""
    edge = void(design)(AROUND)
    distance, nearest = KDTree(edge).query(points)
    rates = np.stack([(void(design + 1e-6 * row)(AROUND) - edge) / 1e-6 for row in np.eye(len(design))])
    return rates[:, nearest] * np.exp(-((distance / REACH) ** 2))[:, None]


def main(argv: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", help="A run on the Plate dataset.")
    parser.add_argument("--steps", type=int, default=12)
    args = parser.parse_args(argv)
    surrogate, design = Surrogate.load(args.run), START

    for step in range(args.steps):
        case = meshed(design)
        result = sensitivity(surrogate, case, "stress_soft_max")
        slope = np.einsum("kvd,vd->k", node_velocities(design, case.pos.numpy()), result.vertices.numpy())
        print(f"step {step:2}  stress_soft_max {result.value:.3f}  {'; '.join(result.prediction.novelty)}".rstrip())
        design = np.clip(design - STEP * (1 - step / args.steps / 2) * slope / np.linalg.norm(slope), -LIMITS, LIMITS)

    solved = []
    for label, shape in (("before", START), ("after", design)):
        value, low, high = surrogate.predict(meshed(shape)).quantities()["stress_max"]
        solved.append(float(solve_plate(mesh_plate(void(shape))).fields["stress"].max()))
        interval = "" if low is None else f" ({low:.2f} to {high:.2f})"
        print(f"peak stress {label:<6}  predicted {value:.2f}{interval}, solved {solved[-1]:.2f}")
    return solved


if __name__ == "__main__":
    main()
