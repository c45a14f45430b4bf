"""Raw frames and their exact times from one ffmpeg process."""

import os
import select
import subprocess
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from bgcli.media.ffmpeg import Ffmpeg
from bgcli.media.reading.probe import Header, Stream, parse_header
from bgcli.media.reading.reader import MAX_PIXELS, MAX_SIDE, Pixels, Selection

FromPlanes = Callable[[Pixels, Pixels], None]  # fills a BGR frame from YUV 4:2:0 planes
PlaneConverter = Callable[[Stream], FromPlanes | None]

_MOMENT = 10  # milliseconds


class Decoder:
    """Decodes the first video stream of `source`, which is a list of ffmpeg's input arguments.

    `skip` is how many frames to pass over before the first step. `from_planes` is the stream's
    own pixel format and a function that converts it, in place of ffmpeg.
    """

    def __init__(
        self,
        source: Sequence[str],
        selection: Selection,
        *,
        skip: int = 0,
        threads: int | None = None,
        stdin: int = subprocess.DEVNULL,
        also: Sequence[str] = (),
        from_planes: tuple[str, FromPlanes] | None = None,
    ) -> None:
        stamps, stamps_in = os.pipe()
        self._stamps = os.fdopen(stamps, "rb")
        arguments = ["-max_pixels", str(MAX_PIXELS * 9 // 8)]  # decoders pad their frames
        arguments += ["-threads", str(min(threads or 0, 16)), "-filter_threads", "1", *source]
        arguments += ["-map", "0:V:0", "-vf", _filters(selection, skip)]
        arguments += ["-fps_mode", "passthrough", "-enc_time_base", "demux"]
        arguments += ["-stats_enc_pre", f"pipe:{stamps_in}"]
        arguments += ["-stats_enc_pre_fmt", "{ni} {pts} {tb}", "-threads", "1"]
        pixel_format = "gray" if selection.grey else "bgr24"
        self._convert, self._planes = None, np.empty(0, np.uint8)
        if from_planes:
            pixel_format, self._convert = from_planes
        arguments += ["-pix_fmt", pixel_format, "-avioflags", "direct", "-f", "rawvideo", "pipe:1"]
        try:
            self.ffmpeg = Ffmpeg(
                [*arguments, *also], stdin=stdin, stdout=subprocess.PIPE, pass_fds=[stamps_in]
            )
        except BaseException:
            self._stamps.close()
            raise
        finally:
            os.close(stamps_in)
        self._next_stamp = b""
        self.time_base = Fraction(1)

    @property
    def converts(self) -> bool:
        return self._convert is not None

    def begin(self) -> tuple[Header, Stream | None]:
        """Wait for the first frame. The source's header, and the frames' stream if one came."""
        self._next_stamp = self._stamps.readline()
        if self._next_stamp:
            self.time_base = Fraction(self._next_stamp.split()[2].decode())
            self.ffmpeg.log.described.wait()
        else:
            self.ffmpeg.wait()
        header = parse_header(self.ffmpeg.log.header)
        return header, header.decoded if self._next_stamp else None

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        """The frame's number among those decoded and its time, or None at the end."""
        if self._convert and not self._planes.size:
            self._planes = np.empty(frame.size // 2, np.uint8)
        target = self._planes if self._convert else frame
        if self.ffmpeg.output.readinto(target.data) < target.nbytes:
            return None
        if self._convert:
            self._convert(target, frame)
        stamp, self._next_stamp = self._next_stamp or self._stamps.readline(), b""
        number, ticks = map(int, stamp.split()[:2])
        return number, ticks * self.time_base.numerator / self.time_base.denominator

    def has_more(self) -> bool:
        """Whether the next frame is here, or about to be."""
        poll = select.poll()
        poll.register(self.ffmpeg.output, select.POLLIN)
        return bool(poll.poll(_MOMENT))

    def close(self) -> None:
        self.ffmpeg.stop()
        self._stamps.close()


def _filters(selection: Selection, skip: int) -> str:
    filters = []
    limits = {"start": selection.start, "end": selection.end}
    if bounds := [f"{key}={time:.6f}" for key, time in limits.items() if time is not None]:
        filters.append("trim=" + ":".join(bounds))
    if selection.step > 1:
        filters.append(f"select='eq(mod(n,{selection.step}),{skip})'")
    if selection.scale != 1 or selection.max_size:
        # The same rounding as Selection.size.
        factor = f"min({selection.scale!r},{selection.max_size or MAX_SIDE}/max(iw,ih))"
        width, height = (f"'max(1,floor({side}*{factor}+0.5))'" for side in ("iw", "ih"))
        filters.append(f"scale={width}:{height}:flags=area")
    return ",".join(filters) or "null"
