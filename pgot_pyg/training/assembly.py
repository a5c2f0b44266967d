"""From settings and a survey of the data to a recipe and an untrained surrogate."""

from dataclasses import replace

import torch
from torch.nn import Module

from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.errors import InputError, one_line
from pgot_pyg.models import MODELS
from pgot_pyg.models.base import MeshModel
from pgot_pyg.registry import check_options
from pgot_pyg.spec import Problem, Recipe, TrainConfig
from pgot_pyg.surrogate import Encoding, Surrogate
from pgot_pyg.training.devices import Devices
from pgot_pyg.training.hardware import ComputePath, can_compile, choose_path
from pgot_pyg.training.recipes import resolve_recipe, size_recipe
from pgot_pyg.training.survey import Moments, Survey
from pgot_pyg.transforms import TRANSFORMS
from pgot_pyg.transforms.feature import Feature

CPU_POINTS_PER_SECOND = 150_000
GPU_SPEED_UP = 30
DEFAULT_MINUTES = 5  # at that nominal speed, for a tuned run that is given no length
FINE_TUNING_RATE = 0.3
# Features are in units of the mesh's size, so a smaller spread than this is the rounding of its coordinates.
FEATURE_NOISE = 1e-6
_FILLED_IN = ("in_channels", "out_channels", "pos_dim", "pos_center", "pos_scale")


def check_model(config: TrainConfig, module: Module | None) -> None:
    """Refuse what is wrong with the model's settings, before any data is read."""
    if module is None and config.init is None:
        check_options(MODELS[config.model], config.network_options(), _FILLED_IN)
    elif config.network_options():
        raise InputError("The model is already built, so its options cannot be set. Leave them out.")
    if module is not None and not any(item.requires_grad for item in module.parameters()):
        raise InputError(f"{type(module).__name__} has no parameters to train. Give a module that has.")
    if isinstance(module, MeshModel) and (module.frame.center.any() or (module.frame.scale != 1).any()):
        raise InputError("fit centres and scales positions itself. Build the model without pos_center and pos_scale.")
    for name in config.features or ():
        if not issubclass(TRANSFORMS[name], Feature):
            raise InputError(f"The transform {name} adds no input columns. Leave it out of --features.")
    if config.compile and not can_compile():
        raise InputError("--compile needs a C++ compiler, and none was found. Install g++, or leave the flag out.")


def base_recipe(config: TrainConfig, dataset: CaseDataset) -> Recipe:
    """The recipe as far as it is known before the cases are read."""
    return replace(resolve_recipe(config.recipe, dataset.paper_recipe()), **config.overrides())


def pose_problem(config: TrainConfig, survey: Survey, points: list[int], devices: Devices) -> Problem:
    """What the automatic choices may depend on. ``points`` counts those of each training case."""
    center, scale = survey.frame()
    lower, upper = (tuple(((corner - center) / scale).tolist()) for corner in (survey.lower, survey.upper))
    speed = CPU_POINTS_PER_SECOND * (GPU_SPEED_UP * devices.size if devices.device.type == "cuda" else 1)
    work = config.epochs * sum(points) if config.epochs else (config.minutes or DEFAULT_MINUTES) * 60 * speed
    mean = round(sum(points) / len(points))
    return Problem(len(points), mean, (lower, upper), work, survey.grid_shape, survey.meshed, config.epochs)


def final_recipe(config: TrainConfig, recipe: Recipe, problem: Problem, built: bool, processes: int) -> Recipe:
    """The sized recipe, with the user's overrides last. ``built`` says that the model was given or loaded."""
    name = None if built else MODELS.spelling(config.model)
    recipe = size_recipe(recipe, config.recipe, name, problem)
    if config.recipe == "tuned":
        rate = recipe.lr * (FINE_TUNING_RATE if config.init else 1)
        recipe = replace(recipe, lr=rate, batch_size=max(recipe.batch_size, processes))
    options = {} if name is None else {name: recipe.model_options.get(name, {}) | config.network_options()}
    recipe = replace(recipe, model_options=options, features=() if built else recipe.features)
    recipe = replace(recipe, **config.overrides())
    if name is not None and recipe.subsample and config.average_subsets is None and MODELS[name].subsets == "averaged":
        recipe = replace(recipe, average_subsets=True)
    return recipe


