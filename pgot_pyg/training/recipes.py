"""The tuned recipe: what this package recommends, given the problem and the budget. See docs/results.md."""

import math
from dataclasses import replace
from typing import Literal

from pgot_pyg.models import MODELS
from pgot_pyg.models.base import MeshModel
from pgot_pyg.nn.tiles import TILE_LENGTHS
from pgot_pyg.spec import Problem, Recipe

Kind = Literal["paper", "tuned"]

BATCH_SIZE = 32
FEWEST_POINTS = 112  # per case and step
STEPS = 15_000  # a longer budget buys larger steps rather than more of them
STEP_POINTS = (1_792, 131_072)
WHOLE_MESH_POINTS = 32_000  # the most that a model which cannot train on sparser points takes at once
MOST_EPOCHS = 2_000
POOL_SHARE = 0.1  # of the budget's points may be distinct, since encoding one costs as much as two training passes
MOST_POOLED = 3e7  # points in all, which take about 12 GB of temporary disk space


def resolve_recipe(kind: Kind, paper: Recipe) -> Recipe:
    """What can be known of a recipe before the data is read."""
    if kind == "paper":
        return paper
    return Recipe(
        features=("ShapeFeatures",),
        loss="balanced",
        optimizer="muon",
        lr=6e-3,
        weight_decay=0.1,
        schedule="warmup_linear",
        validation=True,
    )


def size_recipe(recipe: Recipe, kind: Kind, model_name: str | None, problem: Problem) -> Recipe:
    """Fill in what depends on the problem. ``model_name`` is None for a network that is already built."""
    model = MeshModel if model_name is None else MODELS[model_name]
    options = recipe.model_options.get(model_name or "", {})
    if kind == "tuned":
        options = model.tuned_options(problem)
        recipe = _size_steps(recipe, problem, "never" if model_name is None else model.subsets)
        features = model.tuned_features or recipe.features if problem.meshed else ("WallFeatures", "CloudFeatures")
        width = max(options.get("hidden_channels", 128), 64)  # Muon's steps grow with the root of the width
        recipe = replace(recipe, features=features, lr=recipe.lr * math.sqrt(64 / width))
    step_points = recipe.batch_size * min(problem.points, recipe.subsample or problem.points)
    options = options | model.memory_saving_options(options, step_points)
    return recipe if model_name is None else replace(recipe, model_options={model_name: options})


def _size_steps(recipe: Recipe, problem: Problem, subsets: str) -> Recipe:
    """A few points from many cases teach more per second than all the points of a few."""
    step = min(max(problem.work / STEPS, STEP_POINTS[0]), STEP_POINTS[1])
    if subsets == "free":
        share = max(FEWEST_POINTS, step / BATCH_SIZE, min(problem.points / 8, step / 2))
        points = min(TILE_LENGTHS, key=lambda length: abs(length - share)) if share < TILE_LENGTHS[-1] else round(share)
    else:
        points = WHOLE_MESH_POINTS if subsets == "averaged" else problem.points
    if problem.epochs is not None and subsets == "free":  # the number of visits is given, so make each one count
        points = max(points, WHOLE_MESH_POINTS // 4)
    points = min(points, problem.points)
    batch = max(min(round(step / points), BATCH_SIZE, problem.cases // 4), 1)
    if problem.epochs is not None:
        batch = max(min(batch, problem.epochs * problem.cases // 1_000), 1)
    pool = max(round(min(POOL_SHARE * problem.work, MOST_POOLED) / problem.cases), 2 * points, 2_000)
    return replace(
        recipe,
        pool=pool if subsets == "free" and problem.meshed else None,
        batch_size=batch,
        subsample=points if points < problem.points else None,
        epochs=problem.epochs or min(math.ceil(problem.work / (problem.cases * points)), MOST_EPOCHS),
    )
