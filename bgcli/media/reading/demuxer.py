"""A container's packets, with their times put on the timeline."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition

from bgcli.errors import BgcliError
from bgcli.media.pixels import MAX_PIXELS, check_size
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.sniffing import MADE_HERE, MADE_LIVE, comment_of

if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet

SECOND = 10**9  # packets leave here with their times in nanoseconds
NANOSECOND = Fraction(1, SECOND)
DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS * 9 // 8)}  # decoders pad their frames

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw the characters
_NO_FILM = Disposition.attached_pic | Disposition.timed_thumbnails
_LONGEST_STEP = 10 * SECOND  # in a clock that may jump, a longer one is a jump


class Unreadable(BgcliError):
    def __init__(self, name: str, cause: str, remedy: str) -> None:
        super().__init__(f"cannot read {name} ({cause}); {remedy}")
        self.cause = cause


def open_container(url: str, options: Mapping[str, str]) -> InputContainer:
    return av.open(
        url,
        options=dict(DECODER_LIMITS),
        container_options={"fflags": "-genpts", **options},  # it would hold packets back
        metadata_errors="replace",
    )


def shown_at(packet: Packet) -> int:
    """Some containers say only when a packet is decoded, which the demuxer always fills in."""
    return (packet.dts or 0) if packet.pts is None else packet.pts


class Demuxer:
    """The first video stream and the first sound track. `name` is what messages call them."""

    def __init__(self, url: str, name: str, options: Mapping[str, str], remedy: str) -> None:
        self.name, self.faults = name, Faults()
        self.resources = contextlib.ExitStack()  # closed with it
        self._container = self._open(url, options, remedy)
        streams = self._container.streams
        self.format = self._container.format.name.split(",")[0]
        films = [stream for stream in streams.video if not stream.disposition & _NO_FILM]
        try:
            if self.format in _TEXT_FORMATS:
                raise Unreadable(name, "it is text", remedy)
            if not films:
                holds = "only sound" if streams.audio else "no video stream"
                raise BgcliError(f"{name} has {holds}; give a file with video")
            if not films[0].codec_context:
                raise Unreadable(name, "its codec is unknown", "convert it to H.264 first")
            check_size(name, films[0].width, films[0].height)
        except BgcliError:
            self.close()
            raise
        self.video = films[0]
        self.audio = next((stream for stream in streams.audio if stream.codec_context), None)
        self.alone = len(streams) == 1
        self.size = self._container.size
        self.duration = (self._container.duration or 0) / av.time_base or None
        self.indexed = self.format in ("mov", "matroska") and self.duration is not None
        flags: Any = self._container.format.flags
        self.untimed = bool(flags & Flags.no_timestamps.value)
        self.clock_jumps = bool(flags & Flags.ts_discont.value)
        rates = (self.video.average_rate, self.video.guessed_rate, self.video.average_rate)
        self.rate = next((r for n, r in enumerate(rates) if r and (n or r < 1000)), Fraction(25))
        self.shift = 0  # added to every time
        self.end = 0  # of the latest picture so far

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """Whatever its name, and whatever it holds, it never leads to the network."""
        remedy = "give a video or image that ffmpeg opens"
        return cls(f"file:{path}", str(path), {"protocol_whitelist": "file"}, remedy)

    def _open(self, url: str, options: Mapping[str, str], remedy: str) -> InputContainer:
        with av.logging.Capture() as logged:
            try:
                container = open_container(url, options)
            except av.FFmpegError as error:
                for cause in (*(message for *_, message in logged), error.strerror or ""):
                    self.faults.add(cause)
                if self.faults.first == "moov atom not found" and url.startswith("file:"):
                    raise BgcliError(
                        f"cannot read {self.name}: it has no MP4 index, so it is cut short, "
                        "still being written or no video; use a complete copy"
                    ) from None
                raise Unreadable(self.name, self.faults.first, remedy) from None
        for level, origin, message in logged:  # a short file is read to its end by now
            if origin in (container.format.name, "http", "https") and level <= av.logging.ERROR:
                self.faults.add(message)
        return container

    def zero(self, first_frame: float) -> float:
        """The moment of its own clock that we call 0.

        Where a container's clock starts at about 0, its times are those that a player shows.
        Any other clock starts anywhere, so it counts from the first frame.
        """
        start = (self._container.start_time or 0) / av.time_base
        from_zero = self.format in ("mov", "matroska", "avi") and abs(start) < 1
        # Our masks keep the source's times.
        is_ours = comment_of(self._container.metadata) in (MADE_HERE, MADE_LIVE)
        return 0.0 if from_zero or is_ours else first_frame

    @property
    def created(self) -> float | None:
        """When it was recorded, in POSIX seconds, unless it does not say or had no clock."""
        tags = self._container.metadata
        with contextlib.suppress(ValueError, OverflowError):
            stated = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
            moment = datetime.fromisoformat(stated)
            if moment.year > 2000:
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    def seek(self, time: float) -> None:
        """Go to a key frame at or before a time, if there is one to go to."""
        with Faults().noticed():
            self._container.seek(max(0, round(time * av.time_base) - self.shift // 1000))

    def packets(self, sound: bool = False) -> Iterator[Packet]:
        """In the order of decoding. A clock that is reset, or jumps, is carried on."""
        wanted = [self.video, *([self.audio] if sound and self.audio else [])]
        for stream in self._container.streams:
            stream.discard = Discard.default if stream in wanted else Discard.all
        ticks = {stream.index: (stream.time_base or NANOSECOND) * SECOND for stream in wanted}
        interval, last, repair = round(SECOND / self.rate), None, 0
        for packet in self._read(wanted):
            scale, divisor = ticks[packet.stream_index].as_integer_ratio()
            length = (packet.duration or 0) * scale // divisor
            pts, dts = (
                None if time is None else time * scale // divisor + self.shift + repair
                for time in (packet.pts, packet.dts)
            )
            if packet.stream is self.video:
                length = length or interval
                if self.untimed:
                    pts, dts, length = None, None, interval
                if dts is None and pts is None:
                    dts = self.shift if last is None else last + length
                elif dts is not None and last is not None and self._jumped(dts - last, length):
                    jump = last + length - dts
                    repair, dts, pts = (
                        repair + jump,
                        dts + jump,
                        None if pts is None else pts + jump,
                    )
                last = last if dts is None else dts
                self.end = max(self.end, (dts or 0 if pts is None else pts) + length)
            elif self.clock_jumps and pts and last is not None and abs(pts - last) > _LONGEST_STEP:
                continue  # the sound has met the jump before the picture
            if max(abs(pts or 0), abs(dts or 0), abs(length)) >> 63:
                self.faults.add("a timestamp is corrupt")
                continue
            packet.pts, packet.dts, packet.duration = pts, dts, length
            packet.time_base = NANOSECOND
            yield packet

    def _jumped(self, step: int, length: int) -> bool:
        return step < -SECOND // 2 or (self.clock_jumps and step > max(_LONGEST_STEP, 3 * length))

    def _read(self, streams: list[Any]) -> Iterator[Packet]:
        packets = self._container.demux(streams)
        while True:
            packet = None
            with self.faults.noticed():
                packet = next(packets)
            if packet is None or (not packet.size and packet.dts is None and packet.pos is None):
                return
            if packet.is_corrupt and not self.clock_jumps:  # in MPEG-TS every join has one
                self.faults.add("a packet is cut short or corrupt")
                if self.format in (
                    "mov",
                    "flv",
                ):  # it would cost the frames that the decoder still holds
                    continue
            if packet.size:
                yield packet

    def close(self) -> None:
        self._container.close()
        self.resources.close()
        self.faults.listen_to(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def decoded_at(packet: Packet) -> int:
    return shown_at(packet) if packet.dts is None else packet.dts


def from_key_frame(packets: Iterator[Packet], time: float) -> Iterator[Packet]:
    """Pass over the packets that the pictures from `time` on do not depend on."""
    held: list[Packet] = []
    size = 0
    for packet in packets:
        if packet.is_keyframe and shown_at(packet) <= time * SECOND:
            held, size = [], 0
        held.append(packet)
        size += packet.size
        if decoded_at(packet) > time * SECOND or size > 1 << 27:
            break
    yield from held
    del held
    yield from packets
