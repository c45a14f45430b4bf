"""Takes a few frames a second from a video, and spares the decoder those that no other needs."""

import heapq
import math
from collections.abc import Iterator

from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, shown_at
from bgcli.media.reading.header import Header

_ROUNDING, _EXACTLY = 1e-4, 1e-6  # seconds
_PREDICTED = ("h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video")


def may_be_time_lapse(header: Header) -> bool:
    """Cameras that take a picture now and then write such codecs, and each of those may count."""
    return header.codec not in _PREDICTED


def is_worth_skimming(header: Header, rate: float) -> bool:
    return not may_be_time_lapse(header) and header.rate > 1.4 * rate


class Skimmer:
    """It also counts the frames that were not decoded. With no `rate` it takes all the others."""

    def __init__(self, rate: float | None, demuxer: Demuxer, header: Header, dozes: bool) -> None:
        self._rate, self._slot = rate, -math.inf
        self._coming: list[int] = []  # when each packet that has not yet come out is to be shown
        # Only where packets tell how many frames were passed over, so that numbers stay true.
        skips = rate and demuxer.indexed and not header.order_unknown and not header.untimed
        self._counts = skips or dozes
        if skips:
            demuxer.video.codec_context.skip_frame = "NONREF"

    def noting(self, packets: Iterator[Packet], start: float) -> Iterator[Packet]:
        for packet in packets:
            if self._counts and not packet.is_discard and shown_at(packet) >= start * SECOND:
                heapq.heappush(self._coming, shown_at(packet))
            yield packet

    def skipped_before(self, time: float) -> int:
        """How many frames the decoder left out since the last one that it gave."""
        count = 0
        while self._coming and self._coming[0] < (time + _EXACTLY) * SECOND:
            if heapq.heappop(self._coming) > (time - _EXACTLY) * SECOND:
                return count  # some cameras give two frames one time
            count += 1
        return max(0, count - 1)

    def takes(self, time: float) -> bool:
        if not self._rate:
            return True
        previous, self._slot = self._slot, math.floor((time + _ROUNDING) * self._rate)
        return self._slot != previous
