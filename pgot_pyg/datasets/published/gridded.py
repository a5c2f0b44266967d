"""What the benchmarks of the geometric-forgetting paper share."""

from torch import Tensor

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.published.scores import relative_error
from pgot_pyg.geometry.grid_domain import DOMAIN
from pgot_pyg.spec import Field, LossTerm, Recipe

GEOMETRY = (Field("signed_distance"), Field("mask"))
_MODELS = {name: {"num_layers": 4, "interpolation": "nearest"} for name in ("FNO", "LNO")} | {
    name: {"num_layers": 4} for name in ("Transolver", "PGOT")
}
# The paper states the depth, the resampling and the metric. The rest is our choice.
RECIPE = Recipe(_MODELS, ("Coordinates",), loss_terms=(LossTerm(region=DOMAIN),), batch_size=8, epochs=200)


def fluid_error(case: MeshData, prediction: Tensor) -> dict[str, float]:
    """The relative L2 error of all channels together, without the obstacle, where values are not physical."""
    fluid = case.regions[DOMAIN]
    return {"error": relative_error(prediction[fluid], case.y[fluid])}
