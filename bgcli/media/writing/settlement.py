"""Keeps a live run's tables and page in step with its ledger, whenever it may be killed.

What the next run would need is saved first, and only then are rows appended and the page renewed.
"""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from bgcli.media.pixels import Name
from bgcli.media.writing.failures import CannotWrite, writing
from bgcli.media.writing.ledger import State
from bgcli.media.writing.live_ledger import LiveLedger

_EVERY = 1.0  # seconds between two versions of the ledger


class Growing(ABC):
    """An output that goes on from run to run."""

    def __init__(self, name: Name, target: Path, *, lists_events: bool) -> None:
        self.name, self.target, self.lists_events = name, target, lists_events
        self.disk = (target if target.exists() else target.parent).stat().st_dev

    @abstractmethod
    def state(self) -> State:
        """All that the next run needs to complete it."""

    @abstractmethod
    def catch_up(self, *, is_last: bool) -> None:
        """Write what has been waiting."""


class Settlement:
    """While a page's disk is too full for its cards, the events' rows on that disk wait too."""

    def __init__(self, surviving: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        self.ledger, self._surviving = LiveLedger(), surviving
        self.page: Growing | None = None
        self.tables: list[Growing] = []
        self._due = -math.inf
        self._full_disks: set[int] = set()

    def hurry(self) -> None:
        """An event has begun or ended, which the next settling must save."""
        self._due = -math.inf

    def settle(self, *, is_last: bool = False) -> None:
        if is_last or time.monotonic() > self._due:
            self._save()
        full = self._full_disks & {self.page.disk} if self.page else set()
        for output in (*self.tables, *filter(None, [self.page])):
            if not (output.lists_events and output.disk in full):
                with self._surviving(), writing(output.name):
                    output.catch_up(is_last=is_last)
        if is_last:
            self._save()

    def _save(self) -> None:
        self._due = time.monotonic() + _EVERY
        self._full_disks.clear()
        outputs = (*filter(None, [self.page]), *self.tables)
        for output in outputs:
            if output.disk not in self._full_disks:
                with self._minding_the_disk(output):
                    self.ledger.put(output.target, output.state())
        for output in outputs:
            if output.disk not in self._full_disks:
                with self._minding_the_disk(output):
                    self.ledger.save(output.target)

    @contextlib.contextmanager
    def _minding_the_disk(self, output: Growing) -> Iterator[None]:
        with self._surviving():
            try:
                with writing(output.name):
                    yield
            except CannotWrite as failure:
                if failure.is_full:
                    self._full_disks.add(output.disk)
                raise
