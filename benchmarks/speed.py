"""PGOT's speed and memory beside PhysicsNeMo's Transolver, in one run. Use an idle machine.

Usage: python -m benchmarks.speed [step] [compiled] [allocator] [predict] [epoch] [scale] [startup]

Each side has a process of its own, so that its peak memory is its own. They take turns, so that they meet the same
load, and the best pass counts.
Memory is the peak resident set above what the process held once the model and its input were built.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from subprocess import PIPE

import torch
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.data import Batch, Data

from benchmarks.peers import Peer
from pgot_pyg.models import PGOT
from pgot_pyg.nn.kernels import fast_products
from pgot_pyg.training.hardware import has_bf16

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ANSWER = "pass:"
BF16 = has_bf16(DEVICE)
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**34)}


@dataclass(frozen=True)
class Job:
    """One measurement. Without ``points``, an epoch over 32 meshes of 200 to 5,000 points in batches of ``batch``."""

    points: int | None
    channels: int = 128
    slices: int = 64
    scales: int = 2
    peer: bool = False
    bf16: bool = False
    compiled: bool = False
    train: bool = True
    recompute: bool = False
    batch: int = 8
    allocator: bool = False
    passes: int = 8


SIZES = [Job(15_731), Job(33_407, channels=256, slices=32, scales=3, passes=4)]


def build(job: Job) -> tuple[torch.nn.Module, list[Batch]]:
    torch.manual_seed(0)
    if job.peer:
        model: torch.nn.Module = Peer("Transolver", 4, 1, 3, job.channels, 8, 8, job.slices, pad=True)
    else:
        model = PGOT(4, 1, 3, job.channels, 8, 8, job.slices, job.scales, recompute=job.recompute)
    if job.compiled:
        getattr(model, "network", model).compile()
    sizes = [job.points] if job.points else random.Random(0).choices(range(200, 5001), k=32)
    cases = [Data(pos=torch.rand(n, 3) * 2 - 1, x=torch.randn(n, 4), y=torch.randn(n, 1)) for n in sizes]
    batches = [Batch.from_data_list(cases[start : start + job.batch]) for start in range(0, len(cases), job.batch)]
    return model.to(DEVICE).train(job.train), [batch.to(DEVICE) for batch in batches]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def resident(key: str) -> float:
    return int(Path("/proc/self/status").read_text().split(key + ":")[1].split()[0]) * 1024


def serve(job: Job) -> None:
    """Do one pass for each line of input, and answer with its seconds and the peak gigabytes so far."""
    model, batches = build(job)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def work() -> None:
        for batch in batches:
            with torch.set_grad_enabled(job.train), torch.autocast(DEVICE.type, torch.bfloat16, enabled=job.bf16):
                output = model(batch)
            if job.train:
                with nullcontext() if job.peer else fast_products(batch.pos):  # as in pgot train
                    (output.float() - batch.y).square().mean().backward()
                optimizer.step()
                optimizer.zero_grad()

    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    for _ in sys.stdin:
        seconds = timed(work)
        peak = torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else resident("VmHWM") - before
        print(ANSWER, seconds, peak / 1e9, flush=True)


def one_pass(worker: subprocess.Popen) -> tuple[float, float]:
    print(file=worker.stdin, flush=True)
    for line in worker.stdout:
        if line.startswith(ANSWER):
            seconds, memory = map(float, line.split()[1:])
            return seconds, memory
    sys.exit("A worker ended with the error above.")


def race(jobs: dict[str, Job], passes: int) -> dict[str, float]:
    """Print and return each job's best time. Ours are compared with the fastest peer."""
    with ExitStack() as stack:
        workers, results = {}, {label: [] for label in jobs}
        for _ in range(passes):
            for label, job in jobs.items():
                if label not in workers:
                    command = [sys.executable, "-m", "benchmarks.speed", json.dumps(asdict(job))]
                    environment = os.environ | (ALLOCATOR if job.allocator else {})
                    worker = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment, text=True)
                    workers[label] = stack.enter_context(worker)
                results[label].append(one_pass(workers[label]))
    best = {label: min(rows)[0] for label, rows in results.items()}
    peers = [best[label] for label, job in jobs.items() if job.peer]
    for label, job in jobs.items():
        ratio = f"  {min(peers) / best[label]:.2f} times as fast" if peers and not job.peer else ""
        print(f"  {label:44}{best[label]:8.3f} s {results[label][-1][1]:6.2f} GB{ratio}", flush=True)
    return best


