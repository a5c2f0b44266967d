import shutil

import pytest

from pgot_pyg.datasets import AirfRANS, Elasticity, Pipe, ShapeNetCar
from pgot_pyg.datasets.published.benchmark import Counts
from pgot_pyg.errors import InputError
from tests.datasets.published import archives


def test_benchmarks_share_a_root_and_download_once(root, server):
    archives.write_elasticity(server.folder)
    archives.write_pipe(server.folder)
    first = [len(kind(root)[0].pos) for kind in (Elasticity, Pipe)]
    assert first == [len(kind(root, force_reload=True)[0].pos) for kind in (Elasticity, Pipe)] == [7, 20]
    shutil.rmtree(root / "raw")
    assert len(Pipe(root)) == 6 and len(server.requests) == 5


def test_loose_files_serve_without_their_folders(root, server):
    archives.write_elasticity(root)
    for path in list(root.rglob("*.npy")):
        path.rename(root / path.name)
    assert len(Elasticity(root)) == 6 and not server.requests


def test_only_the_protocol_itself_has_no_departures(root, monkeypatch):
    archives.write_elasticity(root, points=972)
    assert Elasticity(root).departures == [
        "6 samples in the files, where the published ones have 2000",
        "5 train cases, where the protocol has 1000",
        "1 test cases, where the protocol has 200",
    ]
    monkeypatch.setattr(Elasticity, "counts", Counts(train=5, test=1))
    monkeypatch.setattr(Elasticity, "samples", 6)
    assert Elasticity(root, force_reload=True).departures == []
    archives.write_elasticity(root, points=8)
    assert Elasticity(root).departures == ["6 meshes are not of the published size; one has 8 points"]


def test_a_dead_link_names_the_place_that_then_serves(root, server):
    with pytest.raises(InputError, match=f"{server.url}mlcfd_data.zip.* by hand to {root}/raw/mlcfd_data.zip$"):
        ShapeNetCar(root)
    archives.write_car_archive(root / "raw")
    assert len(ShapeNetCar(root)) == 5


def test_an_interrupted_run_leaves_no_cache(root):
    archives.write_car_archive(root)

    def interrupt(case):
        if case.name == "param1_004":
            raise KeyboardInterrupt
        return case

    with pytest.raises(KeyboardInterrupt):
        ShapeNetCar(root, pre_transform=interrupt)
    assert [path.suffix for path in (root / "processed").iterdir()] in ([], [".lock"])


def test_the_paper_trains_on_relative_error_and_the_reference_on_mse(root):
    archives.write_cars(root, folds=((0, 2),))
    archives.write_simulation(root / archives.airfrans_name(0))
    for kind, weights in ((ShapeNetCar, [1, 0.5]), (AirfRANS, [1, 1])):
        paper, reference = (kind(root, protocol=name).paper_recipe() for name in ("paper", "reference"))
        assert (paper.loss, reference.loss) == ("relative_l2", "mse")
        assert [term.weight for term in paper.loss_terms] == weights
    assert (paper.subsample, paper.average_subsets) == (32_000, True)
    with pytest.raises(InputError, match="Unknown protocol 'ours'"):
        ShapeNetCar(root, protocol="ours")
