"""How far a run has come: by its steps, or by the time that is left."""

import time


class Clock:
    """Turns steps or seconds into a progress between 0 and 1.

    Args:
        started: When the command began, on ``time.monotonic``.
        steps: The length of the run in steps, if ``minutes`` is not given.
        minutes: The budget of the whole run, over all its sittings.
    """

    def __init__(self, started: float, steps: int, minutes: float | None) -> None:
        self.started, self.steps, self.minutes = started, steps, minutes
        self.reserve = 0.0
        self._origin: tuple[float, float] | None = None
        self._last = 0.0

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def continue_from(self, seconds: float) -> None:
        """Count the seconds that earlier sittings took."""
        self.started -= seconds

    def progress(self, step: int, before: float) -> float:
        """The progress after ``step`` steps, given that before the last one.

        By the clock, the rest of the schedule is spread over the time that remains after a sitting's first step,
        which may have compiled the model, less ``reserve`` seconds for the evaluation.
        """
        if self.minutes is None:
            return step / self.steps
        now, end = self.elapsed(), 60 * self.minutes - self.reserve
        if self._origin is None:
            self._origin, self._last = (now, before), now
        duration, self._last = now - self._last, now
        if now + duration >= end:
            return 1.0
        moment, progress = self._origin
        return progress + (1 - progress) * (now - moment) / (end - moment)
