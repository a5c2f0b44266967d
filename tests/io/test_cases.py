import pytest
import pyvista as pv

from pgot_pyg import InputError, io
from tests.io.meshes import box, write_series


def listing(folder, table, files=("a.vtu", "b.vtu"), **options):
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "cases.csv").write_text(table)
    return io.list_cases(folder, **options)


def test_names_are_unique_file_names(tmp_path):
    rows = listing(tmp_path, "file,u\na.vtu,1\nb,2\na.vtu,3\n")
    assert [(row.name, row.params["u"]) for row in rows] == [("a_1", 1), ("b", 2), ("a_3", 3)]
    assert [row.name for row in io.list_cases(tmp_path / "a.vtu")] == ["a_1", "a_3"]
    rows = listing(tmp_path, "file\nr1/f.vtu\nr2\\f.vtu\na.vtu\na.stl\n", ["r1/f.vtu", "r2/f.vtu", "a.stl"])
    assert [row.name for row in rows] == ["r1_f", "r2_f", "a_vtu", "a_stl", "b"]


def test_a_file_without_a_row_is_a_case_unless_it_is_of_another_kind(tmp_path, caplog):
    table = ",file,u,note,split\n0,a.vtu,1,coarse mesh\n1,c.vtu,failed,diverged,skip\n"
    rows = listing(tmp_path, table, ["a.vtu", "b.vtu", "c.vtu", "cad.stl"])
    assert [(row.name, row.params) for row in rows] == [("a", {"u": 1}), ("b", {})]
    assert "cad.stl" in caplog.text and "'note'" in caplog.text


def test_letter_case_tells_parameters_apart_only_where_it_must(tmp_path):
    table = "file,R,r,SPEED\na.vtu,2,1,9\n"
    assert listing(tmp_path, table)[0].params == {"R": 2, "r": 1, "SPEED": 9}
    assert listing(tmp_path, table, params=["r", "speed"])[0].params == {"r": 1, "speed": 9}


def test_a_name_without_its_extension_means_the_result(tmp_path):
    (row,) = listing(tmp_path, "file\na\n", ["a.vtm", "a.stl", "a/a_0.vtu"])[:1]
    assert row.path.name == "a.vtm"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,u\nc.vtu,1\n,2\n", r"(?s)line 2: there is no file 'c.vtu'.*line 3: the 'file' cell is empty"),
        ("file,u\na.vtu,1\nb.vtu,fast\n", "line 3: column 'u' holds 'fast'"),
        ("file,u\na.vtu,10 m/s\nb.vtu,20 m/s\n", "line 2: column 'u' holds '10 m/s'"),
        ("file,u\na.vtu,1\nb.vtu,nan\n", "line 3: column 'u'"),
        ("file,split\na.vtu,holdout\n", "unknown split 'holdout'"),
        ("file,u,u\na.vtu,1,2\n", "two columns"),
        ("name,u\na.vtu,1\n", "no 'file' column"),
        ("file,u\n", "holds no cases"),
    ],
)
def test_a_bad_row_is_named(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        listing(tmp_path, table)


def test_columns_that_are_not_asked_for_do_not_matter(tmp_path):
    rows = listing(tmp_path, "file,RE,drag\na.vtu,5,0.1\nb.vtu,,failed\n", params=["Re"])
    assert [row.params for row in rows] == [{"Re": 5}, {}]


def test_pieces_and_notes_are_not_cases(tmp_path):
    pv.MultiBlock([box(), box(origin=(2, 0, 0))]).save(tmp_path / "blocks.vtm")
    write_series(tmp_path / "flow.pvd", {0.5: box(), 1.5: box()})
    (tmp_path / "notes.txt").write_text("Solved on Monday.\n")
    (tmp_path / "._flow.vtu").touch()
    rows = [(row.name, row.params, row.time) for row in io.list_cases(tmp_path)]
    assert rows == [("blocks", {}, None), ("flow_t0", {"time": 0.5}, 0.5), ("flow_t1", {"time": 1.5}, 1.5)]


def test_a_time_column_picks_a_step(tmp_path):
    write_series(tmp_path / "flow.pvd", {0.5: box(2), 1.5: box(4)})
    (row,) = listing(tmp_path, "file,Time\nflow.pvd,0.5\n", files=())
    assert io.read_mesh(row.path, time=row.time).grid.n_points == 18
    assert io.read_mesh(row.path).grid.n_points == 36
    with pytest.raises(InputError, match="no step at time 1"):
        io.read_mesh(row.path, time=1.0)


def test_a_sub_folder_is_a_case_whose_surfaces_are_patches(tmp_path):
    for name in ("run1", "run2"):
        (tmp_path / name).mkdir()
        box().save(tmp_path / name / f"{name}_internal.vtu")
        box(ny=1).save(tmp_path / name / f"{name}_floor.vtu")
        (tmp_path / name / "history.csv").write_text("iteration,residual\n1,0.1\n")
    pv.Sphere().save(tmp_path / "geometry.stl")
    assert [row.name for row in io.list_cases(tmp_path)] == ["run1", "run2"]
    assert io.read_mesh(tmp_path / "run1").grid.n_points == 27
    assert io.read_mesh(tmp_path / "run1", patch=["floor"]).grid.n_points == 9
    box().save(tmp_path / "run1" / "other.vtu")
    with pytest.raises(InputError, match="not one case"):
        io.read_mesh(tmp_path / "run1")
