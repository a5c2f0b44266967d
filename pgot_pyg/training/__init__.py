"""The training loop and what surrounds it: optimizers, losses, metrics, checkpoints and pictures."""

from pgot_pyg.training.evaluation import evaluate, evaluate_run, load_run, score_cases
from pgot_pyg.training.fitting import fit, train

__all__ = ["evaluate", "evaluate_run", "fit", "load_run", "score_cases", "train"]
