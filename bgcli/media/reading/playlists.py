"""Fetches the parts of an HLS stream for FFmpeg.

FFmpeg would fetch them itself, but it checks none of their certificates, and does not tell whether
the stream is finished or a segment is missing.
"""

import http.client
import io
import re
import ssl
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from bgcli.media.reading.faults import Faults
from bgcli.media.reading.trust import Trust

_ENCRYPTED = "crypto+"
_ADDRESS = re.compile(r'(?m)^[^#\s][^\r\n]*|(?<=URI=")[^"]*')
_SEGMENT = re.compile(r"(?m)^[^#\s][^\r\n]*")
_LENGTH = re.compile(r"#EXT-X-TARGETDURATION: *([0-9]{1,4})")
_LARGEST_PART = 1 << 30  # bytes
_MOST_FAILURES = 5  # in a row; then the connection is lost
_LATEST = 3  # a segment is listed once it is whole, and the list is asked for only now and then


class Playlist:
    """It lasts from one connection to the next, so that no segment is played twice."""

    def __init__(self, trust: Trust, patience: float) -> None:
        self.is_finished = False
        self.jitter = 0.0  # seconds by which a frame may come late though nothing is wrong
        self._patience = patience
        self._logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._web = urllib.request.OpenerDirector()  # it has no handler for local files
        self._web.addheaders = [("User-Agent", "bgcli"), ("Accept", "*/*")]
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.HTTPHandler(),
            _Https(trust),
            urllib.request.UnknownHandler(),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPDigestAuthHandler(self._logins),
            urllib.request.HTTPBasicAuthHandler(self._logins),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
        ):
            self._web.add_handler(handler)
        self._listed: dict[str, list[str]] = {}  # each playlist's segments
        self._fetched: set[str] = set()

    def connect(self, faults: Faults) -> None:
        self._faults, self._failures, self._heard = faults, 0, time.monotonic()
        self._played = set(self._fetched)

    def open(self, url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        """What cannot be had is empty. FFmpeg skips such a segment, and ends at such a list."""
        address = url.removeprefix(_ENCRYPTED)
        if self._failures >= _MOST_FAILURES or address in self._played:
            return io.BytesIO()
        try:
            source, content = self._get(address, options)
            if content.startswith(b"#EXTM3U"):
                return io.BytesIO(self._read_list(address, source, content))
            if address != url:
                content = _decrypted(content, options)
        except (OSError, ValueError, http.client.HTTPException, av.FFmpegError) as error:
            self._fail(address, error)
            return io.BytesIO()
        self._failures, self._heard = 0, time.monotonic()
        if "offset" not in options:  # else all its segments may have this address
            self._fetched.add(address)
        return io.BytesIO(content)

    def _get(self, address: str, options: Mapping[str, str]) -> tuple[str, bytes]:
        """With the address that it came from in the end."""
        parts = urlsplit(address)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            self._logins.add_password(None, f"{bare.scheme}://{bare.netloc}/", *login)
        first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={first}-{end - 1}"} if end else {}
        request = urllib.request.Request(quote(bare.geturl(), "%/:?#[]@!$&'()*+,;="), None, headers)
        with self._web.open(request, timeout=self._patience) as response:
            content = bytearray()
            while len(content) < _LARGEST_PART and (more := response.read(1 << 20)):
                content += more
            if response.length or len(content) >= _LARGEST_PART:
                raise OSError("it is cut short")
            is_whole = end and response.status != http.HTTPStatus.PARTIAL_CONTENT
            return response.url, bytes(content[first:end] if is_whole else content)

    def _read_list(self, address: str, source: str, content: bytes) -> bytes:
        """Its addresses are made absolute, since FFmpeg does not see our redirections."""
        text = content.decode(errors="replace")
        text = _ADDRESS.sub(lambda found: urljoin(source, found[0].strip()), text)
        if length := _LENGTH.search(text):  # else it lists other lists
            self.jitter = max(self.jitter, _LATEST * max(1, int(length[1])))
            self.is_finished |= "#EXT-X-ENDLIST" in text
            segments = self._listed[address] = _SEGMENT.findall(text)
            last = max((n for n, each in enumerate(segments) if each in self._played), default=-1)
            listed = set().union(*self._listed.values())
            self._played = (self._played | set(segments[: last + 1])) & listed
            self._fetched &= listed
            is_new = segments and segments[-1] not in self._fetched | self._played
            if not is_new and time.monotonic() > self._heard + self._patience + self.jitter:
                self._faults.add("its picture stopped")
                self._failures = _MOST_FAILURES
                return b""
        return text.encode()

    def _fail(self, address: str, error: Exception) -> None:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        cause = error.reason if type(error) is urllib.error.URLError else error
        self._failures += _MOST_FAILURES if address in self._listed else 1
        if isinstance(cause, ssl.SSLCertVerificationError):
            self._failures = _MOST_FAILURES
            host, why = urlsplit(address).hostname, cause.verify_message.rstrip(".")
            self._faults.add(f"the certificate of {host}, which has a part, is not trusted: {why}")
        else:
            self._faults.add(f"a part could not be fetched: {cause}")


class _Https(urllib.request.HTTPSHandler):
    def __init__(self, trust: Trust) -> None:
        urllib.request.AbstractHTTPHandler.__init__(self)
        self._trust = trust

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        context = self._trust.context_for(request.full_url)
        return self.do_open(http.client.HTTPSConnection, request, context=context)


def _decrypted(content: bytes, options: Mapping[str, str]) -> bytes:
    secret = {"key": options["key"], "iv": options["iv"], "protocol_whitelist": "crypto,file"}
    with tempfile.TemporaryDirectory(prefix="bgcli-") as folder:
        (path := Path(folder, "segment")).write_bytes(content)
        with av.open(f"crypto:file:{path}", "r", "data", container_options=secret) as plain:
            return b"".join(map(bytes, plain.demux()))
