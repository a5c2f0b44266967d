"""Small problems and modules that train in a fraction of a second."""

import numpy as np
import pyvista as pv
import torch
from torch_geometric.data import Data

SMALL = {"hidden_channels": 16, "num_layers": 1, "heads": 2, "num_slices": 4}
SMALL_FLAGS = [f"--model-options.{name}={value}" for name, value in SMALL.items()]


class Tiny(torch.nn.Module):
    def __init__(self, inputs=3, outputs=1, dropout=0.0):
        super().__init__()
        self.layers = torch.nn.ModuleList([torch.nn.Linear(inputs, 16), torch.nn.Linear(16, 16)])
        self.head = torch.nn.Linear(16, outputs)
        self.dropout = torch.nn.Dropout(dropout)

    def forward(self, data):
        z = torch.cat([data.pos, data.x], dim=1)
        for layer in self.layers:
            z = self.dropout(layer(z).tanh())
        return self.head(z)


def seeded_tiny(**options):
    torch.manual_seed(0)
    return Tiny(**options)


def clouds(count=20):
    """Plain Data of unequal sizes, with y = sin(2 x0) + x1 * input."""
    generator = torch.Generator().manual_seed(0)
    cases = []
    for index in range(count):
        pos, x = torch.rand(20 + 3 * index, 3, generator=generator).split([2, 1], dim=1)
        cases.append(Data(pos=pos, x=x, y=(2 * pos[:, 0]).sin() + pos[:, 1] * x[:, 0]))
    return cases


def plate(index, length=1.0, origin=0.0, unit=1.0, offset=0.0):
    """A flat rectangle stored in 3D, with the scalar p and the vector U, and its parameter."""
    rng = np.random.default_rng(index)
    speed, height = rng.uniform(1, 2), rng.uniform(0.5, 1)
    x, y = np.meshgrid(np.linspace(0, 1, 5 + index % 3), np.linspace(0, height, 4), indexing="ij")
    mesh = pv.StructuredGrid(x[..., None], y[..., None], 0 * x[..., None]).cast_to_unstructured_grid()
    x, y, z = mesh.points.T.copy()
    mesh["p"] = offset + unit * speed * (x + y**2)
    mesh["U"] = np.stack([speed * y, 1 - x, z], axis=1)
    mesh.points = mesh.points * length + origin
    return mesh, speed


def write_folder(folder, count=10, first=0, **units):
    folder.mkdir(parents=True)
    lines = ["file,speed"]
    for index in range(first, first + count):
        mesh, speed = plate(index, **units)
        mesh.save(folder / f"case_{index}.vtu")
        lines.append(f"case_{index}.vtu,{speed}")
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")
    return folder


def same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=tolerance)
