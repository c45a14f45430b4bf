"""Packets into frames with their times."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from typing import Any

from av import AudioFrame, VideoFrame
from av.codec import Capabilities
from av.video.codeccontext import VideoCodecContext

from bgcli.media.pixels import check_size
from bgcli.media.reading.containers import DECODER_LIMITS, fraction, stream_of
from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at, shown_at
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.header import Header
from bgcli.media.reading.taps import Detacher

Timed = tuple[float, VideoFrame]

_NO_SHOWING_TIMES = ("avi", "asf", "mpeg", "dhav")  # or not for every frame
_MOST_THREADS = 16
_MOST_KEPT = 1 << 27  # bytes
_RAW_TIME_BASE = Fraction(1, 1_200_000)


class Recent:
    """Enough of the latest packets to decode again each frame that has not yet come out."""

    def __init__(self, delay: int = _MOST_THREADS) -> None:
        """`delay` is how many packets a decoder may hold back, besides reordering."""
        self._delay = delay
        self._groups: deque[list[Packet]] = deque([[]])
        self._count = self._bytes = 0

    def add(self, packet: Packet) -> None:
        groups = self._groups
        if packet.is_keyframe:
            groups.append([])
        groups[-1].append(packet)
        self._count, self._bytes = self._count + 1, self._bytes + packet.size
        # A frame may refer past its own key frame, so the group before that one stays.
        while len(groups) > 2 and self._count - len(groups[0]) - len(groups[1]) >= self._delay:
            self._drop_group()
        while self._bytes > _MOST_KEPT and self._count > 2 * self._delay:
            self._drop_group()

    def _drop_group(self) -> None:
        dropped = self._groups.popleft()
        self._count -= len(dropped)
        self._bytes -= sum(packet.size for packet in dropped)
        self._groups = self._groups or deque([[]])

    def __iter__(self) -> Iterator[Packet]:
        return (packet for group in self._groups for packet in group)


class Decoder:
    """It goes on through damage, which it notes in `faults` or else keeps quiet about.

    `threads` is None for one on each core.
    """

    def __init__(
        self, codec: VideoCodecContext, faults: Faults | None, threads: int | None, untimed: bool
    ) -> None:
        self._codec, self._faults, self._untimed = codec, faults or Faults(), untimed
        if faults and threads != 1 and not faults.listen_to(codec.name):
            threads = 1  # or its damage could not be told from that of another open video
        if codec.is_open:
            codec.flush_buffers()
        else:
            quiet = {} if faults else {"log_level_offset": "100"}
            codec.options = DECODER_LIMITS | quiet | {"flags": "+unaligned"}  # to crop on the left
            codec.thread_type, codec.thread_count = "AUTO", min(threads or 0, _MOST_THREADS)
        self._has_threads = threads != 1
        holds_back = self._has_threads and codec.codec.capabilities & Capabilities.frame_threads
        delay = min(threads or (os.cpu_count() or 1) + 1, _MOST_THREADS)
        self._recent = Recent(delay) if holds_back else None
        self._due: int | None = None  # the time of a frame that states none
        self._last = self._length = 0  # of the latest packet
        self._given = -math.inf

    @classmethod
    def of(cls, demuxer: Demuxer, threads: int | None, *, quiet: bool = False) -> "Decoder":
        faults = None if quiet else demuxer.faults
        return cls(demuxer.video.codec_context, faults, threads, demuxer.untimed)

    def decode(self, packet: Packet) -> list[Timed]:
        """The frames that are ready, with their times in seconds."""
        if self._due is None:
            self._due = decoded_at(packet)
        elif self._untimed:  # its frames are counted, but a camera's are moved to fit the clock
            self._due += decoded_at(packet) - self._last - self._length
        self._last, self._length = decoded_at(packet), packet.duration or 0
        if self._recent:
            self._recent.add(packet)
        return self._decode(packet)

    def drain(self) -> Iterator[Timed]:
        """The last frames. PyAV gives up on those that threads hold behind a bad packet."""
        yield from self._decode(None)
        if not (packets := list(self._recent or ())):
            return
        skips = self._codec.skip_frame != "DEFAULT"
        lacks_last = max(map(shown_at, packets)) / SECOND > self._given + 1e-6 and not skips
        if self._faults.first or lacks_last:
            codec = stream_of(Detacher()(packets[0])).codec_context
            codec.skip_frame, given = self._codec.skip_frame, self._given
            again = Decoder(codec, self._faults, 1, self._untimed).frames(packets)
            yield from (each for each in again if each[0] > given + 1e-6)

    def _decode(self, packet: Packet | None) -> list[Timed]:
        frames: list[VideoFrame] = []
        with self._faults.noticed():
            frames = self._codec.decode(packet)
        timed = []
        for frame in frames:
            if frame.is_corrupt:
                self._faults.add("a frame could be decoded only in part")
            stated = None if self._untimed else frame.best_effort_timestamp
            time = self._due or 0 if stated is None else stated
            self._due, self._given = time + self._length, max(self._given, time / SECOND)
            timed.append((time / SECOND, frame))
        return timed

    def frames(self, packets: Iterable[Packet]) -> Generator[Timed]:
        try:
            for packet in packets:
                yield from self.decode(packet)
            yield from self.drain()
        finally:
            self.close()

    def close(self) -> None:
        if self._has_threads:
            self._codec.flush_buffers()  # which waits for its threads, and so for their complaints
            self._faults.stop_listening(self._codec.name)


def sound_in(packet: Any) -> list[AudioFrame]:
    """Damaged sound is silent, and no reason to call the video damaged."""
    frames: list[AudioFrame] = []
    with Faults().noticed():
        frames += packet.decode()
    return frames


def describe(demuxer: Demuxer, first: VideoFrame) -> Header:
    check_size(demuxer.name, first.width, first.height)
    video, rate = demuxer.video, demuxer.times.rate
    codec, sound = video.codec_context, demuxer.audio and demuxer.audio.codec_context
    width, height = first.width, first.height
    aspect = fraction(video.sample_aspect_ratio) or Fraction(1)
    if turn_of(first).sideways:
        width, height, aspect = height, width, 1 / aspect
    return Header(
        demuxer.format,
        demuxer.duration,
        demuxer.indexed,
        width,
        height,
        aspect,
        float(rate),
        _RAW_TIME_BASE if demuxer.untimed else fraction(video.time_base) or 1 / rate,
        demuxer.untimed,
        codec.codec.canonical_name,
        codec.has_b_frames and (demuxer.untimed or demuxer.format in _NO_SHOWING_TIMES),
        first.format.name,
        codec.extradata or b"",
        sound_codec=sound.codec.canonical_name if sound else "",
        sound_rate=sound.sample_rate if sound else 0,
        sound_channels=sound.channels if sound else 0,
        created=demuxer.created,
        may_jump=demuxer.times.may_jump,
        rate_assumed=demuxer.rate_assumed,
    )
