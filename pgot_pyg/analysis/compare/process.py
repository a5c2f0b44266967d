"""Starts one run of a comparison in a process of its own, which leaves its outcome in a file.

So its peak memory is its own, it inherits no warm caches from the run before, and its crash ends no other run.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pgot_pyg.spec import TrainConfig
from pgot_pyg.training.run_folder import RunFolder

OUTCOME = "comparison_run.json"
INTERRUPTED = 130


def launch(config: TrainConfig) -> None:
    """Run ``worker`` in a new process, which saves a checkpoint and stops if this one is interrupted or killed."""
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", json.dumps(asdict(config))]
    paths = {"PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in sys.path)}
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=os.environ | paths, start_new_session=True)
    try:
        child.wait()
    finally:
        child.communicate()  # Closes the child's input, which is its signal to stop.
    if child.returncode == INTERRUPTED:
        raise KeyboardInterrupt
    if read_outcome(config) is None:
        cause = "was killed, perhaps for lack of memory" if child.returncode < 0 else "crashed with the error above"
        write_outcome(config, {"error": f"The process {cause}."})


def read_outcome(config: TrainConfig) -> dict[str, Any] | None:
    """The figures of a finished run, or the ``error`` of a failed one."""
    try:
        return json.loads(Path(str(config.out), OUTCOME).read_text())
    except (FileNotFoundError, ValueError):
        return None


def write_outcome(config: TrainConfig, outcome: dict[str, Any]) -> None:
    Path(str(config.out)).mkdir(parents=True, exist_ok=True)
    RunFolder(config.out).write(OUTCOME, json.dumps(outcome, indent=1))