def final_path(config: TrainConfig, recipe: Recipe, problem: Problem, model: Module) -> ComputePath:
    """The path for this hardware, with the user's overrides last. The published protocols are in float32."""
    path = choose_path(recipe, problem, model)
    if precision := config.precision or ("float32" if config.recipe == "paper" else None):
        path = replace(path, precision=precision, muon_precision=precision)
    return path if config.compile is None else replace(path, compile=config.compile)


def protocol_departures(config: TrainConfig, dataset: CaseDataset, recipe: Recipe) -> list[str]:
    """Each way in which the training differs from the dataset's published protocol, if it has one."""
    if not dataset.published():
        return []
    notes = ["only some of the dataset's cases were used"] if len(dataset) != dataset.len() else []
    notes += ["it was fine-tuned from another model"] if config.init else []
    if config.recipe != "paper":
        return [*notes, "it was trained with the tuned recipe, not with --recipe paper"]
    paper = dataset.paper_recipe()
    changed = [name for name in config.overrides() if getattr(recipe, name) != getattr(paper, name)]
    notes += [f"{name} is {getattr(recipe, name)}, not {getattr(paper, name)}" for name in changed]
    notes += [f"it ran for {config.minutes:g} minutes, not {paper.epochs} epochs"] if config.minutes else []
    notes += [f"the model's {name} is set to {value}" for name, value in config.network_options().items()]
    notes += [] if recipe.model_options else ["the model was not built by the recipe"]
    return notes + (["it was trained in bf16, not float32"] if config.precision == "bf16" else [])


def target_moments(recipe: Recipe, survey: Survey) -> Moments:
    """The published protocols count the filler values outside a field's region; the balanced loss does not."""
    return survey.regional if recipe.loss == "balanced" else survey.everywhere


def new_encoding(recipe: Recipe, survey: Survey, dataset: CaseDataset, first: int) -> Encoding:
    """An encoding whose inputs are not yet standardised. The case ``first`` shows how many there are."""
    targets = target_moments(recipe, survey)
    shift, scale = targets.mean, targets.std
    if not recipe.standardize_targets:
        shift, scale = torch.zeros_like(shift), torch.ones_like(scale)
    features, unset = [TRANSFORMS[name]() for name in recipe.features], torch.empty(0)
    encoding = Encoding(dataset.task, features, survey.meshed, *survey.frame(), unset, unset, shift, scale, targets.std)
    width = encoding.featurize(dataset[first]).x.size(1)
    zeros = torch.zeros(width, dtype=torch.float64)
    return replace(encoding, x_shift=zeros, x_scale=zeros if recipe.standardize_inputs else zeros + 1)


def fill_statistics(encoding: Encoding, inputs: Moments, targets: Moments, fine_tuning: bool) -> None:
    """Standardise the columns that have no scale yet.

    These are all inputs of a new model, and in fine-tuning the fields and parameters that were constant before.
    """
    given = sum(item.components for item in encoding.task.inputs) + len(encoding.task.params)
    spread = inputs.std
    spread[given:] *= 0 if fine_tuning else spread[given:] > FEATURE_NOISE
    unset = (encoding.x_scale == 0) & (spread > 0)
    encoding.x_shift, encoding.x_scale = (
        inputs.mean.where(unset, encoding.x_shift),
        spread.where(unset, encoding.x_scale),
    )
    unset = encoding.y_scale == 0
    encoding.y_shift = targets.mean.where(unset, encoding.y_shift)
    encoding.y_scale = targets.std.where(unset, encoding.y_scale)


def new_model(recipe: Recipe, encoding: Encoding) -> Module:
    ((name, options),) = recipe.model_options.items()
    sizes = {"in_channels": len(encoding.x_shift), "out_channels": len(encoding.y_shift)}
    try:
        return MODELS[name](**sizes, pos_dim=encoding.task.pos_dim, **options)
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError, ZeroDivisionError) as error:
        raise InputError(
            f"{name} cannot be built with {options}: {one_line(error)}. Change --model-options."
        ) from error


def inherit(config: TrainConfig, parent: Surrogate, is_folder: bool) -> TrainConfig:
    """The settings of a fine-tuning run, with the parent's architecture and, on a folder, its fields."""
    if config.model != TrainConfig.model and config.model.casefold() != parent.model_name.casefold():
        raise InputError(f"{config.init} holds a {parent.model_name}, not a {config.model}. Leave --model out.")
    if config.features is not None:
        raise InputError(f"Fine-tuning keeps the features of {config.init}. Leave --features out.")
    own = parent.task.selection() if is_folder else {}
    missing = {name: value for name, value in own.items() if getattr(config, name) is None}
    return replace(config, model=parent.model_name, **missing)
