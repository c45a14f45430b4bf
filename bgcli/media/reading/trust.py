"""Which certificates an encrypted connection accepts."""

import contextlib
import hashlib
import re
import socket
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bgcli.errors import BgcliError, UsageError
from bgcli.media.reading.demuxer import Unreadable

_PORTS = {"https": 443, "rtsps": 322}
_PATIENCE = 10.0  # seconds
_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class Trust:
    """The system's authorities, or else those in a file, or one certificate by its fingerprint."""

    def __init__(self, url: str, given: str | None) -> None:
        try:
            self._url, self._given = urlsplit(url), given
        except ValueError:  # its text would show the address
            raise UsageError("the address has no valid host; check its brackets") from None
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
    def options(self, name: str) -> Iterator[dict[str, str]]:
        """FFmpeg's, for as long as it may open connections."""
        options = {"tls_verify": "1"}
        if not self._given or self._url.scheme not in _PORTS:
            # FFmpeg's wheel looks for the authorities where the system that built it had them.
            usual = ssl.get_default_verify_paths().cafile
            yield options | ({"ca_file": usual} if usual else {})
            return
        authorities = self._authorities
        if (shown := self._shown()) and _fingerprint(shown) in self._pinned:
            # This very certificate is trusted, whatever host it names; cameras seldom name theirs.
            authorities = ssl.DER_cert_to_PEM_cert(shown)
            options["verifyhost"] = self._name_in(authorities)
        elif not authorities:
            raise Unreadable(
                name,
                "no answer" if not shown else "another certificate",
                "check the address, and --trust",
            )
        with tempfile.TemporaryDirectory(prefix="bgcli-") as folder:
            Path(folder, "trusted.pem").write_text(authorities)
            yield options | {"ca_file": str(Path(folder, "trusted.pem"))}

    def refusal(self, name: str) -> BgcliError | None:
        """Why a connection failed, if it was for its certificate."""
        if self._url.scheme not in _PORTS or not (shown := self._shown()):
            return None
        is_pinned = _fingerprint(shown) in self._pinned
        context = _context(ssl.DER_cert_to_PEM_cert(shown) if is_pinned else self._authorities)
        if not self._given:
            context.load_default_certs()
        context.check_hostname = not is_pinned
        try:
            self._ask(context, True)
        except ssl.SSLCertVerificationError as error:
            remedy = f"if it is the camera's own, give --trust {_fingerprint(shown)}"
            if is_pinned:
                remedy = "set the camera's clock, and have it make a new one"
            cause = error.verify_message.rstrip(".")
            return BgcliError(f"the certificate of {name} is not trusted ({cause}); {remedy}")
        except OSError:
            pass
        return None

    def _shown(self) -> bytes:
        """The server's certificate. Nothing is sent to it, so it need not be checked."""
        context = _context("")
        context.verify_mode = ssl.CERT_NONE
        try:
            return bytes(self._ask(context, True))
        except (OSError, ValueError):
            return b""

    def _name_in(self, certificate: str) -> str:
        with contextlib.suppress(OSError):
            found = self._ask(_context(certificate), False)
            names = [
                n for kind, n in found.get("subjectAltName", ()) if kind in ("DNS", "IP Address")
            ]
            names += [n for part in found["subject"] for kind, n in part if kind == "commonName"]
            if names:
                return str(names[0].replace("*", "any"))
        return self._url.hostname or ""

    def _ask(self, context: ssl.SSLContext, binary: bool) -> Any:
        host, port = self._url.hostname, self._url.port or _PORTS[self._url.scheme]
        with (
            socket.create_connection((host, port), _PATIENCE) as plain,
            context.wrap_socket(plain, server_hostname=host) as secure,
        ):
            return secure.getpeercert(binary)


def _context(authorities: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if authorities:
        context.load_verify_locations(cadata=authorities)
    return context


def _fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()
