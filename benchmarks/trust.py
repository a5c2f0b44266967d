"""How far a run's intervals, flags, sensitivities and exports can be trusted, and how it takes other meshes.

    python -m benchmarks.trust RUN [--only coverage flags meshes derivatives export]

RUN was trained on Plate, on Bracket, or on a folder of airfoil walls with the field cp.
"""

import argparse
import copy
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from scipy.interpolate import CubicSpline

from pgot_pyg import MeshData, Surrogate
from pgot_pyg.analysis.coverage import held, mean_shares
from pgot_pyg.analysis.export import export, graph_inputs
from pgot_pyg.analysis.sensitivity import moved, scalars, sensitivity
from pgot_pyg.datasets.generated.solvers.bracket import BracketShape, mesh_bracket, solve_bracket
from pgot_pyg.datasets.generated.solvers.curves import UNIT_SQUARE, Blob, polygon
from pgot_pyg.datasets.generated.solvers.meshing import triangulate
from pgot_pyg.datasets.generated.solvers.plate import draw_void, mesh_plate, solve_plate
from pgot_pyg.geometry.measures import point_measures
from pgot_pyg.spec import Loads
from pgot_pyg.surrogate.intervals import Calibration, measure_misses
from pgot_pyg.training import load_run

SPLITS, SHAPES, UNSEEN_PER_SPLIT = 50, 30, 16
STEP = 1e-5  # Much smaller steps see the features' quadrature jump, by about 1e-8.
FRESH = 10**6  # No dataset's seeds reach this far.
# The resolution, and the strength of the grading, both relative to the training meshes.
MESHES = {
    "like training": (1, 1),
    "twice as fine": (2, 1),
    "coarser": (0.7, 1),
    "less graded": (1, 0.5),
    "more graded": (1, 2),
    "uniform": (1, 0),
    "uniform and twice as fine": (2, 0),
}
Draw = Callable[[np.random.Generator], MeshData]


def bare(points: np.ndarray, cells: np.ndarray) -> MeshData:
    return MeshData(pos=torch.tensor(points), cells=torch.tensor(cells, dtype=torch.long))


def ring(points: np.ndarray) -> MeshData:
    index = np.arange(len(points))
    return bare(np.column_stack([points.real, points.imag]), np.column_stack([index, np.roll(index, -1)]))


class Plates:
    loads, scalars = None, ("stress_max", "stress_soft_max")

    def remeshed(self, number: int, resolution: float, grading: float) -> MeshData:
        void = draw_void(np.random.default_rng(FRESH + number))
        return solve_plate(mesh_plate(void, resolution, 3 * grading or 1, number)).case()

    def families(self) -> dict[str, Draw]:
        def holed(*voids: list) -> MeshData:
            mesh = triangulate([polygon(UNIT_SQUARE), *voids], [0.064, *[0.021] * len(voids)], 0.064, 0.25, 0.25, 1, 0)
            return bare(mesh.points, mesh.triangles)

        def placed(rng: np.random.Generator, outline: np.ndarray) -> MeshData:
            corners = outline * rng.uniform(0.14, 0.22) * np.exp(1j * rng.uniform(0, 6.3)) + rng.uniform(
                0.42, 0.58, 2
            ) @ (1, 1j)
            return holed(polygon(np.column_stack([corners.real, corners.imag])))

        def spokes(count: int) -> np.ndarray:
            return np.exp(2j * np.pi * np.arange(count) / count)

        return {
            "two voids": lambda rng: holed(
                *([Blob((x, rng.uniform(0.3, 0.7)), rng.uniform(0.08, 0.14))] for x in (0.3, 0.7))
            ),
            "slots": lambda rng: placed(rng, np.array([1 + 0.2j, -1 + 0.2j, -1 - 0.2j, 1 - 0.2j])),
            "triangles": lambda rng: placed(rng, 1.2 * spokes(3)),
            "stars": lambda rng: placed(rng, spokes(10) * np.tile([1.2, 0.6], 5)),
            "squares": lambda rng: placed(rng, 1.1 * spokes(4)),
        }


class Brackets:
    loads, scalars = None, ("stress_max", "stress_soft_max")

    def remeshed(self, number: int, resolution: float, grading: float) -> MeshData:
        rng = np.random.default_rng(FRESH + number)
        mesh = mesh_bracket(BracketShape.draw(rng), resolution, 2 * grading or 1, number)
        return solve_bracket(mesh, (rng.uniform(0, 1), rng.uniform(-0.6, 0.6), rng.uniform(-1, -0.4))).case()

    def families(self) -> dict[str, Draw]:
        def changed(**sizes: float) -> Draw:
            def draw(rng: np.random.Generator) -> MeshData:
                mesh = mesh_bracket(replace(BracketShape.draw(rng), **sizes))
                return bare(mesh.points, mesh.tetrahedra)

            return draw

        return {
            "flat": changed(angle=0.0),
            "hooks": changed(angle=2.5),
            "twice as thick": changed(thickness=0.3),
            "wider at the tip": changed(base_width=0.55, tip_width=1.0, window_offset=0.0, waist=0.0),
        }


