"""A stream's video packets on one timeline, from connection to connection."""

import threading
import time
from collections.abc import Iterator

from bgcli.media.reading.clock import Clock
from bgcli.media.reading.connection import Arrival, Connection, Pace
from bgcli.media.reading.containers import stream_of
from bgcli.media.reading.decoder import sound_in
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, shown_at
from bgcli.media.reading.endpoint import SILENCE, Endpoint
from bgcli.media.reading.taps import Detacher, Taps

_MOTION_JPEG = ("mpjpeg", "mjpeg", "jpeg_pipe")  # by how well a camera keeps to the standard
_LARGEST_DOWNLOAD = 2 * 10**9  # bytes; cameras that must state a length state a huge one
_HIGHEST_RATE = 1 << 26  # bytes a second
_LONGEST_WAIT_FOR_KEY = 10  # seconds; some cameras never mark a key frame


def _is_file(demuxer: Demuxer) -> bool:
    return 0 < (demuxer.size or 0) < _LARGEST_DOWNLOAD


def _states_its_length(demuxer: Demuxer) -> bool:
    if _is_file(demuxer) or demuxer.duration is None:
        return _is_file(demuxer)
    return not demuxer.is_fragmented or 0 < (demuxer.size or 0) < demuxer.duration * _HIGHEST_RATE


class Receiver:
    """It also feeds the `taps`, which need nothing from before `start`."""

    def __init__(self, endpoint: Endpoint, stopping: threading.Event, start: float) -> None:
        self._endpoint, self._stopping, self._start = endpoint, stopping, start
        self.pace, self.clock, self.taps = Pace(), Clock(stopping.wait), Taps()
        self.is_recording = False  # it states its length
        self.surely_camera = False
        self.waits = 0  # how often the reader has had to wait for the source

    @property
    def is_paced(self) -> bool:
        return self.pace.real_time and not (
            self.is_recording or self._endpoint.redirected or self._jitter
        )

    @property
    def _jitter(self) -> float:
        return self._endpoint.playlist.jitter if self._endpoint.playlist else 0.0

    @property
    def is_camera(self) -> bool:
        """Whether its times are those of the clock. What is piped in may be a recording."""
        return not self.is_recording if self._endpoint.networked else self.is_paced

    @property
    def may_lose_frames(self) -> bool:
        if self._endpoint.networked:
            return self.surely_camera or self.pace.unhurried
        return self.pace.surely_real_time

    def packets(self, connection: Connection, after: float | None) -> Iterator[Packet]:
        """`after` is the earliest time for its first picture, unless that is the very first."""
        detached, passed_over, joined = Detacher(), 0, False
        for arrival in self._arrivals(connection):
            demuxer, packet = connection.demuxer, arrival.packet
            assert demuxer
            if packet.stream is not demuxer.video:
                if joined and self.taps.sound.wanted:
                    for frame in sound_in(self._shifted(packet)):
                        self.taps.sound.add(frame)
                continue
            if by_arrival := self._is_untimed_camera(demuxer):
                arrival = arrival._replace(time=arrival.moment)
                packet.pts = packet.dts = round(arrival.moment * SECOND)
            if not joined:  # a camera is joined between two key frames
                if (
                    not packet.is_keyframe
                    and passed_over < _LONGEST_WAIT_FOR_KEY * demuxer.times.rate
                ):
                    passed_over += 1
                    continue
                joined = True
                if after is None or not by_arrival:
                    self._join(connection, demuxer, arrival, after)
                if passed_over:
                    demuxer.faults.first = ""
            elif not by_arrival:
                self.clock.follow(connection, arrival, self.is_camera, self.is_paced, self._jitter)
                demuxer.times.may_jump |= self.is_camera
                demuxer.times.keeps_gaps = not self.is_camera
            self._shifted(packet)
            if packet.is_keyframe and 0 < shown_at(packet) <= self._start * SECOND:
                self.taps.packets.clear()
                self.taps.sound.clear()
            if self.taps.packets.wanted:
                self.taps.packets.add(detached(packet))
            yield packet

    def _is_untimed_camera(self, demuxer: Demuxer) -> bool:
        return self._endpoint.networked and demuxer.format in _MOTION_JPEG and not _is_file(demuxer)

    def _arrivals(self, connection: Connection) -> Iterator[Arrival]:
        heard = time.monotonic()
        while not self._stopping.is_set():
            self.waits += not connection.wait(0)
            if connection.wait(0.1):
                yield (arrival := connection.take())
                if stream_of(arrival.packet).type == "video":
                    heard = time.monotonic()
            elif connection.ended and not connection.wait(0):
                return
            if not (demuxer := connection.demuxer):
                heard = time.monotonic()
            elif (
                self._endpoint.networked
                and self.is_camera
                and not self._endpoint.playlist  # which keeps its own watch
                and time.monotonic() > heard + SILENCE + 1
            ):
                demuxer.faults.add("its picture stopped")  # and its sound kept FFmpeg content
                return

    def _join(
        self, connection: Connection, demuxer: Demuxer, first: Arrival, after: float | None
    ) -> None:
        shown = shown_at(first.packet) / SECOND
        if after is None:
            self.surely_camera = demuxer.format == "rtsp" or self._is_untimed_camera(demuxer)
            playlist = self._endpoint.playlist
            self.is_recording = playlist.is_finished if playlist else _states_its_length(demuxer)
        least_shift = -demuxer.zero(shown) if after is None else after - shown
        self.clock.connect(connection, first, least_shift, bool(self._jitter) and self.is_camera)

    def _shifted(self, packet: Packet) -> Packet:
        later = round(self.clock.shift * SECOND)
        packet.pts, packet.dts = (t if t is None else t + later for t in (packet.pts, packet.dts))
        return packet
