"""The clock of a recording: what its times are as times of day, and the reverse."""

import bisect
import contextlib
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import UsageError
from bgcli.media.times import YEARS, check_year

DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXAMPLE = datetime(2024, 12, 28, 22, 30, 45)
_USUAL_STAMP = re.compile(
    r"(?<![0-9])(20[0-9]{2})[-_.]?([01][0-9])[-_.]?([0-3][0-9])[-_T ]?"
    r"([0-2][0-9])[-_.:]?([0-5][0-9])[-_.:]?([0-5][0-9])(?:[0-9]{3})?(?![0-9])"
)
_NEXT_FILE = 5.0  # seconds within which a file that follows another begins


@dataclass(frozen=True)
class TimeOfDay:
    """Called with a time of the recording, it gives POSIX seconds."""

    posix: Callable[[float], float]
    starts: Sequence[float] = (0.0,)  # it is set at these times, and runs evenly between them
    zone: tzinfo | None = None  # None is this computer's
    dated: bool = True

    @classmethod
    def set_at(
        cls, starts: Sequence[float], readings: Sequence[float], clock: str | None = None
    ) -> Self:
        """It takes its zone from the `clock` that the user gave."""

        def posix(time: float) -> float:
            index = max(0, bisect.bisect(starts, time + 1e-6) - 1)
            return readings[index] + (time - starts[index])

        if is_for_names(clock):
            dated = _has_year(str(clock))
            return cls(posix, starts, None if dated else UTC, dated)
        return cls(posix, starts, datetime.fromisoformat(clock).tzinfo if clock else None)

    def __call__(self, time: float) -> float:
        return self.posix(time)

    def over(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Its readings at some times in order."""
        first, last = float(times[0]), float(times[-1])
        is_set = len({bisect.bisect(self.starts, time + 1e-6) for time in (first, last)}) > 1
        if not is_set and abs(self(last) - self(first) - (last - first)) < 1e-6:
            return self(first) + (times - first)
        return np.array([self(time) for time in times.tolist()])

    def time_at(self, reading: float) -> float:
        """The first time of the recording that is not before a POSIX time."""
        index = max(0, bisect.bisect(self.starts, reading, key=self.posix) - 1)
        start = self.starts[index]
        return min([start + (reading - self.posix(start)), *self.starts[index + 1 : index + 2]])

    def text(self, reading: float) -> str:
        """A POSIX time in ISO 8601."""
        moment = self._moment(reading + 0.0005)  # it is cut to milliseconds
        return (moment if self.dated else moment.time()).isoformat(timespec="milliseconds")

    def interval_at(self, reading: float, length: float) -> tuple[float, float]:
        """The POSIX start and end of the interval that a POSIX time lies in.

        Intervals count from each midnight, or from a certain one if they are longer than a day.
        """
        offset = self._offset(reading)
        wall = reading + offset
        midnight = wall // DAY * DAY if length <= DAY else 0
        start = midnight + (wall - midnight) // length * length
        end = min(start + length, midnight + DAY) if length <= DAY else start + length
        return self._when(start, offset, length), self._when(end, offset, length)

    def _when(self, wall: float, offset: float, length: float) -> float:
        """The clocks may have been changed in between. A repeated hour gets its own intervals."""
        other = self._offset(wall - offset)
        if (other - offset) % length and self._offset(wall - other) == other:
            return wall - other
        return wall - offset

    def _offset(self, reading: float) -> float:
        return (self._moment(reading).utcoffset() or timedelta()).total_seconds()

    def _moment(self, reading: float) -> datetime:
        return (_EPOCH + timedelta(seconds=reading)).astimezone(self.zone)


def is_for_names(clock: str | None) -> bool:
    return "%" in (clock or "")


def check_clock(clock: str, name: str) -> None:
    try:
        is_time = not is_for_names(clock)
        moment = (
            datetime.fromisoformat(clock) if is_time else _parse(_EXAMPLE.strftime(clock), clock)
        )
    except (ValueError, re.error):
        raise UsageError(
            f"{name} must be a time such as 2024-05-31T22:00:00, or a pattern for the files' "
            f"names such as %Y%m%d_%H%M%S; got {clock!r}"
        ) from None
    check_year(moment, name)


def given_clock(clock: str, names: Sequence[Path], interval: float) -> TimeOfDay:
    """That of images which are `interval` apart, or of one stream."""
    if not is_for_names(clock):
        return TimeOfDay.set_at([0.0], [datetime.fromisoformat(clock).timestamp()], clock)
    readings = readings_by_pattern(names, [0.0] * len(names), clock)
    return TimeOfDay.set_at([index * interval for index in range(len(names))], readings, clock)


def resolution_of(pattern: str) -> float:
    """The smallest step, in seconds, that names with this pattern can show."""
    units = ("%[STXc]", 1), ("%[MR]", 60), ("%[HI]", 3600)
    return next((seconds for field, seconds in units if re.search(field, pattern)), DAY)


def readings_by_pattern(
    paths: Sequence[Path], lengths: Sequence[float], pattern: str
) -> list[float]:
    moments = [_time_in(path, pattern) for path in paths]
    if _has_year(pattern):
        return _from_local(moments, lengths)
    period = 366 * DAY if re.search("%[dj]", pattern) else DAY
    readings: list[float] = []
    for moment in moments:
        reading = moment.replace(tzinfo=UTC).timestamp()
        while readings and reading < readings[-1] - period / 2:
            reading += period
        readings.append(reading)
    return readings


def readings_in_names(paths: Sequence[Path], lengths: Sequence[float]) -> list[float] | None:
    """Where every name has a date and time as recorders write them, such as 20240531_220000."""
    stamps = [_USUAL_STAMP.search(path.name) for path in paths]
    with contextlib.suppress(ValueError):
        digits = ["".join(each.groups()) for each in stamps if each]
        moments = [datetime.strptime(each, "%Y%m%d%H%M%S") for each in digits]
        if len(moments) == len(paths):
            return _from_local(moments, lengths)
    return None


def _from_local(moments: Sequence[datetime], lengths: Sequence[float]) -> list[float]:
    """An hour comes twice when summer time ends. A file lies in the second if it is given after
    a later name of that hour, or if it then begins where another file ends."""
    readings = [moment.timestamp() for moment in moments]
    second = [moment.replace(fold=1).timestamp() for moment in moments]
    doubtful = [index for index, reading in enumerate(readings) if second[index] > reading]
    for before, index in itertools.pairwise(doubtful):
        if readings[index] < readings[before] <= second[index]:
            readings[index] = second[index]

    def miss(index: int, reading: float) -> float:
        ends = (readings[n] + lengths[n] for n in range(len(readings)) if n != index)
        return min((abs(reading - end) for end in ends), default=_NEXT_FILE)

    for index in sorted(doubtful, key=moments.__getitem__):
        if lengths[index] and miss(index, second[index]) < min(
            miss(index, readings[index]), _NEXT_FILE
        ):
            readings[index] = second[index]
    return readings


def _has_year(pattern: str) -> bool:
    return re.search("%[YyGcx]", pattern) is not None


def _parse(text: str, pattern: str) -> datetime:
    if _has_year(pattern):
        return datetime.strptime(text, pattern)
    return datetime.strptime(f"2000 {text}", f"%Y {pattern}")  # a year that has every day


def _time_in(path: Path, pattern: str) -> datetime:
    """The last match in a file's path."""
    name, length = path.as_posix(), len(_EXAMPLE.strftime(pattern))
    for end in range(len(name), length - 1, -1):
        part = name[end - length : end]
        with contextlib.suppress(ValueError):
            found = _parse(part, pattern)
            if found.year in YEARS and found.strftime(pattern).lower() == part.lower():
                return found
    raise UsageError(f"--clock {pattern} finds no time in the name {path}; check the pattern")
