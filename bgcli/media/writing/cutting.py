"""Playable MP4 clips, with sound, from stretches of a source."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bgcli.media.ffmpeg import Ffmpeg
from bgcli.media.reading.files import Files
from bgcli.media.reading.reader import Piece, Selection, Video, VideoInfo
from bgcli.media.reading.sequences import Images
from bgcli.media.writing.encoder import Encoder
from bgcli.media.writing.formats import H264
from bgcli.media.writing.outputs import cannot_write
from bgcli.media.writing.sound import joined_input

_EARLY = 1e-4  # seconds, so that rounding never costs an event its first frame


@dataclass(frozen=True)
class Cut:
    start: float
    end: float
    path: Path


class Cutter:
    """`name` is what messages call the output."""

    def __init__(self, name: Path) -> None:
        self._name = name
        self._ffmpeg: Ffmpeg | None = None

    def cut(self, info: VideoInfo, cuts: Sequence[Cut]) -> None:
        """`cuts` are in order and do not overlap."""
        unseekable = []
        for cut in cuts:
            pieces = [p for p in info.pieces if p.end > cut.start + _EARLY and p.start < cut.end]
            if pieces and all(p.header.indexed and "\n" not in str(p.path) for p in pieces):
                start = max(pieces[0].start, cut.start)
                pieces[0] = replace(pieces[0], start=start)
                self.join(pieces, cut.path, cut.end - start)
            else:
                unseekable.append(cut)
        if unseekable:
            self._cut_in_one_pass(info, unseekable)

    def join(self, pieces: Sequence[Piece], path: Path, length: float | None = None) -> None:
        """One MP4 from pieces. Video that plays anywhere is copied, which is quick and lossless."""
        forms = {(p.header.video.codec, p.header.video.pixel_format) for p in pieces}
        if forms in ({("h264", "yuv420p")}, {("h264", "yuvj420p")}):
            video = ["-c:v", "copy"]
        else:
            video = ["-vf", f"trim=start={-_EARLY},{H264.filters}", *H264.arguments.split()]
            video += ["-fps_mode", "passthrough", "-enc_time_base:v", "demux"]
        with contextlib.ExitStack() as resources:
            source, descriptor = joined_input(pieces, resources)
            arguments = ["-y", "-copyts", *source, "-map", "0:V:0", *video, "-map", "0:a:0?"]
            arguments += ["-af", "atrim=start=0,aresample=async=1", "-c:a", "aac"]
            arguments += [] if length is None else ["-to", f"{length:.6f}"]
            arguments += ["-fflags", "+bitexact", "-movflags", "+faststart", f"file:{path}"]
            self._ffmpeg = resources.enter_context(Ffmpeg(arguments, pass_fds=[descriptor]))
            if self._ffmpeg.wait():
                raise cannot_write(self._name, self._ffmpeg.write_failure())

    def _cut_in_one_pass(self, info: VideoInfo, cuts: list[Cut]) -> None:
        """Without an index, the only sure way to a time is to decode up to it."""
        with _reopen(info, cuts[0].start - _EARLY, cuts[-1].end) as video:
            batches = video.batches()
            batch = next(batches, None)
            for cut in cuts:
                selection = Selection(start=max(_EARLY, cut.start), end=cut.end + _EARLY)
                clip = Encoder(
                    cut.path, cut.path, H264, replace(video.info, selection=selection), True
                )
                with contextlib.closing(clip):
                    while batch:
                        first, last = batch.times.searchsorted(
                            [cut.start - _EARLY, cut.end - _EARLY]
                        )
                        if first < last:
                            clip.write(batch.frames[first:last], batch.times[first:last])
                        if last < len(batch):
                            break
                        batch = next(batches, None)
                    clip.finish()

    def interrupt(self) -> None:
        if self._ffmpeg:
            self._ffmpeg.kill()


def _reopen(info: VideoInfo, start: float, end: float) -> Video:
    """The source again, whole frames in colour. Its faults have been reported already."""
    selection = Selection(start=max(0, start), end=end)
    video: Video
    if info.images:
        video = Images(info.name, info.images, selection, info.rate)
    else:
        video = Files(info.pieces, selection)
    video.warns = False
    return video
