"""The last few moments of a stream, kept on disk as they came, to cut clips from."""

import contextlib
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from bgcli.errors import BgcliError
from bgcli.media.reading.probe import probe
from bgcli.media.reading.reader import Piece

_MARGIN = 0.3  # seconds; segments' times are off by the decoder's reordering
# Raw streams, and some packets of MPEG ones, have no time to be shown at.
_FILL_IN_TIMES = r"setts=dts=DTS:pts=if(eq(PTS\,NOPTS)\,DTS\,PTS)"


@dataclass(frozen=True)
class _Segment:
    path: Path
    start: float
    end: float
    shift: float


class Spool:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bgcli-", ignore_cleanup_errors=True)
        self._lists: list[tuple[Path, TextIO]] = []  # one for each connection
        self._shifts: dict[Path, float] = {}
        self._segments: list[_Segment] = []

    def arguments(self) -> list[str]:
        """A second output for a new connection's decoder."""
        if len(self._lists) > len(self._shifts):  # the last attempt brought no frame
            self._lists.pop()[1].close()
        folder = Path(self._folder.name, str(len(self._lists)))
        folder.mkdir(exist_ok=True)
        self._lists.append((folder, (folder / "list.csv").open("w+")))
        arguments = ["-y", "-map", "0:V:0", "-map", "0:a:0?", "-c", "copy", "-f", "segment"]
        arguments += ["-bsf:v", _FILL_IN_TIMES]
        arguments += ["-segment_time", "1", "-segment_list", f"file:{folder}/list.csv"]
        return [*arguments, "file:" + str(folder).replace("%", "%%") + "/%d.nut"]

    def connected(self, shift: float) -> None:
        """Say what is added to the new connection's times."""
        self._shifts[self._lists[-1][0]] = shift

    def _refresh(self) -> None:
        for folder, listing in list(self._lists):
            if (shift := self._shifts.get(folder)) is not None:
                for line in listing.readlines():  # ffmpeg adds a whole line for each closed file
                    name, start, end = line.split(",")
                    span = (float(start) + shift, float(end) + shift)
                    self._segments.append(_Segment(folder / name, *span, shift))

    def holds(self, time: float) -> bool:
        self._refresh()
        return max((segment.end for segment in self._segments), default=-math.inf) > time + _MARGIN

    def discard_before(self, time: float) -> None:
        self._refresh()
        while len(self._segments) > 1 and self._segments[0].end < time - _MARGIN:
            self._segments.pop(0).path.unlink()

    def pieces(self, start: float, end: float) -> list[Piece]:
        """Whole segments that cover the time, so that each clip begins on a key frame."""
        pieces = []
        for segment in list(self._segments):
            if segment.end > start - _MARGIN and segment.start < end + _MARGIN:
                with contextlib.suppress(BgcliError):  # the connection was lost as it began
                    place = (segment.start, segment.end, segment.shift)
                    pieces.append(Piece(segment.path, probe(segment.path), *place))
        return pieces

    def finish(self) -> None:
        """The decoder has ended, so the last segment is listed."""
        self._refresh()

    def close(self) -> None:
        for _, listing in self._lists:
            listing.close()
        self._folder.cleanup()
