"""CPU time, which other load on the machine hardly changes."""

import os
import time
from collections.abc import Callable

Job = Callable[[], object]


def cpu_seconds(job: Job) -> float:
    """Of one run. Child processes count, since some readers run in one."""
    start = _clock()
    job()
    return _clock() - start


def best_seconds(job: Job, runs: int = 1) -> float:
    """The least of that many runs, or of five where they are short."""
    times: list[float] = []
    while len(times) < runs or (len(times) < 5 and sum(times) < 1):
        times.append(cpu_seconds(job))
    return min(times)


def race(jobs: dict[str, Job], rounds: int = 4) -> str:
    """The best time of each job. They take turns, so that all meet the same load."""
    times = [{name: cpu_seconds(job) for name, job in jobs.items()} for _ in range(rounds)]
    return "; ".join(f"{name} {1000 * min(row[name] for row in times):.1f} ms" for name in jobs)


def _clock() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
