"""Where a time of the recording lies: in which file, and at what time by the clock."""

from bgcli.media import VideoInfo
from bgcli.media.reading.info import segment_at


class Origins:
    def __init__(self, info: VideoInfo, is_clock_given: bool) -> None:
        self._info = info
        self.has_clock = is_clock_given or bool(info.clock and (info.live or info.segments[1:]))
        """Whether every table should show it. The events' always has the column."""

    def locate(self, time: float) -> tuple[str, float]:
        """The file, and the time within it."""
        info = self._info
        if info.segments:
            segment = segment_at(info.segments, time)
            return str(segment.path), time - segment.origin
        if len(info.images) > 1:
            return str(info.images[min(int(time * info.rate + 1e-6), len(info.images) - 1)]), 0.0
        return str(info.images[0]) if info.images else info.name, time

    def clock(self, time: float) -> str | None:
        """In ISO 8601, if the user or the source gives it."""
        clock = self._info.clock
        return clock.text(clock(time)) if clock else None
