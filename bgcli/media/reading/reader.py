"""What every source of frames offers."""

import logging
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import cached_property, partial
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import UsageError
from bgcli.media.levels import ValueRange
from bgcli.media.pixels import Pixels, Times
from bgcli.media.reading.buffers import Buffers
from bgcli.media.reading.info import VideoInfo
from bgcli.threads import ThreadPool

Matrix = Literal["bt601", "bt709"]

MAX_BATCH_BYTES = 1 << 31
_AHEAD_BYTES = 64 << 20

log = logging.getLogger("bgcli")


class Planes(NamedTuple):
    """A frame as the decoder made it: 8-bit 4:2:0, upright and at the selected size.

    Each array is (rows, line size), so its rows may be longer than the picture. The decoder may
    still refer to them: do not change them. Those decoded on a card lie there, and `u` and `v` are
    one array in which the two alternate.
    """

    luma: Pixels
    u: Pixels
    v: Pixels
    matrix: Matrix
    full_range: bool
    interlaced: bool = False

    @property
    def is_on_host(self) -> bool:
        return isinstance(self.luma, np.ndarray)


class Batch:
    """Frames in a row. `frames` may be given as a function, which is called on first use."""

    def __init__(
        self,
        frames: Pixels | Callable[[], Pixels],
        times: Times,
        numbers: NDArray[np.int64],
        planes: list[Planes] | None = None,
    ) -> None:
        self._frames = frames
        self.times = times  # (T,) seconds
        self.numbers = numbers  # (T,) each frame's place in the source, from 0
        self.planes = planes
        self.before_break = False  # there is no picture for a while after these frames
        self.ask: Callable[[], None] | None = None  # to be called before any more is read

    @cached_property
    def frames(self) -> Pixels:
        """(T, H, W, 3) BGR or (T, H, W); the receiver may keep and change them."""
        return self._frames() if callable(self._frames) else self._frames

    def __len__(self) -> int:
        return len(self.times)


class Answer(NamedTuple):
    """To a sample."""

    awake: float | None = math.inf
    """For how many seconds past it to give frames before asking again. None skips to it."""
    closely: bool = False
    """Whether to give all of them, even when skimming."""


def _result_of(future: Future[Batch]) -> Batch:
    """On Windows, Ctrl-C does not end a wait that has no time limit."""
    while not future.done():
        wait([future], 0.25)
    return future.result()


class Video(ABC):
    """An open source. It can be read once; use it in a `with` block."""

    info: VideoInfo
    first_number: int | None = None  # of a file's frame from which its steps are counted
    quiet = False  # a second reading has nothing new to say

    def __init__(self) -> None:
        self.frames_read = 0
        self.dropped = 0  # frames of a live source that were skipped to keep up
        self.damage: list[str] = []  # complete once all is read; each is also logged as a warning
        self.notes: list[str] = []  # how the source is taken; logged when reading begins
        self.guesses: list[str] = []  # notes too, but results are wrong if they are
        self.on_break: Callable[[], None] = lambda: None
        """Called between two batches, at a gap or as soon as a live source has lost its picture."""
        self.on_sample: Callable[[Batch, bool], Answer] = lambda *_: Answer()
        """With `shortest`, it is shown a later frame, and told if those before it are decoded."""
        self._ahead = ThreadPool(1, "bgcli-read")

    @abstractmethod
    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        """Fill `frame` with the next picture. Its number and time, or None at the end."""

    @abstractmethod
    def interrupt(self) -> None:
        """Make a waiting `read_into` return."""

    @abstractmethod
    def release(self) -> None:
        """Free files and connections; nothing is reading any more."""

    def batches(self, size: int | None = None, *, planes: bool = False) -> Iterator[Batch]:
        """Up to `size` frames at a time. The next ones are read while the caller works.

        With `planes`, a source that can do so sets every batch's `planes`, and leaves its
        `frames` to be converted when they are first used.
        """
        size = self._batch_size(size)
        shape = (size, *self.info.frame_shape)
        read = partial(copy_context().run, self._read_batch, Buffers(shape), planes)
        self.say_notes()
        # Reading well ahead goes on while kernels load, but would delay a live source.
        depth = max(1, min(32, _AHEAD_BYTES // math.prod(shape)))
        depth = 1 if self.info.live or self.info.selection.shortest else depth
        coming = deque(self._ahead.submit(read) for _ in range(depth))
        while len(batch := _result_of(coming.popleft())) or batch.before_break or batch.ask:
            if not batch.ask:
                coming.append(self._ahead.submit(read))
            self.frames_read += len(batch)
            if len(batch):
                yield batch
            if batch.before_break:
                self.on_break()
            if batch.ask:
                batch.ask()
                coming.append(self._ahead.submit(read))
        self.say_damage()

    def say_notes(self) -> None:
        for note in () if self.quiet else (*self.notes, *self.guesses):
            log.info("%s", note)

    def say_damage(self) -> None:
        for message in self.damage:
            self._warn(message)

    def _batch_size(self, size: int | None) -> int:
        frame_bytes = math.prod(self.info.frame_shape)
        if size is None:
            # Eight suit the models. Small frames need more to hide Python's share of the work.
            eights = min(4, max(1, (1 << 20) // frame_bytes))
            return max(1, min(8 * eights, (1 << 28) // frame_bytes))
        if not 1 <= size <= (most := MAX_BATCH_BYTES // frame_bytes):
            raise UsageError(f"batch must be from 1 to {most} for frames of this size; got {size}")
        return size

    def _read_batch(self, buffers: Buffers, planes: bool) -> Batch:
        frames = buffers.take()
        times, numbers = np.empty(len(frames)), np.empty(len(frames), np.int64)
        count = 0
        while count < len(frames) and (stamp := self.read_into(frames[count])):
            numbers[count], times[count] = stamp
            count += 1
        return Batch(frames[:count], times[:count], numbers[:count])

    def _warn(self, message: str) -> None:
        if not self.quiet:
            log.warning("%s", message)

    def _note_ranges(self, name: str, ranges: Sequence[ValueRange]) -> None:
        if ranges:
            taken = " and ".join(map(str, ranges))
            self.notes.append(f"{name} has more than 8 bits: scaled as by --range {taken}")

    def stop(self) -> None:
        """Read no more, and say what is left to say."""
        self.interrupt()
        self._ahead.shutdown(cancel_futures=True)

    def close(self) -> None:
        Video.stop(self)
        self.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
