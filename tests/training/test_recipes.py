import pytest
import torch
from torch_geometric.data import Data

from pgot_pyg.models import PGOT
from pgot_pyg.spec import Problem, Recipe
from pgot_pyg.training.recipes import resolve_recipe, size_recipe


def sized(model, kind="tuned", paper=None, **problem):
    problem = Problem(**{"cases": 800, "points": 500, "bounds": ((-1, -1), (1, 1)), "work": 4.5e7} | problem)
    return size_recipe(resolve_recipe(kind, paper or Recipe()), kind, model, problem)


def test_the_paper_recipe_changes_only_to_fit_in_memory():
    paper = Recipe(model_options={"PGOT": {"hidden_channels": 256, "centroid": "argmax"}})
    assert sized("PGOT", "paper", paper) == paper
    huge = sized("PGOT", "paper", paper, points=330_000)
    assert huge.model_options["PGOT"] == paper.model_options["PGOT"] | {"recompute": True}


@pytest.mark.parametrize("points", [1, 130, 32_000, 10**7])
@pytest.mark.parametrize("epochs", [None, 2])
def test_a_step_stays_small_however_large_the_meshes(points, epochs):
    recipe = sized("PGOT", points=points, epochs=epochs)
    assert 1 <= recipe.batch_size * (recipe.subsample or points) <= 10_000


def test_models_that_need_their_neighbours_keep_small_meshes_whole():
    assert [sized(name, points=5_000).subsample for name in ("GraphSAGE", "FNO", None)] == [None] * 3


def test_a_longer_budget_and_more_data_buy_a_larger_model():
    widths = [
        sized("PGOT", cases=cases, points=30_000, work=work).model_options["PGOT"]["hidden_channels"]
        for cases, work in ((800, 1e7), (800, 1e9), (5, 1e9))
    ]
    assert widths[0] < widths[1] > widths[2]


def test_the_grading_of_the_training_meshes_is_learned_and_cancels():
    x = torch.randn(300, 2)
    case = Data(x=x, pos=torch.rand(300, 3), measure=(1.5 * x[:, 0] - 4).exp())
    model = PGOT(2, 1, hidden_channels=8, num_layers=1, weighted=True)
    unweighted = model(Data(x=x, pos=case.pos))
    assert not torch.allclose(model(case), unweighted, atol=1e-3)
    model.adapt([case])
    torch.testing.assert_close(model.grading, torch.tensor([1.5, 0.0]), rtol=0, atol=0.01)
    torch.testing.assert_close(model(case), unweighted, rtol=0, atol=1e-3)
