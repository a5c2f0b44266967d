"""One run of a comparison, in a process of its own.

So its peak memory is its own, it inherits no warm caches from the run before, and its crash ends no other run.
"""

import _thread
import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from pgot_pyg.errors import InputError
from pgot_pyg.spec import TrainConfig
from pgot_pyg.training import evaluate, load_run, train
from pgot_pyg.training.run_folder import RESULTS, RunFolder
from pgot_pyg.training.summary import describe_model

OUTCOME = "comparison_run.json"
_INTERRUPTED = 130
_TIMED_CASES = 3


def read_outcome(config: TrainConfig) -> dict[str, Any] | None:
    """The figures of a finished run, or the ``error`` of a failed one."""
    try:
        return json.loads(Path(str(config.out), OUTCOME).read_text())
    except (FileNotFoundError, ValueError):
        return None


def launch(config: TrainConfig) -> None:
    """``execute`` in a new process, which saves a checkpoint and stops if this one is interrupted or killed."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps(asdict(config))]
    paths = {"PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in sys.path)}
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=os.environ | paths, start_new_session=True)
    try:
        child.wait()
    finally:
        child.communicate()  # Closes the child's input, which is its signal to stop.
    if child.returncode == _INTERRUPTED:
        raise KeyboardInterrupt
    if read_outcome(config) is None:
        cause = "was killed, perhaps for lack of memory" if child.returncode < 0 else "crashed with the error above"
        _write_outcome(config, {"error": f"The process {cause}."})


def execute(config: TrainConfig) -> None:
    """Train or resume the run, and leave its outcome in its folder."""
    trained_before = config.resume and RunFolder(config.out).has(RESULTS)
    try:
        train(config)
        if torch.distributed.is_initialized() and torch.distributed.get_rank() > 0:
            return
        memory = None if trained_before else _peak_memory()
        outcome = _measure(config) | {"peak_memory_mb": memory and memory / 1e6}
    except (InputError, OSError) as error:
        outcome = {"error": str(error)}
    _write_outcome(config, outcome)


def _write_outcome(config: TrainConfig, outcome: dict[str, Any]) -> None:
    Path(str(config.out)).mkdir(parents=True, exist_ok=True)
    RunFolder(config.out).write(OUTCOME, json.dumps(outcome, indent=1))


def _measure(config: TrainConfig) -> dict[str, Any]:
    folder = RunFolder(config.out)
    surrogate, dataset, splits = load_run(str(config.out), config.root)
    surrogate.model.to(config.accelerator or next(surrogate.model.parameters()).device)
    figures: dict[str, float | None] = {}
    for split, results in (("val", evaluate(surrogate, dataset, splits["val"])), ("test", folder.results())):
        own = {name: value for name, value in results.items() if isinstance(value, float)}
        figures |= {f"{split} {name}": value for name, value in own.items()}
        figures |= {f"{split} L2 {name}": value for name, value in results["relative_l2"].items()}

    times = []
    for index in (splits["test"] or splits["train"])[:_TIMED_CASES]:
        case = dataset[index]
        began = time.perf_counter()
        surrogate.predict(case)
        times.append(time.perf_counter() - began)

    log = folder.log()
    first, last = log[0], log[-1]
    first = first if last["seconds"] > first["seconds"] else {"epoch": 0, "seconds": -0.01}
    speed = len(splits["train"]) * (last["epoch"] - first["epoch"]) / (last["seconds"] - first["seconds"])
    return {
        "errors": figures,
        "parameters": describe_model(surrogate)["parameters"],
        "epochs": last["epoch"],
        "seconds": last["seconds"],
        "cases_per_second": speed,
        "predict_ms": 1000 * sorted(times)[len(times) // 2],
        "departures": results["departures"],
    }


def _peak_memory() -> int | None:
    """Bytes that this process has held: on its GPU if it used one, and otherwise in RAM."""
    if torch.cuda.is_initialized() and torch.cuda.max_memory_allocated():
        return torch.cuda.max_memory_allocated()
    if sys.platform == "linux":  # Here getrusage would count the parent process's peak too.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


def _stop_with_parent() -> None:
    os.read(0, 1)
    _thread.interrupt_main()


if __name__ == "__main__":
    try:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        execute(TrainConfig(**json.loads(sys.argv[1])))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
