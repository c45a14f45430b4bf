"""Sources that can be read only once: standard input, a named pipe, or an address."""

import contextlib
import itertools
import math
import os
import stat
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from av import VideoFrame

from bgcli.errors import UsageError
from bgcli.media.addresses import address_options, is_address, redact
from bgcli.media.levels import RangeChoice, choose_range
from bgcli.media.reading.clock import Clock
from bgcli.media.reading.connection import Arrival, Connection, Pace
from bgcli.media.reading.conversion import deep_values, depth_of, holds_data, turn_of, value_bits
from bgcli.media.reading.decoded import Decoded, Picture, Pictures
from bgcli.media.reading.decoder import Decoder, describe, sound_in
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, Unreadable, shown_at
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.reader import log
from bgcli.media.reading.taps import Detacher, Taps
from bgcli.media.times import format_time

SILENCE = 10.0  # seconds without a picture, after which it counts as lost
_BREAK = 2.0  # a longer gap between a camera's pictures is a break
_LONGEST_PAUSE = 5.0  # between attempts
_ALLOWED_LAG = 1.0
_RANGE_FRAMES = 12
_CHOSEN = ("auto", "stored")
_TIME_BASE = Fraction(1, 90_000)
_ALWAYS_CAMERAS = ("rtsp", "mpjpeg")


