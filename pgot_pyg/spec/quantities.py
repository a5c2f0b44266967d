"""What is derived from a prediction, and its defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgot_pyg.spec.task import Task

CONFIDENCE = 0.9
SMOOTHING = 0.05


@dataclass(frozen=True)
class Loads:
    """Which forces to report. Vectors have two components for a mesh in 2D, where forces are per unit span.

    Args:
        pressure: The predicted field that is the pressure.
        shear: The predicted field that is the wall shear stress.
        shear_on: What that stress acts on. By default the body, but the fluid for OpenFOAM's wallShearStress.
        ambient: Subtracted from the pressure. It matters on a wall that is not closed.
        patch: The patches to integrate over. The whole body by default.
        center: The point that moments are taken about. The origin by default.
        flow: The direction of the free stream. It adds drag, and lift in 2D or with up.
        up: Lift is the force along the part of this direction that is normal to the free stream.
        angle: Degrees by which the flow is turned towards up: a number, or a case parameter's name.
        speed: The free stream's speed, or a parameter's name. With density and area, it adds coefficients.
        density: 1 for kinematic pressure. For a pressure coefficient, give 2 and a speed of 1.
        area: The reference area; in 2D, the chord.
        length: The reference length. It adds the moment coefficients.
    """

    pressure: str | None = None
    shear: str | None = None
    shear_on: Literal["body", "fluid"] | None = None
    ambient: float = 0.0
    patch: Sequence[str] = ()
    center: Sequence[float] | None = None
    flow: Sequence[float] | None = None
    up: Sequence[float] | None = None
    angle: float | str | None = None
    speed: float | str | None = None
    density: float | None = None
    area: float | None = None
    length: float | None = None

    def signs(self) -> dict[str, float]:
        """The fields that make up the load, each with its sign."""
        side = self.shear_on or ("fluid" if self.shear == "wallShearStress" else "body")
        terms = ((self.pressure, 1.0), (self.shear, -1.0 if side == "fluid" else 1.0))
        return {name: sign for name, sign in terms if name is not None}

    def patches(self, task: Task) -> list[str]:
        """Empty for the whole body, which the patches that the model learned on also name."""
        names = list(dict.fromkeys([self.patch] if isinstance(self.patch, str) else self.patch))
        return [] if set(names) == set(task.patch) else names
