"""The examples, at a tiny size."""

import runpy
from pathlib import Path

from pgot_pyg.spec import Field, Task
from tests.bodies import SLICES, untrained

CHECKOUT = Path(__file__).parents[1]


def test_the_shape_example_moves_the_void_and_solves_it(tmp_path):
    example = runpy.run_path(str(CHECKOUT / "examples" / "improve_shape.py"))
    task = Task((Field("stress"),), pos_dim=2)
    untrained("PGOT", example["meshed"](example["START"]), task, **SLICES).save(tmp_path)
    before, after = example["main"]([str(tmp_path), "--steps", "1"])
    assert before > 3 and after != before  # 3 is the factor at a small round hole.
