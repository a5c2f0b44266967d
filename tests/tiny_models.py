"""The smallest size at which each model still has all its parts."""

from pgot_pyg.models import MODELS
from pgot_pyg.models.grid_model import GridModel
from pgot_pyg.models.slice_model import SliceModel


def tiny_options(name):
    if issubclass(MODELS[name], GridModel):
        return {"hidden_channels": 8, "resolution": 12}
    return {"hidden_channels": 16} | ({"heads": 2} if issubclass(MODELS[name], SliceModel) else {})
