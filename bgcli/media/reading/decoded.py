"""What files and streams share: frames from a decoder, converted only if they are wanted."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from av import VideoFrame

from bgcli.devices import Device
from bgcli.media.pixels import Pixels
from bgcli.media.reading.buffers import Buffers
from bgcli.media.reading.conversion import Converter, Turn
from bgcli.media.reading.header import DEFAULT_RATE, Header
from bgcli.media.reading.info import BREAK, Gap
from bgcli.media.reading.reader import Answer, Batch, Video
from bgcli.media.reading.timestamps import LONGEST_STEP


class Picture(NamedTuple):
    number: int
    time: float
    frame: VideoFrame
    turn: Turn


@dataclass
class Question:
    """Whether the frames before a sample may be skipped. It is answered before reading goes on."""

    time: float
    frame: VideoFrame
    is_decoded: bool
    """Whether those frames are decoded anyway."""
    turn: Turn = field(default_factory=Turn)
    answer: Answer = field(default=Answer(0.0))


# None stands for a break: a gap in a recording, or in a live source's picture.
Pictures = Generator[Picture | Question | None]


def _only_pictures(source: Iterable[Picture | Question | None]) -> Iterator[Picture]:
    return (each for each in source if isinstance(each, Picture))


class Decoded(Video):
    def __init__(self, card: Device | None = None) -> None:
        super().__init__()
        self._card = card
        self._source: Pictures | None = None
        self._last_tick = -math.inf
        self._resized = False

    def _begin(self, source: Pictures) -> bool:
        """Take the selected pictures. Whether there is one; `info` is known by then."""
        self._source = source
        if (first := next(_only_pictures(source), None)) is None:
            return False
        selection = self.info.selection
        if selection.start and first.time - selection.start > BREAK:  # it lay in a gap
            self.info = replace(self.info, selection=replace(selection, start=first.time))
        self._converter = Converter(self.info.frame_shape, self.info.ranges, self._card)
        first = first._replace(frame=self._prepare(first), turn=Turn())
        self._gives_planes = self._converter.gives_planes(first.frame)
        self._pictures: Iterator[Picture | Question | None] = itertools.chain([first], source)
        return True

    def _prepare(self, picture: Picture | Question) -> VideoFrame:
        frame = self._converter.prepare(picture.frame, picture.turn)
        if (frame.width, frame.height) != (self.info.width, self.info.height) and not self._resized:
            self._resized = True
            size = f"{frame.width}x{frame.height}"
            self._warn(f"{self.info.name} changes size to {size}; frames keep its first size")
        return frame

    def _on_a_tick(self, time: float) -> float:
        """The nearest time of the source's clock that is later than the last frame's."""
        numerator, denominator = self.info.time_base.as_integer_ratio()
        self._last_tick = max(round(time * denominator / numerator), self._last_tick + 1)
        return self._last_tick * numerator / denominator

    def _has_jumped(self, step: float) -> bool:
        """Whether a step from frame to frame is a gap, in a clock that may jump."""
        return step > max(LONGEST_STEP, 3 / self.info.rate)

    def _gap(self, start: float, end: float) -> Picture | None:
        """The break to yield for it."""
        self.info.gaps.append(Gap(start, end))
        return None

    def _note_rate(self, name: str, headers: Iterable[Header]) -> None:
        if any(header.rate_assumed for header in headers):
            self.guesses.append(
                f"{name} states no frame rate, so {DEFAULT_RATE:g} a second is assumed; "
                "--fps sets the true one"
            )

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        for picture in _only_pictures(self._pictures):
            self._converter.fill(frame, self._prepare(picture))
            return picture.number, picture.time
        return None

    def _read_batch(self, buffers: Buffers, planes: bool) -> Batch:
        return self._batch_of(itertools.islice(self._pictures, buffers.shape[0]), buffers, planes)

    def _batch_of(
        self, pictures: Iterable[Picture | Question | None], buffers: Buffers, planes: bool
    ) -> Batch:
        converter, lazy = self._converter, planes and self._gives_planes
        pixels = np.empty((0, *buffers.shape[1:]), np.uint8)  # past the end, it needs no memory
        frames, times, numbers, broke, question = [], [], [], False, None
        for index, picture in enumerate(pictures):
            if not isinstance(picture, Picture):
                broke, question = picture is None, picture
                break
            if lazy:
                frames.append(converter.planar(self._prepare(picture)))
            else:
                pixels = pixels if index else buffers.take()
                converter.fill(pixels[index], self._prepare(picture))
            times.append(picture.time)
            numbers.append(picture.number)
            if not self._worth_waiting():
                break

        def convert() -> Pixels:
            filled = buffers.take()[: len(frames)]
            for target, frame in zip(filled, frames, strict=True):
                converter.fill(target, frame)
            return filled

        batch = Batch(
            convert if lazy else pixels[: len(times)],
            np.array(times, np.float64),
            np.array(numbers, np.int64),
            list(map(converter.planes, frames)) if lazy else None,
        )
        batch.before_break = broke
        if question:
            shown = Picture(-1, question.time, question.frame, question.turn)
            sample = self._batch_of([shown], buffers, planes)
            batch.ask = partial(self._ask, question, sample)
        return batch

    def _ask(self, question: Question, sample: Batch) -> None:
        question.answer = self.on_sample(sample, question.is_decoded)

    def _worth_waiting(self) -> bool:
        """Whether to go on filling a batch; a live source would rather hand over what it has."""
        return True

    def release(self) -> None:
        if self._source:
            self._source.close()
