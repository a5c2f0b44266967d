"""Other people's results as they printed them, by benchmark and source, under the names of our metrics.

"PGOT paper" is arXiv 2512.23192, Tables 1, 2 and 16. "Forgetting paper" is arXiv 2605.05862, Table 2.
"""

Figures = dict[str, dict[str, float]]

_SOURCES = (
    "PGOT, PGOT paper",
    "Transolver(++), PGOT paper",
    "Transolver, its authors",
    "Transolver++, its authors",
)
_MEMORY_SOURCES = tuple(
    f"{model}{memory}, forgetting paper" for model in ("FNO", "Transolver", "LNO") for memory in ("", " with memory")
)
_AIRFRANS = "volume surface lift lift_spearman"


def _table(names: str, *rows: float | tuple[float, ...], sources: tuple[str, ...] = _SOURCES) -> Figures:
    return {
        source: dict(zip(names.split(), row if isinstance(row, tuple) else (row,), strict=True))
        for source, row in zip(sources[: len(rows)], rows, strict=True)
    }


FIGURES: dict[str, Figures] = {
    "Elasticity": _table("error", 0.0069, 0.0079, 0.0064, 0.0052),
    "Plasticity": _table("error", 0.0012, 0.0013, 0.0013, 0.0011),
    "Airfoil": _table("error", 0.0046, 0.0053, 0.0053, 0.0048),
    "Pipe": _table("error", 0.0039, 0.0043, 0.0033, 0.0027),
    "ShapeNetCar": _table(
        "volume surface drag drag_spearman", (0.0210, 0.0766, 0.0101, 0.9926), (0.0231, 0.0787, 0.0113, 0.9901)
    )
    | _table(
        "volume surface transolver_drag transolver_drag_spearman",
        (0.0207, 0.0745, 0.0103, 0.9935),
        sources=_SOURCES[2:],
    ),
    "AirfRANS full": _table(
        _AIRFRANS, (0.0025, 0.0024, 0.0766, 0.9990), (0.0037, 0.0142, 0.1030, 0.9978), (0.0037, 0.0142, 0.1030, 0.9978)
    ),
    "AirfRANS reynolds": _table(_AIRFRANS, (0.0203, 0.0293, 0.2942, 0.9923), (0.0234, 0.0341, 0.3042, 0.9899)),
    "AirfRANS aoa": _table(_AIRFRANS, (0.0348, 0.2203, 0.1742, 0.9952), (0.0454, 0.2279, 0.1503, 0.9948)),
    "AirCraft": _table("lift surface", (0.015, 0.044), (0.023, 0.065), (0.037, 0.092), (0.014, 0.064)),
    "FlowBench": _table("error", 0.361, 0.121, 0.172, 0.0919, 0.0925, 0.0839, sources=_MEMORY_SOURCES),
    "FlowBench heat": _table("error", 0.411, 0.239, 0.273, 0.230, 0.236, 0.229, sources=_MEMORY_SOURCES),
    "AirfRANSGrid": _table("error", 0.0613, 0.0369, 0.0328, 0.0140, 0.0132, 0.00973, sources=_MEMORY_SOURCES),
    "ZhaoDarcy": _table("error", 0.209, 0.0974, 0.116, 0.0911, 0.152, 0.112, sources=_MEMORY_SOURCES),
}
