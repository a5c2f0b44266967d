"""What a surrogate returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.errors import InputError
from pgot_pyg.spec import CONFIDENCE, Loads, Task, columns
from pgot_pyg.surrogate.intervals import Calibration
from pgot_pyg.surrogate.novelty import Envelope
from pgot_pyg.surrogate.quantities import forces, peaks


class Estimate(NamedTuple):
    """A predicted number, and the ends of its interval if there is one."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass
class Prediction:
    """The predicted fields of one case, in the user's units.

    Args:
        values: ``[N, T]`` all targets side by side, in float64.
        case: The case as it was given.
        task: Names the columns of ``values``.
        mesh: The file's own mesh, if the case came from a file.
        calibration: The model's errors on held-out cases.
        envelope: What its training cases spanned.
    """

    values: Tensor
    case: MeshData
    task: Task
    mesh: Any = None
    calibration: Calibration = field(default_factory=Calibration, repr=False)
    envelope: Envelope | None = field(default=None, repr=False)

    @property
    def fields(self) -> dict[str, Tensor]:
        """``[N, components]`` for each target, under its training name."""
        return {name: self.values[:, part] for name, part in columns(self.task.targets).items()}

    @cached_property
    def novelty(self) -> list[str]:
        """Each reason to think that the case lies outside the training data, where the intervals do not hold."""
        if self.envelope is None:
            return ["the model has no record of its training data, as its run did not finish"]
        return self.envelope.reasons(self.case, self.task)

    def margins(self, confidence: float = CONFIDENCE) -> dict[str, Tensor]:
        """``[N, 1]`` for each target: the truth lies within this distance. Empty with too few held-out cases."""
        return self.calibration.field_margins(self.values, self.case, self.task, confidence)

    def quantities(self, loads: Loads | None = None, confidence: float = CONFIDENCE) -> dict[str, Estimate]:
        """Each field's peaks, and the forces that ``loads`` asks for."""
        given = self.values, self.case, self.task
        found = peaks(*given) | ({} if loads is None else forces(loads, *given))
        margins, estimates = self.calibration.margins(*given, loads, confidence), {}
        for name, value in found.items():
            ends = (value - margins[name], value + margins[name]) if name in margins else ()
            estimates[name] = Estimate(float(value), *map(float, ends))
        return estimates

    def save(self, path: str | Path, confidence: float = CONFIDENCE, extra: Mapping[str, Tensor] | None = None) -> None:
        """Write the fields on the user's own mesh and coordinates, as a ``.vtu`` file that ParaView opens.

        Each field's margins go with it as ``NAME_margin``, and so do any ``extra`` fields.
        """
        from pgot_pyg import io

        path, fields = Path(path), self.fields
        if path.suffix != ".vtu":
            raise InputError(f"{path}: predictions are saved as VTK files. End the name in .vtu.")
        margins = {f"{name}_margin": values for name, values in self.margins(confidence).items()}
        for name, values in (margins | dict(extra or {})).items():
            while name in fields:
                name += "_"
            fields[name] = values
        if self.mesh is None:
            io.write_case(self.case, fields, path)
        else:
            io.write_mesh(self.mesh, fields, self.task, path)
