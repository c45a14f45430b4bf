"""Video files: one, or a recorder's segments on one timeline."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from bgcli.errors import BgcliError, UsageError
from bgcli.media.ffmpeg import file_input
from bgcli.media.reading.decoder import Decoder, FromPlanes, PlaneConverter
from bgcli.media.reading.probe import Extent, Stream, measure, probe
from bgcli.media.reading.reader import DEFAULT_RATE, Piece, Pixels, Selection, Video, VideoInfo, log
from bgcli.media.times import format_time

_WORTH_SEEKING = 2.0  # seconds
_MISSING_TAIL = 0.5  # seconds
_FINE_TIME_BASE = Fraction(1, 360_000)


class Files(Video):
    """Reads the pieces that `lay_out` made."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        selection: Selection,
        threads: int | None = None,
        converter: PlaneConverter | None = None,
    ) -> None:
        super().__init__()
        self._selection, self._threads = selection, threads
        self._pieces, self._converter = pieces, converter
        self._index = -1
        self._decoder: Decoder | None = None
        self._interrupted = False
        self._last_time = -math.inf
        self._first_number: int | None = None
        try:
            self._open([piece.path for piece in pieces])
        except BaseException:
            self.close()
            raise

    def _open(self, paths: Sequence[Path]) -> None:
        name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        first, last = self._pieces[0], self._pieces[-1]
        end = last.end if math.isfinite(last.end) else None
        decoded = self._open_next()
        if decoded is None or self._decoder is None:
            if self.damage:
                raise BgcliError(f"{self.damage[0]}; use an intact copy")
            raise self._selection.nothing_in(name, first.start, end)
        source = self._pieces[self._index].header.video
        rate = source.rate or decoded.rate or DEFAULT_RATE
        self.info = VideoInfo(
            *source.upright_size,
            rate=rate,
            time_base=self._decoder.time_base if len(paths) == 1 else _FINE_TIME_BASE,
            aspect=decoded.aspect,
            name=name,
            frames=None if end is None else self._selection.count(first.start, end, rate),
            selection=self._selection,
            pieces=tuple(self._pieces),
        )
        if not self._selection.shrinks(*source.upright_size):
            self.info = replace(self.info, width=decoded.width, height=decoded.height)
        self._check_shape(decoded)

    def _check_shape(self, decoded: Stream) -> None:
        height, width = self.info.frame_shape[:2]
        if (decoded.width, decoded.height) != (width, height):
            raise BgcliError(
                f"{self._pieces[self._index].path} decodes to {decoded.width}x{decoded.height} "
                f"where {width}x{height} was expected; run it by itself, without scaling"
            )

    def _open_next(self) -> Stream | None:
        """Start on the next piece that has a frame in the selection."""
        start, end = self._selection.start, self._selection.end
        while self._index + 1 < len(self._pieces) and not self._interrupted:
            self._index += 1
            piece = self._pieces[self._index]
            known_end = piece.end if piece.header.indexed or self._pieces[1:] else math.inf
            if (start or -math.inf) >= known_end or (end or math.inf) <= piece.start:
                continue
            self._start_decoder(piece)
            assert self._decoder
            if (decoded := self._decoder.begin()[1]) is None:
                self._finish_piece()
            elif self._decoder.converts and decoded.colours != piece.header.video.colours:
                # The container and the frames disagree; start again, and let ffmpeg convert.
                self.release()
                self._converter, self._index = None, self._index - 1
            else:
                return decoded
        return None

    def _start_decoder(self, piece: Piece) -> None:
        start, end = self._selection.start, self._selection.end
        self._local = replace(
            self._selection,
            start=start - piece.shift if start and start > piece.start else None,
            end=None if end is None else end - piece.shift,
        )
        source = [*piece.header.clock_arguments, *file_input(piece.path)]
        self._sought = piece.header.indexed and (start or 0) - piece.start > _WORTH_SEEKING
        if self._sought:
            seek = ["-seek_timestamp", "1", "-noaccurate_seek", "-ss"]
            source = [*seek, f"{(self._local.start or 0) - 1:.6f}", *source]
        self._number_shift = piece.first_number
        skip = 0
        if self._first_number is not None:  # keep in step across the join
            skip = (self._first_number - self._number_shift) % self._selection.step
        self._read_here = 0
        self._decoder = Decoder(
            source,
            self._local,
            skip=skip,
            threads=self._threads,
            from_planes=self._from_planes(piece.header.video),
        )
        if self._interrupted:
            self._decoder.ffmpeg.kill()

    def _from_planes(self, stream: Stream) -> tuple[str, FromPlanes] | None:
        as_stored = not self._selection.grey and not self._selection.shrinks(*stream.upright_size)
        convert = self._converter(stream) if self._converter and as_stored else None
        return (stream.pixel_format, convert) if convert else None

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        while self._decoder:
            if stamp := self._decoder.read_into(frame):
                return self._place(*stamp)
            self._finish_piece()
            if decoded := self._open_next():
                self._check_shape(decoded)
        return None

    def _place(self, number: int, time: float) -> tuple[int, float]:
        """A frame's number and time on the whole timeline, where time never runs backward."""
        piece = self._pieces[self._index]
        if self._read_here == 0:
            self._repair = 0.0
            if self._sought:
                self._number_shift += measure(piece.path, piece.header, time).frames - number
        self._read_here += 1
        number += self._number_shift
        if self._first_number is None:
            self._first_number = number
        time += piece.shift + self._repair
        if time < self._last_time - 1:  # the recorder's clock was reset
            self._repair += self._last_time + self.info.interval - time
            time = self._last_time + self.info.interval
        elif time <= self._last_time:
            time = self._last_time + float(self.info.time_base)
        self._last_time = time
        return number, time

    def _finish_piece(self) -> None:
        decoder, piece = self._decoder, self._pieces[self._index]
        assert decoder
        status, said = decoder.ffmpeg.wait(), decoder.ffmpeg.log
        self.release()
        if self._interrupted:
            return
        if status < 0:
            raise BgcliError(f"cannot read {piece.path}: {decoder.ffmpeg.cause()}; run it again")
        if said.new_size and self.warns:
            log.warning(
                "%s changes size to %s; all frames were scaled to its first size",
                *(piece.path, said.new_size),
            )
        whole = self._local.start is None and (self._selection.end or math.inf) >= piece.end
        if status or said.errors:
            self._note_damage(piece, decoder.ffmpeg.cause())
        elif said.corrupt_packets and not piece.header.broadcast:  # there, every join has one
            self._note_damage(piece, "a packet is cut short or corrupt")
        elif whole and self._read_here == 0 and self._selection.step == 1:
            self._note_damage(piece, "it holds no frames")
        elif whole and self._ends_early(piece):
            self._note_damage(piece, f"it ends at {format_time(self._last_time)}")

    def _ends_early(self, piece: Piece) -> bool:
        """Whether it was cut between two packets, which ffmpeg passes over in silence."""
        header = piece.header
        if (
            header.format == "avi"
        ):  # ffmpeg shortens the duration to fit, but the file knows its size
            with piece.path.open("rb") as file:
                size = int.from_bytes(file.read(8)[4:], "little")
            return piece.path.stat().st_size < size < 0x7FFF_0000  # above that it means "unknown"
        if not header.indexed or len(header.streams) > 1:  # sound may outlast the picture
            return False
        promised = (header.duration or 0) - _MISSING_TAIL
        reached = self._last_time - piece.shift
        return reached < promised and measure(piece.path, header).end < promised

    def _note_damage(self, piece: Piece, cause: str) -> None:
        read = f"{self._read_here} frames were read"
        if piece.header.duration and piece.header.video.rate:
            end = piece.start + piece.header.duration
            expected = self._selection.count(piece.start, end, piece.header.video.rate)
            read = f"{self._read_here} of about {expected} frames were read"
        self.damage.append(f"{piece.path} is damaged ({cause}): {read}")

    def interrupt(self) -> None:
        self._interrupted = True
        if decoder := self._decoder:
            decoder.ffmpeg.kill()

    def release(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder = None


def lay_out(paths: Sequence[Path]) -> list[Piece]:
    """Place each file where the one before it ends."""
    headers = [probe(path) for path in paths]
    if len(paths) == 1:
        header = headers[0]
        start = 0.0 if header.broadcast else header.start
        # Matroska's duration counts from zero, and the others' from their start.
        zero = 0.0 if header.format == "matroska" else start
        return [Piece(paths[0], header, start, zero + (header.duration or math.inf))]
    sizes = ["{}x{}".format(*header.video.upright_size) for header in headers]
    for path, size in zip(paths, sizes, strict=True):
        if size != sizes[0]:
            raise UsageError(
                f"{path} is {size} but {paths[0]} is {sizes[0]}; segments of one recording "
                "share a size, and `bgcli batch` takes files that stand alone"
            )
    extents: list[Extent] = list(map(measure, paths, headers))
    pieces, clock, number = [], extents[0].start, 0
    for path, header, extent in zip(paths, headers, extents, strict=True):
        shift = clock - extent.start
        pieces.append(Piece(path, header, clock, extent.end + shift, shift, number))
        clock, number = extent.end + shift, number + extent.frames
    return pieces
