"""Checks by the pictures that a segment begins with the end of the one before it."""

import numpy as np
from numpy.typing import NDArray

from bgcli.media.pixels import Times
from bgcli.media.reading.conversion import Converter, Turn
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.info import Segment

LONGEST_OVERLAP = 60.0  # seconds
_SHAPE = 72, 96
_CHANGED = 24  # levels; encoding the same picture twice changes a thumbnail far less
_MOST_CHANGED = 2  # of a thumbnail's pixels
_MOST_COMPARED = 100  # frames


def repeated_length(earlier: Segment, later: Segment, claimed: float, slack: float) -> float | None:
    """How many seconds are in both, within `slack` of what their clocks say; None if none are."""
    if (longest := claimed + slack) > LONGEST_OVERLAP:
        return None
    old_times, old = _thumbnails(earlier, earlier.end - longest, earlier.end)
    new_times, new = _thumbnails(later, later.start, later.start + longest)
    new_times -= later.start
    half_step = 0.5 / earlier.header.rate
    fits = []
    for start in old_times.tolist():
        length = earlier.end - start
        shared = np.flatnonzero(new_times < length - half_step)
        if abs(length - claimed) < slack and len(shared):
            shared = shared[:: len(shared) // _MOST_COMPARED + 1]
            twins = np.searchsorted(old_times, start + new_times[shared] - half_step)
            differences = np.abs(new[shared] - old[np.minimum(twins, len(old) - 1)])
            changed = (differences > _CHANGED).sum(axis=(1, 2)).max()
            fits.append((changed, abs(length - claimed), length))
    return min(fits)[2] if fits and min(fits)[0] <= _MOST_CHANGED else None


def _thumbnails(segment: Segment, start: float, end: float) -> tuple[Times, NDArray[np.int16]]:
    times, pictures, converter = [], [], Converter(_SHAPE, ())
    demuxer, packets, _ = segment.bookmarks.read(start, segment.shift)
    with demuxer:
        for time, frame in Decoder.of(demuxer, None, quiet=True).frames(packets):
            if time >= end:
                break
            if time >= max(start, segment.start - 1e-6):
                times.append(time)
                pictures.append(np.empty(_SHAPE, np.uint8))
                converter.fill(pictures[-1], converter.prepare(frame, Turn()))
    return np.array(times), np.array(pictures, np.int16)
