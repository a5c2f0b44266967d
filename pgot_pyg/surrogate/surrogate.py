"""A network together with its encoding."""

import copy
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from pgot_pyg.data import FIELD, MeshData
from pgot_pyg.errors import InputError, one_line
from pgot_pyg.models import MODELS
from pgot_pyg.models.base import MeshModel
from pgot_pyg.spec import Task
from pgot_pyg.surrogate import model_file
from pgot_pyg.surrogate.encoding import Encoding
from pgot_pyg.surrogate.intervals import Calibration
from pgot_pyg.surrogate.novelty import Envelope
from pgot_pyg.surrogate.prediction import Prediction

if TYPE_CHECKING:
    from pgot_pyg.io import Mesh


class Surrogate:
    """A trained model that takes and returns the user's units.

    Args:
        model: Maps an encoded ``Data`` to ``[N, T]``.
        encoding: The normalisation and features that it was trained with.
        subset: Predict by averaging random subsets of this many points, rather than on the whole mesh.

    Attributes:
        metrics: The test results, on a surrogate that ``fit`` returned.
        calibration: Its errors on the test cases, which give the intervals.
        envelope: What its training cases spanned, once the run has finished.
    """

    def __init__(self, model: Module, encoding: Encoding, subset: int | None = None) -> None:
        self.model = model
        self.encoding = encoding
        self.subset = subset
        self.transforms = model.transforms() if isinstance(model, MeshModel) else []
        self._whole = [item for item in self.transforms if getattr(item, "whole_case", False)]
        self._last = [item for item in self.transforms if not getattr(item, "whole_case", False)]
        self.metrics: dict[str, Any] = {}
        self.calibration = Calibration()
        self.envelope: Envelope | None = None

    @property
    def task(self) -> Task:
        return self.encoding.task

    @property
    def model_name(self) -> str:
        return MODELS.name_of(type(self.model)) or type(self.model).__name__

    @classmethod
    def load(cls, run: str | Path, model: Module | None = None, device: str | None = None) -> "Surrogate":
        """Load a run folder or a model file. No code from the file is run.

        Args:
            run: The folder or the file.
            model: A fresh instance of the module, if the run trained one that is not part of this package.
            device: Where the network runs. A GPU by default, if there is one.
        """
        path = model_file.model_path(run)
        description, tensors = model_file.unpack(path)
        given = model is not None
        try:
            if model is None and description["arguments"] is None:
                raise InputError(
                    f"{path} holds the weights of your own {description['model']} module. "
                    "Load it in Python, with Surrogate.load(run, model=module)."
                )
            if model is None:
                with torch.random.fork_rng(devices=[]):
                    model = MODELS[description["model"]](**description["arguments"])
            model.load_state_dict(tensors["model"])
            encoding = Encoding.restore(description["encoding"], tensors["encoding"])
            model = model.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).eval()
            surrogate = cls(model, encoding, description["subset"])
            surrogate.calibration = Calibration(**tensors.get("calibration", {}), walls=description.get("walls", []))
            surrogate.envelope = Envelope(**tensors["envelope"]) if "envelope" in tensors else None
            return surrogate
        except (KeyError, TypeError, RuntimeError) as error:
            if given:
                raise InputError(
                    f"{path} does not fit this module. Build it as for training. {one_line(error)}"
                ) from error
            raise model_file.damaged(path) from error

    def serialize(self, weights: Mapping[str, Tensor] | None = None) -> bytes:
        """The bytes of the model file, with ``weights`` in place of the model's own if given."""
        description = {
            "model": self.model_name,
            "arguments": self.model.arguments if MODELS.name_of(type(self.model)) else None,
            "encoding": self.encoding.describe(),
            "subset": self.subset,
            "walls": self.calibration.walls,
        }
        groups = {"model": dict(weights or self.model.state_dict()), "encoding": self.encoding.tensors()}
        groups |= {
            "calibration": self.calibration.tensors(),
            "envelope": self.envelope.tensors() if self.envelope else {},
        }
        return model_file.pack(description, groups)

    def save(self, path: str | Path) -> None:
        """Write the one file that ``load`` needs. A path without a suffix is taken as a folder."""
        path = Path(path)
        path = path / model_file.MODEL_FILE if path.is_dir() or not path.suffix else path
        model_file.write_bytes(path, self.serialize())

    def predict(
        self,
        source: "str | Path | Data | Mesh",
        params: Mapping[str, float] | None = None,
        *,
        time: float | None = None,
        any_size: bool = False,
    ) -> Prediction:
        """Predict one case.

        Args:
            source: A mesh file, or a ``Data`` with ``pos`` and the inputs, as ``x`` or as named fields.
            params: The case parameters by name. Those of a ``Data`` serve where none is given.
            time: The step to read from a file that holds several.
            any_size: Also take a mesh whose size suggests other units than the training meshes had.
        """
        case, mesh = self.read(source, params, time=time, any_size=any_size)
        with torch.no_grad():
            return Prediction(self.infer(case), case, self.task, mesh, self.calibration, self.envelope)

    def read(
        self,
        source: "str | Path | Data | Mesh",
        params: Mapping[str, float] | None = None,
        *,
        time: float | None = None,
        any_size: bool = False,
    ) -> "tuple[MeshData, Mesh | None]":
        """The case that ``predict`` works on, with its parameters, and the file's own mesh."""
        if isinstance(source, Data):
            case, mesh, path = MeshData.of(source).cpu(), None, None
            if case.x is None and self.task.inputs:
                case.x = case.stack(self.task.inputs)
        else:
            from pgot_pyg import io

            mesh = source if isinstance(source, io.Mesh) else io.read_mesh(source, patch=self.task.patch, time=time)
            case, path = io.to_case(mesh, self.task, targets=False), mesh.path
        own = case.params.flatten().tolist() if "params" in case else []
        known = dict(zip(self.task.params, own, strict=True)) if len(own) == len(self.task.params) else {}
        case.params = self.order_params(known | dict(params or {}), str(path or case.get("name", "This case")))
        if self.envelope is not None and not any_size:
            self.envelope.check_units(case)
        return case, mesh

    def order_params(self, params: Mapping[str, float], source: str) -> Tensor:
        """Named parameters as the row ``[1, P]`` that the model takes. ``source`` names the case in errors."""
        names = self.task.params
        if unknown := [name for name in params if name not in names]:
            raise InputError(f"The model has no parameter {unknown[0]!r}. It takes: {', '.join(names) or 'none'}.")
        if missing := [name for name in names if name not in params]:
            raise InputError(
                f"{source} needs a value for {', '.join(missing)}. "
                f"Give it in cases.csv, with --set {missing[0]}=VALUE, or in Python with params=."
            )
        for name in names:
            try:
                finite = math.isfinite(float(params[name]))
            except (TypeError, ValueError):
                finite = False
            if not finite:
                raise InputError(f"{source}: the parameter {name} is {params[name]!r}. Give a finite number.")
        return torch.tensor([[float(params[name]) for name in names]], dtype=torch.float64)

    def encode(self, case: Data) -> Data:
        """The model's input for a case in the user's units. Differentiable in ``pos``, ``nodes`` and ``params``."""
        return self._as_input(self.prepare(self.encoding.featurize(case)))

    def decode(self, output: Tensor) -> Tensor:
        """The model's output in the user's units, ``[N, T]`` in float64 on the CPU."""
        return self.encoding.decode(output)

    def prepare(self, case: MeshData) -> MeshData:
        """The steps between features and subsampling: standardisation, and transforms that need the whole case."""
        case = self.encoding.standardize(case)
        for transform in self._whole:
            case = transform(case)
        return case

    def finish(self, case: MeshData) -> Data:
        """The last steps of encoding, after any subsampling: the model's other transforms, then its precision."""
        for transform in self._last:
            case = transform(case)
        return self.cast(case)

    def cast(self, case: MeshData) -> MeshData:
        """A copy in the precision of the weights."""
        dtype = next(self.model.parameters()).real.dtype
        return copy.copy(case).apply(lambda x: x.to(dtype) if x.is_floating_point() else x)

    def forward(self, data: Data) -> Tensor:
        """The model's output ``[N, T]`` for an encoded case or batch, with its shape checked."""
        output, expected = self.model(data), (data.pos.size(0), len(self.encoding.y_shift))
        output = output[:, None] if output.dim() == 1 else output
        if output.shape != expected:
            raise InputError(
                f"{self.model_name} returns shape {list(output.shape)}, but the targets have shape {list(expected)}. "
                "Give it one output row per point and one column per target component."
            )
        return output

    def _as_input(self, case: MeshData) -> Data:
        data = self.finish(case)
        data = data if isinstance(self.model, MeshModel) else Batch.from_data_list([data])
        return data.to(next(self.model.parameters()).device)

    def infer(self, case: MeshData) -> Tensor:
        """The targets ``[N, T]`` of a case in the user's units. Differentiable, like ``encode``."""
        blind = MeshData(**{key: value for key, value in case if key != "y" and not key.startswith(FIELD)})
        blind = self.prepare(self.encoding.featurize(blind))
        self.model.eval()
        with torch.autocast(next(self.model.parameters()).device.type, enabled=False):
            if self.subset is not None and case.num_nodes > self.subset:
                return self.decode(self._average_subsets(blind, self.subset))
            data = self._as_input(blind)
            del blind  # The float64 copy of a huge mesh need not outlive its encoding.
            return self.decode(self.forward(data))

    def _average_subsets(self, case: MeshData, size: int) -> Tensor:
        """Draw subsets until every point has been seen, and average each point's outputs."""
        generator = torch.Generator().manual_seed(0)
        total, seen = torch.zeros(case.num_nodes, len(self.encoding.y_shift)), torch.zeros(case.num_nodes, 1)
        while not seen.all():
            index = torch.randperm(case.num_nodes, generator=generator)[:size]
            total[index] += self.forward(self._as_input(case.take(index))).cpu()
            seen[index] += 1
        return total / seen
