"""Pictures out: a video, numbered images or one image, by the output's name."""

import os
import shutil
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Protocol

from bgcli.errors import UsageError
from bgcli.media.images import write_image
from bgcli.media.patterns import Pattern
from bgcli.media.pixels import Name, Pixels, Times
from bgcli.media.reading.info import VideoInfo
from bgcli.media.reading.reader import Matrix
from bgcli.media.writing.formats import Colours, Kind, check_format, encoding_of, is_folder
from bgcli.media.writing.outputs import STANDARD_OUTPUT, CannotWrite, Outputs, is_device, writing
from bgcli.media.writing.stage import set_aside
from bgcli.threads import ThreadPool

_WAITING_BATCHES = 1
_FIRST_REST, _LONGEST_REST = 5.0, 600.0  # seconds before a live video that failed is begun again


class _Sink(Protocol):
    def write(self, frames: Pixels, times: Times, colours: Colours | None) -> None: ...
    def copy(self, path: Path, times: Times) -> None: ...
    def finish(self) -> None: ...
    def interrupt(self) -> None: ...
    def close(self) -> None: ...


class VideoWriter:
    """Encodes in the background. `outputs` closes it.

    | kind | frames | result |
    |---|---|---|
    | "mask" | (T, H, W) | decodes to exactly these values, at these times |
    | "colour" | (T, H, W, 3) BGR or (T, H, W) | an ordinary video with the source's sound |
    | "alpha" | (T, H, W, 4) BGRA, not premultiplied | the same with transparency |

    The frames may have any one size; `info` gives the clock, pixel shape and sound.
    """

    def __init__(
        self, outputs: Outputs, name: Name, info: VideoInfo, kind: Kind, *, option: str = "--out"
    ) -> None:
        check_format(name, kind, option)
        encoding = encoding_of(name, kind)
        self.takes_planes = kind == "colour" and encoding is not None
        if encoding is None:
            self._sink: _Sink = _ImageSink(outputs, name, info, option)
        else:
            from bgcli.media.writing import encoder  # it loads FFmpeg's libraries

            new = partial(
                encoder.Encoder, name, encoding=encoding, info=info, ordinary=kind != "mask"
            )
            if os.fspath(name) == STANDARD_OUTPUT:
                if sys.stdout.isatty():
                    raise UsageError(
                        f"{option} - would send video to the terminal; pipe it somewhere"
                    )
                outputs.standard_output(option)
                self._sink = new(None)
            elif outputs.live and not is_device(name):
                self._sink = _GrowingVideo(outputs, name, outputs.growing_file(name, option), new)
            else:
                self._sink = new(outputs.file(name, option))
        self._outputs = outputs
        self._thread = ThreadPool(1, "bgcli-write")
        self._waiting: deque[Future[None]] = deque()
        outputs.add(self)

    def write(self, frames: Pixels, times: Times) -> None:
        """Queue uint8 frames with their times in seconds. Do not change them afterwards."""
        self._queue(frames, times, None)

    def write_planes(
        self, pictures: Pixels, times: Times, matrix: Matrix, full_range: bool
    ) -> None:
        """The same for (T, H * 3 / 2, W) yuv420p, in place of `write`, if it `takes_planes`."""
        assert self.takes_planes
        self._queue(pictures, times, Colours(matrix, full_range))

    def add_encoded(self, path: Path, times: Times) -> None:
        """In place of `write`: masks that another writer put in an MP4, or numbered from 1."""
        if len(times):
            self._sink.copy(path, times)

    def _queue(self, frames: Pixels, times: Times, colours: Colours | None) -> None:
        if len(frames):
            self._waiting.append(self._thread.submit(self._write, frames, times, colours))
        while len(self._waiting) > _WAITING_BATCHES:
            self._waiting.popleft().result()

    def _write(self, frames: Pixels, times: Times, colours: Colours | None) -> None:
        with self._outputs.surviving():
            self._sink.write(frames, times, colours)

    def close(self) -> None:
        self._waiting.append(self._thread.submit(self._sink.finish))
        while self._waiting:
            self._waiting.popleft().result()

    def abort(self) -> None:
        self._sink.interrupt()
        self._thread.shutdown(cancel_futures=True)
        self._sink.close()


