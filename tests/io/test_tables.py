import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgot_pyg import InputError, io
from pgot_pyg.io.vectors import split_vectors

POINTS = "x,y,p\n0.5,-1.25,1200.5\n1.5,2.125,0.003\n"
CASES = "file,speed,split\na.vtu,31.812,train\nb.vtu,-1200.5,test\n"


def european(text):
    return text.replace(",", ";").replace(".", ",").replace(",vtu", ".vtu")


SPELLINGS = {
    "plain": str.encode,
    "semicolons and decimal commas": lambda text: european(text).encode(),
    "grouped thousands": lambda text: european(text).replace("1200", "1.200").encode(),
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t").encode(),
    "spaces": lambda text: text.replace(",", "   ").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "upper case": lambda text: text.upper().encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n").encode(),
    "title": lambda text: f"The x y file, at 20 °C\n\n{text}".encode("cp1252"),
    "trailing separators": lambda text: text.replace("\n", ",,\n").encode(),
    "separator after the rows only": lambda text: text.replace("\n", ",,,\n").replace(",,,", "", 1).encode(),
    "comments": lambda text: f"# {text}# done, at last, and saved, too\n".encode(),
    "typeset minus": lambda text: text.replace("-", "\u2212").encode(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_tables_mean_the_same_however_they_are_saved(tmp_path, spell):
    (tmp_path / "points.csv").write_bytes(spell(POINTS))
    mesh = io.read_mesh(tmp_path / "points.csv")
    assert mesh.points.tolist() == [[0.5, -1.25, 0], [1.5, 2.125, 0]]
    assert [values.tolist() for values in mesh.arrays["point"].values()] == [[[1200.5], [0.003]]]

    for name in ("a.vtu", "b.vtu"):
        (tmp_path / name).touch()
    (tmp_path / "cases.csv").write_bytes(spell(CASES))
    rows = [(row.path.name, row.params, row.split) for row in io.list_cases(tmp_path, ["speed"])]
    assert rows == [("a.vtu", {"speed": 31.812}, "train"), ("b.vtu", {"speed": -1200.5}, "test")]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.booleans())
def test_numbers_keep_their_digits(tmp_path_factory, values, commas):
    text = "x,y,p\n" + "".join(f"{index},0,{value!r}\n" for index, value in enumerate(values))
    path = tmp_path_factory.mktemp("numbers") / "points.csv"
    path.write_text(european(text) if commas else text)
    assert io.read_mesh(path).values("p")[0].ravel().tolist() == pytest.approx(values, rel=1e-14, abs=1e-300)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('"Global_Index", "x_coord", "y_coord", "Pressure"\n7, 1, 2, 3\n', ["Pressure"]),
        ('"PointID"\t"x"\t"y"\t"Mach"\n7\t1\t2\t3\t\nAOA= 1.25\nEXT_ITER= 9\n', ["Mach"]),
        ("nodenumber x-coordinate y-coordinate mach-number x-coordinate\n 7 1 2 3 1\n", ["mach-number"]),
        ("[Name]\nwall\n\n[Data]\nX [ m ], Y [ m ], Pressure [ Pa ]\n1, 2, 3\n", ["Pressure [ Pa ]"]),
        ("% Nodes: 1\n% x     y     Pressure (Pa)\n1 2 3\n", ["Pressure (Pa)"]),
        ("# p  POINT_DATA 1\n#  x  y  z  p\n1 2 0 3\n", ["p"]),
        ('"p","Points:0","Points:1","zone"\n3,1,2,wall\n', ["p"]),
        ("NACA 0012\n1 2\n", []),
    ],
)
def test_solvers_headers(tmp_path, text, fields):
    (tmp_path / "export.dat").write_text(text)
    mesh = io.read_mesh(tmp_path / "export.dat")
    assert mesh.points.tolist() == [[1, 2, 0]]
    assert {name: values.item() for name, values in mesh.arrays["point"].items()} == dict.fromkeys(fields, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x\ty\tp\n1\t2\t1,234\n", "line 2: '1,234' in column 'p' is ambiguous"),
        ("x,y,p\n0,5,1,5,2,5\n", "line 2: more cells"),
        ("x,y,p\n1,2,3\n#DIV/0!,2,3\n", "line 3: column 'x' holds '#DIV/0!'"),
        ("x,y,p\n1,2,3\n4,5", "line 3: column 'p' is empty"),
        ("x,y,p\n" + "1,2,3.50e+02\n" * 4 + "1,2,3.5", "middle of a number"),
        ("x,y,p,p\n1,2,3,4\n", "two columns named 'p'"),
        ("1 2 3\n4 5 6\n", "no header"),
        ("x,y,p\n", "no numbers"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        io.read_mesh(tmp_path / "points.csv")


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "cases.csv").open("wb") as file:
        file.truncate(65 * 2**20)
    with pytest.raises(InputError, match=r"limit .* 64 MiB"):
        io.list_cases(tmp_path)


def test_written_text_stays_text(tmp_path):
    io.write_table([{"case": "=1+1", "@drag": -1.5}, {"case": "a,b", "peak": np.float64(2)}], tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [["case", "'@drag", "peak"], ["'=1+1", "-1.5", ""], ["a,b", "", "2.0"]]


@pytest.mark.parametrize(
    ("vector", "parts"),
    [
        ("Momentum", ["X-Momentum", "Y-Momentum"]),
        ("U", ["Ux", "Uy", "Uz"]),
        ("U", ["U:0", "U:1", "U:2"]),
        ("U", ["U.U1", "U.U2", "U.U3"]),
        ("Velocity", ["Velocity[i] (m/s)", "Velocity[j] (m/s)"]),
        ("stress", ["stress_xx", "stress_yy", "stress_xy"]),
    ],
)
def test_split_components_are_found_in_order(vector, parts):
    others = ["Energy", "Y_Plus", "Heat_Flux", "Conservative_1", "Conservative_2", "Conservative_3", "Conservative_4"]
    assert split_vectors([*others, *reversed(parts)]) == {vector: parts}
