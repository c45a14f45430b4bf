"""Copies of what passes through a stream, for the clips and videos that are made from it."""

import io
from collections import deque
from collections.abc import Generator, Iterable
from typing import Any, Generic, TypeVar

import av
from av import AudioFrame

from bgcli.media.reading.containers import stream_of

Item = TypeVar("Item")


class Tap(Generic[Item]):
    """An iterator over what has come so far. It goes on when more has come."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items = deque(items)

    def __iter__(self) -> "Tap[Item]":
        return self

    def __next__(self) -> Item:
        try:
            return self.items.popleft()
        except IndexError:  # not asked first, since another thread may clear it in between
            raise StopIteration from None

    def close(self) -> None:
        self.items = deque(maxlen=0)


Feed = Tap[Item] | Generator[Item]


class Outlet(Generic[Item]):
    """Gives each item to every tap. Taps that are opened before `begin` have missed nothing."""

    def __init__(self) -> None:
        self._early: Tap[Item] = Tap()
        self._taps = [self._early]

    def tap(self) -> Tap[Item]:
        still_open = [tap for tap in self._taps if tap.items.maxlen is None]
        self._taps = [*still_open, Tap(self._early.items)]
        return self._taps[-1]

    def begin(self) -> None:
        self._early.close()

    @property
    def wanted(self) -> bool:
        return any(tap.items.maxlen is None for tap in self._taps)

    def add(self, item: Item) -> None:
        for tap in self._taps:
            tap.items.append(item)

    def clear(self) -> None:
        for tap in self._taps:
            tap.items.clear()


class Taps:
    def __init__(self) -> None:
        self.packets: Outlet[av.Packet[Any]] = Outlet()
        self.sound: Outlet[AudioFrame] = Outlet()


class Detacher:
    """Gives video packets a description of their stream that outlives its file or connection.

    Its codec context is new too. One of those serves one thread, so each decoder detaches anew.
    """

    def __init__(self) -> None:
        self._original: object = None

    def __call__(self, packet: "av.Packet[Any]") -> "av.Packet[Any]":
        if (stream := stream_of(packet)) is not self._original:
            holder = av.open(io.BytesIO(), "w", format="null")
            self._original, self._copy = stream, holder.add_stream_from_template(stream, True)
            self._copy.codec_context.codec_tag = stream.codec_context.codec_tag
            if stream.sample_aspect_ratio:
                self._copy.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio
        return moved(packet, self._copy, 0)


def moved(packet: "av.Packet[Any]", stream: Any, later: int) -> "av.Packet[Any]":
    """The same bytes for another stream and time. The original stays as it is."""
    copy: av.Packet[Any] = av.Packet(packet)
    copy.stream, copy.time_base, copy.duration = stream, packet.time_base, packet.duration
    copy.pts, copy.dts = (None if t is None else t + later for t in (packet.pts, packet.dts))
    copy.is_keyframe = packet.is_keyframe
    if packet.has_sidedata("palette"):
        copy.set_sidedata(packet.get_sidedata("palette"))
    return copy
