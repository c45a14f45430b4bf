"""Signals as exceptions, so that every `with` block cleans up on the way out."""

import math
import signal
import time

_NAMES = (
    "SIGINT",
    "SIGTERM",
    "SIGHUP",
    "SIGBREAK",
)  # the last is Windows' own, and it lacks SIGHUP
_ECHO = 1.0  # seconds


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = number


def raise_on_signals() -> None:
    """For programs only: a library leaves signals to its caller."""
    handler = _Handler()
    for number in (each for each in signal.Signals if each.name in _NAMES):
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handler)


class _Handler:
    """`timeout` sends its signal twice, and the second must not cut the clean-up short."""

    def __init__(self) -> None:
        self._last = -math.inf

    def __call__(self, number: int, _: object) -> None:
        if time.monotonic() - self._last > _ECHO:
            self._last = time.monotonic()
            raise Interrupted(number)
