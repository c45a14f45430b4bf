"""Where a time of the recording lies: in which file, and at what time by the clock."""

import contextlib
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.media import VideoInfo
from bgcli.media.reading.info import piece_at

_EXAMPLE = datetime(2024, 12, 28, 22, 30, 45)
_NO_YEAR = 1900  # what strptime gives


class Origins:
    def __init__(self, info: VideoInfo, clock: str | None = None) -> None:
        self._info, self._clock = info, clock
        if clock and "%" in clock:
            for file in info.files or [Path(info.name)]:
                _time_in(file, clock)

    @property
    def has_clock(self) -> bool:
        """Whether every table should show it. The events' always has the column."""
        return bool(self._clock) or self._info.live

    def locate(self, time: float) -> tuple[str, float]:
        """The file, and the time within it."""
        info = self._info
        if info.pieces:
            piece = piece_at(info.pieces, time)
            return str(piece.path), time - piece.origin
        if len(info.images) > 1:
            return str(info.images[min(int(time * info.rate + 1e-6), len(info.images) - 1)]), 0.0
        return str(info.images[0]) if info.images else info.name, time

    def clock(self, time: float) -> str | None:
        """In ISO 8601, if the user or the source gives it."""
        if self._clock and "%" in self._clock:
            file, time = self.locate(time)
            moment = _time_in(file, self._clock) + timedelta(seconds=time)
        elif self._clock:
            moment = datetime.fromisoformat(self._clock) + timedelta(seconds=time)
        elif self._info.clock:
            moment = datetime.fromtimestamp(self._info.clock(time)).astimezone()
        else:
            return None
        moment += timedelta(microseconds=500)  # it is cut to milliseconds
        shown = moment.timetz() if moment.year == _NO_YEAR else moment
        return shown.isoformat(timespec="milliseconds")


@lru_cache(maxsize=16)
def _time_in(file: Path | str, pattern: str) -> datetime:
    """The last match in a file's path."""
    name, length = Path(file).as_posix(), len(_EXAMPLE.strftime(pattern))
    for end in range(len(name), length - 1, -1):
        part = name[end - length : end]
        with contextlib.suppress(ValueError):
            found = datetime.strptime(part, pattern)
            if found.strftime(pattern).lower() == part.lower():
                return found
    raise UsageError(f"--clock {pattern} finds no time in the name {file}; check the pattern")
