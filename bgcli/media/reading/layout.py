"""Looks at video files before they are read: their places on one timeline, and their range."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from av import VideoFrame

from bgcli.errors import BgcliError, UsageError
from bgcli.media.levels import RangeChoice, ValueRange, choose_range, places_to_sample
from bgcli.media.reading.buffers import rows_of
from bgcli.media.reading.conversion import deep_values, depth_of, holds_data, value_bits
from bgcli.media.reading.decoder import Decoder, describe
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at, shown_at
from bgcli.media.reading.info import Header, Piece

_DURATION_FROM_ZERO = ("matroska", "nut", "asf")  # and not from the first frame
_TIMED_PACKETS, _FEWEST_STEPS = 40, 10
_PAUSE = 3  # usual steps between frames
_RATE_SLACK = 0.15
_IDLE_RATE = 4.0  # a recorder may go slower than this until something moves
_NEAR = 8  # frames; they are decoded sooner than a seek is made


def lay_out(paths: Sequence[Path], choice: RangeChoice) -> tuple[list[Piece], list[ValueRange]]:
    """Place each file where the one before it ends. Deep data also gets its range."""
    piece, first = _look_at(paths[0])
    pieces = [piece]
    if paths[1:]:
        pieces, clock, number = [], piece.start, 0
        size = f"{piece.header.width}x{piece.header.height}"
        for path in paths:
            piece = _look_at(path)[0]
            if (other := f"{piece.header.width}x{piece.header.height}") != size:
                raise UsageError(
                    f"{piece.path} is {other} but {paths[0]} is {size}; segments of one recording "
                    "share a size, and `bgcli batch` takes files that stand alone"
                )
            with open_piece(piece) as demuxer:  # counting packets is far quicker than decoding
                count = sum(
                    not packet.is_discard and (demuxer.indexed or _from(packet, piece.start))
                    for packet in demuxer.packets()
                )
            later = clock - piece.start
            end = demuxer.end / SECOND + later
            shift = piece.shift + later
            pieces.append(Piece(piece.path, piece.header, clock, end, shift, number, later))
            clock, number = end, number + count
    return pieces, _ranges(pieces, first, choice)


def _from(packet: Packet, start: float) -> bool:
    """A file that is cut out of a stream begins with packets that give no frame."""
    return packet.pts is None or shown_at(packet) >= (start - 1e-6) * SECOND


def _look_at(path: Path) -> tuple[Piece, VideoFrame]:
    with Demuxer.of_file(path) as demuxer:
        packets = demuxer.packets()
        time, first = next(Decoder.of(demuxer, 1).frames(packets), (0.0, None))
        if first is None:
            cause = demuxer.faults.first or "it holds no frames"
            raise BgcliError(f"{path} is damaged ({cause}): no frame was read; use an intact copy")
        header, zero = describe(demuxer, first), demuxer.zero(time)
        header = replace(header, rate=_true_rate(header, packets))
    end = time - zero + (header.duration or math.inf)
    if header.format in _DURATION_FROM_ZERO and (header.duration or 0) > time:
        end -= time
    return Piece(path, header, time - zero, end, -zero), first


def _true_rate(header: Header, packets: Iterator[Packet]) -> float:
    """A camera's file may state any rate. Only MP4's is worked out from the frames themselves."""
    timed = islice(packets, 0 if header.format == "mov" else _TIMED_PACKETS)
    steps = np.diff(sorted({decoded_at(packet) for packet in timed}))
    if len(steps) < _FEWEST_STEPS:
        return header.rate
    measured = float(SECOND / steps[steps <= _PAUSE * np.quantile(steps, 0.75)].mean())
    # Interlaced video may have a packet for each of a frame's two fields.
    agrees = any(math.isclose(measured, n * header.rate, rel_tol=_RATE_SLACK) for n in (1, 2))
    return header.rate if agrees or measured < min(_IDLE_RATE, header.rate) else measured


def open_piece(piece: Piece, start: float | None = None) -> Demuxer:
    """Its packets get the timeline's times. With an index, they begin a little before `start`."""
    demuxer = Demuxer.of_file(piece.path)
    demuxer.shift = round(piece.shift * SECOND)
    if start is not None and demuxer.indexed and start - 1 > piece.start:
        demuxer.seek(start - 1)
    return demuxer


def packets_of(pieces: Sequence[Piece], start: float, sound: bool = False) -> Iterator[Packet]:
    """The packets of a recording, from some time before `start`."""
    for piece in pieces:
        if piece.end > start or piece is pieces[-1]:
            with open_piece(piece, start) as demuxer:
                yield from demuxer.packets(sound)


def _ranges(pieces: Sequence[Piece], first: VideoFrame, choice: RangeChoice) -> list[ValueRange]:
    if depth_of(first) <= 8:
        return []
    if isinstance(choice, ValueRange):
        return [choice]
    bits = value_bits(first)
    if holds_data(first):
        return [choose_range(map(deep_values, _samples(pieces)), choice, bits)]
    # Grey data comes out of H.264 as YUV. Unlike a film, it has no colour and a narrow range.
    if choice == "stored" or not _is_colourless(first):
        return []
    samples = []
    for frame in _samples(pieces):
        if not _is_colourless(frame):
            return []
        samples.append(deep_values(frame))
    used = np.ptp(np.percentile([sample[::4, ::4] for sample in samples], [1, 99]))
    return [choose_range(samples, choice, bits)] if used < 2**bits / 3 else []


def _is_colourless(frame: VideoFrame) -> bool:
    return not frame.format.is_rgb and not any(
        np.ptp(rows_of(plane, np.uint16)[:, : plane.width]) for plane in frame.planes[1:3]
    )


def _samples(pieces: Sequence[Piece]) -> Iterator[VideoFrame]:
    """Frames from all over a recording, or its first ones if its length is not known."""
    header, start = pieces[0].header, pieces[0].start
    count = min((pieces[-1].end - start) * header.rate, 1e9)
    places = places_to_sample(round(count), header.width * header.height)
    for piece in pieces:
        times = (start + place / header.rate for place in places)
        if wanted := [time for time in times if piece.start <= time < piece.end]:
            with open_piece(piece) as demuxer:
                frames = Decoder.of(demuxer, 1).frames(demuxer.packets())
                reached = piece.start
                for time in wanted:
                    if math.isinf(piece.end):
                        time = reached
                    elif (time - reached) * header.rate > _NEAR:
                        demuxer.seek(time)
                        frames, time = Decoder.of(demuxer, 1).frames(demuxer.packets()), -math.inf
                    for reached, frame in frames:
                        if reached >= time - 1e-6:
                            yield frame
                            break
