"""Models, options and seeds on equal splits and budgets."""

from pgot_pyg.analysis.compare.runs import compare

__all__ = ["compare"]
