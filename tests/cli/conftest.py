import pytest

from pgot_pyg.cli import main
from tests.training.toys import SMALL_FLAGS, write_folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with ``cases`` and a finished ``run`` on them."""
    home = tmp_path_factory.mktemp("trained")
    cases = write_folder(home / "cases")
    flags = ["--target", "p", "--target", "U", "--epochs", "2", *SMALL_FLAGS]
    assert main(["train", "--dataset", str(cases), "--out", str(home / "run"), *flags]) == 0
    return home
