"""Sources that can be read only once: standard input, a named pipe, or an address."""

import contextlib
import itertools
import math
import os
import threading
import time
from collections import deque
from dataclasses import replace
from fractions import Fraction

import numpy as np
from av import VideoFrame

from bgcli.media.levels import RangeChoice, ValueRange, choose_range
from bgcli.media.reading.connection import Connection
from bgcli.media.reading.conversion import deep_values, depth_of, holds_data, turn_of, value_bits
from bgcli.media.reading.decoded import Decoded, Picture, Pictures
from bgcli.media.reading.decoder import Decoder, describe
from bgcli.media.reading.demuxer import Demuxer, Unreadable
from bgcli.media.reading.endpoint import Endpoint
from bgcli.media.reading.info import BREAK, Selection, VideoInfo
from bgcli.media.reading.reader import log
from bgcli.media.reading.receiver import Receiver
from bgcli.media.time_of_day import TimeOfDay
from bgcli.media.times import format_time

_LONGEST_PAUSE = 5.0  # between attempts
_ALLOWED_LAG = 1.0
_RANGE_FRAMES = 12
_TIME_BASE = Fraction(1, 90_000)


class Live(Decoded):
    def __init__(
        self,
        endpoint: Endpoint,
        selection: Selection,
        threads: int | None,
        value_range: RangeChoice,
        *,
        drop: bool,
        retry: float,
        clock: TimeOfDay | None = None,
    ) -> None:
        super().__init__()
        self._given_clock = clock
        self._endpoint, self._name = endpoint, endpoint.name
        self._selection, self._value_range = selection, value_range
        self._threads = min(threads or os.cpu_count() or 1, 4)  # each one holds a frame back
        self._drop, self._retry = drop, retry
        self._stopping = threading.Event()
        self._receiver = Receiver(endpoint, self._stopping, selection.start or 0)
        self._number, self._time = -1, 0.0
        self._level = (0, math.inf)  # the clock minus the source's time, since we last had to wait
        try:
            if not self._begin(self._selected()):
                raise selection.nothing_in(self._name, 0, self._time)
        except BaseException:
            self.close()
            raise

    def _selected(self) -> Pictures:
        start, end = self._selection.start or -math.inf, self._selection.end or math.inf
        passed, taps = 0, self._receiver.taps
        with contextlib.closing(self._all_connections()) as pictures:
            for picture in self._with_range(pictures):
                if not isinstance(picture, Picture):
                    yield picture
                elif picture.time >= end - 1e-7:
                    return
                elif picture.time >= start - 1e-7:
                    passed += 1
                    if (passed - 1) % self._selection.step == 0 and not self._drops(picture):
                        yield picture
                        taps.packets.begin()
                        taps.sound.begin()

    def _all_connections(self) -> Pictures:
        endpoint, receiver = self._endpoint, self._receiver
        deadline, pause = math.inf, 0.0
        while not self._stopping.wait(pause):
            before = self._number
            with contextlib.closing(Connection(endpoint.connect, receiver.pace)) as connection:
                self._connection = connection
                yield from self._pictures_of(connection)
            cause = connection.demuxer.faults.first if connection.demuxer else ""
            if self._stopping.is_set():
                return
            if self._number < 0:
                raise connection.error or Unreadable(
                    self._name, cause or "no frames", endpoint.remedy
                )
            if cause and self._number > before:  # one line, however long it runs
                self.damage[:] = [f"{self._name} was damaged or cut off ({cause})"]
            if endpoint.playlist and endpoint.playlist.is_finished:
                return
            if self._number > before:
                # A server that hands over a whole file, faster than it plays, would repeat it.
                was_file = before < 0 and not cause and connection.waited < self._time / 2
                if was_file and not (receiver.surely_camera or endpoint.playlist):
                    return
                if not (endpoint.networked and self.info.live and self._retry):
                    return
                yield None
                log.warning("lost %s at %s; trying again", self._name, format_time(self._time))
                deadline, pause = time.monotonic() + self._retry, 0.125
            elif time.monotonic() >= deadline:
                why = f" ({connection.error})" if connection.error else ""
                log.warning("gave up after %g s; --retry waits longer%s", self._retry, why)
                return
            pause = min(2 * pause, _LONGEST_PAUSE, max(0, deadline - time.monotonic()))

    def _pictures_of(self, connection: Connection) -> Pictures:
        after = None if self._number < 0 else self._time + 1 / self.info.rate
        packets = self._receiver.packets(connection, after)
        if (first := next(packets, None)) is None or not (demuxer := connection.demuxer):
            return
        turn = None
        for own_time, frame in Decoder.of(demuxer, self._threads).frames(
            itertools.chain([first], packets)
        ):
            if self._number < 0:
                self._describe(demuxer, frame)
            before, self._time = self._time, self._on_a_tick(own_time)
            if turn is None:
                turn = turn_of(frame)
                if after is not None:
                    log.info("%s is back", self._name)
            elif self._receiver.is_camera and self._time - before > BREAK + 3 / self.info.rate:
                yield None
            elif demuxer.times.may_jump and self._has_jumped(self._time - before):
                yield self._gap(before + 1 / self.info.rate, self._time)
            self._number += 1
            yield Picture(self._number, self._time, frame, turn)

    def _describe(self, demuxer: Demuxer, first: VideoFrame) -> None:
        header, networked = describe(demuxer, first), self._endpoint.networked
        live = not (self._receiver.is_recording if networked else self._endpoint.redirected)
        length = None if live else header.duration
        self.info = VideoInfo(
            header.width,
            header.height,
            rate=header.rate,
            time_base=_TIME_BASE if networked and live else header.time_base,
            aspect=header.aspect,
            name=self._name,
            frames=self._selection.count([(0, length)], header.rate) if length else None,
            selection=self._selection,
            live=live,
            clock=self._given_clock or (TimeOfDay(self._receiver.clock.posix) if live else None),
            header=header,
            taps=self._receiver.taps,
        )
        if not (networked and live):  # a camera's frames are timed as they come
            self._note_rate(self._name, [header])

    def _with_range(self, pictures: Pictures) -> Pictures:
        """Deep data is scaled by its first frames, and anew when it has drifted out of range."""
        if (first := next(pictures, None)) is None:
            return
        choice, bits = self._value_range, value_bits(first.frame)
        if not (
            holds_data(first.frame)
            or (depth_of(first.frame) > 8 and isinstance(choice, ValueRange))
        ):
            yield from itertools.chain([first], pictures)
            return
        head = [first, *itertools.islice(pictures, _RANGE_FRAMES - 1)]
        recent = deque((deep_values(one.frame) for one in head if one), _RANGE_FRAMES)
        scaled, strays = choose_range(recent, choice, bits, whole=False), 0
        self.info = replace(self.info, ranges=(scaled,))
        self._note_ranges(self._name, [scaled])
        yield from head
        for picture in pictures:
            if picture and choice == "auto" and holds_data(picture.frame):
                recent.append(deep_values(picture.frame))
                some = recent[-1][::8, ::8]
                outside = np.mean((some < scaled.low) | (some > scaled.high))
                strays = strays + 1 if outside > 0.5 else 0
                if strays == _RANGE_FRAMES:
                    scaled, strays = choose_range(recent, choice, bits, whole=False), 0
                    self._converter.ranges = [scaled]
                    log.info("%s has drifted: scaled as by --range %s", self._name, scaled)
            yield picture

    def _drops(self, picture: Picture) -> bool:
        receiver, behind = self._receiver, time.monotonic() - picture.time
        waits, level = self._level
        self._level = receiver.waits, (min(level, behind) if waits == receiver.waits else behind)
        may_drop = receiver.is_camera and receiver.may_lose_frames
        is_late = behind - self._level[1] > _ALLOWED_LAG and not self._connection.ended
        if not (self._drop and may_drop and is_late):
            return False
        if not self.dropped:
            log.warning("%s is too fast to keep up with: dropping frames", self._name)
        self.dropped += 1
        return True

    def _worth_waiting(self) -> bool:
        return not self.info.live or self._connection.has_picture

    def stop(self) -> None:
        super().stop()
        if self.dropped:
            log.warning(
                "dropped %d of %d frames to keep up; --scale or --step lightens the work",
                *(self.dropped, self.dropped + self.frames_read),
            )

    def interrupt(self) -> None:
        self._stopping.set()
