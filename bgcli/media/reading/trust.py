"""Which certificates an encrypted connection accepts."""

import contextlib
import hashlib
import re
import socket
import ssl
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from bgcli.errors import BgcliError, UsageError
from bgcli.media.reading.demuxer import Unreadable
from bgcli.media.reading.tunnel import tunnel

_PORTS = {"https": 443, "rtsps": 322}
_PATIENCE = 10.0  # seconds
# There FFmpeg uses Schannel, which cannot be given a certificate to trust.
_KNOWS_ONLY_THE_SYSTEMS_AUTHORITIES = sys.platform == "win32"
_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class Trust:
    """The system's authorities, or else those in a file, or one certificate by its fingerprint."""

    def __init__(self, url: str, given: str | None) -> None:
        try:
            self._url, self._given = urlsplit(url), given
        except ValueError:  # its text would show the address
            raise UsageError("the address has no valid host; check its brackets") from None
        self._address = url
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._pinned: set[str] = set()
        self._authorities = ""
        digits = re.sub(r"^sha-?256( fingerprint)?[:=]|[: ]", "", (given or "").strip().lower())
        if re.fullmatch("[0-9a-f]{64}", digits):
            self._pinned = {digits}
        elif given:
            try:
                content = Path(given).read_bytes()
                listed = _CERTIFICATE.findall(content.decode("latin-1"))
                self._authorities = "\n".join(listed) or ssl.DER_cert_to_PEM_cert(content)
                _context(self._authorities)
            except (OSError, ValueError):
                raise UsageError(
                    f"--trust must be a certificate's file or its SHA-256 fingerprint; got {given}"
                ) from None
            known = _CERTIFICATE.findall(self._authorities)
            self._pinned = {_fingerprint(ssl.PEM_cert_to_DER_cert(each)) for each in known}

    @contextlib.contextmanager
    def route(self, name: str) -> Iterator[tuple[str, dict[str, str]]]:
        """FFmpeg's address and options, for as long as it may open connections."""
        url, options = self._url, {"tls_verify": "1"}
        if not self._given or url.scheme not in _PORTS:
            # FFmpeg's wheel looks for the authorities where the system that built it had them.
            usual = ssl.get_default_verify_paths().cafile
            yield self._address, options | ({"ca_file": usual} if usual else {})
            return
        authorities = self._authorities
        if (shown := _shown(url)) and _fingerprint(shown) in self._pinned:
            # This very certificate is trusted, whatever host it names; cameras seldom name theirs.
            authorities = ssl.DER_cert_to_PEM_cert(shown)
            options["verifyhost"] = self._name_in(authorities)
        elif not authorities:
            raise Unreadable(
                name,
                "no answer" if not shown else "another certificate",
                "check the address, and --trust",
            )
        if _KNOWS_ONLY_THE_SYSTEMS_AUTHORITIES:
            with tunnel(partial(_connect, url, self._context_for(url, shown))) as place:
                yield _without_tls(self._address, place)
            return
        with tempfile.TemporaryDirectory(prefix="bgcli-") as folder:
            Path(folder, "trusted.pem").write_text(authorities)
            yield self._address, options | {"ca_file": str(Path(folder, "trusted.pem"))}

    def context_for(self, address: str) -> ssl.SSLContext:
        """For a connection that we make ourselves, to this server or to one that it names."""
        url = urlsplit(address)
        if url.netloc not in self._contexts:
            shown = _shown(url) if self._given else b""
            if self._given and not shown:  # it may answer the next time
                raise ConnectionError("no answer")
            self._contexts[url.netloc] = self._context_for(url, shown)
        return self._contexts[url.netloc]

    def _context_for(self, url: SplitResult, shown: bytes) -> ssl.SSLContext:
        is_pinned = _fingerprint(shown) in self._pinned
        context = _context(ssl.DER_cert_to_PEM_cert(shown) if is_pinned else self._authorities)
        if not is_pinned and not (self._given and url.hostname == self._url.hostname):
            context.load_default_certs()
        context.check_hostname = not is_pinned
        return context

    def refusal(self, name: str) -> BgcliError | None:
        """Why a connection failed, if it was for its certificate."""
        if self._url.scheme not in _PORTS or not (shown := _shown(self._url)):
            return None
        try:
            _connect(self._url, self._context_for(self._url, shown)).close()
        except ssl.SSLCertVerificationError as error:
            remedy = f"if it is the camera's own, give --trust {_fingerprint(shown)}"
            if _fingerprint(shown) in self._pinned:
                remedy = "set the camera's clock, and have it make a new one"
            cause = error.verify_message.rstrip(".")
            return BgcliError(f"the certificate of {name} is not trusted ({cause}); {remedy}")
        except OSError:
            pass
        return None

    def _name_in(self, certificate: str) -> str:
        with contextlib.suppress(OSError), _connect(self._url, _context(certificate)) as secure:
            found: Any = secure.getpeercert()
            names = [
                n for kind, n in found.get("subjectAltName", ()) if kind in ("DNS", "IP Address")
            ]
            names += [n for part in found["subject"] for kind, n in part if kind == "commonName"]
            if names:
                return str(names[0].replace("*", "any"))
        return self._url.hostname or ""


def _without_tls(address: str, place: str) -> tuple[str, dict[str, str]]:
    """FFmpeg's address and options for the same request, made in the clear to a tunnel's end."""
    url = urlsplit(address)
    login, at, host = url.netloc.rpartition("@")
    rest = address.partition(url.netloc)[2]
    if url.scheme == "rtsps":
        return f"rtsp://{login}{at}{place}{rest}", {"rtsp_transport": "tcp"}
    options = {"headers": f"Host: {host}\r\n", "http_proxy": "none", "tls_verify": "1"}
    return f"http://{login}{at}{place}{rest}", options


def _shown(url: SplitResult) -> bytes:
    """A server's certificate. Nothing is sent to it, so it need not be checked."""
    context = _context("")
    context.verify_mode = ssl.CERT_NONE
    try:
        with _connect(url, context) as secure:
            return secure.getpeercert(True) or b""
    except (OSError, ValueError):
        return b""


def _connect(url: SplitResult, context: ssl.SSLContext) -> ssl.SSLSocket:
    place = url.hostname, url.port or _PORTS[url.scheme]
    with socket.create_connection(place, _PATIENCE) as plain:
        return context.wrap_socket(plain, server_hostname=url.hostname)


def _context(authorities: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if authorities:
        context.load_verify_locations(cadata=authorities)
    return context


def _fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()
