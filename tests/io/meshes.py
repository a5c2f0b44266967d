"""Small meshes with known answers."""

import numpy as np
import pyvista as pv


def box(nx=3, ny=3, nz=3, size=(2.0, 1.0, 1.0), origin=(0.0, 0.0, 0.0)):
    """Hexahedra, or quadrilaterals in the plane where a count is 1, with ``p = x + 2 y + 3 z`` on the points."""
    axes = [start + np.linspace(0, length, n) for start, length, n in zip(origin, size, (nx, ny, nz), strict=True)]
    grid = pv.StructuredGrid(*np.meshgrid(*axes, indexing="ij")).cast_to_unstructured_grid()
    grid.point_data["p"] = linear(grid.points)
    return grid


def linear(points):
    return np.asarray(points) @ np.array([1.0, 2.0, 3.0])


def write_series(path, grids):
    """A ParaView collection of ``{time: grid}``."""
    entries = []
    for index, (time, grid) in enumerate(grids.items()):
        grid.save(path.with_name(f"{path.stem}-{index}.vtu"))
        entries.append(f'<DataSet timestep="{time}" file="{path.stem}-{index}.vtu"/>')
    path.write_text(f'<VTKFile type="Collection"><Collection>{"".join(entries)}</Collection></VTKFile>')


def write_openfoam(folder, pressures, steady=False):
    """Two unit cubes along x, with ``pressures = {time: (first cell, second cell)}``."""

    def write(name, kind, body):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile\n{{\nversion 2.0;\nformat ascii;\nclass {kind};\nobject {name.rpartition('/')[2]};\n}}\n"
        (folder / name).write_text(f"{header}{body}\n")

    def listed(items):
        return f"{len(items)}\n(\n" + "\n".join(map(str, items)) + "\n)"

    faces = ["1 4 10 7", "0 6 9 3", "2 5 11 8", "0 1 7 6", "3 9 10 4", "0 3 4 1", "6 7 10 9"]
    faces += ["1 2 8 7", "4 10 11 5", "1 4 5 2", "7 8 11 10"]
    patches = {"inlet": ("patch", 1, 1), "outlet": ("patch", 1, 2), "walls": ("wall", 8, 3)}
    points = [f"({x} {y} {z})" for z in (0, 1) for y in (0, 1) for x in (0, 1, 2)]
    write("constant/polyMesh/points", "vectorField", listed(points))
    write("constant/polyMesh/faces", "faceList", listed([f"4({face})" for face in faces]))
    write("constant/polyMesh/owner", "labelList", listed([0, 0, 1, 0, 0, 0, 0, 1, 1, 1, 1]))
    write("constant/polyMesh/neighbour", "labelList", listed([1]))
    entries = [
        f"{name} {{ type {kind}; nFaces {n}; startFace {start}; }}" for name, (kind, n, start) in patches.items()
    ]
    write("constant/polyMesh/boundary", "polyBoundaryMesh", listed(entries))
    write("system/controlDict", "dictionary", "startTime 0;\nendTime 10;\ndeltaT 1;")
    write("system/fvSchemes", "dictionary", f"ddtSchemes\n{{\n  default {'steadyState' if steady else 'Euler'};\n}}")
    for time, values in pressures.items():
        body = (
            f"dimensions [0 2 -2 0 0 0 0];\ninternalField nonuniform List<scalar> {listed(values)};\nboundaryField {{"
        )
        body += (
            "inlet { type fixedValue; value uniform 9; } outlet { type zeroGradient; } walls { type zeroGradient; } }"
        )
        write(f"{time}/p", "volScalarField", body)
