"""--start and --end, which are times of a recording or times of day."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, Self

from bgcli.errors import UsageError
from bgcli.media.reading.info import Selection
from bgcli.media.time_of_day import TimeOfDay
from bgcli.media.times import Moment, parse_moment


class Stretch(NamedTuple):
    start: float | datetime | None
    end: float | datetime | None

    @classmethod
    def parse(cls, start: Moment | None, end: Moment | None) -> Self:
        stretch = cls(
            None if start is None else parse_moment(start, "start"),
            None if end is None else parse_moment(end, "end"),
        )
        if not stretch.is_dated:
            stretch.select(Selection(), None, "")  # which refuses an empty one at once
        return stretch

    @property
    def is_dated(self) -> bool:
        return any(isinstance(each, datetime) for each in self)

    def select(self, form: Selection, clock: TimeOfDay | None, name: str) -> Selection:
        def time_of(moment: float | datetime | None) -> float | None:
            if not isinstance(moment, datetime):
                return moment
            if not (clock and clock.dated):
                raise self.needs_clock(name)
            zoned = moment.replace(tzinfo=moment.tzinfo or clock.zone)
            return max(0.0, round(clock.time_at(zoned.timestamp()), 6))

        start, end = map(time_of, self)
        if clock and isinstance(self.end, datetime) and not end:
            raise UsageError(
                f"{name} begins at {clock.text(clock(0))}, which is not before the end, "
                f"{self.end}; give a later end"
            )
        return replace(form, start=start, end=end)

    def needs_clock(self, name: str) -> UsageError:
        return UsageError(
            f"{name} does not say on what date and at what time it was recorded; "
            "give --clock too, or give --start and --end in seconds"
        )
