"""Has the pieces measured that no earlier run left, and hands all of them on in order."""

import contextlib
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgcli.errors import BgcliError
from bgcli.index.file import Index
from bgcli.jobs.run.keeping import Identity
from bgcli.jobs.run.measuring import frames_spanned
from bgcli.jobs.run.orders import BACKGROUND, FOUND, Order, masks_name
from bgcli.jobs.run.pieces import Piece
from bgcli.jobs.run.recipe import digest
from bgcli.jobs.run.reporting import Reporter
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.workers.base import Pool, WorkerLost
from bgcli.media import format_time, read_image
from bgcli.tracking.tables import FRAME, Rows, joined
from bgcli.writers.base import Remarks

_AHEAD = 4  # pieces for each worker; they wait on the disk, and finding them reads the footage
_GLANCE = 0.2  # seconds between looks at the workers' progress


class _Awaited(NamedTuple):
    piece: Piece
    folder: Path | None = None  # without one, the earlier index has it
    measuring: Future[None] | None = None


class Gathering:
    def __init__(
        self,
        settings: Settings,
        wanted: Wanted,
        identity: Identity,
        earlier: Index | None,
        room: Callable[[], Path],
    ) -> None:
        """`room` gives the folder in which pieces wait, and is called only if one must."""
        self._settings, self._wanted, self._identity = settings, wanted, identity
        self._earlier, self._find_room = earlier, room
        self._masks = masks_name(settings.out) if settings.out else None
        self._done: dict[int, int] = {}  # frames, by piece
        self.reused = 0
        self.damage: list[str] = []
        """Of a recording that was measured whole."""

    @property
    def frames_done(self) -> int:
        return sum(self._done.copy().values())

    @cached_property
    def _room(self) -> Path:
        return self._find_room()

    def is_in_index(self, piece: Piece) -> bool:
        lacks_pictures = self._masks or (self._settings.background and piece.is_last)
        if not self._earlier or lacks_pictures:
            return False
        with self._earlier.reading():
            return self._identity.fits(piece, self._earlier.details(piece.number))

    def order_for(self, piece: Piece) -> Order | None:
        """None if it has been measured."""
        if self.is_in_index(piece):
            return None
        folder = self._folder(piece)
        with (
            contextlib.suppress(BgcliError),
            Index.open(folder / FOUND, FOUND, is_final=True) as found,
        ):
            if self._identity.fits(piece, found.details(piece.number)):
                return None
        shutil.rmtree(folder, ignore_errors=True)
        settings, details = self._settings.with_absolute_paths(), self._identity.details(piece)
        return Order(piece, settings, self._wanted, self._masks, folder, details)

    def _folder(self, piece: Piece) -> Path:
        pictures = self._masks, bool(self._settings.background and piece.is_last)
        key = digest(self._identity.details(piece)["recipe"], pictures)
        return self._room / f"{piece.number}-{key}"

    def steps(
        self,
        pieces: Iterable[Piece],
        count: int,
        open_pool: Callable[[], Pool],
        reporter: Reporter,
        on_step: Callable[[], None],
    ) -> Iterator[None]:
        """There are about `count`. `on_step` is for work that is done in this process."""

        def report(piece: Piece, frames: int) -> None:
            self._done[piece.number] = frames
            if pool and not pool.size:
                on_step()

        awaited, pool = deque[_Awaited](), None
        for piece in pieces:
            if order := self.order_for(piece):
                pool = pool or open_pool()
                measuring = pool.submit(order, among=count, report=partial(report, piece))
                awaited.append(_Awaited(piece, order.folder, measuring))
            else:
                self.reused += 1
                awaited.append(
                    _Awaited(piece, None if self.is_in_index(piece) else self._folder(piece))
                )
            while len(awaited) > (_AHEAD * pool.size if pool else 0):
                yield from self._hand_on(awaited.popleft(), reporter)
            yield
        while awaited:
            yield from self._hand_on(awaited.popleft(), reporter)

    def _hand_on(self, awaited: _Awaited, reporter: Reporter) -> Iterator[None]:
        piece, folder, measuring = awaited
        while measuring and not wait([measuring], _GLANCE).done:
            yield
        if measuring and (error := measuring.exception()):
            if isinstance(error, WorkerLost):
                since = format_time(max(piece.since, 0))
                raise BgcliError(f"cannot measure {piece.info.name} from {since}: {error}")
            raise error
        with contextlib.ExitStack() as resources:
            index = self._earlier
            if folder:
                index = resources.enter_context(
                    Index.open(folder / FOUND, str(folder), is_final=True)
                )
            assert index
            frames = self._replay(index, piece, reporter)
        times, wiring = frames["time"], reporter.wiring
        span = len(frames) and frames_spanned(piece.info, *frames["number"][[0, -1]].tolist())
        self._done[piece.number] = span or len(frames)
        if folder and wiring.masks and self._masks:
            wiring.masks.add_encoded(folder / self._masks, times)
        if folder and wiring.background and piece.is_last:
            picture = read_image(folder / BACKGROUND, "grey" if self._settings.grey else "bgr")
            wiring.background.draw = lambda: picture
        yield

    def _replay(self, index: Index, piece: Piece, reporter: Reporter) -> Rows:
        """Gives its frames."""
        details, survey, frames = index.details(piece.number), reporter.wiring.survey, []
        with index.reading():
            remarks = Remarks.from_json(details["remarks"])
        reporter.heed(remarks)
        self.damage += details.get("damage", ())
        if reporter.index:
            reporter.index.copy_piece(index, piece.number)
        for glance in index.glances(piece.number) if survey else ():
            assert survey
            survey.include(glance)
        for block in index.blocks(piece.number):
            reporter.note(block.frames)
            reporter.follow(block)
            frames.append(block.frames)
        return joined(np.zeros(0, FRAME), *frames)
