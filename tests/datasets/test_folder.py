import numpy as np
import pytest
import pyvista as pv
import torch
from torch_geometric.data import Batch

from pgot_pyg import InputError, io
from pgot_pyg.datasets import MeshFolder
from tests.io.meshes import box, write_series


def plate(length):
    return box(nz=1, size=(length, 1, 1))


@pytest.fixture
def folder(tmp_path):
    for index in range(4):
        plate(1 + index).save(tmp_path / f"c{index}.vtu")
    return tmp_path


def groups(dataset):
    members = {}
    for record in dataset.records:
        members.setdefault(record.group, []).append(record.name)
    return sorted(members.values())


def test_a_folder_gives_its_only_field_and_is_not_written_to(folder):
    (folder / "cases.csv").write_text("file,u,split\nc2.vtu,20,\nc0.vtu,5,test\nc1.vtu,,skip\nc3.vtu,,skip\n")
    before = sorted(folder.rglob("*"))
    dataset = MeshFolder(folder)
    assert sorted(folder.rglob("*")) == before
    assert dataset.split_indices() == {"train": [0], "val": [], "test": [1]}
    batch = Batch.from_data_list(list(dataset))
    assert (batch.name, batch.params.tolist(), batch.x.shape) == (["c2", "c0"], [[20], [5]], (18, 0))
    assert torch.equal(batch.y[:, 0], (batch.pos[:, 0] + 2 * batch.pos[:, 1]).float())


def test_the_cache_serves_until_a_file_or_the_table_changes(folder, monkeypatch):
    (folder / "cases.csv").write_text("file,u\nc0,1\nc1,1\nc2,1\nc3,1\n")
    MeshFolder(folder)
    with monkeypatch.context() as patch:
        patch.delattr("pgot_pyg.datasets.folder.read_mesh")
        assert MeshFolder(folder)[0].pos.max() == 1
    plate(7).save(folder / "c0.vtu")
    assert MeshFolder(folder)[0].pos.max() == 7
    (folder / "cases.csv").write_text("file,u\nc0,2\nc1,1\nc2,1\nc3,1\n")
    assert MeshFolder(folder)[0].params.item() == 2


def test_fields_are_inputs_only_when_named_and_never_also_targets(tmp_path):
    grid = plate(1)
    grid["U_x"], grid["U_y"] = grid.points[:, 0], grid.points[:, 1]
    grid.save(tmp_path / "a.vtu")
    case = MeshFolder(tmp_path, "U", inputs="p")[0]
    assert np.array_equal(case.y, grid.points[:, :2]) and np.array_equal(case.x[:, 0], grid["p"])
    assert MeshFolder(tmp_path, "U")[0].x.numel() == 0
    with pytest.raises(InputError, match="--target among: p, U"):
        MeshFolder(tmp_path)
    with pytest.raises(InputError, match="both a target and an input"):
        MeshFolder(tmp_path, "U", inputs="U_y")
    with pytest.raises(InputError, match=r"no field 'cp'. Its fields: p, U_x, U_y, U"):
        MeshFolder(tmp_path, "cp")


def test_all_bad_files_are_listed_at_once(folder):
    (folder / "c0.vtu").write_bytes((folder / "c0.vtu").read_bytes()[:600])
    diverged, bare = plate(1), plate(1)
    diverged["p"][0] = np.nan
    bare.clear_data()
    diverged.save(folder / "c2.vtu")
    bare.save(folder / "c3.vtu")
    box().save(folder / "c4.vtu")
    causes = r"(?s)4 cases.*c0.vtu cannot be read.*c2.vtu: .* NaN.*c3.vtu has no field 'p'.*c4.vtu is a volume"
    with pytest.raises(InputError, match=causes):
        MeshFolder(folder, "p")


def test_one_cause_is_one_line(folder):
    with pytest.raises(InputError, match=r"^[^\n]*c0.vtu has no patch 'wing'.* Likewise: c1.vtu, c2.vtu, c3.vtu.$"):
        MeshFolder(folder, patch="wing")


def test_one_curved_case_makes_the_folder_3d(folder):
    assert MeshFolder(folder).task.pos_dim == 2
    plate(1).rotate_x(30).save(folder / "c9.vtu")
    assert [case.pos.size(1) for case in MeshFolder(folder)] == [3] * 5


