"""Sources that can be read only once: standard input, a named pipe, or an address."""

import contextlib
import os
import stat
import subprocess
import threading
import time
from dataclasses import replace
from fractions import Fraction

from bgcli.errors import BgcliError, UsageError
from bgcli.media.addresses import address_arguments, is_address, redact
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.probe import Header, Stream, check_header
from bgcli.media.reading.reader import DEFAULT_RATE, Pixels, Selection, Video, VideoInfo, log
from bgcli.media.reading.relay import Relay
from bgcli.media.reading.spool import Spool
from bgcli.media.times import format_time

_SILENCE = 10.0  # seconds without data, after which a connection counts as lost
_LONGEST_PAUSE = 5.0  # between attempts
_ALLOWED_LAG = 1.0
_FASTEST_CAMERA = 16e6  # bytes a second, compressed
_TIME_BASE = Fraction(1, 90_000)


class Pace:
    """How far the reader has fallen behind a source that runs in real time."""

    def __init__(self) -> None:
        self._offset = float("inf")  # the clock minus the source's time, when we were level
        self._waiting = 0.0  # a running mean of the wait for a frame, in frame intervals

    def lag(self, now: float, frame_time: float, waited: float, interval: float) -> float:
        self._waiting += 0.1 * (waited / interval - self._waiting)
        # While we wait for the source, we are level with it, whatever its clock says.
        if self._waiting > 0.8 or now - frame_time < self._offset:
            self._offset = now - frame_time
        return now - frame_time - self._offset


