"""Images read as a video: a folder, a numbered sequence, one picture, or a stack of pages."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from bgcli.errors import BgcliError
from bgcli.media.images import in_mode, open_image, resize, stored_values
from bgcli.media.levels import RangeChoice, ValueRange, Values, choose_range, places_to_sample
from bgcli.media.pixels import Pixels
from bgcli.media.reading.header import DEFAULT_RATE
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.reader import Video
from bgcli.media.time_of_day import TimeOfDay

_MOST_COMPLAINTS = 10
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _TIFF_MARKS


class Images(Video):
    """`ranges` are those of an earlier reading, or else say how to choose them."""

    def __init__(
        self,
        name: str,
        paths: Sequence[Path],
        selection: Selection,
        fps: float | None,
        ranges: RangeChoice | list[ValueRange],
        clock: TimeOfDay | None = None,
    ) -> None:
        super().__init__()
        self._paths, self._selection, self._clock = paths, selection, clock
        self._unreadable = 0
        self._resources = contextlib.ExitStack()
        with contextlib.ExitStack() as opening:
            opening.callback(self.close)
            total, self._channels_of = self._open(fps is not None)
            self._describe(name, total, fps or DEFAULT_RATE, ranges)
            opening.pop_all()

    def _open(self, slices_are_time: bool) -> tuple[int, Callable[[int], list[Values]]]:
        """How many frames there are, and how to get the channels of one."""
        path = self._paths[0]
        if self._paths[1:]:
            return len(self._paths), self._read_file
        if is_tiff(path):
            from bgcli.media.reading.stacks import Stack

            stack = Stack(path, self._resources, slices_are_time)
            self.notes += stack.notes
            if stack.broken:
                self.damage.append(f"{path} is damaged: {len(stack)} frames were found")
            return len(stack), stack.__getitem__
        with open_image(path) as image:  # a photo's extras are no film
            total = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if total == 1:
            return 1, self._read_file
        animation = self._resources.enter_context(open_image(path))

        def read_page(number: int) -> list[Values]:
            try:
                animation.seek(number)
                return [stored_values(animation)]
            except (OSError, SyntaxError, ValueError, EOFError) as error:
                raise BgcliError(f"cannot read {path}: {error}; use an intact copy") from None

        return total, read_page

    def _read_file(self, number: int) -> list[Values]:
        path = self._paths[number]
        with open_image(path) as image:
            deep_colour = image.format == "TIFF" and image.mode.startswith("RGB")
            if not (deep_colour and image.tag_v2.get(258, (8,))[0] > 8):  # type: ignore[attr-defined]
                return [stored_values(image)]
        from bgcli.media.reading.stacks import Stack

        with contextlib.ExitStack() as resources:  # Pillow would keep only the top 8 bits
            return Stack(path, resources, True)[0]

    def _describe(
        self, name: str, total: int, rate: float, ranges: RangeChoice | list[ValueRange]
    ) -> None:
        selection, paths = self._selection, self._paths
        first = math.ceil(round((selection.start or 0) * rate, 6))
        last = total if selection.end is None else math.ceil(round(selection.end * rate, 6))
        numbers = range(total)[first : last : selection.step]
        if not numbers:
            raise selection.nothing_in(name, 0, total / rate)
        self._numbers = iter(numbers)
        channels = next(self._readable(range(total - 1)), None) or self._channels_of(total - 1)
        height, width = channels[0].shape[:2]
        if not isinstance(ranges, list):
            choice, ranges = ranges, []
            if channels[0].dtype != np.uint8:
                places = places_to_sample(total, width * height)
                for index in range(len(channels)):
                    frames = (frame[index] for frame in self._readable(places))
                    ranges.append(choose_range(frames, choice))
            if choice == "auto":
                self._note_ranges(name, ranges)
        own_number = re.search(r"([0-9]{1,9})[^0-9]*$", paths[min(first, len(paths) - 1)].stem)
        self.info = VideoInfo(
            width,
            height,
            rate=rate,
            time_base=1 / Fraction(rate).limit_denominator(1001),
            name=name,
            frames=len(numbers),
            selection=selection,
            images=tuple(paths),
            first_number=int(own_number[1]) if own_number and len(paths) > 1 else 1,
            ranges=tuple(ranges),
            clock=self._clock,
        )

    def _readable(self, numbers: Sequence[int]) -> Iterator[list[Values]]:
        for number in numbers:
            with contextlib.suppress(BgcliError):
                yield self._channels_of(number)

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        for number in self._numbers:
            try:
                pixels = self._composed(self._channels_of(number))
            except BgcliError as error:
                self._unreadable += 1
                if self._unreadable > _MOST_COMPLAINTS:
                    self.damage[_MOST_COMPLAINTS:] = [f"{self._unreadable} images were skipped"]
                else:
                    self.damage.append(f"skipped a frame: {error}")
                continue
            if pixels.shape[:2] != (self.info.height, self.info.width):
                raise BgcliError(
                    f"{self._paths[number if self._paths[1:] else 0]} is "
                    f"{pixels.shape[1]}x{pixels.shape[0]} but the first image is "
                    f"{self.info.width}x{self.info.height}; keep only frames of one size together"
                )
            pixels = in_mode(pixels, "grey" if self._selection.grey else "bgr")
            frame[...] = resize(pixels, frame.shape[1], frame.shape[0])
            return number, float(number * self.info.time_base)
        return None

    def _composed(self, channels: list[Values]) -> Pixels:
        """Several channels become red, green and blue, in turn."""
        levels = []
        for index, values in enumerate(channels):
            if values.dtype != np.uint8:
                known = self.info.ranges[index:] or [choose_range([values], "stored")]
                values = known[0].to_bytes(values)
            levels.append(values)
        if len(levels) == 1:
            return levels[0]
        colours = np.zeros((*levels[0].shape[:2], 3), np.uint8)
        for index, channel in enumerate(levels):
            colour = colours[..., 2 - index % 3]
            np.maximum(colour, in_mode(channel, "grey"), out=colour)
        return colours

    def interrupt(self) -> None:
        self._numbers = iter(())

    def release(self) -> None:
        self._resources.close()
