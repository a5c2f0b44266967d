"""Made-up data in the layouts of the published archives. Every field is a known function of position and sample."""

import io
import json
import math
import shutil
import tarfile

import numpy as np
import pyvista as pv
from scipy.io import savemat

MISSING_CAR = "854bb96a96a4d1b338acbabdc1252e2f"


def at(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def zip_up(folder, archive):
    """Moves the contents of a folder into a zip."""
    shutil.make_archive(str(archive.with_suffix("")), "zip", folder)
    shutil.rmtree(folder)


def signal(x, y, sample, channel=0):
    """Differs between axes, samples and channels."""
    return 1 + x + 3 * y + 0.01 * sample + 10 * channel


def write_elasticity(folder, samples=6, points=7):
    pos = np.random.default_rng(0).random((points, 2, samples))
    np.save(at(folder, "elasticity/Meshes/Random_UnitCell_XY_10.npy"), pos)
    np.save(
        at(folder, "elasticity/Meshes/Random_UnitCell_sigma_10.npy"), signal(*pos.swapaxes(0, 1), np.arange(samples))
    )


def _write_structured(folder, stem, x, y, channels):
    sample = np.arange(len(x))[:, None, None]
    fields = np.stack([signal(x, y, sample, channel) for channel in range(channels)], axis=1)
    for name, values in zip("XYQ", (x, y, fields), strict=True):
        np.save(at(folder, f"{stem}_{name}.npy"), values)


def write_airfoil(folder, samples=6, wake=2, wall=8, layers=3):
    """C-grids: the innermost line runs in along the wake, round the airfoil, and out again."""
    along = np.arange(-wake - wall // 2, wake + wall // 2 + 1)[None, :, None] / (wall // 2)
    thickness = 0.1 + 0.1 * np.random.default_rng(0).random((samples, 1, 1))
    plane = (along + 1j * (thickness * np.clip(1 - along**2, 0, None) + 0.3 * np.arange(layers))) ** 2
    _write_structured(folder, "airfoil/naca/NACA_Cylinder", plane.real, plane.imag, 5)


def write_pipe(folder, samples=6, rows=5, columns=4):
    sample, x, y = np.meshgrid(np.arange(samples), np.linspace(0, 4, rows), np.linspace(0, 1, columns), indexing="ij")
    _write_structured(folder, "pipe/Pipe", x, y + 0.2 * np.sin(x + sample), 3)


def write_plasticity(folder, samples=5, rows=5, columns=3, times=4):
    sample, i, j, time = np.meshgrid(*map(np.arange, (samples, rows, columns, times)), indexing="ij")
    u, v = 0.01 * time * (i + sample), -0.02 * time * (j + 1)
    output = np.stack([0.35 - 0.5 * i + u, 14.9 - 0.5 * j + v, u, v], axis=-1)
    savemat(at(folder, "plasticity/plas_N987_T20.mat"), {"input": (i + 100.0 * sample)[:, :, 0, 0], "output": output})


def car_size(number):
    return np.array([0.75, 0.5, 2.0]) + np.array([0.03125, 0.0625, 0]) * (number % 8)


def car_pressure(points, number):
    return 50 - (20 + number) * points[:, 2] + 3 * points[:, 0]


def car_velocity(points):
    return np.column_stack([points[:, 1], -points[:, 0], 20 + points[:, 2] * points[:, 1]])


def write_car(folder, number, level=1, cells=(4, 4, 6), loose=3):
    """A box with every other face reversed, and loose points among its own. The volume mesh shares its corners."""
    half = car_size(number)
    box = pv.Box(np.column_stack([-half, half]).ravel(), level=level).clean()
    quads = box.faces.reshape(-1, 5)[:, 1:].copy()
    quads[::2] = quads[::2, ::-1]
    extra = np.random.default_rng(number).uniform(-0.3, 0.3, (loose, 3))
    points = np.concatenate([box.points[:16], extra, box.points[16:]]).astype(np.float32)
    skin = pv.UnstructuredGrid({pv.CellType.QUAD: np.where(quads < 16, quads, quads + loose)}, points)
    skin.point_data["point_scalars"] = car_pressure(points, number).astype(np.float32)

    axes = [np.linspace(1, 3, count // 2) for count in cells]
    axes = [size * np.concatenate([-axis[::-1], axis]) for size, axis in zip(half, axes, strict=True)]
    air = pv.StructuredGrid(*np.meshgrid(*axes, indexing="ij")).cast_to_unstructured_grid()
    air.points = air.points.astype(np.float32)
    air.point_data["point_vectors"] = car_velocity(air.points)
    air.set_active_vectors("point_vectors")
    skin.save(at(folder, "quadpress_smpl.vtk"), binary=False)
    air.save(folder / "hexvelo_smpl.vtk", binary=False)
    (folder / "param1.txt").write_text("0.5")


def write_cars(folder, folds=((0, 2), (1, 2), (2, 1)), **sizes):
    """Unpacked folds of (fold, cars). Car k of fold f has the number 3 f + k."""
    for fold, count in folds:
        home = folder / f"mlcfd_data/training_data/param{fold}"
        for car in range(count):
            write_car(home / f"{3 * fold + car:03x}", 3 * fold + car, **sizes)
        np.save(home / "Cd.npy", np.zeros(count))
        at(home, f"{MISSING_CAR}/cd.txt").write_text("0.3")


def write_car_archive(folder):
    write_cars(folder / "zip")
    for fold in list((folder / "zip/mlcfd_data/training_data").iterdir()):
        with tarfile.open(fold.with_suffix(".tar.gz"), "w:gz") as tar:
            tar.add(fold, fold.name)
        shutil.rmtree(fold)
    at(folder, "zip/__MACOSX/mlcfd_data/training_data/._param0.tar.gz").write_text("resource fork")
    zip_up(folder / "zip", folder / "mlcfd_data.zip")


def airfrans_name(number):
    return f"airFoil2D_SST_{30 + number}.5_{2 * number - 4}.25_0.9_6.9_14.3"


def write_simulation(folder, around=16, layers=5):
    """An O-grid round an ellipse, whose pressure gives lift. Cell arrays of the same names hold nonsense."""
    speed, attack = map(float, folder.name.split("_")[2:4])
    angle, gap = np.meshgrid(np.arange(around) * 2 * math.pi / around, np.linspace(0, 1, layers) ** 2, indexing="ij")
    angle, gap = angle.ravel(), 1.4 * gap.ravel()
    x, y = 0.5 + (0.5 + gap) * np.cos(angle), (0.2 + gap) * np.sin(angle)
    points = np.column_stack([x, y, np.full_like(x, 0.5)]).astype(np.float32)
    node = np.arange(len(x)).reshape(around, layers)
    ahead = np.roll(node, -1, axis=0)
    quads = np.stack([node[:, :-1], node[:, 1:], ahead[:, 1:], ahead[:, :-1]], axis=2).reshape(-1, 4)
    internal = pv.UnstructuredGrid({pv.CellType.QUAD: quads}, points)
    fields = {
        "U": speed * gap[:, None] * np.column_stack([2 + x, y, 0 * x]),
        "p": -speed * (10 + attack) * y + 5 * x,
        "nut": 1e-3 * gap * (3 + y),
        "implicit_distance": -gap,
    }
    order = np.random.default_rng(0).permutation(around)
    wall, place = node[order, 0], np.argsort(order)
    outline = pv.PolyData(points[wall], lines=np.column_stack([np.full(around, 2), place, np.roll(place, 1)]))
    outward = np.column_stack([0.2 * np.cos(angle), 0.5 * np.sin(angle), 0 * x])[wall]
    outline.point_data["Normals"] = -(outward / np.linalg.norm(outward, axis=1, keepdims=True)).astype(np.float32)
    outline.cell_data["Normals"] = np.ones((around, 3))
    for name, values in fields.items():
        internal.point_data[name] = values.astype(np.float32)
        internal.cell_data[name] = np.full((len(quads), *values.shape[1:]), -7, np.float32)
    internal.save(at(folder, f"{folder.name}_internal.vtu"))
    outline.save(folder / f"{folder.name}_aerofoil.vtp")


AIRFRANS_LISTS = {
    "full_train": [9, 8, 7, 6, 5, 4, 3, 11, 10, 2],
    "full_test": [1, 0],
    "scarce_train": [5, 3],
    "reynolds_train": [4, 5, 6],
    "reynolds_test": [0, 11],
    "aoa_train": [1, 2],
    "aoa_test": [10],
}


def write_airfrans(folder):
    for number in range(12):
        write_simulation(folder / "Dataset" / airfrans_name(number))
    manifest = {key: list(map(airfrans_name, numbers)) for key, numbers in AIRFRANS_LISTS.items()}
    (folder / "Dataset/manifest.json").write_text(json.dumps(manifest))


def write_airfrans_archive(folder):
    write_airfrans(folder / "zip")
    zip_up(folder / "zip", folder / "Dataset.zip")


def write_flight(path, shape, mach, resolution=6):
    """An ellipsoid in millimetres, wound inward, whose Cp falls with height and along its length."""
    body = pv.Sphere(radius=1.0, theta_resolution=resolution, phi_resolution=resolution)
    points = body.points.astype(float) * [2000, 300 + shape, 800]
    x, y, _ = points.T / 1000
    values = [-mach * y - 0.1 * x] + [signal(x, y, shape, channel) for channel in range(1, 6)]
    triangles = body.faces.reshape(-1, 4)[:, :0:-1] + 1
    text = io.StringIO()
    text.write('TITLE = "Components"\nVARIABLES = "x", "y", "z", "Cp", "Rho", "U", "V", "W", "Pressure"\n')
    spacing = " = " if shape % 2 else "="
    text.write(f"ZONE N{spacing}{len(points)}, E{spacing}{len(triangles)}, F=FEPOINT, ET=TRIANGLE\n")
    np.savetxt(text, np.column_stack([points, *values]), "%.8e")
    np.savetxt(text, triangles, "%d")
    path.write_text(text.getvalue())


def write_aircraft_archive(folder):
    for shape in (1, 2, 92):
        for mach, alpha, beta in ((2, 0, 0), (7, 7, 2)):
            name = f"zip/some/top/{shape}/Mach{mach:05.2f}_Alpha{alpha:05.2f}_Beta{beta:05.2f}/Components.i.dat"
            write_flight(at(folder, name), shape, mach)
    (folder / "zip/some/top/result.csv").write_text("idx,Ma,alpha,beta,CA,CN,CZ,Cl,Cn,Cm\n")
    zip_up(folder / "zip", folder / "aircraft_dataset.zip")


def write_flowbench(folder, heat=False, samples=(50, 4), size=8, order=None):
    """``order`` permutes the input channels."""
    y, x = (np.mgrid[:size, :size] + 0.5) * 2 / size
    subset = "LDC_NSHT_2D_variable-Re" if heat else "LDC_NS_2D"
    for family, count, centre in zip(("harmonics", "nurbs"), samples, (0.8, 1.2), strict=True):
        distance, inputs, outputs = np.hypot(x - centre, y - 0.6) - 0.35, [], []
        for sample in range(count):
            conditions = [np.full_like(x, value) for value in (100 + sample, 0.5)[: 1 + heat]]
            inputs.append([*conditions, distance, 255.0 * (distance > 0)])
            outputs.append([signal(x, y, sample, channel) for channel in range(3 + heat)] + [np.full_like(x, -99)])
        for side, values in (("X", np.array(inputs)[:, order or slice(None)]), ("Y", np.array(outputs))):
            np.savez_compressed(at(folder, f"{subset}/128x128/{family}_lid_driven_cavity_{side}.npz"), data=values)


def write_polygons(folder, parts=((5, "train", 3), (5, "test", 1), (6, "test", 2), (8, "test", 1)), side=6):
    """The first value of C and U is NaN."""
    for corners, prefix, count in parts:
        sample, s, t = np.meshgrid(np.arange(count), *[np.linspace(0, 1, side)] * 2, indexing="ij")
        x, y = t * (1 + 0.02 * corners * s), s * (1 + 0.1 * sample)
        tables = {"x_data": x, "y_data": y, "C": signal(x, y, sample), "U": signal(x, y, sample, corners)}
        tables["C"][:, 0, 0] = tables["U"][:, 0, 0] = np.nan
        for name, values in tables.items():
            np.savetxt(
                at(folder, f"data_geo{corners}_r128/{prefix}_{name}.csv"), values.reshape(count, -1), delimiter=","
            )
