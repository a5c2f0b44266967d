"""The pictures that a run leaves, as PNG bytes. No window or global Matplotlib state is involved."""

import io
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from pgot_pyg.spec import Field, columns
from pgot_pyg.surrogate import Prediction
from pgot_pyg.training.drawing import INK, draw_field, is_curve, magnitude
from pgot_pyg.training.evaluation import relative_l2
from pgot_pyg.training.survey import region_mask

__all__ = ["draw_field", "learning_curve", "prediction_picture", "to_png"]

ACCENT = "#e0662b"
ROW_INCHES = 3.1


def to_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def learning_curve(log: list[dict[str, Any]], loss: str) -> bytes:
    """The training and validation losses of a metrics log, against epochs."""
    figure = Figure(figsize=(7, 4.2))
    figure.subplots_adjust(left=0.13, right=0.97, bottom=0.13, top=0.95)
    ax = figure.subplots()
    for key, label, style in (("loss", "training", {"color": INK}), ("val_loss", "validation", {"color": ACCENT})):
        if points := [(row["epoch"], row[key]) for row in log if row.get(key)]:
            ax.semilogy(*zip(*points, strict=True), label=label, marker="." if len(points) < 30 else "", **style)
            ax.legend(frameon=False)
    ax.yaxis.set_major_formatter(_PlainLog())
    ax.yaxis.set_minor_formatter(_PlainLog(minor_thresholds=(2, 0.5)))
    ax.set(xlabel="epoch", ylabel=f"loss ({loss})")
    ax.grid(alpha=0.25, which="both")
    ax.spines[["top", "right"]].set_visible(False)
    return to_png(figure)


def prediction_picture(shown: list[tuple[str, Prediction]], rows: int) -> bytes:
    """Truth, prediction and error, in one row per case and field, up to ``rows``. Each case comes with a label."""
    panels = [(label, result, item) for label, result in shown for item in result.task.targets][:rows]
    curves = is_curve(shown[0][1].case)
    figure = Figure(figsize=(11.5, ROW_INCHES * len(panels)))
    edge = 1 / (ROW_INCHES * len(panels))
    margins = {"left": 0.07, "right": 0.98, "wspace": 0.2} if curves else {"left": 0.02, "right": 0.93, "wspace": 0.27}
    figure.subplots_adjust(
        **margins, top=1 - 0.55 * edge, bottom=(0.5 if curves else 0.15) * edge, hspace=0.25 + 0.25 * curves
    )
    grid = figure.subplots(len(panels), 2 if curves else 3, squeeze=False)
    for axes, (label, result, item) in zip(grid, panels, strict=True):
        _draw_row(list(axes), label, result, item)
    return to_png(figure)


def _draw_row(axes: list[Axes], label: str, result: Prediction, item: Field) -> None:
    case, part = result.case, columns(result.task.targets)[item.name]
    truth, guess = case.y[:, part].double(), result.values[:, part]
    if item.region is not None:
        inside = region_mask(case, item.region)[:, None]
        truth, guess = truth.where(inside, torch.nan), guess.where(inside, torch.nan)
    error = relative_l2(case, result.values, result.task)[item.name]
    name = item.name if item.components == 1 else f"|{item.name}|"
    heading = f"{case.get('name', '')}, {label}\n"
    score = "error" + ("" if error is None else f": relative L2 {error:.3g}")
    if is_curve(case):
        draw_field(axes[0], case, truth, label="truth")
        draw_field(axes[0], case, guess, label="prediction", color=ACCENT)
        draw_field(axes[1], case, guess - truth, color="#8a2f2f")
        axes[0].legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, borderaxespad=0)
        titles = [heading + name, score]
    else:
        numbers = np.nan_to_num(magnitude(truth), nan=np.nanmean(magnitude(truth)))
        limit = float(np.abs(np.nan_to_num(magnitude(guess - truth))).max()) or 1.0
        same = {"vmin": numbers.min(), "vmax": numbers.max(), "cmap": "turbo"}
        signed = {"vmin": -limit, "cmap": "RdBu_r"} if item.components == 1 else {"vmin": 0, "cmap": "Reds"}
        styles = (same, same, signed | {"vmax": limit})
        for ax, values, style in zip(axes, (truth, guess, guess - truth), styles, strict=True):
            scale = draw_field(ax, case, values, **style)
            assert scale is not None
            bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.05, 0.035, 0.9)))
            bar.ax.tick_params(labelsize=8, length=2)
            bar.outline.set_visible(False)
        titles = [f"{heading}{name}: truth", "prediction", score]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, fontsize=10, loc="left", parse_math=False, y=1)


class _PlainLog(LogFormatter):
    """Labels a logarithmic axis with ordinary numbers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""
