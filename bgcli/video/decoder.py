"""Raw frames and their exact times from one ffmpeg process."""

import os
import select
import subprocess
from collections.abc import Sequence
from fractions import Fraction
from io import BufferedReader
from typing import cast

from bgcli.video.ffmpeg import Ffmpeg
from bgcli.video.probe import Header, Stream, parse_header
from bgcli.video.reader import MAX_PIXELS, Pixels, Selection

_MOMENT = 10  # milliseconds


class Decoder:
    """Decodes the first video stream of `source`, which is a list of ffmpeg's input arguments.

    `skip` is how many frames to pass over before the first step.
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
    ) -> None:
        stamps, stamps_in = os.pipe()
        self._stamps = os.fdopen(stamps, "rb")
        arguments = ["-max_pixels", str(MAX_PIXELS * 9 // 8)]  # decoders pad their frames
        arguments += ["-threads", str(min(threads or 0, 16)), "-filter_threads", "1", *source]
        arguments += ["-map", "0:V:0", "-vf", _filters(selection, skip)]
        arguments += ["-fps_mode", "passthrough", "-enc_time_base", "demux"]
        arguments += ["-stats_enc_pre", f"pipe:{stamps_in}"]
        arguments += ["-stats_enc_pre_fmt", "{ni} {pts} {tb}", "-threads", "1"]
        arguments += ["-pix_fmt", "gray" if selection.grey else "bgr24", "-f", "rawvideo", "pipe:1"]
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
        if cast(BufferedReader, self.ffmpeg.output).readinto(frame.data) < frame.nbytes:
            return None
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
    if selection.scale != 1:
        # The same rounding as Selection.size.
        width, height = (f"'max(1,floor({side}*{selection.scale!r}+0.5))'" for side in ("iw", "ih"))
        filters.append(f"scale={width}:{height}:flags=area")
    return ",".join(filters) or "null"
