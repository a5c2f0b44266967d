import os
import subprocess
import sys

import pytest
import torch

from pgot_pyg.datasets import Bracket, Cavity, Plate, PolygonDarcy
from pgot_pyg.errors import InputError


@pytest.mark.parametrize(
    ("dataset", "options", "families", "widths"),
    [
        (Plate, {}, ["plate"] * 3, (0, 1, 0)),
        (Bracket, {}, ["bracket"] * 3, (0, 1, 3)),
        (PolygonDarcy, {}, ["pentagon", "hexagon", "pentagon"], (1, 1, 0)),
        (Cavity, {}, ["harmonic", "spline", "harmonic"], (0, 3, 1)),
        (Cavity, {"heat": True}, ["harmonic", "spline", "harmonic"], (0, 3, 2)),
    ],
)
def test_three_cases_fill_every_split(tmp_path, dataset, options, families, widths):
    cases = dataset(tmp_path, cases=3, **options)
    assert cases.split_indices(seed=5) == {"train": [0], "test": [1], "val": [2]}
    assert [case.name.split("_")[0] for case in cases] == families
    for case in cases:
        assert (case.x.size(1), case.y.size(1), case.get("params", torch.empty(0)).numel()) == widths
        assert case.y.isfinite().all() and case.y.std(0).min() > 0
        assert (torch.det(case.pos[case.cells[:, 1:]] - case.pos[case.cells[:, :1]]) > 0).all()


def test_workers_of_an_unguarded_script_give_the_same_cases(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from pgot_pyg.datasets.generated import base, plate\n"
        "base.cpu_count, base._CASES_PER_WORKER = lambda: 2, 1\n"
        "print('started')\n"
        "plate.Plate('parallel', cases=4)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert run.stdout.split() == [b"started"]
    for ours, theirs in zip(Plate(tmp_path / "serial", cases=3), Plate(tmp_path / "parallel", cases=4), strict=False):
        torch.testing.assert_close(ours.y, theirs.y)


def test_no_cases_is_refused(tmp_path):
    with pytest.raises(InputError, match="positive"):
        Plate(tmp_path, cases=0)