class Walls:
    """Other meshes take their points and their cp from cubic splines through a test case's, so need no solver."""

    loads, scalars = Loads(pressure="cp", flow=(1, 0), center=(0.25, 0)), ("lift", "drag", "cp_min")

    def __init__(self, cases: list[MeshData]) -> None:
        self.cases = cases

    def remeshed(self, number: int, resolution: float, grading: float) -> MeshData:
        case = self.cases[number % len(self.cases)]
        if not torch.equal(case.cells.diff().remainder(case.num_nodes).unique(), torch.tensor([1])):
            raise SystemExit(f"{case.name} is not a ring whose points are in order.")
        rows = torch.cat([case.pos, case.y.double()], dim=1).numpy()
        rows = np.roll(rows, -rows[:, 0].argmax(), axis=0)  # The trailing edge stays a corner, and a node.
        rows = np.vstack([rows, rows[:1]])
        lengths = np.linalg.norm(np.diff(rows[:, :2], axis=0), axis=1)
        arc, effort = (np.append(0, item.cumsum()) for item in (lengths, lengths ** (1 - grading)))
        places = np.interp(np.linspace(0, effort[-1], round(resolution * len(lengths)), endpoint=False), effort, arc)
        x, y, cp = CubicSpline(arc, rows)(places).T
        other = ring(x + 1j * y)
        other["field:cp"], other.params = torch.tensor(cp)[:, None], case.params
        return other

    def families(self) -> dict[str, Draw]:
        turn = np.exp(2j * np.pi * np.arange(140) / 140)

        def ellipse(low: float, high: float) -> Draw:
            return lambda rng: ring(
                (1 + turn.real + 1j * rng.uniform(low, high) * turn.imag) / 2 * np.exp(-1j * rng.uniform(0, 0.2))
            )

        def backwards(rng: np.random.Generator) -> MeshData:
            case = self.cases[rng.integers(len(self.cases))]
            return MeshData(pos=sum(case.pos.aminmax(dim=0)) - case.pos, cells=case.cells)

        def box(rng: np.random.Generator) -> MeshData:
            square = turn / np.maximum(abs(turn.real), abs(turn.imag))
            return ring(
                (1 + square.real + 1j * rng.uniform(0.1, 0.2) * square.imag) / 2 * np.exp(-1j * rng.uniform(0, 0.2))
            )

        return {
            "bluff ellipses": ellipse(0.5, 1),
            "thin ellipses": ellipse(0.1, 0.2),
            "boxes": box,
            "backwards": backwards,
        }


Problem = Plates | Brackets | Walls


