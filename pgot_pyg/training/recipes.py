"""The tuned recipe: what this package recommends, given the problem and the budget."""

from dataclasses import replace
from typing import Literal

from pgot_pyg.models import MODELS
from pgot_pyg.spec import Problem, Recipe

Kind = Literal["paper", "tuned"]


def resolve_recipe(kind: Kind, paper: Recipe) -> Recipe:
    """What can be known of a recipe before the data is read."""
    if kind == "paper":
        return paper
    return Recipe(
        features=("WallFeatures",),
        loss="balanced",
        optimizer="muon",
        lr=6e-3,
        schedule="warmup_cosine",
        batch_size=4,
        epochs=100,
        validation=True,
    )


def size_recipe(recipe: Recipe, kind: Kind, model_name: str | None, problem: Problem) -> Recipe:
    """Fill in what depends on the problem. ``model_name`` is None for a network that is already built."""
    if kind == "paper" or model_name is None:
        return recipe
    return replace(recipe, model_options={model_name: MODELS[model_name].tuned_options(problem)})
