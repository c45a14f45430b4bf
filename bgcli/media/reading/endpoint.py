"""Where a stream comes from, and how it is opened."""

import contextlib
import os
import stat
from typing import TYPE_CHECKING

import av

from bgcli.errors import UsageError
from bgcli.media.addresses import address_options, is_address, without_secrets
from bgcli.media.reading.demuxer import Demuxer, Unreadable
from bgcli.media.reading.faults import Faults

if TYPE_CHECKING:
    from bgcli.media.reading.playlists import Playlist
    from bgcli.media.reading.trust import Trust

SILENCE = 10.0  # seconds without a picture, after which a connection counts as lost

# FFmpeg must stop at a playlist, before it fetches anything that is named there.
_NO_HLS = {"format_whitelist": ",".join(av.formats_available - {"hls"})}
_IS_HLS = "Format not on whitelist"


class Endpoint:
    """Standard input, a named pipe or an address."""

    def __init__(self, source: str, trust: str | None, fps: float | None = None) -> None:
        self._fps = fps
        self.playlist: Playlist | None = None  # once it is known to be HLS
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
            return self._open_address(self._trust, options)
        except Unreadable as error:
            raise self._trust.refusal(self.name) or error from None

    def _open_address(self, trust: "Trust", options: dict[str, str]) -> Demuxer:
        if not self.playlist:
            with contextlib.ExitStack() as needed:
                url, secure = needed.enter_context(trust.route(self.name))
                try:
                    demuxer = Demuxer(url, self.name, options | secure | _NO_HLS, self.remedy)
                except Unreadable as error:
                    if not error.cause.startswith(_IS_HLS):
                        raise
                else:
                    if demuxer.duration:  # a recording is fetched in parts
                        demuxer.resources.push(needed.pop_all())
                    return demuxer
            from bgcli.media.reading.playlists import Playlist

            self.playlist = Playlist(trust, SILENCE)
        self.playlist.connect(faults := Faults())
        return Demuxer(self._url, self.name, options, self.remedy, faults, self.playlist.open)