def coverage(surrogate: Surrogate, problem: Problem, cases: list[MeshData]) -> None:
    results = [surrogate.predict(case) for case in cases]
    misses = [measure_misses(item.values, item.case, item.task) for item in results]
    for size in sorted({10, max(len(cases) // 2, 10)}):
        rng, rows = np.random.default_rng(0), []
        for _ in range(SPLITS):
            order = rng.permutation(len(cases))
            calibration = Calibration.of([misses[index] for index in order[:size]], range(size))
            rows += [held(results[index], calibration, problem.loads, 0.9) for index in order[size:][:UNSEEN_PER_SPLIT]]
        shares = ", ".join(f"{name} {share:.1%}" for name, share in mean_shares(rows).items())
        print(f"90 % intervals from {size} of {len(cases)} test cases, {SPLITS} splits: {shares}")


def flags(surrogate: Surrogate, problem: Problem, cases: list[MeshData]) -> None:
    def flagged(cases: list[MeshData]) -> str:
        return f"{sum(bool(surrogate.envelope.reasons(case, surrogate.task)) for case in cases)} of {len(cases)}"

    print(f"flagged, ordinary cases: {flagged(cases)}")
    for name, draw in problem.families().items():
        others = [draw(np.random.default_rng(seed)) for seed in range(SHAPES)]
        for case in others:
            case.params = surrogate.envelope.params.mean(0, keepdim=True)
        print(f"flagged, {name}: {flagged(others)}")


def meshes(surrogate: Surrogate, problem: Problem, count: int) -> None:
    """The plain error also changes with where a mesh crowds its points. Weighted by measure, it does not."""

    def errors(case: MeshData, values: torch.Tensor) -> list[float]:
        weights = (1, point_measures(case).sqrt()[:, None])
        return [float((weight * (values - case.y)).norm() / (weight * case.y).norm()) for weight in weights]

    usual = None
    for name, (resolution, grading) in MESHES.items():
        cases = [problem.remeshed(number, resolution, grading).select(surrogate.task) for number in range(count)]
        results = [surrogate.predict(case) for case in cases]
        error = np.mean([errors(item.case, item.values) for item in results], axis=0)
        usual = error if usual is None else usual
        plain, weighted = (
            f"{value:.4f} ({value / first:.2f} times)" for value, first in zip(error, usual, strict=True)
        )
        points, novel = np.mean([case.num_nodes for case in cases]), sum(bool(item.novelty) for item in results)
        print(f"meshes {name}: {points:.0f} points, error {plain}, by measure {weighted}, {novel} flagged")


def derivatives(surrogate: Surrogate, problem: Problem, cases: list[MeshData]) -> None:
    """The model's own derivatives, against central differences of its predictions in float64."""
    exact = Surrogate(copy.deepcopy(surrogate.model).double(), surrogate.encoding, surrogate.subset)

    def value(case: MeshData, shift: torch.Tensor, change: torch.Tensor) -> dict[str, torch.Tensor]:
        case = moved(case, shift)
        case.params = case.params + change
        return scalars(exact.predict(case).values, case, exact.task, problem.loads)

    gaps: dict[str, list[float]] = {"shape": [], "parameters": []}
    for seed, case in enumerate(cases):
        torch.manual_seed(seed)
        case, dim = surrogate.read(case)[0], case.pos.size(1)
        shift = STEP * (case.vertices @ (4 * torch.randn(dim, dim).double()) + 6 * torch.rand(dim)).sin()
        change = STEP * torch.randn_like(case.params) * case.params
        results = {name: sensitivity(surrogate, case, name, loads=problem.loads) for name in problem.scalars}
        for kind, steps in (("shape", (shift, 0 * change)), ("parameters", (0 * shift, change)))[
            : 1 + bool(change.numel())
        ]:
            ahead, behind = value(case, *steps), value(case, *(-step for step in steps))
            for name, result in results.items():
                slope = (result.vertices * steps[0]).sum() + (
                    steps[1] * torch.tensor(list(result.params.values()))
                ).sum()
                gaps[kind].append(abs(float(2 * slope / (ahead[name] - behind[name])) - 1))
    for kind, values in gaps.items():
        if values:
            print(
                f"derivatives by {kind}: {len(values)} gaps, median {np.median(values):.1e}, largest {max(values):.1e}"
            )


def exports(surrogate: Surrogate, problem: Problem) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export(surrogate, program := Path(folder, "model.pt2"))
        export(surrogate, onnx := Path(folder, "model.onnx"))
        module, session = torch.export.load(program).module(), onnxruntime.InferenceSession(onnx)
    for resolution in (0.7, 2):
        case = problem.remeshed(0, resolution, 1)
        inputs, ours = graph_inputs(surrogate, case), surrogate.predict(case).values
        arrays = session.run(None, {name: value.numpy() for name, value in inputs.items()})
        outputs = {"torch.export": module(**inputs)[0], "ONNX": torch.from_numpy(arrays[0])}
        gaps = ", ".join(f"{name} {(item - ours).abs().max() / ours.abs().max():.1e}" for name, item in outputs.items())
        print(f"exports at {case.num_nodes} points, largest gap over largest value: {gaps}")


def main() -> None:
    checks = ["coverage", "flags", "meshes", "derivatives", "export"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    parser.add_argument("--shapes", type=int, default=16, help="How many to mesh and solve in each way.")
    args = parser.parse_args()
    surrogate, dataset, splits = load_run(args.run)
    test, val = ([dataset[index] for index in splits[name]] for name in ("test", "val"))
    problem = {"Plate": Plates(), "Bracket": Brackets()}.get(type(dataset).__name__) or Walls(test)
    work = {
        "coverage": lambda: coverage(surrogate, problem, test),
        "flags": lambda: flags(surrogate, problem, test + val),
        "meshes": lambda: meshes(surrogate, problem, args.shapes),
        "derivatives": lambda: derivatives(surrogate, problem, test[:5]),
        "export": lambda: exports(surrogate, problem),
    }
    for name in args.only:
        work[name]()


if __name__ == "__main__":
    main()