class _GrowingVideo:
    """A live source's. After a failure, such as a full disk, it goes on in a new file."""

    def __init__(
        self, outputs: Outputs, name: Name, path: Path, new: Callable[[Path], _Sink]
    ) -> None:
        self._name, self._path, self._new = name, path, new
        self._encoder: _Sink | None = new(path)
        self._rest, self._again = _FIRST_REST, 0.0
        outputs.when_begun(partial(outputs.keep_aside, path))

    def write(self, frames: Pixels, times: Times, colours: Colours | None) -> None:
        if not self._encoder and time.monotonic() > self._again:
            with writing(self._name):
                set_aside(self._path)
            self._encoder = self._new(self._path)
        try:
            if self._encoder:
                self._encoder.write(frames, times, colours)
        except CannotWrite:
            self.close()
            soon = time.monotonic() < self._again + _LONGEST_REST and self._again
            self._rest = min(2 * self._rest, _LONGEST_REST) if soon else _FIRST_REST
            self._encoder, self._again = None, time.monotonic() + self._rest
            raise

    def copy(self, path: Path, times: Times) -> None:
        raise NotImplementedError("a live source is one pass")

    def finish(self) -> None:
        if self._encoder:
            self._encoder.finish()

    def interrupt(self) -> None:
        if encoder := self._encoder:
            encoder.interrupt()

    def close(self) -> None:
        if self._encoder:
            self._encoder.close()


def numbered_output(name: Name) -> Pattern | None:
    return Pattern.parse(Path(name, "%06d.png") if is_folder(name) else Path(name))


class _ImageSink:
    def __init__(self, outputs: Outputs, name: Name, info: VideoInfo, option: str) -> None:
        self._outputs, self._name, self._option = outputs, name, option
        self._first = self._number = info.first_number
        self._pattern = numbered_output(name)
        if pattern := self._pattern:
            outputs.check_free(pattern.folder / pattern.name(self._first), option)
            self._path = outputs.folder(
                pattern.folder, option, lambda found: pattern.number(found) is not None
            )
            if outputs.live and not outputs.overwrite and (earlier := pattern.existing()):
                self._number = (pattern.number(earlier[-1].name) or 0) + 1
        elif (info.frames or 1) > 1:
            raise self._too_many()
        else:
            self._path = outputs.file(name, option)
        self._threads = ThreadPool(4, "bgcli-image")

    def _too_many(self) -> UsageError:
        return UsageError(
            f"{self._option} {self._name} is one image, but there are several frames; "
            "name a video, a folder/ or a pattern such as frames/%06d.png"
        )

    def _next_paths(self, count: int) -> list[Path]:
        numbers = range(self._number, self._number + count)
        self._number = numbers.stop
        if self._pattern:
            return [self._path / self._pattern.name(number) for number in numbers]
        if self._number > self._first + 1:
            raise self._too_many()
        return [self._path]

    def copy(self, path: Path, times: Times) -> None:
        with writing(self._name):
            for number, target in enumerate(self._next_paths(len(times)), 1):
                shutil.copyfile(path.with_name(path.name % number), target)

    def write(self, frames: Pixels, times: Times, colours: Colours | None) -> None:
        paths = self._next_paths(len(frames))
        with writing(self._name):
            list(self._threads.map(write_image, paths, frames))
            for path in paths if self._outputs.live and self._pattern else ():
                self._outputs.publish(path)

    def finish(self) -> None:
        """Each image is whole once it is written."""

    def interrupt(self) -> None:
        """One batch of images is short enough to wait for."""

    def close(self) -> None:
        self._threads.shutdown()
