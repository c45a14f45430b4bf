"""Pictures out: a video, numbered images or one image, by the output's name."""

import os
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.media.images import Name, write_image
from bgcli.media.reading.reader import Pixels, Times, VideoInfo
from bgcli.media.reading.sequences import Pattern
from bgcli.media.writing.encoder import Encoder
from bgcli.media.writing.formats import Kind, check_format, encoding_of, is_folder
from bgcli.media.writing.outputs import STANDARD_OUTPUT, Outputs, writing

_WAITING_BATCHES = 1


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
        self._sink: Encoder | _ImageSink
        if (encoding := encoding_of(name, kind)) is None:
            self._sink = _ImageSink(outputs, name, info, option)
        elif os.fspath(name) == STANDARD_OUTPUT:
            if sys.stdout.isatty():
                raise UsageError(f"{option} - would send video to the terminal; pipe it somewhere")
            outputs.standard_output(option)
            self._sink = Encoder(name, None, encoding, info, kind != "mask")
        else:
            self._sink = Encoder(name, outputs.file(name, option), encoding, info, kind != "mask")
        self._thread = ThreadPoolExecutor(1, "bgcli-write")
        self._waiting: deque[Future[None]] = deque()
        outputs.add(self)

    def write(self, frames: Pixels, times: Times) -> None:
        """Queue uint8 frames with their times in seconds. Do not change them afterwards."""
        if len(frames):
            self._waiting.append(self._thread.submit(self._sink.write, frames, times))
        while len(self._waiting) > _WAITING_BATCHES:
            self._waiting.popleft().result()

    def close(self) -> None:
        self._waiting.append(self._thread.submit(self._sink.finish))
        while self._waiting:
            self._waiting.popleft().result()

    def abort(self) -> None:
        self._sink.interrupt()
        self._thread.shutdown(cancel_futures=True)
        self._sink.close()


def numbered_output(name: Name) -> Pattern | None:
    return Pattern.parse(Path(name, "%06d.png") if is_folder(name) else Path(name))


class _ImageSink:
    def __init__(self, outputs: Outputs, name: Name, info: VideoInfo, option: str) -> None:
        self._name, self._option = name, option
        self._first = self._number = info.first_number
        self._pattern = numbered_output(name)
        if pattern := self._pattern:
            outputs.check_free(pattern.folder / pattern.name(self._first), option)
            self._path = outputs.folder(
                pattern.folder, option, lambda found: pattern.number(found) is not None
            )
        elif (info.frames or 1) > 1:
            raise self._too_many()
        else:
            self._path = outputs.file(name, option)
        self._threads = ThreadPoolExecutor(4, "bgcli-image")

    def _too_many(self) -> UsageError:
        return UsageError(
            f"{self._option} {self._name} is one image, but there are several frames; "
            "name a video, a folder/ or a pattern such as frames/%06d.png"
        )

    def write(self, frames: Pixels, times: Times) -> None:
        numbers = range(self._number, self._number + len(frames))
        self._number = numbers.stop
        if self._pattern:
            paths = [self._path / self._pattern.name(number) for number in numbers]
        elif self._number > self._first + 1:
            raise self._too_many()
        else:
            paths = [self._path]
        with writing(self._name):
            list(self._threads.map(write_image, paths, frames))

    def finish(self) -> None:
        """Each image is whole once it is written."""

    def interrupt(self) -> None:
        """One batch of images is short enough to wait for."""

    def close(self) -> None:
        self._threads.shutdown()
