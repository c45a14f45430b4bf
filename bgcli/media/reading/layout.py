"""Looks at video files before they are read: their places on one timeline, and their range."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from av import VideoFrame

from bgcli.errors import BgcliError, UsageError
from bgcli.media.levels import RangeChoice, ValueRange, choose_range, places_to_sample
from bgcli.media.reading.bookmarks import Bookmarks
from bgcli.media.reading.buffers import rows_of
from bgcli.media.reading.conversion import deep_values, depth_of, holds_data, value_bits
from bgcli.media.reading.decoder import Decoder, describe
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at
from bgcli.media.reading.header import Header
from bgcli.media.reading.info import Recording, Segment
from bgcli.media.reading.timeline import place

_DURATION_FROM_ZERO = ("matroska", "nut", "asf")  # and not from the first frame
_TIMED_PACKETS, _FEWEST_STEPS = 40, 10
_PAUSE = 3  # usual steps between frames
_RATE_SLACK = 0.15
_IDLE_RATE = 4.0  # a recorder may go slower than this until something moves
_NEAR = 8  # frames; they are decoded sooner than a seek is made


def lay_out(
    paths: Sequence[Path], choice: RangeChoice, clock: str | None, fps: float | None
) -> Recording:
    """A segment that gives no frame is left out, unless all are. Deep data gets its range."""
    files: list[Segment] = []
    unread: dict[Path, BgcliError] = {}
    first = None
    for path in paths:
        try:
            file, frame = _look_at(path, fps)
        except UsageError:
            raise
        except BgcliError as error:
            unread[path] = error
            continue
        if paths[1:]:
            _check_size(file, files[0] if files else file)
            file = replace(file, end=file.bookmarks.totals()[1] + file.shift)
        files.append(file)
        first = first or frame
    if first is None:
        raise unread[paths[0]]
    timeline = place(files, clock)
    return Recording(
        timeline.segments,
        _ranges(timeline.segments, first, choice),
        timeline.clock,
        {path: str(error) for path, error in unread.items()},
        timeline.notes,
        timeline.warnings,
    )


def _check_size(file: Segment, first: Segment) -> None:
    size, wanted = (f"{each.header.width}x{each.header.height}" for each in (file, first))
    if size != wanted:
        raise UsageError(
            f"{file.path} is {size} but {first.path} is {wanted}; segments of one recording "
            "share a size, and `bgcli batch` takes files that stand alone"
        )


def _look_at(path: Path, fps: float | None) -> tuple[Segment, VideoFrame]:
    if not path.stat().st_size:
        raise BgcliError(f"{path} is empty; give a complete video or image")
    with Demuxer.of_file(path) as demuxer:
        demuxer.set_rate(fps)
        packets = demuxer.packets()
        time, first = next(Decoder.of(demuxer, 1).frames(packets), (0.0, None))
        if first is None:
            cause = demuxer.faults.first or "it holds no frames"
            raise BgcliError(f"{path} is damaged ({cause}): no frame was read; use an intact copy")
        header, zero = _measured(describe(demuxer, first), packets), demuxer.zero(time)
    end = time - zero + (header.duration or math.inf)
    if header.format in _DURATION_FROM_ZERO and (header.duration or 0) > time:
        end -= time
    return Segment(path, header, Bookmarks(path, header, time), time - zero, end, -zero), first


def _measured(header: Header, packets: Iterator[Packet]) -> Header:
    """A camera's file may state any rate. Only MP4's is worked out from the frames themselves."""
    timed = islice(packets, 0 if header.format == "mov" else _TIMED_PACKETS)
    steps = np.diff(sorted({decoded_at(packet) for packet in timed}))
    if len(steps) < _FEWEST_STEPS:
        return header
    rate = float(SECOND / steps[steps <= _PAUSE * np.quantile(steps, 0.75)].mean())
    if math.isclose(rate, 2 * header.rate, rel_tol=_RATE_SLACK):  # as interlaced video may have
        return replace(header, paired_fields=True)
    agrees = math.isclose(rate, header.rate, rel_tol=_RATE_SLACK)
    return header if agrees or rate < min(_IDLE_RATE, header.rate) else replace(header, rate=rate)


def packets_of(segments: Sequence[Segment], start: float, sound: bool = False) -> Generator[Packet]:
    """The packets of a recording, from some time before `start`."""
    for segment in segments:
        if segment.end <= start and segment is not segments[-1]:
            continue
        if segment.header.indexed:  # its own index spares the search for bookmarks
            demuxer = segment.bookmarks.open(segment.shift)
            if start - 1 > segment.start:
                demuxer.seek(start - 1)
            packets = demuxer.packets(sound)
        else:
            demuxer, packets, _ = segment.bookmarks.read(start - 1, segment.shift, sound)
        with demuxer:
            yield from packets


def _ranges(
    segments: Sequence[Segment], first: VideoFrame, choice: RangeChoice
) -> list[ValueRange]:
    if depth_of(first) <= 8:
        return []
    if isinstance(choice, ValueRange):
        return [choice]
    bits = value_bits(first)
    if holds_data(first):
        return [choose_range(map(deep_values, _samples(segments)), choice, bits)]
    # Grey data comes out of H.264 as YUV. Unlike a film, it has no colour and a narrow range.
    if choice == "stored" or not _is_colourless(first):
        return []
    samples = []
    for frame in _samples(segments):
        if not _is_colourless(frame):
            return []
        samples.append(deep_values(frame))
    used = np.ptp(np.percentile([sample[::4, ::4] for sample in samples], [1, 99]))
    return [choose_range(samples, choice, bits)] if used < 2**bits / 3 else []


def _is_colourless(frame: VideoFrame) -> bool:
    return not frame.format.is_rgb and not any(
        np.ptp(rows_of(plane, np.uint16)[:, : plane.width]) for plane in frame.planes[1:3]
    )


def _samples(segments: Sequence[Segment]) -> Iterator[VideoFrame]:
    """Frames from all over a recording, or its first ones if its length is not known."""
    header, before = segments[0].header, 0.0
    count = min(sum(segment.end - segment.start for segment in segments) * header.rate, 1e9)
    places = places_to_sample(round(count), header.width * header.height)
    for segment in segments:
        times = [segment.start + each / header.rate - before for each in places]
        before += segment.end - segment.start
        if wanted := [time for time in times if segment.start <= time < segment.end]:
            with segment.bookmarks.open(segment.shift) as demuxer:
                frames = Decoder.of(demuxer, 1).frames(demuxer.packets())
                reached = segment.start
                for time in wanted:
                    if math.isinf(segment.end):
                        time = reached
                    elif (time - reached) * header.rate > _NEAR:
                        demuxer.seek(time)
                        frames, time = Decoder.of(demuxer, 1).frames(demuxer.packets()), -math.inf
                    for reached, frame in frames:
                        if reached >= time - 1e-6:
                            yield frame
                            break
