"""Outlines, as functions from parameters in [0, 1] to points ``[..., 2]``."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

Curve = Callable[[np.ndarray], np.ndarray]
UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


@dataclass(frozen=True)
class Line:
    """A straight side."""

    start: np.ndarray
    end: np.ndarray

    def __call__(self, along: np.ndarray) -> np.ndarray:
        return self.start + along[..., None] * (self.end - self.start)


def polygon(corners: np.ndarray) -> list[Curve]:
    """The sides of a polygon, starting at its first corner."""
    return [Line(start, end) for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True)]


@dataclass(frozen=True)
class Blob:
    """A circle with waves. At angle a, ``radius`` is scaled by ``1 + sum of A_k cos(k a + phase_k)``, from k = 2."""

    centre: tuple[float, float]
    radius: float
    amplitudes: tuple[float, ...] = ()
    phases: tuple[float, ...] = ()

    @classmethod
    def draw(
        cls, rng: np.random.Generator, radii: tuple[float, float], amplitudes: tuple[float, ...], margin: float
    ) -> "Blob":
        """A random blob with waves up to ``amplitudes``, at least ``margin`` from the sides of the unit square."""
        radius = rng.uniform(*radii)
        waves = tuple(rng.uniform(0, amplitudes).tolist()), tuple(rng.uniform(0, 2 * np.pi, len(amplitudes)).tolist())
        return cls(place(rng, cls((0.0, 0.0), radius, *waves), margin), radius, *waves)

    def __call__(self, along: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi * along[..., None]
        waves = self.amplitudes * np.cos(angle * (2 + np.arange(len(self.amplitudes))) + self.phases)
        radius = self.radius * (1 + waves.sum(-1, keepdims=True))
        return self.centre + radius * np.concatenate([np.cos(angle), np.sin(angle)], axis=-1)


def spline(controls: np.ndarray) -> Curve:
    """The closed cubic B-spline of control points ``[n, 2]``."""
    count = len(controls)
    return BSpline(np.arange(-3, count + 4) / count, np.concatenate([controls, controls[:3]]), 3)


def place(rng: np.random.Generator, curve: Curve, margin: float) -> tuple[float, float]:
    """A random shift that brings ``curve`` into the unit square, at least ``margin`` from its sides."""
    outline = curve(np.linspace(0, 1, 256))
    x, y = rng.uniform(margin - outline.min(0), 1 - margin - outline.max(0)).tolist()
    return x, y
