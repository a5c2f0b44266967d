import errno
import multiprocessing
import os
import signal
from itertools import count

import pytest

from pgot_pyg import InputError, fit
from pgot_pyg.spec import TrainConfig
from pgot_pyg.training import fitting, loop
from pgot_pyg.training.run_folder import RunFolder
from tests.training.toys import clouds, same_weights, seeded_tiny

SETTINGS = {"epochs": 6, "seed": 3, "batch_size": 3, "subsample": 30, "quiet": True}


@pytest.fixture(autouse=True)
def frequent_checkpoints_and_no_pictures(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", 1e9)
    monkeypatch.setattr(
        fitting, "close_run", lambda *args: {"cases": 0, "published": {}, "departures": [], "notes": []}
    )


def resume(out, act=None, after=0, cases=None, **changes):
    """Train with dropout and subsampling, calling ``act`` in the midst of a forward pass."""
    module, calls = seeded_tiny(dropout=0.1), count()
    module.register_forward_hook(lambda *_: act() if act and next(calls) == after else None)
    return fit(module, cases or clouds(), out=out, resume=True, **SETTINGS | changes)


def send(number):
    return lambda: os.kill(os.getpid(), number)


@pytest.fixture(scope="module")
def unbroken():
    return fit(seeded_tiny(dropout=0.1), clouds(), **SETTINGS).model


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, unbroken):
    for after in (0, 1, 6, 11, 9):
        child = multiprocessing.get_context("fork").Process(target=resume, args=(tmp_path, send(signal.SIGKILL), after))
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
    assert 10 < RunFolder(tmp_path).checkpoint()["state"]["step"] < 36
    same_weights(resume(tmp_path).model, unbroken)
    assert [row["step"] for row in RunFolder(tmp_path).log()] == list(range(1, 37))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_step_in_hand(tmp_path, unbroken, number, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 1e9)
    handler = signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt, match="saved at step 4"):
        resume(tmp_path, send(number), after=4)
    assert signal.getsignal(number) is handler
    assert RunFolder(tmp_path).checkpoint()["state"]["step"] == 4
    same_weights(resume(tmp_path).model, unbroken)


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, unbroken, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        resume(tmp_path, lambda: patch.setattr(os, "fsync", full), after=5)
    assert RunFolder(tmp_path).checkpoint()["state"]["step"] == 3
    same_weights(resume(tmp_path).model, unbroken)


def test_a_finished_run_is_left_alone_and_changes_are_named(tmp_path):
    first = resume(tmp_path, epochs=1)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("[a-z]*")}
    same_weights(resume(tmp_path, epochs=1).model, first.model)
    with pytest.raises(InputError, match="--epochs was 1 and is 2"):
        resume(tmp_path, epochs=2)
    cases = clouds()
    cases[7].y[0] += 1e-3
    with pytest.raises(InputError, match="case 7 has changed"):
        resume(tmp_path, cases=cases, epochs=1)
    assert stamps == {path: path.stat().st_mtime_ns for path in tmp_path.glob("[a-z]*")}


def test_one_writer_at_a_time(tmp_path):
    with RunFolder(tmp_path).claim(TrainConfig()), pytest.raises(InputError, match="Another process"):
        resume(tmp_path)


def test_a_flipped_bit_in_the_checkpoint_is_found(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        resume(tmp_path, send(signal.SIGINT), after=2)
    content = bytearray((tmp_path / "checkpoint.pt").read_bytes())
    weights = RunFolder(tmp_path).checkpoint()["model"]["head.weight"]
    content[content.index(weights.numpy().tobytes())] ^= 1
    (tmp_path / "checkpoint.pt").write_bytes(content)
    with pytest.raises(InputError, match=r"checkpoint\.pt is damaged"):
        resume(tmp_path)
