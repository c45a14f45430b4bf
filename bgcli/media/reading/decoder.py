"""Packets into frames with their times."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from av import AudioFrame, VideoFrame
from av.video.codeccontext import VideoCodecContext

from bgcli.media.pixels import check_size
from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.demuxer import DECODER_LIMITS, SECOND, Demuxer, Packet, decoded_at
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.info import Header

_NO_SHOWING_TIMES = ("avi", "asf", "mpeg", "dhav")  # or not for every frame


class Decoder:
    """It goes on through damage. `threads` is None for one on each core."""

    def __init__(
        self, codec: VideoCodecContext, faults: Faults, threads: int | None, untimed: bool
    ) -> None:
        self._codec, self._faults, self._untimed = codec, faults, untimed
        if codec.is_open:
            codec.flush_buffers()
        else:
            codec.options = dict(DECODER_LIMITS)
            codec.thread_type, codec.thread_count = "AUTO", min(threads or 0, 16)
        faults.listen_to(codec.name)
        self._due: int | None = None  # the time of a frame that states none
        self._last = self._length = 0  # of the latest packet

    @classmethod
    def of(cls, demuxer: Demuxer, threads: int | None) -> "Decoder":
        return cls(demuxer.video.codec_context, demuxer.faults, threads, demuxer.untimed)

    def decode(self, packet: Packet | None) -> list[tuple[float, VideoFrame]]:
        """The frames that are ready, with their times in seconds. None brings the last ones."""
        if packet is not None:
            if self._due is None:
                self._due = decoded_at(packet)
            elif self._untimed:  # its frames are counted, but a camera's are moved to fit the clock
                self._due += decoded_at(packet) - self._last - self._length
            self._last, self._length = decoded_at(packet), packet.duration or 0
        frames: list[VideoFrame] = []
        with self._faults.noticed():
            frames = self._codec.decode(packet)
        timed = []
        for frame in frames:
            if frame.is_corrupt:
                self._faults.add("a frame could be decoded only in part")
            stated = None if self._untimed else frame.best_effort_timestamp
            time = self._due or 0 if stated is None else stated
            self._due = time + self._length
            timed.append((time / SECOND, frame))
        return timed

    def frames(self, packets: Iterable[Packet]) -> Iterator[tuple[float, VideoFrame]]:
        for packet in packets:
            yield from self.decode(packet)
        yield from self.decode(None)


def sound_in(packet: Any) -> list[AudioFrame]:
    """Damaged sound is silent, and no reason to call the video damaged."""
    frames: list[AudioFrame] = []
    with Faults().noticed():
        frames += packet.decode()
    return frames


def describe(demuxer: Demuxer, first: VideoFrame) -> Header:
    check_size(demuxer.name, first.width, first.height)
    video, audio = demuxer.video, demuxer.audio
    width, height, aspect = first.width, first.height, video.sample_aspect_ratio or 1
    if turn_of(first).sideways:
        width, height, aspect = height, width, 1 / Fraction(aspect)
    return Header(
        demuxer.format,
        demuxer.duration,
        demuxer.indexed,
        width,
        height,
        Fraction(aspect),
        float(demuxer.rate),
        video.time_base or 1 / demuxer.rate,
        demuxer.untimed,
        video.codec.canonical_name,
        video.has_b_frames and (demuxer.untimed or demuxer.format in _NO_SHOWING_TIMES),
        first.format.name,
        video.codec_context.extradata or b"",
        sound_codec=audio.codec.canonical_name if audio else "",
        sound_rate=audio.sample_rate if audio else 0,
        sound_channels=audio.channels if audio else 0,
        created=demuxer.created,
    )
