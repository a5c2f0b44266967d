"""The process that trains one run of a comparison, and measures its errors and costs."""

import _thread
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import torch

from pgot_pyg.analysis.compare.process import INTERRUPTED, write_outcome
from pgot_pyg.errors import InputError
from pgot_pyg.spec import TrainConfig
from pgot_pyg.training import evaluate, load_run, train
from pgot_pyg.training.run_folder import RESULTS, RunFolder
from pgot_pyg.training.summary import describe_model

_TIMED_CASES = 3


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
    write_outcome(config, outcome)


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
        sys.exit(INTERRUPTED)
