"""Signals as exceptions, so that every `with` block cleans up on the way out."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def held() -> Iterator[None]:
    """A first signal waits until the block has ended. A second does not."""
    handler = signal.getsignal(signal.SIGTERM)
    if not isinstance(handler, _Handler):
        yield
        return
    handler.may_wait, handler.waiting = True, None
    try:
        yield
    finally:
        handler.may_wait = False
    if handler.waiting:
        raise Interrupted(handler.waiting)


class _Handler:
    """`timeout` sends its signal twice, and the second must not cut the clean-up short."""

    def __init__(self) -> None:
        self._last = -math.inf
        self.may_wait = False
        self.waiting: int | None = None

    def __call__(self, number: int, _: object) -> None:
        if time.monotonic() - self._last > _ECHO:
            self._last = time.monotonic()
            if not self.may_wait:
                raise Interrupted(number)
            self.may_wait, self.waiting = False, number
