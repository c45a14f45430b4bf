"""What a file says about itself, without decoding it."""

import math
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from bgcli.errors import BgcliError
from bgcli.media.ffmpeg import Ffmpeg, file_input
from bgcli.media.reading.reader import check_size

_STREAM = re.compile(r" {2,4}Stream #\d+:\d+\S*: (\w+): (\w+)(.*)")
_DURATION = re.compile(r"  Duration: (\d{1,9}):(\d\d):(\d\d\.\d\d)")
_QUARTER_TURN = re.compile(r" {6,8}Display Matrix: rotation of -?(90|270)\.00 degrees")
_NOT_A_MATRIX = re.compile(r"tv|pc|progressive|top|bottom|left|center|\d+ bpc")
_NUMBER = r"(\d{1,12}(?:\.\d{1,9})?)"
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # ffmpeg would draw the characters
_NO_TIME = -(2**63)


@dataclass(frozen=True)
class Stream:
    kind: str  # Video, Audio, ...
    codec: str
    width: int
    height: int
    pixel_format: str
    matrix: str  # from YUV to RGB
    full_range: bool
    rate: float  # frames a second, or 0
    aspect: Fraction  # of one pixel
    start: float | None
    sideways: bool = False  # stored a quarter turn from upright

    @property
    def colours(self) -> tuple[str, bool]:
        return self.matrix, self.full_range

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.sideways else (self.width, self.height)


@dataclass(frozen=True)
class Header:
    format: str
    duration: float | None
    start: float
    streams: tuple[Stream, ...]
    decoded: Stream | None  # the raw video that ffmpeg sends us

    def first(self, kind: str) -> Stream | None:
        return next((stream for stream in self.streams if stream.kind == kind), None)

    @property
    def video(self) -> Stream:
        """The stream that we read; `check_header` has seen that there is one."""
        video = self.first("Video")
        assert video
        return video

    @property
    def indexed(self) -> bool:
        """Whether seeking is exact, and each packet is one frame."""
        return self.format in ("mov", "matroska") and self.duration is not None

    @property
    def broadcast(self) -> bool:
        """Whether its clock starts anywhere and may jump; times then count from its first frame."""
        return self.format in ("mpegts", "hls", "dhav")

    @property
    def clock_arguments(self) -> list[str]:
        return [] if self.broadcast else ["-copyts"]

    @property
    def clock_zero(self) -> float:
        """The file's own timestamp at the moment that we call 0."""
        video = self.first("Video")
        if not self.broadcast or video is None:
            return 0.0
        return self.start if video.start is None else video.start


def parse_header(lines: Sequence[str]) -> Header:
    """Read ffmpeg's description. Tags are indented further, so none passes for a fact."""
    name, duration, start, decoded = "", None, 0.0, None
    streams: list[Stream] = []
    in_output = False
    for line in lines:
        if match := re.match(r"Input #0, (\w+)", line):
            name = match[1]
        elif line.startswith("Output #"):
            in_output = True
        elif line.startswith("  Duration: "):
            if match := _DURATION.match(line):
                duration = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])
            start = _signed(line, ", start: ") or 0.0
        elif (match := _STREAM.fullmatch(line)) and "(attached pic)" not in line:
            stream = _parse_stream(*match.groups())
            if in_output:
                decoded = stream
            else:
                streams.append(stream)
        elif streams and not in_output and _QUARTER_TURN.fullmatch(line):
            streams[-1] = replace(streams[-1], sideways=True)
    return Header(name, duration or None, start, tuple(streams), decoded)


def _signed(text: str, label: str) -> float | None:
    match = re.search(rf"{label}(-?){_NUMBER}", text)
    return float(match[1] + match[2]) if match else None


def _parse_stream(kind: str, codec: str, text: str) -> Stream:
    size = re.search(r", (\d{1,9})x(\d{1,9})\b", text)
    pixel_format = re.search(r", ([a-z]\w+)", text)
    # As in yuv420p(tv, bt709/unknown/unknown, progressive), where each part may be missing.
    colours = re.search(r", [a-z]\w+\(([^)]*)", text)
    notes = colours[1].split(", ") if colours else []
    matrices = [note.split("/")[0] for note in notes if not _NOT_A_MATRIX.match(note)]
    rate = re.search(rf", {_NUMBER} fps", text) or re.search(rf", {_NUMBER} tbr", text)
    aspects = re.findall(r"SAR ([1-9]\d{0,9}):([1-9]\d{0,9})", text) or [("1", "1")]
    return Stream(
        kind,
        codec,
        width=int(size[1]) if size else 0,
        height=int(size[2]) if size else 0,
        pixel_format=pixel_format[1] if pixel_format else "",
        matrix=matrices[0] if matrices else "unknown",
        full_range="pc" in notes or ", yuvj" in text,
        rate=_exact_rate(float(rate[1])) if rate else 0.0,
        aspect=Fraction(*map(int, aspects[-1])),
        start=_signed(text, ", start "),
    )


def _exact_rate(rounded: float) -> float:
    """The log gives two decimals, and 29.97 stands for 30000/1001."""
    television = round(rounded * 1.001) / 1.001
    return television if rounded % 1 and abs(television - rounded) < 0.006 else rounded


def check_header(name: str, header: Header, cause: str) -> Stream:
    """The video stream, or an error that says why there is none to read."""
    if "moov atom not found" in cause:
        raise BgcliError(
            f"cannot read {name}: it has no MP4 index, so it is cut short, still being written "
            "or no video; use a complete copy"
        )
    if not header.format or header.format in _TEXT_FORMATS:
        cause = "it is text" if header.format else cause
        raise BgcliError(f"cannot read {name} ({cause}); give a video or image that ffmpeg opens")
    if (video := header.first("Video")) is None:
        holds = "only sound" if header.first("Audio") else "no video stream"
        raise BgcliError(f"{name} has {holds}; give a file with video")
    check_size(name, video.width, video.height)
    return video


def probe(path: Path) -> Header:
    with Ffmpeg(file_input(path)) as ffmpeg:
        cause = ffmpeg.cause()
    header = parse_header(ffmpeg.log.header)
    check_header(str(path), header, cause)
    return header


@dataclass(frozen=True)
class Extent:
    frames: int
    start: float
    end: float  # when the last frame stops showing


def measure(path: Path, header: Header, before: float = math.inf) -> Extent:
    """Count the frames before a time from their packets, which is far quicker than decoding."""
    arguments = [*header.clock_arguments, *file_input(path), "-map", "0:V:0", "-c", "copy"]
    arguments += ["-avoid_negative_ts", "disabled", "-f", "framecrc", "pipe:1"]
    frames, start, end, tick = 0, math.inf, 0.0, Fraction(1)
    with Ffmpeg(arguments, stdout=subprocess.PIPE) as ffmpeg:
        for line in ffmpeg.output:
            if line.startswith(b"#tb"):
                tick = Fraction(line.split()[-1].decode())
            if line.startswith(b"#"):
                continue
            dts, pts, length = (int(field) for field in line.split(b",")[1:4])
            shown = dts if pts == _NO_TIME else pts
            if dts * tick.numerator / tick.denominator > before:
                break
            time = shown * tick.numerator / tick.denominator
            hidden = b"F=0x4" in line or b"F=0x5" in line  # cut away by an edit list
            if time < before and not hidden and shown != _NO_TIME:
                frames += 1
                start = min(start, time)
                end = max(end, (shown + length) * tick.numerator / tick.denominator)
    return Extent(frames, min(start, end), end)
