"""What is known of a source, as plain values, and the way back from those."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import timedelta, timezone
from fractions import Fraction
from pathlib import Path
from typing import Any

from bgcli.media import Selection, ValueRange, VideoInfo
from bgcli.media.reading.fingerprints import is_recording
from bgcli.media.reading.header import Header
from bgcli.media.reading.info import Segment
from bgcli.media.time_of_day import TimeOfDay

_PLAIN = "width", "height", "rate", "name", "frames", "first_number"
_PLACE = "start", "end", "shift", "first_number", "origin", "overlap"
_FRACTIONS = "aspect", "time_base"


def described(info: VideoInfo) -> dict[str, Any]:
    return {
        **{name: getattr(info, name) for name in _PLAIN},
        **{name: str(getattr(info, name)) for name in _FRACTIONS},
        "selection": asdict(info.selection),
        "ranges": [[float(value) for value in each] for each in info.ranges],
        "segments": [_segment_described(each) for each in info.segments],
    }


def _segment_described(segment: Segment) -> dict[str, Any]:
    header = asdict(segment.header) | {"codec_setup": segment.header.codec_setup.hex()}
    place = {name: getattr(segment, name) for name in _PLACE}
    return {
        **(place | {"end": None} if segment.end == float("inf") else place),  # as JSON has none
        "first_time": segment.bookmarks.first_time,
        "header": header | {name: str(header[name]) for name in _FRACTIONS},
    }


def clock_described(clock: TimeOfDay | None) -> dict[str, Any] | None:
    if clock is None:
        return None
    offset = clock.zone.utcoffset(None) if clock.zone else None
    return {
        "starts": [*clock.starts],
        "readings": [clock(start) for start in clock.starts],
        "offset": None if offset is None else offset.total_seconds(),
        "dated": clock.dated,
    }


def whereabouts(files: Sequence[Path], index: Path) -> dict[str, Any]:
    """Its files as they were named, and the folders that those names may be relative to."""
    here, folder = Path.cwd(), index.absolute().parent
    nearby = os.path.relpath(here, folder) if here.drive == folder.drive else "."
    return {"files": [str(path) for path in files], "folders": [nearby, str(here)]}


def find_files(about: dict[str, Any], index: Path) -> list[Path] | None:
    """Where the footage is now. It may have been moved together with the index."""
    names = [Path(name) for name in about["files"]]
    places = [[folder / name for name in names] for folder in _folders(about, index)]
    for files in (*places, [index.parent / name.name for name in names]) if names else ():
        if all(map(Path.is_file, files)) and is_recording(about["fingerprint"], files):
            return files
    return None


def _folders(about: dict[str, Any], index: Path) -> list[Path]:
    return [Path(), *(Path(os.path.normpath(index.parent / each)) for each in about["folders"])]


def restored(about: dict[str, Any], files: Sequence[Path]) -> VideoInfo:
    source = about["source"]
    segments = tuple(map(_segment, source["segments"], files))
    return VideoInfo(
        **{name: source[name] for name in _PLAIN},
        aspect=Fraction(source["aspect"]),
        time_base=Fraction(source["time_base"]),
        selection=Selection(**source["selection"]),
        segments=segments,
        images=() if segments else tuple(files),
        ranges=tuple(ValueRange(*each) for each in source["ranges"]),
        clock=_clock(about["clock"]),
        header=segments[0].header if segments else None,
    )


def _segment(stored: dict[str, Any], path: Path) -> Segment:
    from bgcli.media.reading.bookmarks import Bookmarks

    fields = stored["header"]
    fields = fields | {name: Fraction(fields[name]) for name in _FRACTIONS}
    header = Header(**fields | {"codec_setup": bytes.fromhex(fields["codec_setup"])})
    place = {name: stored[name] for name in _PLACE}
    place["end"] = float("inf") if place["end"] is None else place["end"]
    return Segment(path, header, Bookmarks(path, header, stored["first_time"]), **place)


def _clock(stored: dict[str, Any] | None) -> TimeOfDay | None:
    if stored is None:
        return None
    zone = None if stored["offset"] is None else timezone(timedelta(seconds=stored["offset"]))
    clock = TimeOfDay.set_at(stored["starts"], stored["readings"])
    return replace(clock, zone=zone, dated=stored["dated"])
