"""Each event's best moment, for its card."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bgcli.devices import Device
from bgcli.media import VideoInfo, reopen
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.tracking.objects import Object
from bgcli.writers.base import Analysis
from bgcli.writers.stills import Still, still_of

_WINDOW = 0.2  # seconds
_LONGEST_WINDOW = 8  # frames
_MOST_OVERDUE = 20  # windows that wait for a long --min-event or --pad


@dataclass
class Moment:
    """The frame with most motion among a few in a row, which begin at `since`."""

    since: float
    time: float
    share: float
    still: Still
    objects: Sequence[Object] = ()

    def box_of(self, event: Event) -> tuple[int, int, int, int] | None:
        """Where the event's thing is in this frame."""
        best = event.best
        return best and next((one for one in self.objects if one.track == best.track), best).box


def _best_time(event: Event) -> float:
    return event.best_time if event.best else event.peak_time


class Moments(ABC):
    def __init__(self, info: VideoInfo, device: Device) -> None:
        self._info, self._device = info, device

    def add(self, found: Analysis) -> None:  # noqa: B027
        """Take the next frames."""

    @abstractmethod
    def take(self, report: Report) -> Iterable[tuple[Event, Moment]]:
        """The events that have ended."""

    def so_far(self, event: Event) -> Moment | None:
        """That of the event which the last report left open, if it is at hand."""
        return None


class FoundAgain(Moments):
    """A file's are decoded again, once its events are known."""

    def take(self, report: Report) -> Iterator[tuple[Event, Moment]]:
        for event in report.events:
            time, info = _best_time(event), self._info
            with reopen(info, start=max(0, time - 0.5 / info.rate), end=None, skim=None) as video:
                still = still_of(next(video.batches(1, planes=True)), 0, info, self._device)
            yield event, Moment(time, time, event.peak_share, still)


class Held(Moments):
    """A stream's are taken as its frames go by. The tracker decides seconds later, and all frames
    until then would take too much memory."""

    def __init__(self, info: VideoInfo, device: Device) -> None:
        super().__init__(info, device)
        self._window = max(1, min(round(_WINDOW / info.interval), _LONGEST_WINDOW))
        self._frames = 0
        self._held: deque[Moment] = deque()
        self._chosen: dict[int, tuple[float, Moment]] = {}  # by event, with the time that it is for

    def add(self, found: Analysis) -> None:
        times, shares = found.batch.times.tolist(), found.shares.tolist()
        first = 0
        while first < len(times):
            within = self._frames % self._window
            last = min(len(times), first + self._window - within)
            index = max(range(first, last), key=shares.__getitem__)
            if not within or shares[index] > self._held[-1].share:
                since = self._held.pop().since if within else times[first]
                still = still_of(found.batch, index, self._info, self._device)
                self._held.append(Moment(since, times[index], shares[index], still))
            self._frames += last - first
            first = last

    def take(self, report: Report) -> list[tuple[Event, Moment]]:
        held, objects = self._held, {frame.time: frame.objects for frame in report.frames}
        for moment in held:
            moment.objects = objects.get(moment.time, moment.objects)
        for event in filter(None, [*report.events, report.open_event]):
            time = _best_time(event)
            if event.number not in self._chosen or self._chosen[event.number][0] != time:
                moment = next((each for each in reversed(held) if each.since <= time), held[0])
                self._chosen[event.number] = time, moment
        if report.frames:
            now = report.frames[-1].time
            overdue = now - _MOST_OVERDUE * self._window * self._info.interval
            while len(held) > 1 and held[1].since <= min(max(report.known, overdue), now):
                held.popleft()
        return [(event, self._chosen.pop(event.number)[1]) for event in report.events]

    def so_far(self, event: Event) -> Moment:
        return self._chosen[event.number][1]
