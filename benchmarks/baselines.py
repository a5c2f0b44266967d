"""CPU time of the neighbour graphs and of each baseline's training step, on one thread.

Usage: python -m benchmarks.baselines [--points 500 20000] [--models GNO ...] [--profile]
"""

import argparse
from functools import partial
from unittest.mock import patch

import torch
from torch_geometric.transforms import Compose

from benchmarks.timing import Job, best_seconds
from pgot_pyg.data import MeshData
from pgot_pyg.geometry import neighbors
from pgot_pyg.models import MODELS
from pgot_pyg.transforms import GraphLevels, MeshEdges, NeighborGraph
from tests.geometry.shapes import fill

BASELINES = ["MLP", "PointNet", "GraphSAGE", "GraphUNet", "GNO", "MeshGraphNet"]


def milliseconds(work: Job) -> float:
    return 1000 * best_seconds(work, runs=2)


def random_mesh(points: int) -> MeshData:
    pos = torch.rand(points, 2)
    return MeshData(pos=pos, x=torch.randn(points, 3), cells=fill(pos))


def step(model: torch.nn.Module, data: MeshData) -> None:
    model.zero_grad()
    model(data).square().mean().backward()


def time_graphs(mesh: MeshData) -> dict[str, float]:
    side = torch.arange(round(mesh.num_nodes**0.5)).float()
    jobs = {
        "NeighborGraph": partial(NeighborGraph(), mesh),
        "NeighborGraph on a grid (ties)": partial(NeighborGraph(), MeshData(pos=torch.cartesian_prod(side, side))),
        "GraphLevels": partial(GraphLevels(), mesh),
    }
    times = {"MeshEdges": milliseconds(partial(MeshEdges(), mesh))}
    for library, knn in {"SciPy": None, "torch-cluster" if neighbors.knn else "SciPy": neighbors.knn}.items():
        with patch.object(neighbors, "knn", knn):
            times |= {f"{name}, {library}": milliseconds(job) for name, job in jobs.items()}
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[500, 20_000])
    parser.add_argument("--models", nargs="*", default=BASELINES)
    parser.add_argument("--profile", action="store_true", help="list each step's slowest operators")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for points in flags.points:
        mesh = random_mesh(points)
        print(f"{points} points; steps are forward and backward at 64 channels and the default depth")
        for name, took in time_graphs(mesh).items():
            print(f"  {name:46}{took:9.1f} ms")
        for name in flags.models:
            model = MODELS[name](3, 1, pos_dim=2, hidden_channels=64)
            work = partial(step, model, Compose(model.transforms())(mesh))
            print(f"  {name:46}{milliseconds(work):9.1f} ms")
            if flags.profile:
                with torch.profiler.profile() as profile:
                    work()
                events = sorted(profile.key_averages(), key=lambda event: -event.self_cpu_time_total)
                total = sum(event.self_cpu_time_total for event in events)
                print("   ", ", ".join(f"{item.key} {item.self_cpu_time_total / total:.0%}" for item in events[:6]))


if __name__ == "__main__":
    main()
