from dataclasses import replace

import pytest
import torch

from pgot_pyg import InputError
from pgot_pyg.analysis.export import export, graph_inputs
from pgot_pyg.spec import Field
from tests.bodies import SLICES, TASK, ellipse, untrained


def with_input(count: int):
    case = ellipse(count=count, crowding=0.5)
    case.x = torch.rand(count, 1)
    return case


@pytest.mark.parametrize(("name", "options"), [("FLARE", {"heads": 2, "weighted": True}), ("MeshGraphNet", {})])
def test_a_program_predicts_at_any_size(tmp_path, name, options):
    task = replace(TASK, inputs=(Field("k"),))
    surrogate = untrained(name, with_input(40), task, hidden_channels=8, num_layers=1, **options)
    export(surrogate, tmp_path / "model.pt2")
    module = torch.export.load(tmp_path / "model.pt2").module()
    for case in (with_input(5), with_input(1500)):
        outputs = module(**graph_inputs(surrogate, case))
        torch.testing.assert_close(outputs, tuple(surrogate.predict(case).fields.values()), atol=1e-4, rtol=0)


def test_what_cannot_be_exported_is_refused_and_leaves_no_file(tmp_path):
    class Branching(torch.nn.Linear):
        def forward(self, data):
            return super().forward(data.pos if data.pos.sum() > 0 else -data.pos)

    own, subsets = untrained("MLP", ellipse()), untrained("PGOT", ellipse(), **SLICES)
    own.model, subsets.subset = Branching(2, 3), 10
    grid = untrained("FNO", ellipse(), hidden_channels=4, num_layers=1)
    for surrogate, reason in ((own, "Branching cannot be exported"), (subsets, "random subsets"), (grid, "Rasterize")):
        with pytest.raises(InputError, match=reason):
            export(surrogate, tmp_path / "model.pt2")
    with pytest.raises(InputError, match=r"End it in \.pt2 or \.onnx"):
        export(own, tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())
