"""Stretches of a source, one after the other in one video, with their sound."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from av import AudioFrame

from bgcli.media.pixels import Name, Pixels, Times
from bgcli.media.reading.demuxer import SECOND
from bgcli.media.reading.info import Segment, Selection, VideoInfo
from bgcli.media.reading.taps import Taps
from bgcli.media.writing.clip import EncodedClip, Target
from bgcli.media.writing.cutting import Cutter
from bgcli.media.writing.outputs import Outputs
from bgcli.media.writing.writer import VideoWriter

Paint = Callable[[Pixels, float], None]
"""Draws on a whole BGR frame, which has this time in the source."""


class Splicer(Cutter):
    """Each stretch is begun, extended and finished as a clip is. Its frames are whole and in
    colour, whatever the run selected."""

    def __init__(
        self, outputs: Outputs, name: Name, option: str, info: VideoInfo, paint: Paint
    ) -> None:
        super().__init__(info, only_h264=True)
        self._name = name
        header = next((each for each in info.headers if each.sound_codec), None)
        # The writer takes the spliced sound as it would take a stream's.
        taps = Taps()
        spliced = replace(
            info, selection=Selection(), segments=(), gaps=[], header=header, taps=taps
        )
        self.video = VideoWriter(outputs, name, spliced, "colour", option=option)
        taps.sound.begin()
        self._joiner = _Joiner(self.video, 1 / info.rate, paint, self._pass_sound)
        self._spliced_sound = taps.sound

    @property
    def is_empty(self) -> bool:
        return not self._joiner.length

    def begin_at(self, start: float, end: float) -> None:
        self.begin(Target(self._name, Path(), start, ""), end)

    def _new_clip(self, target: Target, segments: list[Segment]) -> EncodedClip:
        self._joiner.shift = None
        return EncodedClip(target, self._info, self._sound, self._joiner)

    def _pass_sound(self, start: float, end: float, shift: float) -> None:
        """From one time of the spliced video to another, which lie `shift` later in the source."""
        if not (sound := self._sound):
            return
        first, last, later = (round(time * sound.rate) for time in (start, end, shift))
        if first < last:
            samples = sound.take(first + later, last + later).reshape(1, -1)
            frame = AudioFrame.from_ndarray(samples, "s16", sound.layout)
            frame.sample_rate, frame.pts = sound.rate, round(first * SECOND / sound.rate)
            self._spliced_sound.add(frame)


class _Joiner:
    """It stands in for each clip's encoder, and moves the frames up to those before them."""

    def __init__(
        self,
        video: VideoWriter,
        interval: float,
        paint: Paint,
        pass_sound: Callable[[float, float, float], None],
    ) -> None:
        self._video, self._interval = video, interval
        self._paint, self._pass_sound = paint, pass_sound
        self.length = 0.0
        self.shift: float | None = None

    def write(self, frames: Pixels, times: Times) -> None:
        if self.shift is None:
            self.shift = float(times[0]) - self.length
        for frame, time in zip(frames, times.tolist(), strict=True):
            self._paint(frame, time)
        end = max(self.length, float(times[-1]) - self.shift + self._interval)
        self._pass_sound(self.length, end, self.shift)
        self._video.write(frames, times - self.shift)
        self.length = end

    def finish(self) -> None:
        """The video goes on, and `Outputs` ends it."""

    interrupt = close = finish
