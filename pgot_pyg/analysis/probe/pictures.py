"""The probes' pictures, as PNG bytes."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pgot_pyg.analysis.probe.decoders import Probe
from pgot_pyg.training.drawing import magnitude
from pgot_pyg.training.pictures import draw_field, to_png

_COLUMNS = 3


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure(figsize=(4.4 * columns, 3.3 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for ax in axes:
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curves_picture(probes: dict[str, Probe]) -> bytes:
    """The decoders' error against depth, then the spectrum at each stage, with one line per run."""
    stages = max((probe.stages for probe in probes.values()), key=len)
    figure, (first, *others) = _panels(1 + len(stages))
    for index, probe in enumerate(probes.values()):
        first.semilogy(probe.unexplained, marker="o", color=f"C{index}")
        for ax, spectrum in zip(others, probe.spectra, strict=False):
            ax.semilogy(spectrum, color=f"C{index}")
    first.set_xticks(range(len(stages)), ["lifting", *map(str, range(len(stages) - 1))])
    first.set(title="Geometry lost", xlabel="layer", ylabel="unexplained share of variance")
    for ax, stage in zip(others, stages, strict=True):
        ax.set(title=f"Spectrum after {stage}", xlabel="wavenumber", ylabel="share of magnitude")
    labels = [f"{name} ({probe.target})" for name, probe in probes.items()]
    for text in figure.legend(first.lines, labels, loc="outside upper left", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)
    return to_png(figure)


def reconstructions_picture(probes: dict[str, Probe]) -> bytes:
    """One row per run: a held-out case's geometry, and what the decoder makes of each stage."""
    columns = 1 + max(len(probe.stages) for probe in probes.values())
    figure = Figure(figsize=(2.2 * columns, 2.6 * len(probes)), layout="constrained")
    for row, (name, probe) in zip(figure.subfigures(len(probes), squeeze=False)[:, 0], probes.items(), strict=True):
        row.suptitle(name, x=0.01, ha="left", fontweight="bold", parse_math=False)
        truth = probe.example.geometry[probe.target]
        limits = {"vmin": magnitude(truth).min(), "vmax": magnitude(truth).max()}
        fields = {probe.target: truth, **dict(zip(probe.stages, probe.reconstructions, strict=True))}
        for column, (title, values) in enumerate(fields.items()):
            ax = row.add_subplot(1, columns, column + 1)
            draw_field(ax, probe.example.sites, values, **limits)
            ax.set_title(title, fontsize=10)
    return to_png(figure)


def gradients_picture(results: dict[str, dict[str, Any]]) -> bytes:
    """One panel per run: each layer's share of the gradient during training."""
    figure, axes = _panels(len(results))
    for ax, (name, result) in zip(axes, results.items(), strict=True):
        for layer, shares in enumerate(zip(*result["gradient_share"], strict=True)):
            ax.plot(result["gradient_steps"], shares, label=f"layer {layer}", linewidth=1.2)
        if ax.lines:
            ax.legend(frameon=False, ncols=2, fontsize=8)
        ax.set(xlabel="step", ylabel="share of the gradient norm", ylim=(0, 1))
        ax.set_title(name, parse_math=False)
    return to_png(figure)