class Live(Decoded):
    def __init__(
        self,
        name: str,
        selection: Selection,
        threads: int | None,
        value_range: RangeChoice,
        *,
        drop: bool,
        retry: float,
    ) -> None:
        super().__init__()
        self._selection, self._value_range = selection, value_range
        self._threads = min(threads or os.cpu_count() or 1, 4)  # each one holds a frame back
        self._drop, self._retry = drop, retry
        self._name = "standard input" if name == "-" else redact(name)
        self._networked = is_address(name)
        if self._networked:
            self._url, self._options = address_options(name, SILENCE)
        elif name == "-" and os.isatty(0):
            raise UsageError("- reads standard input, which is a terminal; pipe a video into it")
        else:
            self._url = "fd:" if name == "-" else f"file:{name}"
            self._options = {"protocol_whitelist": self._url.partition(":")[0]}
        self._redirected = name == "-" and stat.S_ISREG(os.fstat(0).st_mode)
        self._stopping = threading.Event()
        self._pace, self._clock, self._taps = Pace(), Clock(self._stopping.wait), Taps()
        self._number, self._time = -1, 0.0
        self._level = math.inf  # the clock minus the source's time, when we last had to wait
        try:
            if not self._begin(self._selected()):
                raise selection.nothing_in(self._name, 0, self._time)
        except BaseException:
            self.close()
            raise

    def _connect(self) -> Demuxer:
        remedy = "send Matroska, MPEG-TS, or an MP4 whose index comes first"
        if self._networked:
            remedy = "check the address, the login and the server"
        self._remedy = remedy
        # FFmpeg would study MPEG-TS for 5 s before its first packet.
        options = {"analyzeduration": "500000", **self._options}
        return Demuxer(self._url, self._name, options, remedy)

    def _selected(self) -> Pictures:
        start, end = self._selection.start or -math.inf, self._selection.end or math.inf
        passed = 0
        with contextlib.closing(self._all_connections()) as pictures:
            for picture in self._with_range(pictures):
                if picture is None:
                    yield None
                elif picture.time >= end - 1e-7:
                    return
                elif picture.time >= start - 1e-7:
                    passed += 1
                    if (passed - 1) % self._selection.step == 0 and not self._drops(picture):
                        yield picture
                        self._taps.packets.begin()
                        self._taps.sound.begin()

    def _all_connections(self) -> Pictures:
        deadline, pause = math.inf, 0.0
        while not self._stopping.wait(pause):
            number, began = self._number, self._time
            with contextlib.closing(Connection(self._connect, self._pace)) as connection:
                self._connection = connection
                yield from self._pictures_of(connection)
            demuxer = connection.demuxer
            cause = demuxer.faults.first if demuxer else ""
            if self._stopping.is_set():
                return
            if self._number < 0:
                raise connection.error or Unreadable(self._name, cause or "no frames", self._remedy)
            if self._number > number:
                if cause:  # one line, however long it runs
                    self.damage[:] = [f"{self._name} was damaged or cut off ({cause})"]
                # A server that hands over a whole file, faster than it plays, would repeat it.
                played = self._time - max(began, self._first_time)
                was_file = not cause and not self._surely_camera and connection.waited < played / 2
                if not (self._networked and self.info.live and self._retry) or was_file:
                    return
                yield None
                log.warning("lost %s at %s; trying again", self._name, format_time(self._time))
                deadline, pause = time.monotonic() + self._retry, 0.125
            elif time.monotonic() >= deadline:
                log.warning(
                    "gave up on %s after %g s; --retry waits longer", self._name, self._retry
                )
                return
            pause = min(2 * pause, _LONGEST_PAUSE, max(0, deadline - time.monotonic()))

    def _pictures_of(self, connection: Connection) -> Pictures:
        decoder, turn = None, None
        for packet in self._packets_of(connection):
            demuxer = connection.demuxer
            assert demuxer
            decoder = decoder or Decoder.of(demuxer, self._threads)
            for own_time, frame in decoder.decode(packet):
                if self._number < 0:
                    self._describe(demuxer, frame)
                before, self._time = self._time, self._on_a_tick(own_time)
                if turn is None:
                    turn, self._first_time = turn_of(frame), self._time
                    if self._number >= 0:
                        log.info("%s is back", self._name)
                elif self._is_camera and self._time - before > _BREAK + 3 / self.info.rate:
                    yield None
                self._number += 1
                yield Picture(self._number, self._time, frame, turn)
            if packet is None:  # the decoder has given up what it held
                decoder = None
                if not connection.ended and not self._networked:
                    yield None

    def _packets_of(self, connection: Connection) -> Iterator[Packet | None]:
        """The video packets on the timeline, and None where the picture stops."""
        detached, passed_over, begun = Detacher(), 0, False
        for arrival in self._arrivals(connection):
            demuxer = connection.demuxer
            assert demuxer
            if arrival is None:
                if begun:
                    yield None
                continue
            packet = arrival.packet
            if packet.stream is not demuxer.video:
                if begun and self._taps.sound.wanted:
                    self._hear(packet)
                continue
            if demuxer.format == "mpjpeg":  # it has no times, and FFmpeg assumes 25 a second
                arrival = arrival._replace(time=arrival.moment)
                packet.pts = packet.dts = round(arrival.moment * SECOND)
            if not begun:
                # A camera is joined between two key frames. Some never mark one.
                if not packet.is_keyframe and (passed_over := passed_over + 1) < 10 * demuxer.rate:
                    continue
                begun = True
                self._join(connection, demuxer, arrival, passed_over)
            elif demuxer.format != "mpjpeg":
                self._clock.follow(connection, arrival, self._is_camera, self._is_paced)
                demuxer.clock_jumps |= self._is_camera
            self._shift(packet)
            if self._taps.packets.wanted:
                if packet.is_keyframe and shown_at(packet) <= (self._selection.start or 0) * SECOND:
                    self._taps.packets.clear()
                    self._taps.sound.clear()
                self._taps.packets.add(detached(packet))
            yield packet

    def _arrivals(self, connection: Connection) -> Generator[Arrival | None]:
        """None marks a long silence, and the end."""
        heard = time.monotonic()
        while not self._stopping.is_set():
            if not connection.wait(0):
                self._level = math.inf
            if connection.wait(0.1):
                arrival = connection.take()
                yield arrival
                if arrival.packet.stream.type == "video":
                    heard = time.monotonic()
            elif connection.ended and not connection.wait(0):
                break
            if self._number >= 0 and self._is_camera and time.monotonic() - heard > SILENCE + 1:
                if self._networked:
                    if connection.demuxer:
                        connection.demuxer.faults.add("its picture stopped")
                    break
                heard = math.inf
                yield None
        if connection.demuxer:
            yield None

    def _join(self, connection: Connection, demuxer: Demuxer, first: Arrival, passed: int) -> None:
        shown = shown_at(first.packet) / SECOND
        if self._number < 0:
            self._surely_camera = self._networked and demuxer.format in _ALWAYS_CAMERAS
            self._finite = demuxer.duration is not None
            least_shift = -demuxer.zero(shown)
        else:
            least_shift = self._time + 1 / self.info.rate - shown
        if demuxer.format == "mpjpeg" and self._number >= 0:
            return
        self._clock.connect(connection, first, least_shift)
        if passed:
            demuxer.faults.first = ""

    def _shift(self, packet: Packet) -> None:
        later = round(self._clock.shift * SECOND)
        packet.pts, packet.dts = (t if t is None else t + later for t in (packet.pts, packet.dts))

    def _hear(self, packet: Packet) -> None:
        self._shift(packet)
        for frame in sound_in(packet):
            self._taps.sound.add(frame)

    @property
    def _is_paced(self) -> bool:
        return self._pace.real_time and not self._finite and not self._redirected

    @property
    def _is_camera(self) -> bool:
        """Whether its times are those of the clock. What is piped in may be a recording."""
        return not self._finite if self._networked else self._is_paced

    def _describe(self, demuxer: Demuxer, first: VideoFrame) -> None:
        header = describe(demuxer, first)
        live = not self._finite if self._networked else not self._redirected
        length = None if live else header.duration
        self.info = VideoInfo(
            header.width,
            header.height,
            rate=header.rate,
            time_base=_TIME_BASE if self._networked and live else header.time_base,
            aspect=header.aspect,
            name=self._name,
            frames=self._selection.count(0, length, header.rate) if length else None,
            selection=self._selection,
            live=live,
            clock=self._clock.posix if live else None,
            header=header,
            taps=self._taps,
        )

    def _with_range(self, pictures: Pictures) -> Pictures:
        """Deep data is scaled by its first frames, and anew when it has drifted out of range."""
        head = list(itertools.islice(pictures, 1))
        first, choice = head[0] and head[0].frame if head else None, self._value_range
        if not (first and depth_of(first) > 8 and (holds_data(first) or choice not in _CHOSEN)):
            yield from itertools.chain(head, pictures)
            return
        head += itertools.islice(pictures, _RANGE_FRAMES - 1)
        recent = deque((deep_values(one.frame) for one in head if one), _RANGE_FRAMES)
        scaled = choose_range(recent, choice, value_bits(first), whole=False)
        self.info = replace(self.info, ranges=(scaled,))
        self._note_ranges(self._name, [scaled])
        yield from head
        strays = 0
        for picture in pictures:
            if picture and choice == "auto" and holds_data(picture.frame):
                recent.append(deep_values(picture.frame))
                some = recent[-1][::8, ::8]
                outside = np.mean((some < scaled.low) | (some > scaled.high))
                strays = strays + 1 if outside > 0.5 else 0
                if strays == _RANGE_FRAMES:
                    scaled, strays = choose_range(recent, choice, value_bits(first), False), 0
                    self._converter.ranges = [scaled]
                    log.info("%s has drifted: scaled as by --range %s", self._name, scaled)
            yield picture

    def _drops(self, picture: Picture) -> bool:
        behind = time.monotonic() - picture.time
        self._level = min(self._level, behind)
        may_drop = self._drop and self._is_camera and (self._surely_camera or self._pace.unhurried)
        if not may_drop or behind - self._level <= _ALLOWED_LAG or self._connection.ended:
            return False
        if not self.dropped:
            log.warning("%s is too fast to keep up with: dropping frames", self._name)
        self.dropped += 1
        return True

    def _worth_waiting(self) -> bool:
        return not self.info.live or self._connection.wait(0.005)

    def stop(self) -> None:
        super().stop()
        if self.dropped:
            log.warning(
                "dropped %d of %d frames to keep up; --scale or --step lightens the work",
                *(self.dropped, self.dropped + self.frames_read),
            )

    def interrupt(self) -> None:
        self._stopping.set()
