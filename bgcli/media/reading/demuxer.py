"""A container's packets, with their times put on the timeline."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
from av.container import InputContainer
from av.format import Flags
from av.packet import PacketSideData
from av.stream import Discard, Disposition

from bgcli.errors import BgcliError, UsageError
from bgcli.media.pixels import check_size
from bgcli.media.reading.containers import ONLY_FILES, Fetch, fraction, is_end, open_container
from bgcli.media.reading.containers import Packet as Packet
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.header import DEFAULT_RATE
from bgcli.media.reading.sniffing import MADE_HERE, MADE_LIVE, comment_of
from bgcli.media.reading.timestamps import SECOND as SECOND
from bgcli.media.reading.timestamps import Timestamps
from bgcli.media.reading.transport import TransportFile, noting_losses
from bgcli.media.times import YEARS

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw the characters
_NO_FILM = Disposition.attached_pic | Disposition.timed_thumbnails
_SOUGHT_BY_TIME = ("mov", "matroska", "avi", "flv", "asf", "nut")
_FRAGMENTED_BRANDS = re.compile("iso[56]|dash|cmf[c2]|msdh|isml|piff")
_FASTEST_RAW = 250  # frames a second; above it, a raw stream states its clock and not its rate
_MOST_FAILED_READS = 100  # in a row
_HURRIED_READ = 64  # packets


class Unreadable(BgcliError):
    def __init__(self, name: str, cause: str, remedy: str) -> None:
        super().__init__(f"cannot read {name} ({cause}); {remedy}")
        self.cause = cause


class Landmark(NamedTuple):
    """A video packet that can be found again, with the timestamps' state and palette after it."""

    place: int
    size: int
    last: int
    repair: int
    palette: PacketSideData | None


def shown_at(packet: Packet) -> int:
    """Some containers say only when a packet is decoded, which the demuxer always fills in."""
    return (packet.dts or 0) if packet.pts is None else packet.pts


def decoded_at(packet: Packet) -> int:
    return shown_at(packet) if packet.dts is None else packet.dts


