"""Frames and their times into one ffmpeg process."""

import contextlib
import subprocess
from pathlib import Path

import numpy as np

from bgcli.media.ffmpeg import Ffmpeg
from bgcli.media.images import Name
from bgcli.media.reading.reader import Pixels, Times, VideoInfo
from bgcli.media.writing.formats import CONTAINERS, Encoding, suffix_of
from bgcli.media.writing.framing import frame_header, stream_header
from bgcli.media.writing.outputs import cannot_write
from bgcli.media.writing.sound import Sound, sound_of

_LATE = 1.0  # seconds; players would show black until then


class Encoder:
    """Writes to `path`, or to standard output if that is None.

    An `ordinary` video has the source's sound, and starts at zero whatever the selection.
    """

    def __init__(
        self, name: Name, path: Path | None, encoding: Encoding, info: VideoInfo, ordinary: bool
    ) -> None:
        self._name, self._path, self._encoding = name, path, encoding
        self._info, self._ordinary = info, ordinary
        self._resources = contextlib.ExitStack()
        self._ffmpeg: Ffmpeg | None = None
        self._origin = 0.0
        self._last_tick = -1
        self._aborted = False

    def write(self, frames: Pixels, times: Times) -> None:
        ffmpeg = self._ffmpeg or self._start(frames.shape[1:], float(times[0]))
        tick_length = float(self._info.time_base)
        ticks = np.rint((times - self._origin) / tick_length)
        try:
            for frame, tick in zip(frames, ticks, strict=True):
                self._last_tick = max(int(tick), self._last_tick + 1)
                ffmpeg.input.write(frame_header(self._last_tick * tick_length, frame.nbytes))
                ffmpeg.input.write(np.ascontiguousarray(frame).data)
            ffmpeg.input.flush()
        except ConnectionError:
            raise self._failure(ffmpeg) from None

    def _start(self, shape: tuple[int, ...], first_time: float) -> Ffmpeg:
        info, container = self._info, CONTAINERS[suffix_of(self._name)]
        sound = Sound()
        self._origin = min(0.0, first_time)
        if self._ordinary:
            late = info.selection.start or (info.pieces and info.pieces[0].start > _LATE)
            start = first_time if late or first_time < 0 else None
            self._origin = start or 0.0
            sound = sound_of(info.pieces, container, start, info.selection.end, self._resources)
        aspect = f"setsar=r={info.aspect.numerator}/{info.aspect.denominator}:max=65535"
        arguments = ["-y", "-copyts", "-probesize", "32", "-f", "matroska", "-i", "pipe:0"]
        arguments += [*sound.inputs, "-map", "0:v", *sound.outputs]
        arguments += ["-vf", f"{aspect},{self._encoding.filters}"]
        arguments += ["-fps_mode", "passthrough", "-enc_time_base:v", str(info.time_base)]
        arguments += self._encoding.arguments.split()
        arguments += ["-avoid_negative_ts", "disabled"]
        arguments += ["-fflags", "+bitexact", "-map_chapters", "-1"]
        if container.muxer in ("mp4", "mov"):
            arguments += ["-movie_timescale", str(min(info.time_base.denominator, 90_000))]
            if self._path and self._path.exists():  # a pipe or device
                arguments += ["-movflags", "frag_keyframe+empty_moov"]
            elif self._ordinary:
                arguments += ["-movflags", "+faststart"]
        arguments += ["-f", container.muxer, f"file:{self._path}" if self._path else "pipe:1"]
        self._ffmpeg = self._resources.enter_context(
            Ffmpeg(arguments, stdin=subprocess.PIPE, stdout=None, pass_fds=sound.descriptors)
        )
        if self._aborted:
            self._ffmpeg.kill()
        self._ffmpeg.input.write(stream_header(shape, info.interval))
        return self._ffmpeg

    def finish(self) -> None:
        if ffmpeg := self._ffmpeg:
            with contextlib.suppress(ConnectionError):
                ffmpeg.input.close()
            if ffmpeg.wait():
                raise self._failure(ffmpeg)

    def _failure(self, ffmpeg: Ffmpeg) -> Exception:
        cause = ffmpeg.write_failure()
        if "Broken pipe" in cause:
            return BrokenPipeError()
        return cannot_write(self._name, cause)

    def interrupt(self) -> None:
        self._aborted = True
        if self._ffmpeg:
            self._ffmpeg.kill()

    def close(self) -> None:
        self._resources.close()
