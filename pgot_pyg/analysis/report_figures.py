"""The report's Plotly figures."""

import html
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from pgot_pyg.analysis.coverage import truth_of
from pgot_pyg.data import MeshData
from pgot_pyg.geometry.boundary import wall_facets
from pgot_pyg.geometry.topology import as_array
from pgot_pyg.surrogate import Prediction
from pgot_pyg.surrogate.quantities import level, scored_rows
from pgot_pyg.training.drawing import INK, MAX_POINTS, MAX_TRIANGLES

if TYPE_CHECKING:
    from pgot_pyg.analysis.report import CaseResult

VIEWS = 12
_GUIDE = {
    "mode": "lines",
    "line": {"color": "#999", "dash": "dot", "width": 1},
    "hoverinfo": "skip",
    "showlegend": False,
}


def errors(cases: list["CaseResult"]) -> go.Figure:
    names = [_text(case.name) for case in cases]
    bars = [go.Bar(x=names, y=[case.errors[field] for case in cases], name=_text(field)) for field in cases[0].errors]
    return _figure(bars, "", "relative L2 error", showlegend=True).update_xaxes(type="category")


def field_parity(cases: list["CaseResult"], name: str) -> go.Figure:
    truth, guess = as_array(torch.cat([case.samples[name] for case in cases], dim=1))
    dots = go.Scatter(x=truth, y=guess, mode="markers", marker={"size": 3, "opacity": 0.4, "color": INK}, name="")
    return _parity(dots, f"{name}, sampled points")


def quantity_parity(cases: list["CaseResult"], name: str) -> go.Figure:
    estimates = [case.estimates[name] for case in cases]
    margins = [None if item.high is None else item.high - item.value for item in estimates]
    dots = go.Scatter(
        x=[case.truth[name].value for case in cases],
        y=[item.value for item in estimates],
        error_y={"array": margins, "thickness": 1, "width": 0, "color": "#9db8d2"},
        text=[_text(case.name) for case in cases],
        mode="markers",
        marker={"color": INK},
        name="",
    )
    return _parity(dots, name)


def coverage(shares: dict[float, dict[str, float]]) -> go.Figure:
    levels = list(shares)
    lines = [
        go.Scatter(x=levels, y=[shares[share].get(name) for share in levels], name=_text(name), mode="lines+markers")
        for name in shares[levels[0]]
    ]
    figure = _figure([go.Scatter(x=[0.4, 1], y=[0.4, 1], **_GUIDE), *lines], "nominal", "covered", showlegend=True)
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def view(shown: list[tuple[str, Prediction]]) -> go.Figure:
    """One scene, with a menu of each case's truth, prediction and error. A field in 2D also gives the height."""
    panels = [(name, result, item) for name, result in shown for item in result.task.targets][:VIEWS]
    traces: list[Any] = []
    labels = []
    for name, result, item in panels:
        truth, guess = truth_of(result).fields[item.name], result.fields[item.name]
        inside = torch.zeros(len(truth), dtype=torch.bool)
        inside[scored_rows(result.case, item)] = True
        low, high = map(float, level(truth)[inside].aminmax())
        limit = float(level(guess - truth)[inside].abs().max())
        same = {"colorscale": "Turbo", "cmin": low, "cmax": high}
        signed = {"colorscale": "RdBu_r", "cmin": -limit, "cmax": limit}
        sides = {"prediction": (guess, same), "truth": (truth, same), "error": (guess - truth, signed)}
        for side, (values, colors) in sides.items():
            traces.append(_trace(result.case, level(values), inside, colors).update(visible=not traces, name=""))
            labels.append(_text(f"{name}: {item.name}, {side}"))
    buttons = [
        {"label": label, "method": "restyle", "args": [{"visible": [other == index for other in range(len(labels))]}]}
        for index, label in enumerate(labels)
    ]
    case = shown[0][1].case
    scene: dict[str, Any] = {"aspectmode": "data", "camera": {"eye": {"x": 1.0, "y": -1.9, "z": 1.2}}}
    if case.pos.size(1) < 3:
        lengths = np.pad(np.ptp(as_array(case.pos), axis=0), (0, 1))[:2]
        x, y = np.maximum(1.4 * lengths / (lengths.max() or 1), 0.3)
        scene |= {"aspectmode": "manual", "aspectratio": {"x": x, "y": y, "z": 0.6}, "zaxis": {"title": "value"}}
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.08}
    return _figure(traces, "", "", scene=scene, updatemenus=[menu], height=620)


def _trace(case: MeshData, values: Tensor, inside: Tensor, colors: dict[str, Any]) -> Any:
    """Triangles where the values lie on their corners, and otherwise dots."""
    pos, numbers = as_array(case.pos)[:, :3], as_array(values)
    if pos.shape[1] < 3:
        pos = np.column_stack([np.pad(pos, ((0, 0), (0, 2 - pos.shape[1]))), numbers])
    faces = None if "nodes" in case else wall_facets(case) if case.pos.size(1) == 3 else case.get("cells")
    faces = None if faces is None or faces.size(1) != 3 else faces[inside[faces].all(1)]
    if faces is not None and 0 < len(faces) <= MAX_TRIANGLES:
        used, corners = np.unique(as_array(faces), return_inverse=True)
        (x, y, z), (i, j, k) = pos[used].T, corners.reshape(-1, 3).T
        return go.Mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, intensity=numbers[used], **colors)
    rows = np.flatnonzero(as_array(inside))
    rows = rows[:: math.ceil(len(rows) / MAX_POINTS)]
    x, y, z = pos[rows].T
    marker = {"size": 2 if len(rows) > 2000 else 4, "color": numbers[rows], "showscale": True} | colors
    return go.Scatter3d(x=x, y=y, z=z, mode="markers", marker=marker)


def _parity(dots: go.Scatter, title: str) -> go.Figure:
    ends = [min(*dots.x, *dots.y), max(*dots.x, *dots.y)]
    heading = {"text": _text(title), "font": {"size": 14}}
    return _figure([go.Scatter(x=ends, y=ends, **_GUIDE), dots], "solver", "prediction", title=heading)


def _figure(traces: list[Any], x: str, y: str, **layout: Any) -> go.Figure:
    margin = {"l": 60, "r": 20, "t": 40, "b": 50}
    figure = go.Figure(traces, {"template": "simple_white", "height": 340, "margin": margin, "showlegend": False})
    return figure.update_layout(xaxis_title=x, yaxis_title=y, **layout)


def _text(name: str) -> str:
    """Plotly reads some HTML tags in labels."""
    return html.escape(name, quote=False)
