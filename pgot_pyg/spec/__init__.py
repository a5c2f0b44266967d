"""Plain descriptions of what is learned and how. Imports no torch, so that ``pgot --help`` is instant."""

from pgot_pyg.spec.config import TrainConfig, literal_choices
from pgot_pyg.spec.quantities import CONFIDENCE, SMOOTHING, Loads
from pgot_pyg.spec.recipe import LossTerm, Problem, Recipe
from pgot_pyg.spec.task import Field, Task, columns

__all__ = [
    "CONFIDENCE",
    "SMOOTHING",
    "Field",
    "Loads",
    "LossTerm",
    "Problem",
    "Recipe",
    "Task",
    "TrainConfig",
    "columns",
    "literal_choices",
]
