"""Ctrl-C and SIGTERM, held back until the step in hand is done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests(enabled: bool) -> Iterator[threading.Event]:
    """An event that the first signal sets. A second signal acts as usual."""
    requested = threading.Event()
    enabled = enabled and threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if enabled}

    def request(number: int, frame: object) -> None:
        requested.set()
        signal.signal(number, before[signal.Signals(number)] or signal.SIG_DFL)

    for number in before:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
