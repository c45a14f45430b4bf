"""Images read as a video: a folder, a numbered sequence, one picture, or a stack of pages."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from bgcli.errors import BgcliError
from bgcli.media.images import Name, is_image, open_image, resize, to_pixels
from bgcli.media.reading.reader import Pixels, Selection, Video, VideoInfo

_FIELD = re.compile(r"%(0[0-9]{1,2})?d")
_MOST_COMPLAINTS = 10


class Pattern:
    """A name such as frames/in%06d.jpg. Every other % in it is just a character."""

    def __init__(self, path: Path, field: re.Match[str]) -> None:
        self.folder = path.parent
        self._before, self._after = path.name[: field.start()], path.name[field.end() :]
        self._digits = int(field[1] or 1)

    @classmethod
    def parse(cls, path: Path) -> "Pattern | None":
        field = _FIELD.search(path.name)
        return cls(path, field) if field and is_image(path) and not path.exists() else None

    def name(self, number: int) -> str:
        return f"{self._before}{number:0{self._digits}}{self._after}"

    def number(self, name: str) -> int | None:
        match = re.fullmatch(f"{re.escape(self._before)}([0-9]+){re.escape(self._after)}", name)
        return int(match[1]) if match and self.name(int(match[1])) == name else None

    def existing(self) -> list[Path]:
        paths = self.folder.iterdir() if self.folder.is_dir() else ()
        numbered = ((self.number(path.name), path) for path in paths)
        return [path for _, path in sorted(pair for pair in numbered if pair[0] is not None)]


def is_pattern(name: Name) -> bool:
    return Pattern.parse(Path(name)) is not None


def _first_readable(paths: Sequence[Path]) -> tuple[int, int, int]:
    """Its height and width, and for a file by itself, how many pages it has."""
    for path in paths:
        try:
            with open_image(path) as image:
                stacked = len(paths) == 1 and image.format != "MPO"  # a photo's extras are no film
                pages = getattr(image, "n_frames", 1) if stacked else 1
                height, width = to_pixels(image, "grey").shape
                return height, width, pages
        except BgcliError:
            if path is paths[-1]:
                raise
    raise ValueError("there are no paths")


class Images(Video):
    def __init__(self, name: str, paths: Sequence[Path], selection: Selection, rate: float) -> None:
        super().__init__()
        self._paths, self._selection = paths, selection
        self._unreadable = 0
        height, width, pages = _first_readable(paths)
        total = max(pages, len(paths))
        first = math.ceil(round((selection.start or 0) * rate, 6))
        last = total if selection.end is None else math.ceil(round(selection.end * rate, 6))
        numbers = range(total)[first : last : selection.step]
        if not numbers:
            raise selection.nothing_in(name, 0, total / rate)
        self._numbers = iter(numbers)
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
        )

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        for number in self._numbers:
            path, page = (self._paths[number], 0) if self._paths[1:2] else (self._paths[0], number)
            try:
                with open_image(path) as image:
                    image.seek(page)
                    pixels = to_pixels(image, "grey" if self._selection.grey else "bgr")
            except BgcliError as error:
                self._unreadable += 1
                if self._unreadable > _MOST_COMPLAINTS:
                    self.damage[_MOST_COMPLAINTS:] = [f"{self._unreadable} images were skipped"]
                else:
                    self.damage.append(f"skipped a frame: {error}")
                continue
            if pixels.shape[:2] != (self.info.height, self.info.width):
                raise BgcliError(
                    f"{path} is {pixels.shape[1]}x{pixels.shape[0]} but the first image is "
                    f"{self.info.width}x{self.info.height}; keep only frames of one size together"
                )
            frame[...] = resize(pixels, frame.shape[1], frame.shape[0])
            return number, float(number * self.info.time_base)
        return None

    def interrupt(self) -> None:
        self._numbers = iter(())

    def release(self) -> None:
        """Each image is closed as soon as it is read."""
