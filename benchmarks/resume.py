"""Kill a training run at ten random moments, resume it each time, and compare it with an unbroken run.

Usage: python -m benchmarks.resume
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from safetensors.torch import load_file

KILLS = 10
# The command itself, with a checkpoint after every step, so that a short run is often killed while it writes one.
COMMAND = (
    "import sys; from pgot_pyg.cli import main; from pgot_pyg.training import loop; "
    "loop.CHECKPOINT_SECONDS, loop.CHECKPOINT_SHARE = 0, 1e9; sys.exit(main())"
)
FLAGS = (
    "train --dataset Plate --dataset-options.cases=20 --root data --epochs 25 --seed 1 --subsample 300 --quiet "
    "--model-options.num_layers=2 --model-options.hidden_channels=32 --model-options.dropout=0.1 --resume --out"
)


def start(home: Path, out: str) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, "-c", COMMAND, *FLAGS.split(), out], cwd=home)


def logged_rows(run: Path) -> int:
    log = run / "metrics.jsonl"
    return log.read_text().count("\n") if log.exists() else 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, rng = Path(folder), random.Random()
        assert start(home, "unbroken").wait() == 0
        for row in sorted(rng.sample(range(1, 101), KILLS)):
            process = start(home, "killed")
            while logged_rows(home / "killed") < row and process.poll() is None:
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
            print(f"{row} % of the run: exit status {process.wait()}", flush=True)
        assert start(home, "killed").wait() == 0
        first, second = (load_file(home / run / "model.safetensors") for run in ("unbroken", "killed"))
        gaps = [float((first[key] - second[key]).abs().max()) for key in first if first[key].numel()]
        print("largest difference in any weight:", max(gaps))


if __name__ == "__main__":
    main()
