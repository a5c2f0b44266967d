"""A surrogate as a ``torch.export`` program or an ONNX file, for any number of points."""

import copy
import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.export import Dim, ExportedProgram
from torch_geometric.data import Data

from pgot_pyg.errors import InputError, import_extra, one_line
from pgot_pyg.io.files import replacing
from pgot_pyg.spec import columns
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.transforms.graph import MeshEdges

FORMATS = (".pt2", ".onnx")
TOLERANCE = 1e-4
_TRACED_POINTS, _CHECKED_POINTS = 37, 211


class Graph(torch.nn.Module):
    """The network between its normalisations: named inputs in float64, and one ``[N, components]`` per target."""

    def __init__(self, surrogate: Surrogate) -> None:
        super().__init__()
        self.model = copy.deepcopy(surrogate.model).cpu().eval().requires_grad_(False)
        self.encoding, self.dtype = surrogate.encoding, next(self.model.parameters()).dtype

    def forward(
        self,
        pos: Tensor,
        inputs: Tensor | None = None,
        params: Tensor | None = None,
        features: Tensor | None = None,
        measure: Tensor | None = None,
        edge_index: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        encoding = self.encoding
        parts = [part.expand(pos.size(0), -1) for part in (inputs, params, features) if part is not None]
        data = Data(
            x=(encoding.scale_inputs(torch.cat(parts, dim=1)) if parts else pos[:, :0]).to(self.dtype),
            pos=((pos - encoding.pos_center) / encoding.pos_scale).to(self.dtype),
            edge_index=edge_index,
            measure=measure,
        )
        values = encoding.y_shift + self.model(data).double().reshape(pos.size(0), -1) * encoding.y_scale
        return tuple(values[:, part] for part in columns(encoding.task.targets).values())


def input_shapes(surrogate: Surrogate) -> dict[str, tuple[int | str, ...]]:
    """The graph's inputs, in order. A model that cannot be exported is refused with the reason."""
    task, name = surrogate.task, surrogate.model_name
    if surrogate.subset is not None:
        raise InputError(f"This {name} predicts by averaging random subsets, which a graph cannot. Export another run.")
    if others := [type(item).__name__ for item in surrogate.transforms if not isinstance(item, MeshEdges)]:
        raise InputError(
            f"This {name} cannot be exported: its {others[0]} step builds tensors whose shapes depend on the mesh. "
            "Export a slice model without memory, such as PGOT, or predict through pgot_pyg."
        )
    inputs = sum(item.components for item in task.inputs)
    shapes: dict[str, tuple[int | str, ...]] = {
        "pos": ("points", task.pos_dim),
        "inputs": ("points", inputs),
        "params": (1, len(task.params)),
        "features": ("points", len(surrogate.encoding.x_shift) - inputs - len(task.params)),
    }
    shapes |= {"measure": ("points",)} if getattr(surrogate.model, "weighted", False) else {}
    shapes |= {"edge_index": (2, "edges")} if surrogate.transforms else {}
    return {key: shape for key, shape in shapes.items() if 0 not in shape}


def graph_inputs(
    surrogate: Surrogate,
    source: str | Path | Data,
    params: Mapping[str, float] | None = None,
    *,
    time: float | None = None,
    any_size: bool = False,
) -> dict[str, Tensor]:
    """What the exported graph takes for one case. The arguments are those of :meth:`Surrogate.predict`."""
    shapes, (case, _) = input_shapes(surrogate), surrogate.read(source, params, time=time, any_size=any_size)
    featured = surrogate.encoding.featurize(case)
    surrogate.encoding.check_width(featured)
    inputs = sum(item.components for item in surrogate.task.inputs)
    values = {"pos": case.pos.double(), "params": case.params, "inputs": featured.x[:, :inputs]}
    values["features"] = featured.x[:, inputs + len(surrogate.task.params) :]
    finished = surrogate.finish(featured)
    values["measure"] = finished.get("measure", torch.ones(case.num_nodes)).double()
    values["edge_index"] = finished.edge_index
    return {name: values[name].detach().contiguous() for name in shapes}


def save_inputs(inputs: Mapping[str, Tensor], path: Path) -> None:
    if path.suffix != ".npz":
        raise InputError(f"{path}: a case's inputs are saved as NumPy arrays. End the name in .npz.")
    with replacing(path) as partial:
        np.savez(partial, allow_pickle=False, **{name: value.numpy() for name, value in inputs.items()})


def export(surrogate: Surrogate, path: str | Path) -> None:
    """Write a ``.pt2`` program or an ``.onnx`` file, once the traced graph has matched the model at another size."""
    path, shapes = Path(path), input_shapes(surrogate)
    if path.suffix not in FORMATS:
        raise InputError(f"{path}: the name says which format to write. End it in {' or '.join(FORMATS)}.")
    if path.suffix == ".onnx":
        import_extra("onnxscript", "onnx")
    dims = {"points": Dim("points", min=2), "edges": Dim("edges", min=2)}
    dynamic = {
        name: {axis: dims[size] for axis, size in enumerate(shape) if isinstance(size, str)} or None
        for name, shape in shapes.items()
    }
    graph, example = Graph(surrogate), _example(surrogate, _TRACED_POINTS)
    with _refusing(surrogate.model_name):
        program = torch.export.export(graph, (), example, dynamic_shapes=dynamic)
        _check(program, graph, _example(surrogate, _CHECKED_POINTS))
        if path.suffix == ".onnx":
            # ONNX has one namespace for inputs, outputs and intermediate values.
            names = {
                "input_names": list(shapes),
                "output_names": [f"out:{item.name}" for item in surrogate.task.targets],
            }
            converted = torch.onnx.export(program, dynamic_shapes=dynamic, verbose=False, **names)  # type: ignore[arg-type]
    with replacing(path) as partial:
        if path.suffix == ".onnx" and converted is not None:
            converted.save(partial, external_data=False)
        else:
            torch.export.save(program, partial)


def _example(surrogate: Surrogate, points: int) -> dict[str, Tensor]:
    """Random inputs of the size that the training data had."""
    encoding, task, generator = surrogate.encoding, surrogate.task, torch.Generator().manual_seed(points)
    noise = torch.rand(points, task.pos_dim + len(encoding.x_shift) + 1, generator=generator, dtype=torch.float64)
    pos, x, measure = noise.split([task.pos_dim, len(encoding.x_shift), 1], dim=1)
    inputs = sum(item.components for item in task.inputs)
    given, params, features = (encoding.x_shift + (2 * x - 1) * encoding.x_scale).tensor_split(
        [inputs, inputs + len(task.params)], dim=1
    )
    values = {
        "pos": encoding.pos_center + (2 * pos - 1) * encoding.pos_scale,
        "inputs": given,
        "params": params[:1],
        "features": features,
        "measure": measure[:, 0] + 0.5,
        "edge_index": torch.randint(points, (2, 6 * points), generator=generator),
    }
    return {name: values[name].clone(memory_format=torch.contiguous_format) for name in input_shapes(surrogate)}


def _check(program: ExportedProgram, graph: Graph, inputs: dict[str, Tensor]) -> None:
    ours, theirs = (torch.cat(module(**inputs), dim=1) for module in (graph, program.module()))
    if not (theirs - ours).norm() <= TOLERANCE * (ours - graph.encoding.y_shift).norm():
        raise ValueError("the traced graph gives other values than the model at another number of points")


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    """Silences the exporters, and turns their many kinds of failure into one line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()), torch.no_grad():
            yield
    except Exception as error:
        raise InputError(
            f"This {name} cannot be exported for any number of points: {one_line(error)}. Predict through pgot_pyg."
        ) from error
    finally:
        logging.disable(before)
