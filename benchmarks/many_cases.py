"""Peak memory and start-up time of training, as the number of cases grows.

Usage: python -m benchmarks.many_cases
"""

import resource
import subprocess
import sys
import tempfile
import time

COUNTS = (2_500, 10_000)
POINTS = 2_000


def measure(count: int) -> None:
    import torch

    from pgot_pyg import MeshData, fit
    from pgot_pyg.datasets.base import CaseDataset, Contents
    from pgot_pyg.spec import Field, Task

    class Clouds(CaseDataset):
        def build(self, add):
            for _ in range(count):
                pos = torch.rand(POINTS, 3, dtype=torch.float64)
                add(MeshData(pos=pos, x=torch.rand(POINTS, 2), y=pos.sum(1, keepdim=True).sin().float()))
            return Contents(Task((Field("u"),), (Field("k", 2),)))

    class Linear(torch.nn.Linear):
        first_step = 0.0

        def forward(self, data):
            if self.training and not self.first_step:
                self.first_step = time.process_time()
            return super().forward(data.pos)

    with tempfile.TemporaryDirectory() as root:
        dataset, model, began = Clouds(root), Linear(3, 1), time.process_time()
        fit(model, dataset, epochs=1, quiet=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:>6} cases of {POINTS} points: {model.first_step - began:5.1f} CPU s to start, peak {peak:.0f} MiB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]))
    else:
        for count in COUNTS:
            subprocess.run([sys.executable, __file__, str(count)], check=True)