class Live(Video):
    def __init__(
        self,
        name: str,
        selection: Selection,
        threads: int | None,
        *,
        drop: bool,
        retry: float,
        keep_copy: bool,
    ) -> None:
        super().__init__()
        self._selection, self._threads, self._drop, self._retry = selection, threads, drop, retry
        self._name = "standard input" if name == "-" else redact(name)
        self._networked = is_address(name)
        self._resources = contextlib.ExitStack()
        self._decoder: Decoder | None = None
        self._relay: Relay | None = None
        self._stdin = subprocess.DEVNULL
        self._stopping = threading.Event()
        self._number, self._time, self._arrival = -1, 0.0, 0.0
        try:
            if keep_copy:
                self.spool = self._resources.enter_context(contextlib.closing(Spool()))
            self._source = (
                address_arguments(name, _SILENCE) if self._networked else self._pipe(name)
            )
            self._begin()
        except BaseException:
            self.close()
            raise

    def _pipe(self, name: str) -> list[str]:
        if name == "-" and os.isatty(0):
            raise UsageError("- reads standard input, which is a terminal; pipe a video into it")
        self._stdin = os.dup(0) if name == "-" else os.open(name, os.O_RDONLY)
        self._resources.callback(os.close, self._stdin)
        if not stat.S_ISREG(os.fstat(self._stdin).st_mode):
            self._relay = self._resources.enter_context(contextlib.closing(Relay(self._stdin)))
            self._stdin = self._relay.output
        return ["-protocol_whitelist", "fd", "-i", "fd:"]

    def _connect(self) -> tuple[Header, Stream | None]:
        # ffmpeg studies MPEG-TS for 5 s before its first frame. That is worth the wait only if we
        # need the stored size, which it learns at the first key frame.
        needs_size = self.spool or self._selection.scale < 1 or self._selection.max_size
        self._decoder = Decoder(
            self._source if needs_size else ["-analyzeduration", "500000", *self._source],
            replace(self._selection, start=None, end=None),
            threads=self._threads,
            stdin=self._stdin,
            also=self.spool.arguments() if self.spool else (),
        )
        if self._stopping.is_set():
            self._decoder.ffmpeg.kill()
        self._pace, self._waited, self._fresh = Pace(), 0.0, True
        header, decoded = self._decoder.begin()
        if decoded and self._networked and header.duration is None:
            # Joining a camera between two key frames always logs errors.
            self._decoder.ffmpeg.log.errors, self._decoder.ffmpeg.log.first_error = 0, ""
        return header, decoded

    def _begin(self) -> None:
        header, decoded = self._connect()
        assert self._decoder
        if decoded is None:
            raise self._unreadable(header, self._decoder.ffmpeg.cause())
        source = check_header(self._name, header, "")
        self._header, self._size = header, (decoded.width, decoded.height)
        rate = source.rate or decoded.rate or DEFAULT_RATE
        live = self._relay is not None or (self._networked and header.duration is None)
        known = header.duration and not live
        self.info = VideoInfo(
            *(source.upright_size if self._selection.shrinks(*source.upright_size) else self._size),
            rate=rate,
            time_base=_TIME_BASE if self._networked and live else self._decoder.time_base,
            aspect=decoded.aspect,
            name=self._name,
            frames=self._selection.count(0, header.duration or 0, rate) if known else None,
            selection=self._selection,
            live=live,
        )
        if self.info.frame_shape[1::-1] != self._size:
            raise BgcliError(f"{self._name} does not state its size; read it without scaling")

    def _unreadable(self, header: Header, cause: str) -> BgcliError:
        if header.format:
            check_header(self._name, header, cause)
        remedy = "send Matroska, MPEG-TS, or an MP4 whose index comes first"
        if self._networked:
            remedy = "check the address, the login and the server"
        return BgcliError(f"cannot read {self._name} ({cause}); {remedy}")

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        start, end = self._selection.start, self._selection.end
        while self._decoder and not self._stopping.is_set():
            asked = time.monotonic()
            if (stamp := self._decoder.read_into(frame)) is None:
                self._end_connection()
                continue
            now = time.monotonic()
            self._place(*stamp, now)
            self._waited += now - asked
            lag = self._pace.lag(now, self._time, now - asked, self.info.interval)
            if end is not None and self._time >= end - 1e-7:
                break
            if start is not None and self._time < start - 1e-7:
                continue
            if lag <= _ALLOWED_LAG or not self._may_drop():
                return self._number, self._time
            if not self.dropped:
                log.warning("%s is too fast to keep up with: dropping frames", self._name)
            self.dropped += 1
        if start is not None and self._time < start and not self._stopping.is_set():
            raise self._selection.nothing_in(self._name, 0, self._time)
        self._stopping.set()
        return None

    def _place(self, number: int, own_time: float, now: float) -> None:
        """Carry numbers and times on from one connection to the next."""
        if self._header.format == "mpjpeg":  # it has no times, and ffmpeg would assume 25 a second
            own_time = now
        if self._fresh:
            self._fresh, self._first_time = False, own_time
            self._number_shift = self._number + 1
            if self._number < 0:
                self._shift = -now if self._header.format == "mpjpeg" else 0.0
            else:
                self._shift = self._time + max(self.info.interval, now - self._arrival) - own_time
            if self.spool:
                self.spool.connected(self._shift)
        earliest = self._time + float(self.info.time_base) * (self._number >= 0)
        if own_time + self._shift < earliest - 1:  # the camera's clock was reset
            self._shift = self._time + self.info.interval - own_time
        self._number, self._time = (
            number + self._number_shift,
            max(earliest, own_time + self._shift),
        )
        self._arrival = now

    def _may_drop(self) -> bool:
        """A file that is merely piped to us loses nothing by waiting."""
        fastest = _FASTEST_CAMERA
        if self._header.video.codec == "rawvideo":
            fastest = 4 * self.info.width * self.info.height * self.info.rate
        if self._relay and (self._relay.ended or self._relay.flood > fastest):
            return False
        return self._drop and self.info.live

    def _end_connection(self) -> None:
        decoder = self._decoder
        assert decoder
        faulty = decoder.ffmpeg.wait() or decoder.ffmpeg.log.errors
        decoder.close()
        self._decoder = None
        if self._stopping.is_set():
            return
        if faulty:  # one line, however long it runs
            self.damage[:] = [f"{self._name} was damaged or cut off ({decoder.ffmpeg.cause()})"]
        # A server that hands over a whole file, faster than it plays, would only repeat it.
        played = self._time - self._shift - self._first_time
        was_file = not faulty and self._header.format != "rtsp" and self._waited < played / 2
        if self._networked and self.info.live and not was_file:
            self._reconnect()

    def _reconnect(self) -> None:
        deadline, pause = time.monotonic() + self._retry, 0.25
        if self._retry:
            log.warning("lost %s at %s; trying again", self._name, format_time(self._time))
        while time.monotonic() < deadline and not self._stopping.wait(pause):
            decoded = self._connect()[1]
            if decoded and (decoded.width, decoded.height) == self._size:
                log.info("%s is back", self._name)
                return
            assert self._decoder
            self._decoder.close()
            self._decoder = None
            if decoded:
                self.damage.append(f"{self._name} came back at another size, so the run ended")
                return
            pause = min(2 * pause, _LONGEST_PAUSE, max(0, deadline - time.monotonic()))
        if self._retry and not self._stopping.is_set():
            log.warning("gave up on %s after %g s; --retry waits longer", self._name, self._retry)

    def _worth_waiting(self) -> bool:
        return self._decoder is not None and self._decoder.has_more()

    def stop(self) -> None:
        self._stopping.set()
        if (decoder := self._decoder) and self.spool:
            decoder.ffmpeg.ask_to_end()  # so that it closes the copy's last segment
        super().stop()
        if self.spool:
            self.spool.finish()
        if self.dropped:
            log.warning(
                "dropped %d of %d frames to keep up; --scale or --step lightens the work",
                *(self.dropped, self.dropped + self.frames_read),
            )

    def interrupt(self) -> None:
        self._stopping.set()
        if decoder := self._decoder:
            decoder.ffmpeg.kill()

    def release(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._resources.close()