def test_an_offset_keeps_its_digits(tmp_path):
    grid = plate(1)
    grid["p"] += 1e8
    grid.save(tmp_path / "a.vtu")
    assert np.array_equal(MeshFolder(tmp_path)[0].y[:, 0], grid["p"])


def test_groups_series_and_shapes_link_cases(folder):
    twin, order = plate(2), np.arange(9)[::-1]
    renumbered = pv.UnstructuredGrid({pv.CellType.QUAD: order[twin.cells_dict[9]]}, twin.points[order].astype("f4"))
    renumbered["p"] = twin["p"][order]
    renumbered.save(folder / "twin.vtu")
    write_series(folder / "moving.pvd", {1: plate(8), 2: plate(9)})
    rows = ["c0.vtu,a,1", "c1.vtu,A,1", "twin.vtu,b,1", "c2.vtu,b,1", "c3.vtu,,1", "moving.pvd,,"]
    (folder / "cases.csv").write_text("\n".join(["file,group,time", *rows]))
    assert groups(MeshFolder(folder)) == [["c0", "c1", "twin", "c2"], ["c3"], ["moving_t0", "moving_t1"]]

    (folder / "cases.csv").write_text("file,split\nc0.vtu,train\nc1.vtu,train\ntwin.vtu,test\n")
    with pytest.raises(InputError, match=r"c1.vtu in train and twin.vtu in test"):
        MeshFolder(folder)


def test_on_one_geometry_only_copies_are_linked(tmp_path):
    for name, factor in {"a": 1, "a - Copy": 1, "b": 2}.items():
        grid = plate(1)
        grid["p"] *= factor
        grid.save(tmp_path / f"{name}.vtu")
    assert groups(MeshFolder(tmp_path)) == [["a - Copy", "a"], ["b"]]


def test_predictions_and_bare_geometry_beside_the_results_are_not_learned_from(folder):
    task, mesh = MeshFolder(folder).task, io.read_mesh(folder / "c0.vtu")
    for path in ("c0_1.vtu", "out/c0.vtu"):
        io.write_mesh(mesh, {"p": torch.zeros(9, 1)}, task, folder / path)
    (folder / "predictions.csv").write_text("case,file,novel,x,y\nc0_1,c0.vtu,no,1,2\n")
    pv.Sphere().save(folder / "c0.stl")
    assert [record.name for record in MeshFolder(folder).records] == ["c0", "c1", "c2", "c3"]
    assert [row.name for row in io.list_cases(folder / "out")] == ["c0"]


@pytest.mark.parametrize(
    ("table", "params", "cause"),
    [
        ("file,u\nc0.vtu,1\nc1.vtu,\n", None, "c1.vtu has no value of 'u'.* Likewise: c2.vtu, c3.vtu"),
        ("file,u\nc0.vtu,1\nc0.vtu,2\n", None, "c0.vtu has several rows"),
        ("file,u\nc0.vtu,1\n", ["speed"], "no parameter 'speed'. Its parameters: u"),
    ],
)
def test_parameters_must_be_complete(folder, table, params, cause):
    (folder / "cases.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        MeshFolder(folder, params=params)


def test_cases_with_other_patches_share_a_batch(tmp_path):
    for name in ("a", "b"):
        blocks = {"fluid": plate(2), "floor": box(ny=1, nz=1), name: box(nx=1, nz=1)}
        pv.MultiBlock(blocks).save(tmp_path / f"{name}.vtm")
    assert Batch.from_data_list(list(MeshFolder(tmp_path))).patches["floor"].sum() == 4
    assert MeshFolder(tmp_path, patch="floor")[0].pos.tolist() == [[0, 0], [1, 0], [2, 0]]


def test_the_real_airfoil_walls(real_data):
    dataset = MeshFolder(real_data / "airfoil_walls")
    assert (len(dataset), dataset.task.pos_dim, dataset.task.params) == (160, 2, ("u_inf", "aoa_deg"))
    assert np.array_equal(dataset[0].y[:, 0], pv.read(real_data / "airfoil_walls" / "foil_000.vtu")["cp"])
