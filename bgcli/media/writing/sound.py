"""The source's sound, as a track of an output."""

from collections.abc import Generator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from av import AudioFrame, AudioResampler
from av.container import OutputContainer
from numpy.typing import NDArray

from bgcli.media.reading.containers import stream_of
from bgcli.media.reading.decoder import sound_in
from bgcli.media.reading.demuxer import SECOND, decoded_at
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.header import Header
from bgcli.media.reading.info import Gap, Segment, VideoInfo
from bgcli.media.reading.layout import packets_of
from bgcli.media.reading.taps import Feed, Tap, moved

_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)  # that AAC takes
_JITTER = 0.03  # seconds; sound that is this near to its place simply goes on
_LONGEST_SILENCE = 10.0  # that is written for a live source; an outage may last for days


class Sound:
    """Samples by their time on the timeline. Gaps are silent, and overlaps are cut."""

    def __init__(self, frames: Feed[AudioFrame], header: Header) -> None:
        self.rate = header.sound_rate if header.sound_rate in _RATES else 48000
        self.layout, self._channels = ("mono", 1) if header.sound_channels == 1 else ("stereo", 2)
        self.is_streamed = isinstance(frames, Tap)
        self._frames = frames
        self._form: object = None
        self._place, self._samples = 0, np.empty((0, self._channels), np.int16)

    @classmethod
    def of(cls, info: VideoInfo, start: float) -> "Sound | None":
        """From some time before `start`."""
        if info.taps and info.header and info.header.sound_codec:
            return cls(info.taps.sound.tap(), info.header)
        header = next(
            (segment.header for segment in info.segments if segment.header.sound_codec), None
        )
        return cls(_decoded(info.segments, start), header) if header else None

    def take(self, first: int, last: int) -> NDArray[np.int16]:
        """From one sample up to another. All that comes earlier is given up."""
        taken = np.zeros((last - first, self._channels), np.int16)
        while True:
            begin, end = max(first, self._place), min(last, self._place + len(self._samples))
            if begin < end:
                part = self._samples[begin - self._place : end - self._place]
                taken[begin - first : end - first] = part
            if self._place + len(self._samples) > last or not self._advance():
                return taken

    def _advance(self) -> bool:
        if (frame := next(self._frames, None)) is None:
            return False
        if (form := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._form:
            self._form, self._resampler = form, AudioResampler("s16", self.layout, self.rate)
        self._place += len(self._samples)
        stated = self._place if frame.pts is None else round(frame.pts * self.rate / SECOND)
        if abs(stated - self._place) > _JITTER * self.rate:
            self._place = stated
        parts: list[NDArray[Any]] = [self._samples[:0]]
        with Faults().noticed():
            resampled = self._resampler.resample(frame)
            parts += [part.to_ndarray().reshape(-1, self._channels) for part in resampled]
        self._samples = np.concatenate(parts)
        return True

    def close(self) -> None:
        self._frames.close()


def _decoded(segments: Sequence[Segment], start: float) -> Generator[AudioFrame]:
    for packet in packets_of(segments, start, sound=True):
        if stream_of(packet).type == "audio" and decoded_at(packet) > (start - 1) * SECOND:
            yield from sound_in(packet)


class EncodedTrack:
    """The sound from `origin` on, which is written `offset` seconds after the container's 0."""

    def __init__(
        self, container: OutputContainer, codec: str, sound: Sound, origin: float, offset: int = 0
    ) -> None:
        self._container, self._sound = container, sound
        self._stream: Any = container.add_stream(codec, sound.rate, layout=sound.layout)
        self._done = round(origin * sound.rate)
        self._zero = self._done - offset * sound.rate

    def leave_out(self, gap: Gap) -> None:
        self.write(gap.start)
        samples = round((gap.end - gap.start) * self._sound.rate)
        self._done, self._zero = self._done + samples, self._zero + samples

    def write(self, until: float, last: bool = False) -> None:
        sound = self._sound
        end = round(until * sound.rate)
        while self._done < end:
            samples = sound.take(self._done, min(end, self._done + sound.rate))
            frame = AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", sound.layout)
            frame.sample_rate, frame.pts = sound.rate, self._done - self._zero
            frame.time_base = Fraction(1, sound.rate)
            self._done += len(samples)
            far_behind = sound.is_streamed and end - self._done > _LONGEST_SILENCE * sound.rate
            if samples.any() or not far_behind:
                self._container.mux(self._stream.encode(frame))
        if last:
            self._container.mux(self._stream.encode(None))


class CopiedTrack:
    """A whole file's sound as it is, written `offset` seconds late."""

    def __init__(self, container: OutputContainer, segment: Segment, offset: int) -> None:
        self._container, self._later = container, offset * SECOND
        self._demuxer = segment.bookmarks.open(segment.shift)
        assert self._demuxer.audio
        self._stream = container.add_stream_from_template(self._demuxer.audio)
        self._packets = self._demuxer.packets(sound=True)
        self._last = -self._later

    def write(self, until: float, last: bool = False) -> None:
        for packet in self._packets:
            time = decoded_at(packet)
            if stream_of(packet).type == "audio" and time > self._last:
                self._last = time
                self._container.mux(moved(packet, self._stream, self._later))
            if time >= until * SECOND and not last:
                return

    def close(self) -> None:
        self._demuxer.close()
