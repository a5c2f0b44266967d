"""A trained model with all that it needs: save, load, predict."""

from pgot_pyg.spec import Loads
from pgot_pyg.surrogate.encoding import Encoding
from pgot_pyg.surrogate.prediction import Prediction
from pgot_pyg.surrogate.surrogate import Surrogate

__all__ = ["Encoding", "Loads", "Prediction", "Surrogate"]
