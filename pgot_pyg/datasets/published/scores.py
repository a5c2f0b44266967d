"""The papers' measures of error."""

import numpy as np
from scipy.stats import spearmanr
from torch import Tensor

Row = dict[str, float]


def relative_error(prediction: Tensor, truth: Tensor) -> float:
    """The relative L2 error over all points and channels together."""
    return float((prediction.double() - truth.double()).norm() / truth.double().norm())


def column(rows: list[Row], key: str) -> np.ndarray:
    return np.array([row[key] for row in rows])


def means(rows: list[Row], *keys: str) -> dict[str, float | None]:
    return {key: float(column(rows, key).mean()) for key in keys}


def coefficient_pair(name: str, prediction: Tensor, truth: Tensor) -> Row:
    """One case's entries for :func:`coefficient_scores`."""
    return {f"{name}_predicted": float(prediction), f"{name}_true": float(truth)}


def coefficient_scores(rows: list[Row], name: str, *, pooled: bool = False) -> dict[str, float | None]:
    """A force coefficient's relative error and Spearman's rank correlation. Either is None where undefined.

    The error is the mean of the cases' errors or, if ``pooled``, one relative L2 error over all cases.
    """
    predicted, true = column(rows, f"{name}_predicted"), column(rows, f"{name}_true")
    gaps, sizes = (np.linalg.norm(part) if pooled else np.abs(part) for part in (predicted - true, true))
    return {
        name: float(np.mean(gaps / sizes)) if np.all(sizes) else None,
        f"{name}_spearman": float(spearmanr(predicted, true)[0]) if np.ptp(predicted) and np.ptp(true) else None,
    }
