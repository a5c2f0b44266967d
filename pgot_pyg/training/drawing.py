"""One field on one mesh, drawn on plain Matplotlib axes."""

import math
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.tri import Triangulation
from torch import Tensor
from torch_geometric.data import Data

from pgot_pyg.data import MeshData

MAX_TRIANGLES = 60_000
MAX_POINTS = 30_000
INK = "#1f4e79"


def is_curve(case: MeshData) -> bool:
    """Whether a field on this case is drawn as value against position: on a line, or on an outline in 2D."""
    return case.pos.size(1) == 1 or (case.pos.size(1) == 2 and "cells" in case and case.cells.size(1) == 2)


def magnitude(values: Tensor) -> np.ndarray:
    """A scalar field as it is, and the length of a vector field, ``[N]``."""
    values = values.detach().cpu().double().reshape(len(values), -1)
    return (values[:, 0] if values.size(1) == 1 else values.norm(dim=1)).numpy()


def draw_field(ax: Axes, case: Data, values: Tensor, **style: Any) -> ScalarMappable | None:
    """Draw a field: on triangles in 2D, along an outline, on the visible surface in 3D, or on bare points.

    Args:
        ax: Ordinary 2D axes. Meshes in 3D are projected onto them.
        case: The mesh.
        values: ``[N]`` or ``[N, k]``, of which the magnitude is drawn. Points with NaN are left out.
        style: ``cmap``, ``vmin`` and ``vmax``; for an outline ``color``, ``linestyle`` and ``label``.

    Returns:
        The colour scale, for a colour bar. An outline has none.
    """
    case, numbers = MeshData.of(case), magnitude(torch.as_tensor(values))
    if is_curve(case):
        _draw_curve(ax, case, numbers, {key: style[key] for key in ("color", "linestyle", "label") if key in style})
        return None
    scale = ScalarMappable(Normalize(style.get("vmin"), style.get("vmax")), style.get("cmap", "viridis"))
    scale.norm.autoscale_None(numbers[np.isfinite(numbers)])
    if case.pos.size(1) == 2:
        _draw_plane(ax, case, numbers, scale)
    else:
        _draw_space(ax, case, numbers, scale)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return scale


def _corner_values(case: MeshData, cells: Tensor, numbers: np.ndarray) -> np.ndarray | None:
    """The values at the corners of ``cells``, or None where the samples cannot be tied to them."""
    if "owner" in case and cells is case.cells:
        return np.repeat(numbers[case.owner.numpy()][:, None], cells.size(1), axis=1)
    return None if "nodes" in case else numbers[cells.numpy()]


def _draw_curve(ax: Axes, case: MeshData, numbers: np.ndarray, style: dict[str, Any]) -> None:
    axis = int(np.ptp(case.pos.numpy(), axis=0).argmax())
    style = {"color": INK} | style
    if "cells" in case and "nodes" not in case:
        segments = np.stack([case.pos[:, axis].numpy(), numbers], axis=1)[case.cells.numpy()]
        ax.add_collection(LineCollection(list(segments), linewidth=1.4, capstyle="round", **style))
        ax.autoscale_view()
    else:
        style["linestyle"] = "none"
        ax.plot(case.pos[:, axis].numpy(), numbers, marker=".", markersize=3, **style)
    ax.set_xlabel("xy"[axis])
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_plane(ax: Axes, case: MeshData, numbers: np.ndarray, scale: ScalarMappable) -> None:
    pos, colors = case.pos.numpy(), _colors(scale)
    corners = _corner_values(case, case.cells, numbers) if "cells" in case else None
    if "grid_shape" in case:
        shape = case.grid_shape.flatten().tolist()
        ax.pcolormesh(*pos.T.reshape(2, *shape), numbers.reshape(shape), shading="nearest", **colors)
    elif corners is not None and (known := np.isfinite(corners).all(axis=1)).any():
        mesh = Triangulation(case.vertices[:, 0].numpy(), case.vertices[:, 1].numpy(), case.cells.numpy()[known])
        if "owner" in case:
            ax.tripcolor(mesh, facecolors=corners[known, 0], **colors)
        else:
            ax.tripcolor(mesh, np.nan_to_num(numbers), shading="gouraud", **colors)
    else:
        _draw_points(ax, pos, numbers, scale)
    # A far field would shrink the body to a dot, so the view closes in on where the points are.
    low, high = np.quantile(pos, [0.15, 0.85], axis=0)
    if 0 < (side := (high - low).max()) < 0.1 * np.ptp(pos, axis=0).max():
        x, y = (low + high) / 2
        ax.set(xlim=(x - side, x + side), ylim=(y - 0.7 * side, y + 0.7 * side))
    else:
        ax.margins(0.01)


def _draw_space(ax: Axes, case: MeshData, numbers: np.ndarray, scale: ScalarMappable) -> None:
    vertices = case.vertices.numpy()[:, :3]
    view = _view(vertices[np.isfinite(numbers)] if "nodes" not in case and np.isfinite(numbers).any() else vertices)
    faces = _surface(case)
    corners = None if faces is None or len(faces) > MAX_TRIANGLES else _corner_values(case, faces, numbers)
    if faces is None or corners is None or not (known := np.isfinite(corners).all(axis=1)).any():
        seen = case.pos.numpy()[:, :3] @ view
        order = seen[:, 2].argsort()
        _draw_points(ax, seen[order, :2], numbers[order], scale)
        return
    triangles = (vertices @ view)[faces.numpy()[known]]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    facing = np.abs(normals[:, 2]) / np.maximum(np.linalg.norm(normals, axis=1), np.finfo(float).tiny)
    colors = scale.to_rgba(corners[known].mean(axis=1))
    colors[:, :3] *= (0.7 + 0.3 * facing)[:, None]
    order = triangles[:, :, 2].mean(axis=1).argsort()
    ax.add_collection(PolyCollection(triangles[order, :, :2], facecolors=colors[order], edgecolors="face", lw=0.2))
    ax.margins(0.01)


def _surface(case: MeshData) -> Tensor | None:
    """The triangles to paint: a surface mesh's cells, or the wall of a volume."""
    from pgot_pyg.geometry.boundary import wall_facets

    if "cells" in case and case.cells.size(1) <= 3:
        return case.cells if case.cells.size(1) == 3 else None
    return wall_facets(case)


def _view(points: np.ndarray) -> np.ndarray:
    """Columns right, up and towards the eye, for a view from above with the longest side across the picture."""
    long, *others = np.argsort(-np.ptp(points, axis=0), kind="stable")
    up = others[-1]
    along, upward = np.eye(3)[long], np.eye(3)[up]
    eye = 0.45 * upward - 0.45 * along + 0.8 * np.cross(along, upward)
    eye /= np.linalg.norm(eye)
    right = np.cross(upward, eye)
    right /= np.linalg.norm(right)
    return np.stack([right, np.cross(eye, right), eye], axis=1)


def _draw_points(ax: Axes, pos: np.ndarray, numbers: np.ndarray, scale: ScalarMappable) -> None:
    shown = np.flatnonzero(np.isfinite(numbers))
    shown = shown[:: max(math.ceil(len(shown) / MAX_POINTS), 1)]
    size = float(np.clip(20_000 / max(len(shown), 1), 1.5, 40))
    ax.scatter(pos[shown, 0], pos[shown, 1], c=numbers[shown], s=size, linewidths=0, **_colors(scale))


def _colors(scale: ScalarMappable) -> dict[str, Any]:
    return {"cmap": scale.cmap, "norm": scale.norm}