def product_limit(job: Job) -> float:
    """The seconds that a step's matrix products would take at this machine's rate on large square matrices."""
    model, (batch,) = build(replace(job, points=1008))
    with FlopCounterMode(display=False) as counter:
        model(batch).sum().backward()
    square = torch.randn(2048, 2048, device=DEVICE, dtype=torch.bfloat16 if job.bf16 else torch.float32)
    with fast_products(square):
        rate = 2 * 2048**3 / min(timed(lambda: square @ square) for _ in range(8))
    return counter.get_total_flops() / 1008 * (job.points or 0) / rate


def each_size(title: str) -> Callable[[Callable[[Job], None]], Callable[[], None]]:
    def decorate(section: Callable[[Job], None]) -> Callable[[], None]:
        def run() -> None:
            for job in SIZES:
                print(f"{title}: {job.points} points, C {job.channels}, M {job.slices}")
                section(job)

        return run

    return decorate


@each_size("Training step")
def step(job: Job) -> None:
    ours = {"PGOT, float32": job} | ({"PGOT, bf16": replace(job, bf16=True)} if BF16 else {})
    best = race({"peer as shipped": replace(job, peer=True)} | ours, job.passes)
    for label, variant in ours.items():
        print(f"    {label}: {product_limit(variant) / best[label]:.0%} of the matrix-product limit")


@each_size("Training step at the best precision")
def compiled(job: Job) -> None:
    job = replace(job, bf16=BF16)
    ours = {"PGOT": job, "PGOT, compiled": replace(job, compiled=True)}
    race({"peer, compiled": replace(job, peer=True, compiled=True)} | ours, job.passes)


@each_size("Training step with glibc's allocator tuned on both sides")
def allocator(job: Job) -> None:
    job = replace(job, allocator=True)
    race({"peer": replace(job, peer=True), "PGOT": replace(job, bf16=BF16)}, job.passes)


@each_size("Prediction in float32")
def predict(job: Job) -> None:
    job = replace(job, train=False)
    race({"peer as shipped": replace(job, peer=True), "PGOT": job}, job.passes)


def epoch() -> None:
    print("An epoch over 32 meshes of 200 to 5,000 points")
    peers = {"peer, padded batches of 8": Job(None, peer=True), "peer, one by one": Job(None, peer=True, batch=1)}
    race(peers | {"PGOT, batches of 8": Job(None, bf16=BF16)}, 2)


def scale() -> None:
    print("Large meshes")
    for points in (10**4, 10**5, 10**6, 3 * 10**6, 10**7):
        race({f"predict {points:,} points": Job(points, train=False)}, 3 if points < 10**6 else 1)
    job = replace(SIZES[1], points=330_000, bf16=BF16, recompute=True)
    race({"train on 330,000 points, C 256, recomputed": job}, 1)


def startup() -> None:
    command = [sys.executable, "-m", "pgot_pyg", "--help"]
    print(f"pgot --help: {min(timed(lambda: subprocess.run(command, capture_output=True)) for _ in range(3)):.2f} s")
    code = "import time, torch_geometric; t = time.perf_counter(); import pgot_pyg.nn; print(time.perf_counter() - t)"
    print(f"import pgot_pyg.nn after PyG: {float(subprocess.check_output([sys.executable, '-c', code])):.2f} s")


SECTIONS = {
    "step": step,
    "compiled": compiled,
    "allocator": allocator,
    "predict": predict,
    "epoch": epoch,
    "scale": scale,
    "startup": startup,
}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("{"):
        serve(Job(**json.loads(sys.argv[1])))
    else:
        name = torch.cuda.get_device_name() if DEVICE.type == "cuda" else torch.cpu.get_capabilities()["cpu_name"]
        print(f"{name}, {torch.get_num_threads()} threads, native bf16: {BF16}, torch {torch.__version__}")
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section]()
