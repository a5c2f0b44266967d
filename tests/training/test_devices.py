import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pgot_pyg import Surrogate, fit
from pgot_pyg.training.devices import Devices
from tests.training.toys import clouds, same_weights, seeded_tiny

# 13 training cases in batches of 4 leave one process without a case in each epoch's last step.
SETTINGS = {"epochs": 3, "batch_size": 4, "subsample": 40, "precision": "float32", "accelerator": "cpu", "quiet": True}
SCRIPT = f"""
import json, os
from pathlib import Path
from pgot_pyg import fit
from tests.training.test_devices import cases
from tests.training.toys import seeded_tiny

surrogate = fit(seeded_tiny(), cases(), devices=2, **{SETTINGS})
module = seeded_tiny()
if os.environ["LOCAL_RANK"] == "0":
    surrogate.save("two")
    Path("metrics.json").write_text(json.dumps(surrogate.metrics))
else:
    module.register_forward_hook(lambda *_: os._exit(3) if module.training else None)
fit(module, cases(), devices=2, **{SETTINGS})
Path("survived").touch()
"""


def cases():
    splits = ["train"] * 13 + ["val"] * 3 + ["test"] * 3
    return [case.update({"split": split}) for case, split in zip(clouds(19), splits, strict=True)]


def test_two_processes_train_like_one_and_stop_together(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    env = {"PYTHONPATH": str(Path(__file__).parents[2]), "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": loopback}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=600
    )
    assert (tmp_path / "metrics.json").exists(), done.stderr
    assert done.returncode != 0 and not (tmp_path / "survived").exists()

    one, metrics = fit(seeded_tiny(), cases(), **SETTINGS), json.loads((tmp_path / "metrics.json").read_text())
    same_weights(Surrogate.load(tmp_path / "two", seeded_tiny()).model, one.model, 1e-5)
    assert metrics["cases"] == 3 and list(metrics["per_case"]) == ["16", "17", "18"]
    assert metrics["relative_l2"] == pytest.approx(one.metrics["relative_l2"], rel=1e-4)


def test_cases_are_shared_by_point_count():
    devices, points, parts = Devices(accelerator="cpu"), [100, 900, 300, 200, 300], []
    devices.size = 2
    for devices.rank in range(2):
        parts.append(sorted(devices.share(range(5), points)))
    assert parts == [[1], [0, 2, 3, 4]]