class Demuxer:
    """The first video stream and the first sound track. `name` is what messages call them."""

    def __init__(
        self,
        url: str,
        name: str,
        options: Mapping[str, str],
        remedy: str,
        faults: Faults | None = None,
        fetch: Fetch | None = None,
    ) -> None:
        self.name, self.faults = name, faults or Faults()
        self.resources = contextlib.ExitStack()  # closed with it
        self._container = self._open(url, options, remedy, fetch)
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
            check_size(name, films[0].codec_context.width, films[0].codec_context.height)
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
        self.untimed = bool(flags & Flags.no_timestamps.value) or self.format.endswith("_pipe")
        stated = self._stated_rate()
        self.rate_assumed = self.untimed and not stated
        self.times = Timestamps(
            stated or Fraction(DEFAULT_RATE), self.untimed, bool(flags & Flags.ts_discont.value)
        )
        self._seeks_bytes = self.untimed or self.format in ("mpegts", "mpeg")
        self._path: Path | None = None
        self._place = 0  # in a file, where the packets go on
        self._is_paletted = self.video.codec_context.pix_fmt == "pal8"
        self.palette: PacketSideData | None = None

    def _stated_rate(self) -> Fraction | None:
        if self.untimed:  # FFmpeg's average is 25, whatever the stream says
            own = fraction(self.video.codec_context.framerate)
            return own if own and own <= _FASTEST_RAW and self.video.name != "mjpeg" else None
        average, guessed = fraction(self.video.average_rate), fraction(self.video.guessed_rate)
        return average if average and average < 1000 else guessed or average

    def set_rate(self, fps: float | None) -> None:
        if fps is None:
            return
        if not self.untimed:
            raise UsageError(
                f"fps is for images and raw streams, and {self.name} has its own times; "
                "leave it out"
            )
        self.times.rate, self.rate_assumed = Fraction(fps).limit_denominator(100_000), False

    @classmethod
    def of_file(cls, path: Path) -> Self:
        demuxer = cls(
            f"file:{path}", str(path), ONLY_FILES, "give a video or image that ffmpeg opens"
        )
        demuxer._path = path
        return demuxer

    def _open(
        self, url: str, options: Mapping[str, str], remedy: str, fetch: Fetch | None
    ) -> InputContainer:
        with av.logging.Capture() as logged:
            try:
                container = open_container(url, options, fetch)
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
    def is_fragmented(self) -> bool:
        """Then it is an MP4 whose duration may be only that of the fragments seen so far."""
        brands = self._container.metadata.get("compatible_brands", "")
        is_marked = not self.video.frames or _FRAGMENTED_BRANDS.search(brands) is not None
        return self.format == "mov" and is_marked

    @property
    def created(self) -> float | None:
        """When it was recorded, in POSIX seconds, unless it does not say or had no clock."""
        tags = self._container.metadata
        with contextlib.suppress(ValueError, OverflowError):
            stated = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
            moment = datetime.fromisoformat(stated)
            if moment.year > 2000 and moment.year in YEARS:
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    def last_in_index(self) -> int:
        """When the last packet that the file's own index lists is decoded."""
        entries, tick = self.video.index_entries, fraction(self.video.time_base) or 0
        return round(entries[-1].timestamp * tick * SECOND) + self.times.shift if entries else 0

    def seek(self, time: float) -> None:
        """Go to a key frame at or before a time, if there is one to go to."""
        self.times.forget()
        with Faults().noticed():
            if self._is_paletted and not self.palette:
                next(self._with_palette(self._container.demux(self.video)))
            self._container.seek(max(0, round(time * av.time_base) - self.times.shift // 1000))

    def go_past(self, landmark: Landmark, place: int, time: float) -> bool:
        """Look for it from an earlier place and time. If it is not found, start anew."""
        with Faults().noticed():
            if self._seeks_bytes:
                self._container.seek(place, unsupported_byte_offset=True)
            elif self.format in _SOUGHT_BY_TIME:
                self.seek(time)
            else:
                return False
            for packet in self._container.demux(self.video):
                if (packet.pos, packet.size) == landmark[:2]:
                    self.times.go_on(landmark.last, landmark.repair)
                    self._place, self.palette = landmark.place + landmark.size, landmark.palette
                    return True
                if is_end(packet) or (packet.pos or 0) > landmark.place:
                    break
        return False

    def packets(self, sound: bool = False, *, hurried: bool = False) -> Iterator[Packet]:
        """In the order of decoding. A `hurried` reading is not to be asked about damage."""
        wanted = [self.video, *([self.audio] if sound and self.audio else [])]
        for stream in self._container.streams:
            stream.discard = Discard.default if stream in wanted else Discard.all
        packets = self._read(wanted, _HURRIED_READ if hurried else 1)
        if self.format == "mpegts" and self._path:
            packets = TransportFile(self._path, self.video, self.faults).whole(packets, self._place)
        if self.format in ("mpegts", "hls") and not hurried:
            packets = noting_losses(packets, self.video, self.faults)
        if self._is_paletted:
            packets = self._with_palette(packets)
        return self.times.stamp(packets, wanted, self.faults)

    def _with_palette(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """A container gives it once, but a decoder may begin at any key frame."""
        for packet in packets:
            if packet.stream is self.video:
                self.palette = packet.get_sidedata("palette") or self.palette
                if self.palette:
                    packet.set_sidedata(self.palette)
            yield packet

    def _read(self, streams: list[Any], ahead: int) -> Iterator[Packet]:
        """A file is read on past what fails."""
        packets, failures, failed = self._container.demux(streams), 0, Faults()
        while failures < (_MOST_FAILED_READS if self._path else 1):
            some: list[Packet] = []
            with self.faults.noticed():
                try:
                    some += itertools.islice(packets, ahead)
                except av.FFmpegError as error:
                    packets, failures = self._container.demux(streams), failures + 1
                    failed.add(error.strerror or str(error))
                except IndexError:  # PyAV, as it ends streams that appeared on the way
                    failures = _MOST_FAILED_READS
            for packet in some:
                if is_end(packet):
                    failures = _MOST_FAILED_READS
                    break
                if failed.first and len(some) == ahead:
                    self.faults.add(failed.first)
                    failures = 0
                if packet.is_corrupt and self.format not in ("mpegts", "hls"):
                    self.faults.add("a packet is cut short or corrupt")
                    if self.format in ("mov", "flv"):  # it would cost the frames after it
                        continue
                if packet.size:
                    yield packet
        if not self._has_reached_its_end():
            self.faults.add(failed.first)

    def _has_reached_its_end(self) -> bool:
        """Then what fails is a recorder's own trailer, and nothing is lost."""
        if self.duration is None or self.times.may_jump:
            return False
        start = (self._container.start_time or 0) / av.time_base
        reached = (self.times.end - self.times.shift) / SECOND
        return reached >= start + self.duration - 1 / self.times.rate

    def close(self) -> None:
        self._container.close()
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
