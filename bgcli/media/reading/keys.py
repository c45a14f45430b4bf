"""Key frames, each decoded by itself, and so several at once."""

from concurrent.futures import Future

from bgcli.media.reading.containers import Packet, stream_of
from bgcli.media.reading.decoder import Decoder, Timed
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.taps import Detacher
from bgcli.threads import ThreadPool

_MOST_AT_ONCE = 4  # each has a decoder, and its memory


class KeyDecoders:
    def __init__(self, threads: int, untimed: bool) -> None:
        self.at_once, self._untimed = min(threads, _MOST_AT_ONCE), untimed
        self._threads, self._idle = ThreadPool(self.at_once, "bgcli-keys"), list[Detacher]()

    def begin(self, key: Packet) -> Future[Timed | None]:
        """It gives None if the packet is no whole picture by itself."""
        detacher = self._idle.pop() if self._idle else Detacher()
        return self._threads.submit(self._decode, detacher(key), detacher)

    def _decode(self, key: Packet, detacher: Detacher) -> Timed | None:
        decoder = Decoder(stream_of(key).codec_context, faults := Faults(), 1, self._untimed)
        frames = [*decoder.frames([key])]
        self._idle.append(detacher)
        return frames[0] if len(frames) == 1 and not faults.first else None

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
