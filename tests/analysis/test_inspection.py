import json
import shlex

import numpy as np

from pgot_pyg.analysis.inspection import format_inspection, inspect_path
from tests.io.meshes import box


def test_a_file_is_described_as_stored(tmp_path):
    grid = box(nz=1).separate_cells()
    grid.cell_data["U"] = np.full((4, 3), np.nan)
    grid.save(tmp_path / "a.vtu")
    found = json.loads(json.dumps(inspect_path(tmp_path / "a.vtu"), allow_nan=False))
    assert (found["points"], found["fields"], found["dimensions"]) == (16, {"p": 1, "U": 3}, 2)
    assert (found["ranges"], found["not_finite"]) == ({"p": [0, 4], "U": None}, ["U"])
    assert "3 on cells, no finite value" in format_inspection(found)


def test_a_folder_shows_its_odd_cases_and_a_command(tmp_path):
    folder = tmp_path / "my runs"
    folder.mkdir()
    for name, size in {"a": 1, "b": 1, "mm": 1000}.items():
        grid = box(size=(size, size, size))
        if name != "b":
            grid["k"] = grid["p"]
        grid.save(folder / f"{name}.vtu")
    (folder / "cases.csv").write_text("file,u\na.vtu,1\nb.vtu,3\nmm.vtu,2\n")
    found = inspect_path(folder)
    assert (found["cases"], found["params"], found["ranges"]["p"]) == (3, {"u": [1, 3]}, [0, 6000])
    assert list(found["differences"].values()) == [["b"], ["mm"]]
    assert shlex.split(found["command"])[:6] == ["pgot", "train", "--dataset", str(folder), "--target", "p"]
    assert "without field k" in format_inspection(found)
