"""What earlier releases wrote must keep opening, with the same results. Never write these files again."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from pgot_pyg import Surrogate, fit
from pgot_pyg.surrogate.model_file import FORMAT_VERSION
from pgot_pyg.training.run_folder import RESULTS, RunFolder
from tests.stored.cases import HOME, case

VERSIONS = [HOME / f"v{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize(
    "path", [path for v in VERSIONS for path in sorted(v.glob("*.safetensors"))], ids=lambda p: p.stem
)
def test_a_stored_model_predicts_as_it_did(path):
    result = Surrogate.load(path).predict(case(4.5, path.stem.rpartition("-")[2]))
    torch.testing.assert_close(result.values, load_file(path.parent / "predictions.st")[path.stem], rtol=0, atol=1e-4)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_stored_run_opens_whole_and_can_be_finished_from_its_checkpoint(version, tmp_path):
    run = shutil.copytree(version / "run", tmp_path / "run")
    folder = RunFolder(run)
    config, errors = folder.record().config, folder.results()["relative_l2"]
    assert folder.log()[-1]["epoch"] == config.epochs
    (run / RESULTS).unlink()
    cases = [case(number, "2d") for number in range(10)]
    again = fit(
        "PGOT", cases, epochs=config.epochs, model_options=config.model_options, out=run, resume=True, quiet=True
    )
    assert again.metrics["relative_l2"] == pytest.approx(errors, abs=1e-4)
