"""One playable MP4, with sound, from a stretch of a source's packets."""

import contextlib
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
import numpy as np

from bgcli.errors import BgcliError
from bgcli.media.pixels import Name, Pixels, Times
from bgcli.media.reading.containers import stream_of
from bgcli.media.reading.conversion import Converter, Turn, turn_of
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.demuxer import SECOND, Packet, decoded_at, shown_at
from bgcli.media.reading.header import Header
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.taps import moved
from bgcli.media.writing.encoder import Encoder
from bgcli.media.writing.formats import H264
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.sound import EncodedTrack, Sound

EARLY = 1e-4  # seconds, so that rounding never costs an event its first frame


@dataclass(frozen=True)
class Target:
    name: Name  # for messages
    path: Path
    start: float
    comment: str


class CopiedClip:
    """The packets as they are. An edit list hides those between the key frame and the start."""

    def __init__(self, target: Target, header: Header, sound: Sound | None, live: bool) -> None:
        self._target, self._header, self._sound = target, header, sound
        options = {"movflags": "+faststart", "avoid_negative_ts": "disabled", "fflags": "+bitexact"}
        if live:  # what is written can be played, whatever ends the run
            options |= {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "500000"}
            options |= {"flush_packets": "1", "max_interleave_delta": "1"}
        self._file = av.open(f"file:{target.path}", "w", "mp4", container_options=options)
        self._file.metadata["comment"] = target.comment
        self._track: EncodedTrack | None = None
        self._last: int | None = None

    def add(self, packet: Packet, end: float) -> None:
        with writing(self._target.name):
            if self._last is None:
                self._describe(packet)
            copy = moved(packet, self._stream, -round(self._target.start * SECOND))
            dts = decoded_at(copy)
            if self._last is None and copy.dts is None:  # Matroska states none at first
                dts -= stream_of(packet).codec_context.reorder_depth * (packet.duration or 0)
            elif self._last is not None and copy.dts is None:
                dts = self._last + (packet.duration or 0)
            if self._last is not None:
                dts = max(dts, self._last + SECOND // 40_000)  # MP4 refuses a repeated time
            copy.pts, copy.dts, self._last = max(shown_at(copy), dts), dts, dts
            self._file.mux(copy)
            if self._track:
                self._track.write(min(end, decoded_at(packet) / SECOND))

    def _describe(self, first: Packet) -> None:
        self._stream = stream = self._file.add_stream_from_template(stream_of(first), True)
        stream.time_base = Fraction(1, 90_000)
        codec = stream.codec_context
        if not codec.width:  # a stream was joined before its first key frame
            codec.width, codec.height = self._header.width, self._header.height
        if self._header.codec == "hevc":
            codec.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's own choice
        if self._sound:
            self._track = EncodedTrack(self._file, "aac", self._sound, self._target.start)

    def finish(self, end: float) -> None:
        with writing(self._target.name):
            if self._track:
                self._track.write(end, last=True)
            self._file.close()

    def close(self) -> None:
        with contextlib.suppress(av.FFmpegError):
            self._file.close()


class FrameSink(Protocol):
    def write(self, frames: Pixels, times: Times) -> None: ...
    def finish(self) -> None: ...
    def interrupt(self) -> None: ...
    def close(self) -> None: ...


class EncodedClip:
    """The pictures, whole and in colour, encoded as H.264 or else given to `sink`."""

    def __init__(
        self, target: Target, info: VideoInfo, sound: Sound | None, sink: FrameSink | None = None
    ) -> None:
        self._start, self._info = target.start - EARLY, info
        info = replace(
            info, selection=Selection(start=max(EARLY, target.start)), segments=(), taps=None
        )
        self.encoder: FrameSink = sink or Encoder(
            target.name, target.path, H264, info, True, sound=sound, comment=target.comment
        )
        self._converter = Converter(info.frame_shape, info.ranges)
        self._shape = (1, *info.frame_shape)
        self._stream: object = None
        self._decoder: Decoder | None = None
        self._turn: Turn | None = None

    def add(self, packet: Packet, end: float) -> None:
        if packet.stream is not self._stream:
            self._decode(None, end)
            untimed = bool(self._info.header and self._info.header.untimed)
            self._stream, self._turn = packet.stream, None
            self._decoder = Decoder(stream_of(packet).codec_context, None, None, untimed)
        self._decode(packet, end)

    def _decode(self, packet: Packet | None, end: float) -> None:
        if not (decoder := self._decoder):
            return
        for time, frame in decoder.drain() if packet is None else decoder.decode(packet):
            self._turn = self._turn or turn_of(frame)
            if self._start <= time < end - EARLY:
                self._start = time + EARLY  # the next file may repeat the end of this one
                pixels = np.empty(self._shape, np.uint8)
                self._converter.fill(pixels[0], self._converter.prepare(frame, self._turn))
                self.encoder.write(pixels, np.array([time]))

    def finish(self, end: float) -> None:
        self._decode(None, end)
        self._decoder = None
        self.encoder.finish()

    def close(self) -> None:
        with contextlib.suppress(BgcliError):
            self.encoder.finish()
        self.encoder.close()
