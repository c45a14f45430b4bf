"""Where a stream comes from, and how it is opened."""

import contextlib
import os
import stat

from bgcli.errors import UsageError
from bgcli.media.addresses import address_options, is_address, without_secrets
from bgcli.media.reading.demuxer import Demuxer, Unreadable

SILENCE = 10.0  # seconds without a picture, after which a connection counts as lost


class Endpoint:
    """Standard input, a named pipe or an address."""

    def __init__(self, source: str, trust: str | None, fps: float | None = None) -> None:
        self._fps = fps
        self.networked = is_address(source)
        self.name, self.redirected, self._trust = source, False, None
        self.remedy = "send Matroska, MPEG-TS, or an MP4 whose index comes first"
        if self.networked:
            from bgcli.media.reading.trust import Trust

            self.name = without_secrets(source)
            self.remedy = "check the address, the login and the server"
            self._url, self._options = address_options(source, SILENCE)
            self._trust = Trust(self._url, trust)
        elif source != "-":
            self._url, self._options = f"file:{source}", {"protocol_whitelist": "file"}
        elif os.isatty(0):
            raise UsageError("- reads standard input, which is a terminal; pipe a video into it")
        else:
            self.name, self.redirected = "standard input", stat.S_ISREG(os.fstat(0).st_mode)
            self._url, self._options = "fd:", {"protocol_whitelist": "fd"}

    def connect(self) -> Demuxer:
        with contextlib.ExitStack() as opening:
            demuxer = opening.enter_context(self._open())
            demuxer.set_rate(self._fps)
            opening.pop_all()
        return demuxer

    def _open(self) -> Demuxer:
        # FFmpeg would study MPEG-TS for 5 s before its first packet.
        options = {"analyzeduration": "500000", **self._options}
        options["merge_pmt_versions"] = "1"  # it goes on if its streams get other numbers
        if not self._trust:
            return Demuxer(self._url, self.name, options, self.remedy)
        try:
            with contextlib.ExitStack() as needed:
                options |= needed.enter_context(self._trust.options(self.name))
                demuxer = Demuxer(self._url, self.name, options, self.remedy)
                if demuxer.duration:  # a recording is fetched in parts
                    demuxer.resources.push(needed.pop_all())
                return demuxer
        except Unreadable as error:
            raise self._trust.refusal(self.name) or error from None
