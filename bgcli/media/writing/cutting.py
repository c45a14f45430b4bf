"""Cuts clips from a source, from front to back."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from bgcli.media.reading.demuxer import SECOND, Packet, decoded_at, shown_at
from bgcli.media.reading.header import Header
from bgcli.media.reading.info import Segment, VideoInfo
from bgcli.media.reading.layout import packets_of
from bgcli.media.reading.sources import reopen
from bgcli.media.reading.taps import Detacher, Feed
from bgcli.media.writing.clip import EARLY, CopiedClip, EncodedClip, Target
from bgcli.media.writing.sound import Sound

_PLAY_ANYWHERE = {("h264", "yuv420p"), ("h264", "yuvj420p")}
_PLAY_WIDELY = {("hevc", "yuv420p"), ("hevc", "yuvj420p"), ("hevc", "yuv420p10le")}
_NEAR = 30.0  # seconds


class Cutter:
    """A clip is begun, extended any number of times, and finished; then the next is begun.

    Video that players take is copied, which is quick and lossless; with `only_h264`, H.265 is not.
    """

    def __init__(self, info: VideoInfo, only_h264: bool) -> None:
        self._info = info
        self._copied = _PLAY_ANYWHERE | (set() if only_h264 else _PLAY_WIDELY)
        self._packets: Feed[Packet] | None = info.taps.packets.tap() if info.taps else None
        self._sound = Sound.of(info, 0) if info.taps else None
        self._detached = Detacher()  # other cutters have the same packets, on other threads
        self._coming: Packet | None = None
        self._since_key: list[Packet] = []
        self._clip: CopiedClip | EncodedClip | None = None
        self._interrupted = False

    def skip_to(self, time: float) -> None:
        """No clip will begin before this time."""
        for _ in self._take(time + EARLY):
            pass
        if self._sound and math.isfinite(time):
            place = math.floor(time * self._sound.rate)
            self._sound.take(place, place)

    def begin(self, target: Target, end: float) -> None:
        """`end` is as much as is known of it."""
        info, self._start = self._info, target.start
        segments = [p for p in info.segments if p.end > target.start + EARLY and p.start < end]
        if info.segments and not self._is_near(target.start):
            self._close_source()
            self._packets = packets_of(info.segments, target.start + EARLY)
            self._sound = Sound.of(info, target.start)
        self.skip_to(target.start)
        self._clip = self._new_clip(target, segments)
        for packet in self._since_key:
            self._clip.add(packet, end)

    def _is_near(self, time: float) -> bool:
        """Whether it is quicker to read on than to open the source again."""
        return self._coming is not None and 0 <= time - decoded_at(self._coming) / SECOND < _NEAR

    def _new_clip(self, target: Target, segments: list[Segment]) -> CopiedClip | EncodedClip:
        headers = [segment.header for segment in segments] or self._info.headers[:1]
        repeats = any(segment.overlap for segment in segments[1:])
        if not (self._info.ranges or repeats) and self._can_copy(headers):
            return CopiedClip(target, headers[0], self._sound, self._info.live)
        return EncodedClip(target, self._info, self._sound)

    def _can_copy(self, headers: list[Header]) -> bool:
        return len({header.codec_setup for header in headers}) == 1 and all(
            (header.codec, header.pixel_format) in self._copied and not header.order_unknown
            for header in headers
        )

    def extend(self, end: float) -> None:
        assert self._clip
        for packet in self._take(end - EARLY):
            self._clip.add(packet, math.inf)

    def finish(self, end: float) -> None:
        assert self._clip
        with contextlib.closing(self._clip) as clip:
            if self._info.images and isinstance(clip, EncodedClip):
                whole: Any = {"grey": False, "scale": 1.0, "max_size": None, "step": 1}
                start = max(0, self._start - EARLY)
                with reopen(self._info, start=start, end=end - EARLY, **whole) as video:
                    for batch in video.batches():
                        clip.encoder.write(batch.frames, batch.times)
            for packet in self._take(end - EARLY):
                clip.add(packet, end)
            clip.finish(end)
        self._clip = None

    def give_up(self) -> None:
        """Leave the clip as far as it has come."""
        if clip := self._clip:
            self._clip = None
            clip.close()

    def _take(self, until: float) -> Iterator[Packet]:
        """The packets that are decoded before a time, as far as they have come."""
        while self._packets and not self._interrupted:
            if self._coming is None and (shared := next(self._packets, None)) is not None:
                self._coming = self._detached(shared)
            if (packet := self._coming) is None or decoded_at(packet) >= until * SECOND:
                return
            if packet.is_keyframe and shown_at(packet) <= until * SECOND:
                self._since_key = []
            self._since_key.append(packet)
            self._coming = None
            yield packet

    def interrupt(self) -> None:
        self._interrupted = True
        if isinstance(clip := self._clip, EncodedClip):
            clip.encoder.interrupt()

    def _close_source(self) -> None:
        if self._packets is not None:
            self._packets.close()
        if self._sound:
            self._sound.close()
        self._coming, self._since_key = None, []

    def close(self) -> None:
        self.give_up()
        self._close_source()
