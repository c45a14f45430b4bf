"""Frames, their times and the source's sound into ffmpeg, as one NUT stream."""

import contextlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from bgcli.media.pixels import Name, Pixels, Times
from bgcli.media.reading.containers import ONLY_FILES, Packet, open_container
from bgcli.media.reading.info import VideoInfo
from bgcli.media.reading.sniffing import MADE_HERE, MADE_LIVE
from bgcli.media.writing.ffmpeg import Ffmpeg
from bgcli.media.writing.formats import CONTAINERS, EXACT, MASK_CODING, Colours, Encoding, suffix_of
from bgcli.media.writing.outputs import CannotWrite
from bgcli.media.writing.sound import CopiedTrack, EncodedTrack, Sound

_LATE = 1.0  # seconds; players would show black until then
_SOUND_TRAILS = 1.0  # seconds by which a stream's sound may come after its picture
_OFFSET = 10  # seconds; NUT has no negative times, and AAC begins before 0
_LONGEST_FRAME = 600  # seconds; MP4 counts a frame's ticks in 31 bits
_PIXEL_FORMATS = {(): "gray", (3,): "bgr24", (4,): "bgra"}


class Encoder:
    """Writes to `path`, or to standard output if that is None.

    An `ordinary` video has the source's sound, and starts at zero whatever the selection. A clip
    brings its own `sound`.
    """

    def __init__(
        self,
        name: Name,
        path: Path | None,
        encoding: Encoding,
        info: VideoInfo,
        ordinary: bool,
        *,
        sound: Sound | None = None,
        comment: str = "",
    ) -> None:
        self._name, self._path, self._encoding = name, path, encoding
        self._info, self._ordinary = info, ordinary
        self._comment = comment or (MADE_LIVE if info.live else MADE_HERE)
        self._container = CONTAINERS[suffix_of(name)]
        self._resources = contextlib.ExitStack()
        self._sound = sound
        if ordinary and not sound and (own := Sound.of(info, info.selection.start or 0)):
            self._sound = self._resources.enter_context(contextlib.closing(own))
        self._ffmpeg: Ffmpeg | None = None
        self._track: CopiedTrack | EncodedTrack | None = None
        self._interval = min(info.interval, _LONGEST_FRAME)
        self._origin = self._end = 0.0
        self._last_tick, self._gaps_passed = -1, 0
        self._masks, self._held_times = 0, deque[float]()  # of those that x264 still has
        self._stream: Any = None
        self._aborted = False

    def write(self, frames: Pixels, times: Times, colours: Colours | None = None) -> None:
        """With `colours`, the frames are yuv420p."""
        if self._encoding is EXACT:
            self._write_masks(frames, times)
            return
        with self._explained():
            if not self._ffmpeg:
                self._start(float(times[0]), self._encoding_arguments(colours))
                _, height, width, *depth = frames.shape
                form = "yuv420p" if colours else _PIXEL_FORMATS[*depth,]
                height = height * 2 // 3 if colours else height
                self._add_stream("rawvideo", (height, width), form, {})
                self._add_sound()
            flat = (np.ascontiguousarray(frame).reshape(-1) for frame in frames)
            self._mux((av.Packet(each.data) for each in flat), times)

    def copy(self, path: Path, times: Times) -> None:
        """The packets of a video that was encoded as this one is, with only key frames."""
        with self._explained(), open_container(f"file:{path}", ONLY_FILES) as source:
            video = source.streams.video[0]
            if not self._ffmpeg:
                self._start_copying(float(times[0]))
                self._stream = self._nut.add_stream_from_template(video, True)
                self._stream.time_base = Fraction(1, self._info.time_base.denominator)
                self._stream.codec_context.sample_aspect_ratio = self._info.aspect
            self._mux((packet for packet in source.demux(video) if packet.size), times)

    def _start_copying(self, first_time: float) -> None:
        lengths = f"setts=duration={self._interval}/TB"  # or the last frame has none
        self._start(first_time, [*EXACT.arguments.split(), "-bsf:v", lengths])

    def _write_masks(self, masks: Pixels, times: Times) -> None:
        with self._explained():
            if not self._ffmpeg:
                self._start_copying(float(times[0]))
                self._add_stream("libx264", masks.shape[1:], "gray", MASK_CODING)
                self._stream.codec_context.sample_aspect_ratio = self._info.aspect
                self._stream.codec_context.thread_type = "FRAME"
            for mask, time in zip(masks, times.tolist(), strict=True):
                frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(mask), "gray")
                frame.pts, self._masks = self._masks, self._masks + 1
                self._held_times.append(time)
                self._encode(frame)

    def _encode(self, mask: av.VideoFrame | None) -> None:
        if packets := self._stream.encode(mask):
            self._mux(packets, np.array([self._held_times.popleft() for _ in packets]))

    def _mux(self, packets: Iterable[Packet], times: Times) -> None:
        numerator, denominator = self._info.time_base.as_integer_ratio()
        for packet, time in zip(packets, times.tolist(), strict=True):
            self._close_gaps(time)
            tick = round((time - self._origin) * denominator / numerator)
            self._last_tick = max(tick, self._last_tick + 1)
            packet.stream, packet.time_base = self._stream, Fraction(1, denominator)
            packet.pts = packet.dts = self._last_tick * numerator + _OFFSET * denominator
            packet.is_keyframe, packet.duration = True, 0
            self._nut.mux(packet)
        self._end = float(times[-1]) + self._interval
        if self._track:
            self._track.write(float(times[-1]) - _SOUND_TRAILS * bool(self._info.taps))

    def _close_gaps(self, time: float) -> None:
        """Nobody wants to watch one frame for an hour, and MP4 cannot even hold it."""
        gaps = self._info.gaps
        while self._gaps_passed < len(gaps) and (gap := gaps[self._gaps_passed]).start < time:
            self._gaps_passed += 1
            if self._last_tick >= 0:
                self._origin += gap.end - gap.start
                if isinstance(self._track, EncodedTrack):
                    self._track.leave_out(gap)

    def _start(self, first_time: float, of_video: list[str]) -> None:
        info = self._info
        late = info.selection.start or first_time > _LATE
        self._origin = first_time if (self._ordinary and late) or first_time < 0 else 0.0
        self._copies_sound = (
            self._sound is not None
            and len(info.segments) == 1
            and (self._origin, info.segments[0].shift, info.selection.end) == (0, 0, None)
            and info.segments[0].header.format in ("mov", "matroska")
            and info.segments[0].header.sound_codec in self._container.copies
        )
        self._ffmpeg = Ffmpeg(self._arguments(of_video))
        self._resources.callback(self._ffmpeg.input.close)
        self._resources.callback(self._ffmpeg.kill)
        if self._aborted:
            self._ffmpeg.kill()
        options = {"max_interleave_delta": "1", "flush_packets": "1", "write_index": "0"}
        self._nut = av.open(
            self._ffmpeg.input, "w", "nut", container_options=options, buffer_size=1 << 18
        )

    def _add_stream(
        self, codec: str, size: Sequence[int], pixel_format: str, options: dict[str, str]
    ) -> None:
        self._stream = self._nut.add_stream(
            codec,
            Fraction(1 / self._interval).limit_denominator(100_000),
            dict(options),
            width=size[1],
            height=size[0],
            pix_fmt=pixel_format,
            time_base=Fraction(1, self._info.time_base.denominator),
        )

    def _add_sound(self) -> None:
        if self._copies_sound:
            copied = CopiedTrack(self._nut, self._info.segments[0], _OFFSET)
            self._track = self._resources.enter_context(contextlib.closing(copied))
        elif self._sound:
            self._track = EncodedTrack(self._nut, "pcm_s16le", self._sound, self._origin, _OFFSET)

    def _encoding_arguments(self, colours: Colours | None) -> list[str]:
        info = self._info
        aspect = f"setsar=r={info.aspect.numerator}/{info.aspect.denominator}:max=65535"
        filters = colours.filters if colours else self._encoding.filters
        arguments = ["-vf", f"{aspect},{filters}", "-fps_mode", "passthrough"]
        arguments += ["-enc_time_base:v", str(info.time_base)]
        return [*arguments, *self._encoding.arguments.split()]

    def _arguments(self, of_video: list[str]) -> list[str]:
        info, muxer = self._info, self._container.muxer
        arguments = ["-y", "-copyts", "-itsoffset", f"-{_OFFSET}", "-probesize", "32"]
        arguments += ["-f", "nut", "-i", "pipe:0", *of_video]
        arguments += ["-c:a", "copy" if self._copies_sound else self._container.sound_codec]
        arguments += ["-avoid_negative_ts", "disabled", "-fflags", "+bitexact"]
        arguments += ["-map_metadata", "-1", "-metadata", f"comment={self._comment}"]
        if info.live:  # all but the last second can be played, whatever ends the run
            arguments += ["-flush_packets", "1", "-max_interleave_delta", "1"]
        if muxer in ("mp4", "mov"):
            arguments += ["-movie_timescale", str(min(info.time_base.denominator, 90_000))]
            if info.live or (self._path and self._path.exists()):  # or a pipe or device
                arguments += ["-movflags", "empty_moov+delay_moov+skip_trailer"]
                arguments += ["-frag_duration", "1000000"]
            elif self._ordinary:
                arguments += ["-movflags", "+faststart"]
        elif info.live:
            arguments += ["-cluster_time_limit", "1000"]
        return [*arguments, "-f", muxer, f"file:{self._path}" if self._path else "pipe:1"]

    def finish(self) -> None:
        if self._ffmpeg and not self._ffmpeg.input.closed:
            with self._explained():
                if self._held_times:
                    self._encode(None)
                if self._track:
                    self._track.write(self._end, last=True)
                self._nut.close()
            if cause := self._ffmpeg.finish():
                raise self._failure(cause)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """When the pipe breaks, only ffmpeg knows why."""
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise self._failure((self._ffmpeg and self._ffmpeg.finish()) or str(error)) from None

    def _failure(self, cause: str) -> Exception:
        return BrokenPipeError() if "Broken pipe" in cause else CannotWrite(self._name, cause)

    def interrupt(self) -> None:
        self._aborted = True
        if self._ffmpeg:
            self._ffmpeg.kill()

    def close(self) -> None:
        self._resources.close()
