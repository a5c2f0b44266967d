"""Small bodies, and untrained surrogates of them."""

import math

import torch

from pgot_pyg import MeshData, Surrogate
from pgot_pyg.models import MODELS
from pgot_pyg.spec import Field, Recipe, Task
from pgot_pyg.surrogate import Encoding
from pgot_pyg.training.recipes import resolve_recipe
from pgot_pyg.transforms import TRANSFORMS
from tests.geometry.shapes import loop

TASK = Task((Field("p"), Field("tau", 2)), params=("speed", "angle"), pos_dim=2)
SLICES = {"hidden_channels": 8, "num_layers": 1, "heads": 2, "num_slices": 4}


def ring(points: torch.Tensor) -> MeshData:
    params = torch.tensor([[3.0, 10.0]], dtype=torch.float64)
    return MeshData(pos=points, cells=loop(len(points)), params=params)


def ellipse(height: float = 0.5, count: int = 40, crowding: float = 0.0) -> MeshData:
    angle = torch.arange(count, dtype=torch.float64) * 2 * math.pi / count
    angle = angle + crowding * angle.sin()
    return ring(torch.stack([angle.cos(), height * angle.sin()], dim=1))


def untrained(name: str, case: MeshData, task: Task = TASK, **options: object) -> Surrogate:
    """A model with random weights behind the tuned features and a normalisation that is far from the identity."""
    features = [TRANSFORMS[item]() for item in resolve_recipe("tuned", Recipe()).features]
    center, scale = 0.1 + torch.zeros(task.pos_dim).double(), torch.tensor(1.3).double()
    width = Encoding(task, features, True, center, scale, *[scale] * 5).featurize(case).x.size(1)
    outputs = sum(item.components for item in task.targets)
    statistics = [0.5 + torch.rand(size).double() for size in (width, width, outputs, outputs, outputs)]
    model = MODELS[name](width, outputs, pos_dim=task.pos_dim, **options).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    return Surrogate(model, Encoding(task, features, True, center, scale, *statistics))
