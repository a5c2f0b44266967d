from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
import torch

from pgot_pyg import InputError, MeshData
from pgot_pyg.geometry.outline import outline
from pgot_pyg.spec import Field
from pgot_pyg.surrogate.novelty import SPECTRUM_NOISE, Envelope, _Cloud
from tests.bodies import TASK, ellipse, ring


def ordinary(**mesh) -> MeshData:
    case = ellipse(0.3 + 0.3 * float(torch.rand(())), **mesh)
    case.params = torch.tensor([[2 + 2 * float(torch.rand(())), 10.0]], dtype=torch.float64)
    return case


@pytest.fixture(scope="module")
def envelope():
    torch.manual_seed(1)
    return Envelope.join([Envelope.of(ordinary(), TASK) for _ in range(60)])


@pytest.mark.parametrize("mesh", [{}, {"count": 300}, {"count": 60, "crowding": 0.6}])
def test_ordinary_shapes_pass_however_they_are_meshed(envelope, mesh):
    assert sum(bool(envelope.reasons(ordinary(**mesh), TASK)) for _ in range(20)) <= 2


def test_each_flag_gives_its_reason(envelope):
    case, pair = ellipse(), ellipse()
    pair.pos, pair.cells = torch.cat([case.pos, case.pos + 3]), torch.cat([case.cells, case.cells + 40])
    fast, turned = ellipse(), ellipse()
    fast.params[0, 0], turned.params[0, 1] = 5, 11
    expected = {
        "the shape's form": ring(torch.tensor([[1, 0.4], [-1, 0.4], [-1, -0.4], [1, -0.4]]).double()),
        "extent in y is 1.8": ellipse(0.9),
        "middle in x is 0.5": ring(case.pos + torch.tensor([0.5, 0])),
        "times as coarsely": ellipse(count=10),
        "2 closed walls": pair,
        "speed is 5": fast,
        "angle is 11, where the training cases have 10": turned,
    }
    for words, odd in expected.items():
        assert words in "; ".join(envelope.reasons(odd, TASK))


def test_input_fields_of_a_bare_cloud_are_compared():
    task = replace(TASK, inputs=(Field("k"),), params=())
    cases = [MeshData(pos=torch.rand(200, 2), x=torch.rand(200, 1)) for _ in range(31)]
    envelope = Envelope.join([Envelope.of(case, task, shape=index > 2) for index, case in enumerate(cases[1:])])
    assert envelope.reasons(cases[0], task) == []
    cases[0].x = cases[0].x * 3
    assert "the highest k" in envelope.reasons(cases[0], task)[0]


@pytest.mark.parametrize("factor", [1000, 25.4, 0.1, 0.001])
def test_other_units_are_refused(envelope, factor):
    envelope.check_units(ring(ellipse().pos * 2))
    with pytest.raises(InputError, match="units are likely wrong"):
        envelope.check_units(ring(ellipse().pos * factor))


def test_twelve_triangles_give_the_outline_of_a_fine_mesh():
    boxes = [pv.Box((0, 2, 0, 1, 0, 0.5), level=level).triangulate() for level in (0, 50)]
    coarse, fine = (outline(MeshData(pos=torch.tensor(b.points), cells=torch.tensor(b.regular_faces))) for b in boxes)
    assert coarse.bodies == fine.bodies == 1
    assert np.linalg.norm(coarse.spectrum - fine.spectrum) < SPECTRUM_NOISE


def test_the_limit_is_that_of_refitting_without_each_shape():
    rows = torch.randn(40, 3).double()
    distances = []
    for index, row in enumerate(rows):
        others = _Cloud(rows[torch.arange(40) != index])
        distances.append(others.score(row) * others.limit)
    assert _Cloud(rows).limit == pytest.approx(1.15 * max(distances), rel=0.03)
