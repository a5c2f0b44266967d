import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pgot_pyg import InputError
from pgot_pyg.analysis.coverage import held, mean_shares
from pgot_pyg.spec import Loads
from pgot_pyg.surrogate import Prediction
from pgot_pyg.surrogate.intervals import Calibration, conformal_limit, measure_misses
from tests.bodies import TASK, ellipse


def noisy() -> Prediction:
    """A prediction whose errors differ in size from case to case, and are correlated within one."""
    case, size = ellipse(0.3 + float(torch.rand(())) / 2), torch.randn(()).exp()
    case.y = size * torch.cat([case.pos[:, 1:], case.pos], dim=1)
    case.facets, case["patch:top"] = case.cells, torch.arange(40) < 20
    waves = (case.pos @ (2 * torch.randn(2, 3).double()) + 6 * torch.rand(3)).sin()
    return Prediction(case.y + 0.03 * size * (0.4 * torch.randn(())).exp() * waves, case, TASK)


def calibrated(results, groups=None):
    return Calibration.of([measure_misses(r.values, r.case, TASK) for r in results], groups or range(len(results)))


@given(st.integers(1, 60), st.sampled_from([50, 80, 90, 95]))
def test_one_score_per_case_gives_the_split_conformal_rank(count, percent):
    rank = -(-percent * (count + 1) // 100)
    limit = conformal_limit(torch.randperm(count)[:, None] + 1.0, torch.arange(count), percent / 100)
    assert limit == (rank if rank <= count else math.inf)


def test_repeats_within_a_group_add_no_weight():
    scores, index = torch.rand(12, 5), torch.tensor([*range(12), *[3] * 20])
    assert conformal_limit(scores[index], index, 0.8) == conformal_limit(scores, torch.arange(12), 0.8)


def test_intervals_cover_their_share_of_unseen_cases():
    results, rows = [noisy() for _ in range(80)], []
    misses = [measure_misses(item.values, item.case, TASK) for item in results]
    loads = Loads(pressure="p", shear="tau", flow=(1, 1), center=(3, 0), patch=["top"])
    for _ in range(50):
        order = torch.randperm(len(results)).tolist()
        calibration = Calibration.of([misses[index] for index in order[:19]], range(19))
        rows += [held(results[index], calibration, loads, 0.9) for index in order[19:23]]
    shares = mean_shares(rows)
    assert {"p (points)", "tau (points)", "p_min", "tau_max", "moment", "lift"} <= set(shares)
    assert all(0.85 <= share <= 0.96 for share in shares.values()), shares


@pytest.mark.parametrize(("groups", "words"), [(range(8), "has 8"), ([0, 1] * 6, "groups of"), ([], "has 0")])
def test_too_few_independent_cases_give_no_interval(groups, words):
    result = noisy()
    result.calibration = calibrated([noisy() for _ in groups], groups)
    assert result.margins() == {}
    assert result.quantities(Loads(pressure="p"))["force_y"].low is None
    assert result.calibration.describe().startswith("No intervals") and words in result.calibration.describe()


def test_confidence_is_a_share():
    with pytest.raises(InputError, match="between 0 and 1"):
        noisy().margins(90)
